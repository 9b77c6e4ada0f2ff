// Device memory for the length of a launch or a loop, from one stream-ordered pool for each device.
#pragma once

#include "maps/box.h"

#include <cuda_runtime_api.h>

namespace maps::runtime {

/// On the current device. Null where there is no room, which leaves no error behind.
char *borrow(Index bytes, cudaStream_t stream);
/// Null is allowed.
void giveBack(void *memory, cudaStream_t stream);

} // namespace maps::runtime
