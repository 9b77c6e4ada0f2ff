// In 3-D each launch of a pass works on its own plane, and a small one runs for each plane that it concerns.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefixes=CHECK,SPLIT < %t.three
#include "Inputs/loops.h"

constexpr int w = 71, h = 11, d = 19, plane = w * h;

__global__ void leapfrog(WINDOW float *now, CELLS float *other) {
  XY, z = blockIdx.z, c = z * plane + y * w + x;
  if (x < 1 || y < 1 || z < 1 || x >= w - 1 || y >= h - 1 || z >= d - 1) return;
  other[c] = 0.3f * (now[c - 1] + now[c + 1] + now[c - w] + now[c + w] + now[c - plane] + now[c + plane]) - other[c];
}

/// Each thread changes two cells of one column, which a pass reaches at different times.
__global__ void floorAndRoof(float *u, int plane) {
  XY, c = y * w + x;
  if (x < w && y < h) u[c] = 0.5f * (u[c] + u[c + plane]), u[c + (d - 1) * plane] += u[c + (d - 2) * plane] * 0.1f;
}

__global__ void sides(float *u, int plane) {
  const int row = blockIdx.x * plane + threadIdx.x * w;
  u[row] = 0.5f * (u[row] + u[row + 1]), u[row + w - 1] = u[row + w - 2];
}

__global__ void spread(float *u, const int *cells) {
  for (int dz = 0; dz < 2; ++dz) atomicAdd(&u[cells[threadIdx.x] + dz * plane], 0.125f);
}

__global__ void listen(const float *u, const int *cells, float *one, float *two) {
  const int cell = cells[threadIdx.x];
  one[threadIdx.x] = u[cell], two[threadIdx.x] += u[cell + plane];
}

__global__ void shiftRoof(float *u) {
  XY, c = y * w + x + (d - 2) * plane;
  if (x < w && y < h) u[c + plane] = u[c], u[c] = 0;
}

int main() {
  const int steps = 7;
  float *a = array(plane * d), *b = array(plane * d), *traces = array(steps * 40), *sums = array(40);
  const int *cells = array<int>(40, plane * (d - 1));
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory) x35;
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b)) {
    leapfrog<<<cover(w, h, d), block>>>(a, b);
    floorAndRoof<<<cover(w, h), block>>>(b, plane);
    sides<<<d, h>>>(b, plane);
    spread<<<1, 8>>>(b, cells);
    listen<<<1, 40>>>(b, cells, traces + t * 40, sums);
  }

  // CHECK: :[[@LINE+1]]: loop:{{.*}} a small launch in it reads what it writes in another plane
  [[maps::iterate]] for (int t = 0; t < 3; ++t, std::swap(a, b)) {
    leapfrog<<<cover(w, h, d), block>>>(a, b);
    shiftRoof<<<cover(w, h), block>>>(b);
  }
  report();
}
