// What whole blocks touch, from what each of their threads does.
#pragma once

#include "maps/kernel.h"

#include <functional>

namespace maps {

/// Gives the footprint, over the launch's blocks, of the thread with these ids in each.
using ThreadFootprint = std::function<Footprint(uint3 thread)>;

/// The union for all threads of a block. That takes long, so it is remembered by `kernel` and by `key`, which holds all
/// that it depends on.
Footprint blockFootprint(const void *kernel, std::vector<Index> key, dim3 block, const ThreadFootprint &footprintOf);

} // namespace maps
