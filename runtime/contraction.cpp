#include "maps/contraction.h"

#include "maps/launch/host.h"

#include <cstdio>
#include <mutex>

namespace maps::runtime {

bool probeFuses(const void *probe) {
  // a * a is 1 + 2^-12 + 2^-26, and a float of its own loses the last term.
  float a = 1 + 0x1p-13f, c = -(1 + 0x1p-12f);
  Index *unfused = host::mappedValues(1);
  if (!unfused) return true;
  void *arguments[] = {&a, &c, static_cast<void *>(&unfused)};
  host::runAlone(probe, arguments);
  return *unfused == 0;
}

void warnOfUnfusedBuild(const char *file) {
  static std::once_flag said;
  std::call_once(said, [&] {
    std::fprintf(stderr,
                 "mapsc: %s was translated with --fmad=true and compiled without it, so its original kernels run; "
                 "give mapsc the same --fmad as nvcc\n",
                 file);
  });
}

} // namespace maps::runtime
