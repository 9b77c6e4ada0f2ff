#include "outlet.h"

#include "devices.h"

#include <utility>

namespace maps::runtime {
namespace {

/// Set only inside a Loop or a call of submit().
thread_local Queue *queue = nullptr;

/// Gets this thread a queue for the launch, or says why not.
const char *openQueue(int home, cudaStream_t stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  // Where this fails, so does the launch, whose error then takes its place.
  if (cudaStreamIsCapturing(stream, &capture) != cudaSuccess) return "its stream cannot be used";
  if (capture != cudaStreamCaptureStatusNone) return "its stream is being captured";
  if (!queue) queue = Queue::acquire(home);
  return queue ? nullptr : "another thread is using the devices";
}

} // namespace

bool usesOtherDevices(int home) {
  const std::vector<int> &devices = requestedDevices();
  return devices.size() > 1 || (devices.size() == 1 && devices.front() != home);
}

void issue(Launch launch) {
  const bool wantsSplit = usesOtherDevices(launch.target->device);
  const char *refusal = wantsSplit ? openQueue(launch.target->device, launch.stream) : nullptr;
  if (wantsSplit && !refusal) return queue->push(std::move(launch));
  gather();
  launch.log({launch.task->run(), {}, refusal});
}

void gather() {
  if (queue) std::exchange(queue, nullptr)->release();
}

} // namespace maps::runtime
