#include "pending.h"

namespace maps::runtime {

Launch Launch::standingFor(std::unique_ptr<Task> task, std::span<const Launch> launches) const {
  Launch launch{target, loop, stream, std::move(task), mergeKernel};
  std::vector<const Target *> &targets = launch.covers.emplace();
  if (isLogging())
    for (const Launch &each : launches) targets.push_back(each.target);
  return launch;
}

void Launch::log(Report report) const {
  report.notFused = notFused, report.isPass = covers && covers->size() > 1;
  for (const Target *each : covers ? std::span(*covers) : std::span(&target, 1)) {
    logLaunch(*each, loop, report);
    report.haloBytes = 0;
  }
}

} // namespace maps::runtime
