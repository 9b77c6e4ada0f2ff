// Under --check, sound programs compute what they always do, and what cannot be checked is said once.
// RUN: %mapsc --check --link --target=cpu %S/../runtime/Inputs/window_convolve.cu -o %t.convolve
// RUN: %t.convolve 2>&1 | FileCheck %s --check-prefix=CONVOLVE --implicit-check-not=warning
// CONVOLVE: output out bits b9974155665a304c

// RUN: %mapsc --check %s -o %t.cu 2>&1 | FileCheck %s --check-prefix=COMPILE --implicit-check-not=warning:
// RUN: %nvcc -arch=sm_90 -Werror=all-warnings -c %t.cu -o %t.o
// RUN: env MAPS_DEVICES=0,1 %mapsc --plain --run --target=cpu %t.cu 2>&1 | FileCheck %s --implicit-check-not=warning:
#include <cstdio>

__device__ int launches;
__global__ void counts([[maps::injective]] float *out) {
  out[threadIdx.x] = threadIdx.x;
  // COMPILE: warning: 'counts' is not tiled
  // COMPILE: :[[@LINE+1]]:{{.*}} warning: 'counts' is not checked: this store is not to an array among its arguments
  if (threadIdx.x == 0) ++launches;
}

__global__ void grow([[maps::injective]] float *field, float rate) { field[threadIdx.x] += rate * field[threadIdx.x]; }

int main() {
  float *field, last;
  cudaMalloc(&field, 8 * sizeof(float));
  counts<<<1, 8>>>(field);
  // CHECK: quiet.cu:[[@LINE+2]]: warning: nvcc may round the original differently
  [[maps::iterate]] for (int t = 0; t < 3; ++t)
    grow<<<1, 8>>>(field, 1);

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  // CHECK: quiet.cu:[[@LINE+1]]: warning: this launch of 'grow' is not checked: its stream is being captured
  for (int t = 0; t < 3; ++t) grow<<<1, 8, 0, stream>>>(field, 1);
  cudaStreamEndCapture(stream, &graph);

  int count = 0;
  cudaMemcpy(&last, field + 7, sizeof last, cudaMemcpyDeviceToHost);
  cudaMemcpyFromSymbol(&count, launches, sizeof count);
  // CHECK: 56 1 0
  std::printf("%g %d %d\n", last, count, cudaGetLastError());
}
