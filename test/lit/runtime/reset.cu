// A reset frees the host memory through which kernels report the extents that they find in constants.
// RUN: %mapsc --link --target=cpu --plain %s -o %t.plain -- --fmad=false
// RUN: %mapsc --link --target=cpu %s -o %t -- --fmad=false
// RUN: sh %S/Inputs/same-output.sh %t.plain %t
// RUN: env MAPS_LOG=1 %t 2>&1 >/dev/null | FileCheck %s
#include "Inputs/arrays.h"

__constant__ int w, h;

__global__ void blur([[maps::window(1)]] const float *in, [[maps::injective]] float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= 1 && y >= 1 && x < w && y < h) out[y * w + x] = in[y * w + x - 1] + in[(y - 1) * w + x];
}

int main() {
  int devices = 0;
  check(cudaGetDeviceCount(&devices));
  for (int round = 0; round < 4; ++round) {
    const int width = 40 + round, height = 20;
    check(cudaSetDevice(round == 2 ? devices - 1 : 0));
    check(cudaMemcpyToSymbol(w, &width, sizeof width));
    check(cudaMemcpyToSymbol(h, &height, sizeof height));
    {
      Array in("in", width * height), out("out", width * height);
      // CHECK: reset.cu:[[@LINE+1]]: blur: generated ({{register streaming|shared-memory tile}})
      blur<<<blocksFor(width, height), threads>>>(in.data, out.data);
    }
    check(cudaDeviceReset());
  }
}
