// The runtime's entry points: each launch runs at once, or joins this thread's queue.
#include "check/check.h"
#include "check/scratch.h"
#include "fuse/fuser.h"
#include "fuse/tasks.h"
#include "outlet.h"
#include "sparse/narrowings.h"

#include <utility>

namespace maps {
namespace runtime {
namespace {

/// The outermost Loop since the innermost Pause.
thread_local const Site *currentLoop = nullptr;
/// Set only inside a Loop.
thread_local fuse::Fuser *fuser = nullptr;
/// The launches that loops have taken, and their number when the innermost Loop began.
thread_local Index launches = 0, launchesBefore = 0;
thread_local fuse::ShortRuns shortRuns;

void flush() {
  const fuse::RunSummary summary = fuser ? fuser->release() : fuse::RunSummary();
  shortRuns.end(std::exchange(fuser, nullptr) ? &summary : nullptr);
  gather();
}

/// What follows may change any buffer.
void interrupt() {
  flush();
  sparse::narrowings().clear();
}

void submitInLoop(Launch launch) {
  if (!fuser) fuser = &fuse::Fuser::acquire(launch.target->device);
  ++launches;
  fuser->submit(std::move(launch));
}

void runGenerated(const Target &target, const Config &config, void **arguments, const void *merge) {
  const Kernel &kernel = *target.generated;
  const bool mayFuse = currentLoop && (currentLoop->fusions || kernel.repeat);
  if (currentLoop && !usesOtherDevices(target.device)) sparse::narrowings().expect(kernel, config, arguments);
  // On one device, only fusion is worth holding a launch back for.
  if (!usesOtherDevices(target.device) && (!mayFuse || (shortRuns.skips(*currentLoop, config) && !fuser))) {
    if (!mayFuse) flush();
    return logLaunch(
        target, currentLoop,
        {.outcome = kernel.run(config, arguments), .notFused = mayFuse ? "its runs are too short" : nullptr});
  }
  Launch launch{&target, currentLoop, config.stream, kernel.bind(config, arguments), merge};
  if (currentLoop) return submitInLoop(std::move(launch));
  issue(std::move(launch));
  flush();
}

} // namespace

void submit(Site &site, const void *kernel, const Config &config, void **arguments, const void *merge) {
  const Target &target = targetOf(site, kernel);
  if (!target.generated || !target.accepts(config)) {
    interrupt();
    cudaLaunchKernel(kernel, config.grid, config.block, arguments, config.sharedBytes, config.stream);
    return logLaunch(target, currentLoop, {{nullptr, target.generated ? "invalid configuration" : "left as it is"}});
  }

  if (!target.generated->audit) return runGenerated(target, config, arguments, merge);
  interrupt();
  check::checkLaunch(target, config, arguments, [&] {
    runGenerated(target, config, arguments, merge);
    flush();
  });
}

bool submitCopy(Site &site, void *to, const void *from, std::size_t bytes, cudaStream_t stream) {
  // A copy that follows no launch has nothing to be fused with.
  if (!fuser) return false;
  const fuse::CopyStage copy{static_cast<char *>(to), static_cast<const char *>(from), static_cast<Index>(bytes)};
  if (!fuser->accepts(copy, stream)) return false;
  const auto address = reinterpret_cast<std::uintptr_t>(to);
  sparse::narrowings().forget({address, address + bytes});
  const Target &target = targetOf(site, &fuse::copyKernel, &fuse::copyKernel);
  submitInLoop({&target, currentLoop, stream, fuse::copyTask(copy, stream), fuser->mergeKernel()});
  return true;
}

void discard(const void *buffer) {
  check::poison(buffer, flush);
  if (fuser) fuser->discard(buffer, launches - launchesBefore);
}

} // namespace runtime

Loop::Loop(Site &site)
    : outermost_(!runtime::currentLoop), launchesBefore_(std::exchange(runtime::launchesBefore, runtime::launches)) {
  if (!outermost_) return;
  runtime::currentLoop = &site;
  runtime::logLoopEntry(site);
}

Loop::~Loop() {
  runtime::launchesBefore = launchesBefore_;
  if (!outermost_) return;
  runtime::interrupt();
  runtime::currentLoop = nullptr;
}

Pause::Pause() : loop_(std::exchange(runtime::currentLoop, nullptr)) { runtime::interrupt(); }

Pause::~Pause() { runtime::currentLoop = loop_; }

Sync::Sync() {
  sparse::narrowings().clear();
  if (!runtime::fuser || !runtime::fuser->defersWait()) runtime::flush();
}

Sync::~Sync() {
  if (runtime::fuser) runtime::fuser->restartClock();
}

} // namespace maps
