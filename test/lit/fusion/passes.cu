// Steps of several kernels share passes, and leave every buffer as the plain loop does.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefixes=CHECK,SPLIT < %t.three

// The seventh allocation is the first spare copy, without which an update in place cannot be fused.
// RUN: env MAPS_LOG=1 MAPS_CPU_FAIL_ALLOCATION=7 %t 2> %t.log | diff %t.expected -
// RUN: FileCheck %s --check-prefix=FAILED < %t.log
// FAILED: (not fused: it has no memory for a spare copy)
#include "Inputs/loops.h"

__global__ void magnetic(WINDOW float *ez, CELLS float *hx, CELLS float *hy, int w, int h) {
  XY;
  if (x >= w - 1 || y >= h - 1) return;
  hx[y * w + x] -= 0.5f * (ez[(y + 1) * w + x] - ez[y * w + x]);
  hy[y * w + x] += 0.5f * (ez[y * w + x + 1] - ez[y * w + x]);
}

__global__ void electric(CELLS float *ez, WINDOW float *hx, WINDOW float *hy, float gain, int w, int h) {
  XY, c = y * w + x;
  if (x >= 1 && y >= 1 && x < w - 1 && y < h - 1) ez[c] += gain * (hy[c] - hy[c - 1] - hx[c] + hx[c - w]);
}

__global__ void mirrorWalls(float *ez, int w, int h) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (i < w - 1) ez[i] = ez[w + i], ez[(h - 1) * w + i] = -ez[(h - 2) * w + i];
  if (i < h - 1) ez[i * w] = ez[i * w + 1];
}

void inPlace(int w, int h, int steps) {
  float *ez = array(w * h), *hx = array(w * h), *hy = array(w * h);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory)
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    magnetic<<<cover(w, h), block>>>(ez, hx, hy, w, h);
    electric<<<cover(w, h), block>>>(ez, hx, hy, 0.5f - 0.01f * t, w, h);
    // CHECK: :[[@LINE+1]]: mirrorWalls:{{.*}} generated (fused in shared memory)
    mirrorWalls<<<up(w + h, 64), 64>>>(ez, w, h);
  }
  report();
}

__constant__ int2 extents;

// It wraps along x and clamps along y.
__global__ void cylinder(WINDOW double *in, CELLS double *out) {
  XY, w = extents.x, h = extents.y;
  if (x >= w || y >= h) return;
  const double along = in[y * w + (x + 1) % w] + in[y * w + (x + w - 2) % w];
  out[y * w + x] = 0.25 * (along + in[max(y - 1, 0) * w + x] + in[min(y + 1, h - 1) * w + x]);
}

void edges(int w, int h) {
  double *a = array<double>(w * h), *b = array<double>(w * h);
  const int2 both{w, h}, fewer{w - 5, h - 3};
  int2 *later = array<int2, int>(1), *variable;
  check(cudaMemcpy(later, &fewer, sizeof fewer, cudaMemcpyHostToDevice));
  check(cudaGetSymbolAddress(reinterpret_cast<void **>(&variable), extents));
  check(cudaMemcpyToSymbol(extents, &both, sizeof both));
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory)
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < 21; ++t, std::swap(a, b)) {
    cylinder<<<cover(w, h), block>>>(a, b);
    if (t == 11) check(cudaMemcpy(variable, later, sizeof fewer, cudaMemcpyDeviceToDevice));
  }
  report();
}

__global__ void ring(WINDOW float *before, WINDOW float *now, CELLS float *next, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) next[i] = 0.5f * (now[i ? i - 1 : n - 1] + now[(i + 1) % n]) - 0.9f * before[i];
}

void threeLevels(int n, int steps) {
  float *levels[] = {array(n), array(n), array(n)};
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory)
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < steps; ++t)
    ring<<<up(n, 128), 128>>>(levels[t % 3], levels[(t + 1) % 3], levels[(t + 2) % 3], n);
  report();
}

__global__ void colour([[maps::window, maps::injective]] float *u, int parity) {
  XY, z = blockIdx.z, c = (z * NY + y) * NX + x;
  if (x < 1 || y < 1 || z < 1 || x >= NX - 1 || y >= NY - 1 || z >= NZ - 1 || (x + y + z) % 2 != parity) return;
  u[c] = 0.16f * (u[c - 1] + u[c + 1] + u[c - NX] + u[c + NX] + u[c - NX * NY] + u[c + NX * NY]);
}

void redBlack() {
  float *u = array(VOLUME);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory)
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < 8; ++t)
    colour<<<cubes, block>>>(u, t % 2);
  report();
}

int main() {
  for (int steps : {0, 1, 2, 3, 7}) inPlace(45, 23, steps);
  // More launches than the queue holds.
  inPlace(131, 40, 37);
  edges(W, H);
  for (int steps : {9, 10, 11}) threeLevels(5001, steps);
  redBlack();
}
