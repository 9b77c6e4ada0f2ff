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

/// Whether a launch that uses this address can be held back: the memory is CUDA's, and the host cannot touch it.
bool isHiddenFromHost(const void *address);

/// Where a variable lies on the current device; empty if it is not there.
Allocation rangeOf(const Symbol &symbol);

/// Whether indices that come from data may take this pointer to the next allocation, as with `array - 1`.
bool mayLeadOutside(const void *pointer, const Allocation &allocation);

/// A number that no other allocation of this process ever has; 0 outside any allocation.
std::uint64_t allocationId(const void *address);

} // namespace maps::runtime
