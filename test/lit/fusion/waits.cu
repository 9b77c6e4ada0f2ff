// A wait for the GPU does not end a pass, and still orders all that the program can observe.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=EXPLAIN < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s < %t.three
#include "Inputs/loops.h"

#include <chrono>

__global__ void shift(WINDOW float *in, CELLS float *out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < N) out[i] = 0.5f * (in[max(i - 1, 0)] + in[i]) + 1;
}

void step(float *in, float *out, cudaStream_t stream) { shift<<<up(N, 256), 256, 0, stream>>>(in, out); }

int main() {
  cudaStream_t streams[2];
  for (cudaStream_t &stream : streams) check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  float *a = array(), *b = array(), *seen;
  check(cudaMallocHost(&seen, N * sizeof(float)));
  check(cudaDeviceSynchronize());
  // Only the waits order the launches with those of the other stream, with the copies, and with what follows the loop.
  // CHECK: :[[@LINE+1]]: loop:{{.*}} generated (fused in shared memory) x{{[1-9][0-9]}}
  [[maps::iterate]] for (int t = 0; t < 30; ++t, std::swap(a, b)) {
    if (t == 20) check(cudaMemcpyAsync(seen + 1, a + 9, sizeof(float), cudaMemcpyDeviceToHost, streams[0]));
    step(a, b, streams[t / 9 % 2]);
    if (t == 25) step(b, seen, streams[0]);
    // EXPLAIN: :[[@LINE+1]]:{{.*}} launches that the host cannot observe stay queued during this wait
    check(cudaDeviceSynchronize());
    if (t == 20 || t == 25) std::printf("%a\n", seen[1]);
  }
  report();

  a = array(), b = array();
  check(cudaDeviceSynchronize());
  std::chrono::steady_clock::duration spent{};
  [[maps::iterate]] for (int t = 0; t < 4; ++t, std::swap(a, b)) {
    const auto start = std::chrono::steady_clock::now();
    step(a, b, streams[0]);
    // EXPLAIN: :[[@LINE+1]]:{{.*}} queued launches run and buffers are gathered first
    check(cudaStreamSynchronize(streams[0]));
    spent += std::chrono::steady_clock::now() - start;
  }
  report();
}
