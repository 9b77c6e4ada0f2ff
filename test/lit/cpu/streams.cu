// Streams keep CUDA's promises of order, and no others.
// RUN: %link_plain %s -o %t
// RUN: %t
// RUN: not %t omitTheWaitForAProducer faulty 2>&1 | FileCheck %s --check-prefix=PRODUCER
// RUN: not %t waitBeforeTheRecord faulty 2>&1 | FileCheck %s --check-prefix=UNRECORDED
// RUN: not %t expectTheLegacyStreamToWait faulty 2>&1 | FileCheck %s --check-prefix=LEGACY
// RUN: not %t expectAPageableCopyToHaveArrived faulty 2>&1 | FileCheck %s --check-prefix=STAGED
// RUN: not %t readManagedMemoryEarly faulty 2>&1 | FileCheck %s --check-prefix=MANAGED
// RUN: not %t reusePinnedMemoryEarly faulty 2>&1 | FileCheck %s --check-prefix=PINNED
// RUN: not %t leaveACapturedForkUnjoined faulty 2>&1 | FileCheck %s --check-prefix=UNJOINED
// RUN: not %t allocateDuringACapture faulty 2>&1 | FileCheck %s --check-prefix=RELAXED
// RUN: for seed in 1 2 3 4; do MAPS_CPU_SEED=$seed %t || exit 1; done
// RUN: env MAPS_CPU_DELAY=0 %t
// RUN: not env MAPS_CPU_DELAY=0 %t overwriteWhatAnotherDeviceIsReading faulty 2>&1 | FileCheck %s --check-prefix=PEER
// RUN: for seed in 1 3 5 7 9 11; do MAPS_CPU_SEED=$seed %t overwriteWhatAnotherDeviceIsReading faulty || true; \
// RUN:   done 2>&1 | FileCheck %s --check-prefix=PEER
#include "Inputs/scenario.h"

#include <thread>

__global__ void set(int *to, int value) { *to = value; }
__global__ void copy(int *to, const int *from) { *to = *from; }

cudaStream_t newStream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream;
  OK(cudaStreamCreateWithPriority(&stream, flags, -1));
  return stream;
}

cudaEvent_t newEvent() {
  cudaEvent_t event;
  OK(cudaEventCreate(&event));
  return event;
}

void order(cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event = newEvent();
  OK(cudaEventRecord(event, first));
  OK(cudaStreamWaitEvent(second, event));
  OK(cudaEventDestroy(event));
}

// Copies a cell in the stream, and waits for that stream alone.
int readIn(cudaStream_t stream, const int *cell) {
  int value;
  OK(cudaMemcpyAsync(&value, cell, sizeof value, cudaMemcpyDeviceToHost, stream));
  OK(cudaStreamSynchronize(stream));
  return value;
}

// PRODUCER: expected readIn(consumer, cell) == 1
SCENARIO(omitTheWaitForAProducer) {
  int *cell = zeros(1);
  cudaStream_t producer = newStream(), consumer = newStream();
  set<<<1, 1, 0, producer>>>(cell, 1);
  if (!faulty) order(producer, consumer);
  EXPECT(readIn(consumer, cell) == 1);
}

// UNRECORDED: expected readIn(consumer, cell) == 1
SCENARIO(waitBeforeTheRecord) {
  int *cell = zeros(1);
  cudaStream_t producer = newStream(), consumer = newStream();
  cudaEvent_t event = newEvent();
  set<<<1, 1, 0, producer>>>(cell, 1);
  if (faulty) OK(cudaStreamWaitEvent(consumer, event));
  OK(cudaEventRecord(event, producer));
  if (!faulty) OK(cudaStreamWaitEvent(consumer, event));
  EXPECT(readIn(consumer, cell) == 1);
}

// LEGACY: expected fetch(cell) == 1
SCENARIO(expectTheLegacyStreamToWait) {
  int *cell = zeros(1);
  set<<<1, 1, 0, faulty ? newStream() : cudaStreamPerThread>>>(cell, 1);
  EXPECT(fetch(cell) == 1);
}

// STAGED: expected readIn(reader, cell) == 1
SCENARIO(expectAPageableCopyToHaveArrived) {
  int *cell = zeros(1), value = 1;
  cudaStream_t reader = newStream(faulty ? cudaStreamNonBlocking : cudaStreamDefault);
  OK(cudaMemcpy(cell, &value, sizeof value, cudaMemcpyHostToDevice));
  value = 2;
  EXPECT(readIn(reader, cell) == 1);
}

// MANAGED: expected *cell == 1
SCENARIO(readManagedMemoryEarly) {
  int *cell;
  OK(cudaMallocManaged(&cell, sizeof *cell));
  set<<<1, 1>>>(cell, 1);
  if (!faulty) OK(cudaDeviceSynchronize());
  EXPECT(*cell == 1);
}

// PINNED: expected fetch(cell) == 1
SCENARIO(reusePinnedMemoryEarly) {
  int *cell = zeros(1), *pinned;
  OK(cudaMallocHost(&pinned, sizeof *pinned));
  *pinned = 1;
  OK(cudaMemcpyAsync(cell, pinned, sizeof *cell, cudaMemcpyHostToDevice));
  if (!faulty) OK(cudaStreamSynchronize(nullptr));
  *pinned = 2;
  EXPECT(fetch(cell) == 1);
}

// PEER: expected fetch(result) == 0
SCENARIO(overwriteWhatAnotherDeviceIsReading) {
  OK(cudaSetDevice(1));
  int *source = zeros(1);
  cudaStream_t writer = newStream();
  set<<<1, 1, 0, writer>>>(source, 1);
  OK(cudaStreamSynchronize(writer));
  OK(cudaSetDevice(0));
  int *halo = zeros(1), *result = zeros(1);
  copy<<<1, 1>>>(result, halo);
  if (!faulty) order(nullptr, writer);
  OK(cudaMemcpyPeerAsync(halo, 0, source, 1, sizeof *halo, writer));
  EXPECT(fetch(result) == 0);
}

SCENARIO(pollingEnds) {
  int *cell = zeros(1), calls = 0;
  cudaStream_t stream = newStream();
  cudaEvent_t start = newEvent(), end = newEvent();
  OK(cudaEventQuery(end));
  OK(cudaEventRecord(start, stream));
  set<<<1, 1, 0, stream>>>(cell, 1);
  OK(cudaLaunchHostFunc(stream, [](void *calls) { ++*static_cast<int *>(calls); }, &calls));
  OK(cudaEventRecord(end, stream));
  OK(cudaStreamDestroy(stream));
  float ms = -1;
  EXPECT(cudaEventQuery(end) == cudaErrorNotReady && cudaEventElapsedTime(&ms, start, end) == cudaErrorNotReady);
  while (cudaEventQuery(end) == cudaErrorNotReady) {
  }
  OK(cudaEventElapsedTime(&ms, start, end));
  EXPECT(calls == 1 && ms >= 0 && fetch(cell) == 1);
}

__global__ void increment(int *cell) { ++*cell; }

// UNJOINED: expected cudaStreamEndCapture(origin, &graph) == cudaSuccess
SCENARIO(leaveACapturedForkUnjoined) {
  int *cell = zeros(1);
  cudaStream_t origin = newStream(), fork = newStream();
  OK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
  increment<<<1, 1, 0, origin>>>(cell);
  order(origin, fork);
  increment<<<1, 1, 0, fork>>>(cell);
  if (!faulty) order(fork, origin);
  cudaGraph_t graph;
  EXPECT(cudaStreamEndCapture(origin, &graph) == cudaSuccess);
  cudaGraphExec_t replay;
  OK(cudaGraphInstantiate(&replay, graph));
  OK(cudaGraphDestroy(graph));
  for (int i = 0; i < 3; ++i) OK(cudaGraphLaunch(replay, origin));
  EXPECT(readIn(origin, cell) == 6);
}

// RELAXED: expected status == cudaStreamCaptureStatusActive
SCENARIO(allocateDuringACapture) {
  cudaStream_t stream = newStream();
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  cudaStreamCaptureMode mode = faulty ? cudaStreamCaptureModeGlobal : cudaStreamCaptureModeRelaxed;
  OK(cudaThreadExchangeStreamCaptureMode(&mode));
  void *data;
  cudaMalloc(&data, 4);
  OK(cudaThreadExchangeStreamCaptureMode(&mode));
  cudaStreamCaptureStatus status;
  OK(cudaStreamIsCapturing(stream, &status));
  EXPECT(status == cudaStreamCaptureStatusActive);
  cudaGraph_t graph;
  OK(cudaStreamEndCapture(stream, &graph));
}

SCENARIO(hostThreadsShareTheMachine) {
  auto work = [](int device) {
    OK(cudaSetDevice(device));
    int *cell = zeros(1);
    for (int i = 1; i <= 500; ++i) {
      increment<<<1, 1, 0, cudaStreamPerThread>>>(cell);
      EXPECT(readIn(cudaStreamPerThread, cell) == i);
    }
  };
  std::thread threads[] = {std::thread(work, 0), std::thread(work, 0), std::thread(work, 1)};
  for (std::thread &thread : threads) thread.join();
}
