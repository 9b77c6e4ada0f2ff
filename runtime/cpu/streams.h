// Streams as queues that run nothing until the host waits for it, and then in an order drawn from the seed.
#pragma once
#include "machine.h"

#include <deque>
#include <memory>
#include <vector>

namespace mapsc::cpu {

using Action = std::function<void()>;
struct Stream;
struct Capture;

// The moment when a stream has finished its first `position` operations.
struct Point {
  std::shared_ptr<Stream> stream;
  std::uint64_t position;
  [[nodiscard]] bool reached() const;
};

// Where a stream, or an event recorded in it, stands in a capture.
struct CapturePoint {
  std::shared_ptr<Capture> capture;
  std::vector<bool> follows; // by captured action
};

inline std::uint64_t uniqueId() {
  static std::uint64_t last = 0;
  return ++last;
}

struct Stream : std::enable_shared_from_this<Stream> {
  struct Operation {
    Action action;
    std::vector<Point> after;
  };

  [[nodiscard]] Point end() { return {shared_from_this(), finished + pending.size()}; }

  int device = 0, priority = 0;
  std::uint64_t id = uniqueId();
  bool blocking = true, isDefault = false, legacy = false, destroyed = false;
  std::deque<Operation> pending;
  std::uint64_t finished = 0;
  std::uint64_t needed = 0; // the position that the host is waiting for
  std::uint64_t rank = 0;   // of the streams that can run, the lowest does
  CapturePoint captured;
};

// The order of the calls is one in which a graph may run, so a list is enough.
struct Capture {
  std::vector<Action> actions;
  Stream *origin;
  cudaStreamCaptureMode mode;
  const void *thread;

  bool invalidated = false, ended = false;
  std::uint64_t id = uniqueId();
  std::vector<std::shared_ptr<void>> userObjects{};
};

Stream &createStream(bool blocking, int priority);
inline cudaStream_t handleOf(Stream &stream) { return reinterpret_cast<cudaStream_t>(&stream); }
// Also resolves the default streams, for the current device.
Stream &streamOf(cudaStream_t handle);

// For a reset of the device. Its default streams live on.
void destroyStreams(int device);
void destroyEvents(int device);

// Queues the action, or captures it.
void enqueue(Stream &stream, Action action, std::vector<Point> after = {});

void waitFor(const std::vector<Point> &points);
void synchronize(Stream &stream);
void synchronizeDevice(int device);
// Throws cudaErrorNotReady if the point is still ahead, after one step towards it, so that a polling loop ends.
void query(const Point &point);
// The point that the host waits for, to wait for the stream.
Point drainPoint(Stream &stream);

// Null unless the stream is capturing.
Capture *captureOf(const Stream &stream);
void beginCapture(Stream &stream, cudaStreamCaptureMode mode);
std::vector<Action> endCapture(Stream &stream);
void joinCapture(Stream &stream, const CapturePoint &point);
// Whether the stream is a legacy stream that a capture has put out of use.
bool blockedByCapture(const Stream &stream);
// For calls such as cudaMalloc, which spoil a capture unless the modes allow them.
void requireNoStrictCapture();
cudaStreamCaptureMode &threadCaptureMode();

} // namespace mapsc::cpu
