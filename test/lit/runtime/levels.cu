// Where a program sets the extents in its constants for each level of a multigrid, each level is planned with its own.
// RUN: %mapsc --link --target=cpu --plain %s -o %t.plain -- --fmad=false
// RUN: %mapsc --link --target=cpu %s -o %t -- --fmad=false
// RUN: sh %S/Inputs/same-output.sh %t.plain %t
// RUN: env MAPS_LOG=1 %t 2>&1 >/dev/null | FileCheck %s
#include "Inputs/arrays.h"

__constant__ int2 size;

__global__ void smooth([[maps::window(1)]] const float *in, [[maps::injective]] float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, c = y * size.x + x;
  if (x >= 1 && y >= 1 && x < size.x && y < size.y) out[c] = (in[c - 1] + in[c - size.x]) / 2;
}

dim3 enter(int w, int h) {
  const int2 value{w, h};
  check(cudaMemcpyToSymbol(size, &value, sizeof value));
  check(cudaDeviceSynchronize());
  return blocksFor(w, h);
}

int main() {
  Array a("a", 40 * 200), b("b", 40 * 200);
  for (int cycle = 0; cycle < 3; ++cycle) {
    // CHECK: levels.cu:[[@LINE+1]]: smooth: generated ({{register streaming|shared-memory tile}}) x3;
    smooth<<<enter(40, 20), threads>>>(a.data, b.data);
    smooth<<<enter(1, 1), threads>>>(b.data, a.data);
  }
  // One launch shape with other extents, and more shapes than are remembered.
  smooth<<<enter(37, 18), threads>>>(b.data, a.data);
  for (int h = 2; h < 200; h += 4) {
    smooth<<<enter(40, h), threads>>>(a.data, b.data);
    std::swap(a.data, b.data);
  }
}
