// What the runtime remembers about each kernel that a site launches.
#pragma once

#include "maps/runtime.h"

namespace maps::runtime {

/// One kernel, launched from one site on one device. It never changes and is never freed.
struct Target {
  const Site *site = nullptr;
  const void *original = nullptr;
  int device = 0;
  /// Null where the kernel runs as it is.
  const Kernel *generated = nullptr;
  /// The most threads in a block of the original; 0 where only CUDA can judge its launches.
  int maxThreads = 0;
  const Target *next = nullptr;

  /// Whether the original would launch without an error.
  bool accepts(const Config &config) const;
};

/// For the current device. After the first call it takes no lock and allocates nothing.
/// `builtIn` is the generated code of something that is no kernel.
const Target &targetOf(Site &site, const void *original, const Kernel *builtIn = nullptr);

} // namespace maps::runtime
