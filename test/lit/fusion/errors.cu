// A launch that fails does so at once, and not when a pass that holds it is issued.
// RUN: %mapsc --run --target=cpu %s | FileCheck %s
#include "../runtime/Inputs/relax.h"

int main() {
  const int w = 70, h = 30;
  Array first("a", w * h), second("b", w * h);
  float *a = first.data, *b = second.data;
  cudaStream_t foreign;
  check(cudaSetDevice(1));
  check(cudaStreamCreate(&foreign));
  check(cudaSetDevice(0));
  int failures = 0;
  [[maps::iterate]] for (int t = 0; t < 6; ++t, std::swap(a, b)) {
    relax<<<blocksFor(w, h), threads, 0, foreign>>>(a, b, w, h, w);
    failures += cudaGetLastError() != cudaSuccess;
  }
  // CHECK: 6 failures, then cudaSuccess
  std::printf("%d failures, then %s\n", failures, cudaGetErrorName(cudaGetLastError()));
}
