// What only the driver can tell. None of this touches cudaGetLastError.
#pragma once

#include "maps/kernel.h"

namespace maps::runtime {

/// Whether the allocation is one piece of a larger reserved range, so that an array may go on in the next piece.
bool isPartOfReservation(const Allocation &allocation);

/// Whether the address, or a variable's handle, is of managed or mapped memory, which the host can use without a CUDA
/// call.
bool hostCanTouch(const void *address);

/// The host and other devices can use any other kind of memory with no call that the runtime would hear of.
bool isPlainMemoryOf(int device, const void *pointer);

/// A number that no other allocation of this process ever has; 0 outside any allocation.
std::uint64_t allocationId(const void *address);

} // namespace maps::runtime
