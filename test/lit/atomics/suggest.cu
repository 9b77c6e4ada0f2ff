// --suggest tells totals, lists and scatters apart, and --check passes them.
// RUN: cp %s %t.cu && %mapsc --suggest --fix %t.cu
// RUN: sed 's://.*::' %t.cu | FileCheck %s
// RUN: %mapsc --run --check --target=cpu %t.cu -- --fmad=false 2>&1 | FileCheck %s --check-prefix=CHECKED --implicit-check-not=error --implicit-check-not=warning
// CHECKED: no fault
#include <cstdio>

#define ID (blockIdx.x * blockDim.x + threadIdx.x)

// CHECK: tally({{..}}maps::window(0)]] const unsigned char *in, {{..}}maps::reductive(256)]] int *bins, {{..}}maps::reductive]] float *sum)
__global__ void tally(const unsigned char *in, int *bins, float *sum) {
  atomicAdd(bins + in[ID], 1);
  atomicAdd(sum, 1.f / (ID + 1));
}

// CHECK: keep({{.*}}, {{..}}maps::append]] int *list, {{..}}maps::append]] int *count, {{..}}maps::scatter]] float *cells)
__global__ void keep(const unsigned char *in, int *list, int *count, float *cells) {
  if (in[ID] < 9) list[atomicAdd(count, 1)] = ID;
  atomicAdd(cells + ID / 2 + in[ID], 0.1f);
}

template <class T> T *zeros(int count) {
  T *values;
  cudaMalloc(&values, count * sizeof(T));
  cudaMemset(values, 0, count * sizeof(T));
  return values;
}

int main() {
  auto *in = zeros<unsigned char>(2048);
  tally<<<16, 128>>>(in, zeros<int>(256), zeros<float>(1));
  keep<<<16, 128>>>(in, zeros<int>(2048), zeros<int>(1), zeros<float>(2048));
  if (cudaDeviceSynchronize() == cudaSuccess) puts("no fault");
}
