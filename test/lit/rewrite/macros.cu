// The user's macros, from the file or the command line, do not reach the code that mapsc adds.
// RUN: %mapsc --run --target=cpu %s -- -Dgrid=4 -Dsite=2 | FileCheck %s
#include <cstdio>

#define N 8
#define R 1
#define T float
#define Box "box"
#define Index int
#define min(a, b) ((a) < (b) ? (a) : (b))
#define kernel smooth
#define run(...) __VA_ARGS__
#define size N
#define config 0

__global__ void kernel([[maps::window(R)]] const T *in, [[maps::injective]] T *out) {
  Index i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] + in[min(i + R, size - 1)];
}

int main() {
  T values[N] = {1, 2, 3, 4, 5, 6, 7, 8}, *in, *out;
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, sizeof values);
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  kernel<<<grid, site>>>(in, out);
  cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
  // CHECK: box 3 16
  std::printf(Box " %g %g\n", values[0], values[N - 1]);
}
