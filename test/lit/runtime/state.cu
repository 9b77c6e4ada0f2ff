// A split loop sees the constants, streams, memory kinds and errors that the plain loop sees.
// RUN: %mapsc --link --target=cpu --plain %s -o %t.plain -- --fmad=false
// RUN: %mapsc --link --target=cpu %s -o %t -- --fmad=false
// RUN: sh %S/Inputs/same-output.sh %t.plain %t
// RUN: env MAPS_LOG=1 MAPS_DEVICES=0,0,0 %t 2>&1 >/dev/null | FileCheck %s
#include "Inputs/relax.h"

#include <thread>

constexpr int w = 20, h = 18, n = w * h;

__constant__ float weight;
__constant__ const float *table;
__device__ int sawLarge;

__global__ void weigh([[maps::injective]] float *u) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) u[i] = u[i] * weight + 1;
}

__global__ void addTable([[maps::injective]] float *u) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) u[i] += table[n - 1 - i];
}

__global__ void flagLast([[maps::injective]] float *u) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  u[i] += 1;
  if (i == n - 1) sawLarge = 1;
}

__global__ void count([[maps::window(0)]] const float *u, int *large) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && u[i] > 0.5f) atomicAdd(large, 1);
}

__global__ void raise([[maps::injective]] float *u, float floor) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= 1 && x < w && y < h && u[y * w + x] < floor) u[y * w + x] = floor;
}

cudaStream_t newStream() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void constantsChangeBetweenSteps() {
  Array array("constants", n);
  float *u = array.data;
  [[maps::iterate]] for (int t = 0; t < 6; ++t) {
    const float value = 1 / (2.f + t);
    if (t % 2 == 0) cudaMemcpyToSymbol(weight, &value, sizeof value);
    // CHECK: state.cu:[[@LINE+1]]: weigh: {{.*}}; devices 0,0,0 x6;
    weigh<<<6, 64>>>(u);
  }
}

void stateOutsideTheArguments() {
  Array first("behind a constant pointer", n), second("its reader", n), third("counter", 1);
  float *u = first.data, *v = second.data;
  int *large = reinterpret_cast<int *>(third.data), flag = 0;
  check(cudaMemcpyToSymbol(table, &u, sizeof u));
  [[maps::iterate]] for (int t = 0; t < 3; ++t) {
    // CHECK: state.cu:[[@LINE+1]]: weigh: {{.*}}; devices 0,0,0 x3;
    weigh<<<6, 64>>>(u);
    // CHECK: state.cu:[[@LINE+1]]: {{.*}}; device 0
    addTable<<<6, 64>>>(v);
    // CHECK: state.cu:[[@LINE+1]]: {{.*}}; device 0
    flagLast<<<6, 64>>>(v);
    // CHECK: state.cu:[[@LINE+1]]: {{.*}}; devices 0,0,0
    count<<<6, 64>>>(u, large);
  }
  check(cudaMemcpyFromSymbol(&flag, sawLarge, sizeof flag));
  std::printf("flag %d\n", flag);
}

/// No kernel touches column 0, so nothing orders the other stream's stores against the loop.
void anotherStreamWritesTheRim() {
  Array first("rim a", n), second("rim b", n);
  float *a = first.data, *b = second.data;
  const cudaStream_t loop = newStream(), other = newStream();
  for (int round = 1; round <= 4; ++round) {
    [[maps::iterate]] for (int t = 0; t < 4; ++t) {
      relax<<<blocksFor(w, h), threads, 0, loop>>>(a + 1, b + 1, w - 1, h, w);
      // CHECK: state.cu:[[@LINE+1]]: raise: {{.*}}; devices 0,0,0 x16;
      raise<<<blocksFor(w, h), threads, 0, loop>>>(a, 0.1f * t);
    }
    for (float *array : {a, b})
      for (int y = 0; y < h; ++y) check(cudaMemsetAsync(array + y * w, round, sizeof(float), other));
    check(cudaDeviceSynchronize());
    for (float *array : {a, b})
      for (int y = 0; y < h; ++y) {
        unsigned value = 0;
        check(cudaMemcpy(&value, array + y * w, sizeof value, cudaMemcpyDeviceToHost));
        if (value != round * 0x01010101u) std::printf("row %d lost a store\n", y);
      }
  }
}

void twoStreams() {
  Array first("streams a", n), second("streams b", n), third("streams c", n);
  float *a = first.data, *b = second.data, *c = third.data;
  const cudaStream_t producer = newStream(), consumer = newStream();
  cudaEvent_t produced, consumed;
  check(cudaEventCreate(&produced));
  check(cudaEventCreate(&consumed));
  [[maps::iterate]] for (int t = 0; t < 3; ++t) {
    relax<<<blocksFor(w, h), threads, 0, producer>>>(a, b, w, h, w);
    // CHECK: state.cu:[[@LINE+1]]: weigh: {{.*}}; devices 0,0,0 x3;
    weigh<<<6, 64, 0, consumer>>>(c);
    cudaEventRecord(produced, producer);
    cudaStreamWaitEvent(consumer, produced);
    relax<<<blocksFor(w, h), threads, 0, consumer>>>(b, a, w, h, w);
    cudaEventRecord(consumed, consumer);
    cudaStreamWaitEvent(producer, consumed);
  }
  check(cudaStreamSynchronize(consumer));
}

void hostReadsManagedAndMappedMemory() {
  Array array("beside managed memory", n);
  float *u = array.data, *managed, *mapped;
  check(cudaMallocManaged(&managed, n * sizeof(float)));
  check(cudaHostAlloc(&mapped, n * sizeof(float), cudaHostAllocMapped));
  float sum = 0;
  for (float *shared : {managed, mapped}) {
    [[maps::iterate]] for (int t = 0; t < 3; ++t) {
      weigh<<<6, 64>>>(u);
      // CHECK: state.cu:[[@LINE+1]]: relax: {{.*}}; device 0 (not split: an array is not in plain memory{{.*}}) x6;
      relax<<<blocksFor(w, h), threads>>>(u, shared, w, h, w);
      cudaDeviceSynchronize();
      sum += shared[n - w - 2];
    }
  }
  std::printf("shared %a\n", sum);
}

void launchErrorsShowAtOnce() {
  Array array("errors", n);
  float *u = array.data;
  const dim3 grids[] = {6, 0, {1, 65536}, 1, 1, 6, 6}, blocks[] = {64, 64, 64, 1025, {1, 1, 65}, 64, 64};
  const size_t shared[] = {0, 0, 0, 0, 0, 1 << 20, 0};
  cudaError_t errors[7];
  [[maps::iterate]] for (int t = 0; t < 7; ++t) {
    // CHECK: state.cu:[[@LINE+1]]: weigh: fallback (invalid configuration) x5, {{.*}} devices 0,0,0 x2;
    weigh<<<grids[t], blocks[t], shared[t]>>>(u);
    errors[t] = cudaGetLastError();
  }
  for (const cudaError_t error : errors) std::printf("%s\n", cudaGetErrorName(error));
}

void anEarlierErrorSurvivesALoop() {
  Array a("pending a", n), b("pending b", n);
  cudaSetDevice(-1);
  relaxFor(3, a.data, b.data, w, h, w);
  std::printf("%s\n", cudaGetErrorName(cudaGetLastError()));
}

void anExceptionLeavesTheLoop() {
  Array array("exception", n);
  float *u = array.data;
  try {
    [[maps::iterate]] for (int t = 0;; ++t) {
      [[maps::iterate]] for (int inner = 0; inner < 2; ++inner)
        weigh<<<6, 64>>>(u);
      if (t == 2) throw t;
    }
  } catch (int) {
  }
}

void twoThreads() {
  Array a("threads a", n), b("threads b", n), c("threads c", n), d("threads d", n);
  std::thread other([&] { relaxFor(40, a.data, b.data, w, h, w); });
  relaxFor(40, c.data, d.data, w, h, w);
  other.join();
}

/// The stream beside the captured one is split all the same.
void captureReplaysALoop() {
  Array first("captured a", n), second("captured b", n), third("beside a capture", n);
  float *a = first.data, *b = second.data;
  const cudaStream_t stream = newStream(), other = newStream();
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  [[maps::iterate]] for (int t = 0; t < 2; ++t) {
    // CHECK: state.cu:[[@LINE+1]]: relax: {{.*}}; device 0 (not split: its stream is being captured) x2;
    relax<<<blocksFor(w, h), threads, 0, stream>>>(a, b, w, h, w);
    std::swap(a, b);
  }
  // CHECK: state.cu:[[@LINE+1]]: weigh: {{.*}}; devices 0,0,0 x1;
  weigh<<<6, 64, 0, other>>>(third.data);
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&instance, graph));
  for (int replay = 0; replay < 3; ++replay) check(cudaGraphLaunch(instance, stream));
  check(cudaDeviceSynchronize());
}

void eachDeviceKeepsItsOwnConstants(int device) {
  float value = 0.25f;
  check(cudaSetDevice(device));
  check(cudaMemcpyToSymbol(weight, &value, sizeof value));
  {
    Array array("another home", n);
    weigh<<<6, 64>>>(array.data);
  }
  check(cudaGetDevice(&device));
  check(cudaSetDevice(0));
  check(cudaMemcpyFromSymbol(&value, weight, sizeof value));
  std::printf("device %d was current, and device 0 has %a\n", device, value);
}

void aLoopFollowsAReset() {
  check(cudaDeviceReset());
  Array a("reset a", n), b("reset b", n);
  relaxFor(3, a.data, b.data, w, h, w);
}

int main() {
  int devices = 0;
  check(cudaGetDeviceCount(&devices));
  captureReplaysALoop(); // First, so that the runtime sets itself up during the capture.
  constantsChangeBetweenSteps();
  stateOutsideTheArguments();
  anotherStreamWritesTheRim();
  twoStreams();
  hostReadsManagedAndMappedMemory();
  launchErrorsShowAtOnce();
  anEarlierErrorSurvivesALoop();
  anExceptionLeavesTheLoop();
  twoThreads();
  eachDeviceKeepsItsOwnConstants(devices - 1);
  aLoopFollowsAReset();
}
