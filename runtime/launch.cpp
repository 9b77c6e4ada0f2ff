// The runtime's entry points: each launch runs at once, or joins this thread's queue.
#include "check/check.h"
#include "check/scratch.h"
#include "devices.h"
#include "log.h"
#include "queue.h"
#include "repeats.h"

#include <utility>

namespace maps {
namespace runtime {
namespace {

/// The outermost Loop since the innermost Pause.
thread_local const Site *currentLoop = nullptr;
/// Set only inside a Loop or a call of submit().
thread_local Queue *queue = nullptr;

/// Set only inside a Loop.
thread_local Repeats *repeats = nullptr;

void flush() {
  if (repeats) std::unique_ptr<Repeats>(std::exchange(repeats, nullptr))->flush();
  if (queue) std::exchange(queue, nullptr)->release();
}

bool usesOtherDevices(int home) {
  const std::vector<int> &devices = requestedDevices();
  return devices.size() > 1 || (devices.size() == 1 && devices.front() != home);
}

/// Gets this thread a queue for the launch, or says why not.
const char *openQueue(int home, cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  // Where this fails, so does the launch, whose error then takes its place.
  if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess) return "its stream cannot be used";
  if (capture != cudaStreamCaptureStatusNone) return "its stream is being captured";
  if (!queue) queue = Queue::acquire(home);
  return queue ? nullptr : "another thread is using the devices";
}

void runGenerated(const Target &target, const Config &config, void **arguments, const void *merge) {
  const bool wantsSplit = usesOtherDevices(target.device);
  if (!wantsSplit && currentLoop && target.generated->repeat) {
    if (!repeats) repeats = new Repeats;
    return repeats->submit(target, *currentLoop, config, arguments);
  }
  // On one device nothing is gained by holding any other launch back.
  const char *refusal = wantsSplit ? openQueue(target.device, config.stream) : nullptr;
  if (!wantsSplit || refusal) {
    flush();
    return logLaunch(target, currentLoop, {target.generated->run(config, arguments), {}, refusal});
  }

  queue->push({&target, currentLoop, config.stream, target.generated->bind(config, arguments), merge});
  if (!currentLoop) flush();
}

} // namespace

void submit(Site &site, const void *kernel, const Config &config, void **arguments, const void *merge) {
  const Target &target = targetOf(site, kernel);
  if (!target.generated || !target.accepts(config)) {
    flush();
    cudaLaunchKernel(kernel, config.grid, config.block, arguments, config.sharedBytes, config.stream);
    return logLaunch(target, currentLoop, {{nullptr, target.generated ? "invalid configuration" : "left as it is"}});
  }

  if (!target.generated->audit) return runGenerated(target, config, arguments, merge);
  flush();
  check::checkLaunch(target, config, arguments, [&] {
    runGenerated(target, config, arguments, merge);
    flush();
  });
}

bool submitCopy(Site &, void *, const void *, std::size_t, cudaStream_t) { return false; }

void discard(const void *buffer) { check::poison(buffer, flush); }

} // namespace runtime

Loop::Loop(Site &site) : outermost_(!runtime::currentLoop) {
  if (!outermost_) return;
  runtime::currentLoop = &site;
  runtime::logLoopEntry(site);
}

Loop::~Loop() {
  if (!outermost_) return;
  runtime::flush();
  runtime::currentLoop = nullptr;
}

Pause::Pause() : loop_(std::exchange(runtime::currentLoop, nullptr)) { runtime::flush(); }

Pause::~Pause() { runtime::currentLoop = loop_; }

} // namespace maps
