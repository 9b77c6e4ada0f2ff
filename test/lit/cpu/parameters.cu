// The optimiser may load a parameter and device memory through one pointer.
// RUN: %mapsc --run --plain --target=cpu %s | FileCheck %s
#include <cstdio>

__global__ void choose(int *out, const int *given, int otherwise) { *out = given ? *given : otherwise; }

int main() {
  int *out;
  cudaMallocManaged(&out, sizeof *out);
  choose<<<1, 1>>>(out, nullptr, 5);
  cudaDeviceSynchronize();
  // CHECK: chose 5
  std::printf("chose %d\n", *out);
}
