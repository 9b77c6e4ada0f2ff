// Asynchronous copies that a thread waits for a group at a time, so that later ones stay in flight.
#pragma once

#include "maps/device/memory.h"

namespace maps::device {

/// Makes a group of this thread's copies since the last one. It may be empty.
MAPS_DEVICE void closeCopyGroup() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all of this thread's groups but the last `Pending`.
template <int Pending> MAPS_DEVICE void awaitCopyGroups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

} // namespace maps::device
