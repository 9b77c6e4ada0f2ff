// What a launcher asks of the device and the process.
#pragma once

#include "maps/box.h"

#include <cuda_runtime_api.h>

#include <cstddef>

namespace maps::host {

/// What schedules fit themselves to.
struct Gpu {
  /// 0 under MAPS_SCHEDULE=tiled, so that every grid counts as large.
  int processors = 0;
  int cacheBytes = 0;
  /// The most that one block can have.
  int sharedBytes = 0;
};
Gpu currentGpu();

/// Lets `kernel` use this much dynamic shared memory on the current device; false where the device has less.
/// The kernel declares `staticBytes` more.
bool allowSharedMemory(const void *kernel, std::size_t bytes, std::size_t staticBytes = 0);

/// Launches a kernel of one argument that calls device::awaitEarlierKernel before it touches memory. Where its code can
/// wait so, it starts while the kernel before it ends, which saves over a microsecond. It gets any shared memory that
/// the device has.
void launchEarly(const void *kernel, dim3 grid, int threads, void *argument, std::size_t sharedBytes,
                 cudaStream_t stream);
/// A device may have been reset, and its kernels' attributes with it.
void forgetKernels();

/// Zeroed host memory that kernels on any device can write, and that lives until the current one is reset; or null.
Index *mappedValues(int count);

/// Runs one thread of `kernel` on a stream of its own, and waits for it alone. Safe while a stream is being captured.
bool runAlone(const void *kernel, void **arguments);

struct Seen {
  /// Mapped, for kernels to write; null if there is no memory.
  Index *values = nullptr;
  /// They have seldom changed of late, so the next launch will probably find them right.
  bool settled = false;
};

/// Copies to `latest` the `count` values that a kernel last reported. The first time, `kernel` reports them; it takes
/// their address and `stage`, and with no stage they start at zero. Each device has its own, and so has each `key`,
/// since a program that moves between grids changes its extents along with its launches.
Seen lastSeen(const void *kernel, void *stage, Index *latest, int count, Index key);

} // namespace maps::host
