// cudart's streams, events and graphs.
#include "streams.h"

#include <chrono>
#include <map>
#include <optional>
#include <utility>

using namespace mapsc::cpu;

struct CUevent_st {
  using Time = std::chrono::steady_clock::time_point;
  int device;
  bool timed;
  std::optional<Point> point{};
  std::shared_ptr<Time> time{};
  CapturePoint captured{};
};

struct CUgraph_st {
  std::vector<Action> actions;
};

struct CUgraphExec_st {
  std::vector<Action> actions;
};

struct CUuserObject_st {
  std::shared_ptr<void> object;
};

namespace {

template <class T> using Handles = std::map<T *, std::unique_ptr<T>>;

template <class T> T *create(T value) {
  auto owned = std::make_unique<T>(std::move(value));
  T *handle = owned.get();
  forever<Handles<T>>().emplace(handle, std::move(owned));
  return handle;
}

template <class T> T &lookUp(T *handle) {
  require(forever<Handles<T>>().contains(handle), cudaErrorInvalidResourceHandle);
  return *handle;
}

template <class T> cudaError_t destroy(T *handle) {
  return api([&] { forever<Handles<T>>().erase(&lookUp(handle)); });
}

// Empty for an event that was never recorded, which counts as complete.
const std::optional<Point> &pointOf(cudaEvent_t event) {
  require(!lookUp(event).captured.capture, cudaErrorCapturedEvent);
  return event->point;
}

} // namespace

void mapsc::cpu::destroyEvents(int device) {
  std::erase_if(forever<Handles<CUevent_st>>(), [&](const auto &entry) { return entry.second->device == device; });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority) {
  return api([&] {
    require(pStream && flags <= cudaStreamNonBlocking);
    *pStream = handleOf(createStream(flags != cudaStreamNonBlocking, priority));
  });
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags) {
  return cudaStreamCreateWithPriority(pStream, flags, 0);
}
cudaError_t cudaStreamCreate(cudaStream_t *pStream) { return cudaStreamCreateWithFlags(pStream, cudaStreamDefault); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api([&] {
    require(!streamOf(stream).isDefault, cudaErrorInvalidResourceHandle);
    streamOf(stream).destroyed = true;
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t hStream, unsigned *flags) {
  return api([&] { output(flags, streamOf(hStream).blocking ? cudaStreamDefault : cudaStreamNonBlocking); });
}
cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority) {
  return api([&] { output(priority, streamOf(hStream).priority); });
}
cudaError_t cudaStreamGetDevice(cudaStream_t hStream, int *device) {
  return api([&] { output(device, streamOf(hStream).device); });
}
cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long *streamId) {
  return api([&] { output(streamId, streamOf(hStream).id); });
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api([&] { synchronize(streamOf(stream)); });
}
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return api([&] { query(drainPoint(streamOf(stream))); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return api([&] {
    require(flags == cudaEventWaitDefault, cudaErrorNotSupported);
    Stream &waiter = streamOf(stream);
    if (lookUp(event).captured.capture)
      joinCapture(waiter, event->captured);
    else if (event->point)
      enqueue(waiter, {}, {*event->point});
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData) {
  return api([&] {
    require(fn != nullptr);
    enqueue(streamOf(stream), [=] { fn(userData); });
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *userData, unsigned flags) {
  return api([&] {
    require(callback && flags == 0);
    enqueue(streamOf(stream), [=] { callback(stream, cudaSuccess, userData); });
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  return api([&] { output(event, create(CUevent_st{currentDevice(), (flags & cudaEventDisableTiming) == 0})); });
}
cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return api([&] {
    require(flags == cudaEventRecordDefault, cudaErrorNotSupported);
    Stream &recorder = streamOf(stream);
    require(lookUp(event).device == recorder.device, cudaErrorInvalidResourceHandle);
    event->captured = captureOf(recorder) ? recorder.captured : CapturePoint{};
    if (event->captured.capture) return;
    auto time = std::make_shared<CUevent_st::Time>();
    enqueue(recorder, [time] { *time = std::chrono::steady_clock::now(); });
    event->time = time;
    event->point = recorder.end();
  });
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api([&] {
    if (const auto &point = pointOf(event)) waitFor({*point});
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return api([&] {
    if (const auto &point = pointOf(event)) query(*point);
  });
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) {
  return api([&] {
    for (cudaEvent_t event : {start, end}) {
      const auto &point = pointOf(event);
      if (!point || !event->timed) reject(cudaErrorInvalidResourceHandle);
      require(point->reached(), cudaErrorNotReady);
    }
    output(ms, std::chrono::duration<float, std::milli>(*end->time - *start->time).count());
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return api([&] { beginCapture(streamOf(stream), mode); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph) {
  return api([&] {
    output(pGraph, nullptr);
    *pGraph = create(CUgraph_st{endCapture(streamOf(stream))});
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *pCaptureStatus) {
  return api([&] {
    require(!blockedByCapture(streamOf(stream)), cudaErrorStreamCaptureImplicit);
    output(pCaptureStatus, cudaStreamCaptureStatusNone);
    if (const Capture *capture = captureOf(streamOf(stream)))
      *pCaptureStatus = capture->invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
  });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *captureStatus_out,
                                     unsigned long long *id_out, cudaGraph_t *graph_out,
                                     const cudaGraphNode_t **dependencies_out, const cudaGraphEdgeData **edgeData_out,
                                     size_t *numDependencies_out) {
  if (const cudaError_t error = cudaStreamIsCapturing(stream, captureStatus_out)) return error;
  return api([&] {
    require(!dependencies_out && !edgeData_out && !numDependencies_out, cudaErrorNotSupported);
    Capture *capture = captureOf(streamOf(stream));
    if (capture && id_out) *id_out = capture->id;
    // It serves only to take user objects.
    if (graph_out) *graph_out = reinterpret_cast<cudaGraph_t>(capture);
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
  return api([&] {
    require(mode != nullptr);
    std::swap(*mode, threadCaptureMode());
  });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t *object_out, void *ptr, cudaHostFn_t destroy,
                                 unsigned initialRefcount, unsigned /*flags*/) {
  return api([&] {
    require(initialRefcount == 1, cudaErrorNotSupported);
    output(object_out, create(CUuserObject_st{{ptr, destroy}}));
  });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags) {
  const cudaError_t status = api([&] {
    require(graph && !forever<Handles<CUgraph_st>>().contains(graph) && count == 1 && flags == cudaGraphUserObjectMove,
            cudaErrorNotSupported);
    reinterpret_cast<Capture *>(graph)->userObjects.push_back(lookUp(object).object);
  });
  return status ? status : destroy(object);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph, unsigned long long /*flags*/) {
  return api([&] { output(pGraphExec, create(CUgraphExec_st{lookUp(graph).actions})); });
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiate(pGraphExec, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return api([&] {
    for (const Action &action : lookUp(graphExec).actions) enqueue(streamOf(stream), action);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) { return destroy(graphExec); }
