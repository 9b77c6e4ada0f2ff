// The runtime's entry points.
#include "log.h"

#include <utility>

namespace maps {
namespace {
thread_local const Site *currentLoop = nullptr;
}

void runtime::submit(Site &site, const void *kernel, const Config &config, void **arguments, const void *) {
  const Target &target = targetOf(site, kernel);
  if (target.generated && target.accepts(config))
    return logLaunch(target, currentLoop, {target.generated->run(config, arguments)});
  cudaLaunchKernel(kernel, config.grid, config.block, arguments, config.sharedBytes, config.stream);
  logLaunch(target, currentLoop, {{nullptr, target.generated ? "invalid configuration" : "left as it is"}});
}

Loop::Loop(Site &site) : outermost_(!currentLoop) {
  if (!outermost_) return;
  currentLoop = &site;
  runtime::logLoopEntry(site);
}

Loop::~Loop() {
  if (outermost_) currentLoop = nullptr;
}

Pause::Pause() : loop_(std::exchange(currentLoop, nullptr)) {}
Pause::~Pause() { currentLoop = loop_; }

} // namespace maps
