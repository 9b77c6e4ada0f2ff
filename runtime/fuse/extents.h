// Gives a loop's launches the extents that they keep in __constant__ variables. Those cannot change until it pauses.
#pragma once

#include "pending.h"

namespace maps::fuse {

class Extents {
public:
  /// Returns why the launch cannot have them, or null. With `mayWait`, this waits for its stream once for each kernel.
  const char *give(const runtime::Launch &launch, bool mayWait);
  void forget() { kernels_.clear(); }

private:
  struct Known {
    const Kernel *kernel;
    int launches = 0;
    std::vector<Index> values;
  };
  std::vector<Known> kernels_;
};

} // namespace maps::fuse
