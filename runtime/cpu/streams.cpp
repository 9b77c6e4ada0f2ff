#include "streams.h"

#include "abi.h"

#include <algorithm>
#include <map>

namespace mapsc::cpu {
namespace {

// A destroyed stream stays until its work is done.
std::vector<std::shared_ptr<Stream>> &streams() { return forever<std::vector<std::shared_ptr<Stream>>>(); }

thread_local bool nullMeansPerThread = false;

void drawRank(Stream &stream) { stream.rank = randomBelow(UINT64_MAX); }

Stream &defaultStream(Stream *&slot, bool legacy) {
  if (!slot) {
    slot = &createStream(true, 0);
    slot->isDefault = true;
    slot->legacy = legacy;
  }
  return *slot;
}

[[noreturn]] void invalidate(Capture &capture, cudaError_t error) {
  capture.invalidated = true;
  reject(error);
}

bool orderedImplicitly(const Stream &one, const Stream &other) {
  return one.device == other.device && one.legacy != other.legacy && one.blocking && other.blocking;
}

// Marks the points, and all that they wait for, as needed.
void markNeeded(std::vector<Point> points) {
  while (!points.empty()) {
    const Point point = std::move(points.back());
    points.pop_back();
    Stream &stream = *point.stream;
    for (stream.needed = std::max(stream.needed, stream.finished); stream.needed < point.position; ++stream.needed) {
      const auto &after = stream.pending[stream.needed - stream.finished].after;
      points.insert(points.end(), after.begin(), after.end());
    }
  }
}

// Work that nobody waits for stays undone, which shows up a read that comes too early. To show up a write that comes
// too early it must overtake, as it does under an odd seed or a delayed device.
bool mayRun(const Stream &stream) {
  if (stream.pending.empty()) return false;
  const bool overtakes =
      settings().delayedDevice < 0 ? settings().seed % 2 == 1 : stream.device != settings().delayedDevice;
  return (overtakes || stream.finished < stream.needed) &&
         std::ranges::all_of(stream.pending.front().after, &Point::reached);
}

// Something can always run, since an operation waits only for earlier calls.
void runOneOperation() {
  auto order = [](const Stream &stream) { return std::pair(stream.device == settings().delayedDevice, stream.rank); };
  Stream *next = nullptr;
  for (const auto &stream : streams())
    if (mayRun(*stream) && (!next || order(*stream) < order(*next))) next = stream.get();
  if (!next) fault("internal error: no stream can run");
  if (const Action &action = next->pending.front().action) action();
  next->pending.pop_front();
  ++next->finished;
  // Ranks change slowly, so that one stream can get far ahead of another.
  if (randomBelow(4) == 0) drawRank(*next);
}

void prepareToRun(const std::vector<Point> &points) {
  std::erase_if(streams(), [](const auto &stream) { return stream->destroyed && stream->pending.empty(); });
  for (const auto &stream : streams()) {
    stream->needed = 0;
    drawRank(*stream);
  }
  markNeeded(points);
}

} // namespace

void mapscCpuUsePerThreadStream(std::uint32_t perThread) { nullMeansPerThread = perThread != 0; }

bool Point::reached() const { return stream->finished >= position; }

Stream &createStream(bool blocking, int priority) {
  Stream &stream = *streams().emplace_back(std::make_shared<Stream>());
  stream.device = currentDevice();
  stream.blocking = blocking;
  stream.priority = std::clamp(priority, limits::highestPriority, 0);
  return stream;
}

Stream &streamOf(cudaStream_t handle) {
  using ByDevice = std::map<int, Stream *>;
  if (!handle) handle = nullMeansPerThread ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return defaultStream(forever<ByDevice>()[currentDevice()], true);
  if (handle == cudaStreamPerThread) {
    thread_local Stream *perThread[limits::devices];
    return defaultStream(perThread[currentDevice()], false);
  }
  const auto found = std::ranges::find(streams(), handle, [](const auto &stream) { return handleOf(*stream); });
  require(found != streams().end() && !(*found)->destroyed, cudaErrorInvalidResourceHandle);
  return **found;
}

void destroyStreams(int device) {
  for (const auto &stream : streams()) stream->destroyed |= stream->device == device && !stream->isDefault;
}

void enqueue(Stream &stream, Action action, std::vector<Point> after) {
  if (Capture *capture = captureOf(stream)) {
    require(!capture->invalidated, cudaErrorStreamCaptureInvalidated);
    if (!after.empty()) invalidate(*capture, cudaErrorStreamCaptureIsolation);
    stream.captured.follows.resize(capture->actions.size());
    stream.captured.follows.push_back(true);
    capture->actions.push_back(std::move(action));
    return;
  }
  for (const auto &other : streams()) {
    if (!orderedImplicitly(stream, *other)) continue;
    if (Capture *capture = captureOf(*other)) invalidate(*capture, cudaErrorStreamCaptureImplicit);
    if (!other->pending.empty()) after.push_back(other->end());
  }
  stream.pending.push_back({std::move(action), std::move(after)});
}

void waitFor(const std::vector<Point> &points) {
  prepareToRun(points);
  while (!std::ranges::all_of(points, &Point::reached)) runOneOperation();
}

Point drainPoint(Stream &stream) {
  if (Capture *capture = captureOf(stream)) invalidate(*capture, cudaErrorStreamCaptureUnsupported);
  // Waiting for the legacy stream waits for the blocking streams too.
  const bool othersBusy = std::ranges::any_of(streams(), [&](const auto &other) {
    return orderedImplicitly(stream, *other) && (!other->pending.empty() || captureOf(*other));
  });
  if (stream.legacy && othersBusy) enqueue(stream, {});
  return stream.end();
}

void synchronize(Stream &stream) { waitFor({drainPoint(stream)}); }

void synchronizeDevice(int device) {
  std::vector<Point> ends;
  for (const auto &stream : streams())
    if (stream->device == device) ends.push_back(stream->end());
  waitFor(ends);
}

void query(const Point &point) {
  if (point.reached()) return;
  prepareToRun({point});
  runOneOperation();
  require(point.reached(), cudaErrorNotReady);
}

Capture *captureOf(const Stream &stream) {
  Capture *capture = stream.captured.capture.get();
  return capture && !capture->ended ? capture : nullptr;
}

void beginCapture(Stream &stream, cudaStreamCaptureMode mode) {
  require(!stream.legacy, cudaErrorStreamCaptureUnsupported);
  require(!captureOf(stream), cudaErrorIllegalState);
  stream.captured = {std::make_shared<Capture>(Capture{{}, &stream, mode, &threadCaptureMode()}), {}};
}

std::vector<Action> endCapture(Stream &stream) {
  Capture *capture = captureOf(stream);
  require(capture != nullptr, cudaErrorIllegalState);
  require(capture->origin == &stream, cudaErrorStreamCaptureUnmatched);
  capture->ended = true;
  require(!capture->invalidated, cudaErrorStreamCaptureInvalidated);
  require(std::ranges::count(stream.captured.follows, true) == std::ssize(capture->actions),
          cudaErrorStreamCaptureUnjoined);
  // Each copy of the last action holds the user objects, and so does each launch until it has run.
  if (!capture->userObjects.empty()) capture->actions.emplace_back([held = std::move(capture->userObjects)] {});
  return std::move(capture->actions);
}

void joinCapture(Stream &stream, const CapturePoint &point) {
  require(!point.capture->ended);
  if (stream.legacy) invalidate(*point.capture, cudaErrorStreamCaptureImplicit);
  if (!captureOf(stream)) stream.captured = {point.capture, {}};
  if (stream.captured.capture != point.capture) invalidate(*point.capture, cudaErrorStreamCaptureMerge);
  stream.captured.follows.resize(point.capture->actions.size());
  for (std::size_t i = 0; i < point.follows.size(); ++i)
    if (point.follows[i]) stream.captured.follows[i] = true;
}

bool blockedByCapture(const Stream &stream) {
  return std::ranges::any_of(streams(),
                             [&](const auto &other) { return orderedImplicitly(stream, *other) && captureOf(*other); });
}

void requireNoStrictCapture() {
  const cudaStreamCaptureMode &mode = threadCaptureMode();
  if (mode == cudaStreamCaptureModeRelaxed) return;
  for (const auto &stream : streams()) {
    Capture *capture = captureOf(*stream);
    if (!capture || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if (capture->thread == &mode ||
        (mode == cudaStreamCaptureModeGlobal && capture->mode == cudaStreamCaptureModeGlobal))
      invalidate(*capture, cudaErrorStreamCaptureUnsupported);
  }
}

cudaStreamCaptureMode &threadCaptureMode() {
  thread_local cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  return mode;
}

} // namespace mapsc::cpu
