// mapsc writes each fused multiply-add out, so it and nvcc must agree on --fmad. This finds what nvcc was told.
#pragma once

#include "maps/kernel.h"

namespace maps {
namespace runtime {

/// Runs the host stub of probeContraction on a stream of its own. True too where it cannot run.
bool probeFuses(const void *probe);
void warnOfUnfusedBuild(const char *file);

} // namespace runtime

#ifdef __CUDACC__
// Each file has its own flags, and so its own probe.
namespace {

template <class Flag> __global__ void probeContraction(float a, float c, Flag *unfused) { *unfused = a * a + c == 0; }

template <class Flag = Index> bool fileFusesProducts() {
  void (*probe)(float, float, Flag *) = probeContraction<Flag>;
  static const bool fuses = runtime::probeFuses(reinterpret_cast<const void *>(probe));
  return fuses;
}

/// `kernel`, unless it `contracts` and the original does not: then null, so that the original runs.
template <bool Contracts> const Kernel *ifRoundingAgrees(const Kernel &kernel, [[maybe_unused]] const char *file) {
  if constexpr (Contracts)
    if (!fileFusesProducts()) {
      runtime::warnOfUnfusedBuild(file);
      return nullptr;
    }
  return &kernel;
}

} // namespace
#endif

} // namespace maps
