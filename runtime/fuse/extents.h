// Gives a loop's launches the extents that they keep in __constant__ variables.
#pragma once

#include "fuse/catalogue.h"
#include "pending.h"

namespace maps::fuse {

class Extents {
public:
  /// Returns why the launch cannot have them, or null. With `mayWait`, this waits for its stream once for each kernel.
  const char *give(const runtime::Launch &launch, bool mayWait);
  /// Whether give() will read them for this launch, so that all before it must have been issued.
  bool reads(const runtime::Launch &launch) const;
  /// Notes what a launch may store to, since a pointer can lead to a variable.
  void follow(const Entry &entry);
  /// The same for a launch that may store anywhere.
  void forgetValues() {
    std::erase_if(kernels_, [](const Known &known) { return !known.values.empty(); });
  }
  void forget() { kernels_.clear(); }

private:
  struct Known {
    const Kernel *kernel;
    int launches = 0;
    std::vector<Index> values;
    std::vector<Allocation> variables;
  };
  std::vector<Known> kernels_;
};

} // namespace maps::fuse
