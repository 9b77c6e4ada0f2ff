// What only the driver can tell. None of this touches cudaGetLastError.
#pragma once

#include "maps/kernel.h"

namespace maps::runtime {

/// Whether the allocation is one piece of a larger reserved range, so that an array may go on in the next piece.
bool isPartOfReservation(const Allocation &allocation);

/// A number for the current context that changes when cudaDeviceReset destroys it.
unsigned long long currentContextId();

} // namespace maps::runtime
