// A launch that no schedule suits is remembered, and one that differs in a size or an alignment is still planned.
// RUN: %mapsc --link --target=cpu --plain %s -o %t.plain -- --fmad=false
// RUN: %mapsc --link --target=cpu %s -o %t -- --fmad=false
// RUN: %t.plain >%t.expected
// RUN: env MAPS_LOG=1 MAPS_SCHEDULE=auto %t 2>%t.log | diff %t.expected -
// RUN: FileCheck %s < %t.log
#include "../kernels/Inputs/harness.h"

__global__ void diffuse([[maps::window(1)]] const double *in, [[maps::injective]] double *out, int nx, int ny, int nz) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= nx - 1 || y >= ny - 1) return;
  for (int z = 1, layer = nx * ny; z < nz - 1; ++z) {
    int c = z * layer + y * nx + x;
    out[c] = in[c - 1] + in[c + 1] + in[c - nx] + in[c + nx] + in[c - layer] + in[c + layer];
  }
}

int main() {
  double *in = array<double>(VOLUME), *out = array<double>(VOLUME);
  for (int round = 0; round < 3; ++round) {
    // CHECK: :[[@LINE+1]]: diffuse: generated (untiled) x3;
    diffuse<<<columns, block>>>(in, out, NX - 1, NY, 12);
    // CHECK: :[[@LINE+1]]: diffuse: generated (untiled) x3;
    diffuse<<<columns, block>>>(in + 1, out, NX, NY, 12);
    // CHECK: :[[@LINE+1]]: diffuse: generated (register streaming) x3;
    diffuse<<<columns, block>>>(in, out, NX, NY, 12);
  }
  report();
}
