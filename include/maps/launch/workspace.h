// Device memory in which the blocks of a launch meet.
#pragma once

#include "maps/box.h"

#include <cuda_runtime_api.h>

#include <mutex>

namespace maps {

/// Zeroed memory for one launch on the current device, which must leave it zeroed.
class Workspace {
public:
  Workspace(Index bytes, cudaStream_t stream);
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;
  ~Workspace();

  /// Null where there is no room.
  char *memory() const { return memory_; }

private:
  char *memory_ = nullptr;
  cudaStream_t stream_;
  /// Held on memory that is kept from launch to launch.
  std::unique_lock<std::mutex> lock_;
};

} // namespace maps
