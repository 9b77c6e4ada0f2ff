// Red-black relaxation launched on half the grid, with the colours in one array or in two.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefixes=CHECK,SPLIT < %t.three

// RUN: %mapsc --check --run --target=cpu %s -- --fmad=false | diff %t.expected -
#include "Inputs/loops.h"

#define BOTH [[maps::window(1), maps::injective]]

__device__ void relax(float *u, int c, int w) { u[c] = 0.25f * (u[c - 1] + u[c + 1] + u[c - w] + u[c + w]); }

__global__ void masked(BOTH float *u, int colour, int w, int h) {
  XY;
  const int column = 2 * x + ((y + colour) & 1);
  if (column >= 1 && y >= 1 && column < w - 1 && y < h - 1) relax(u, y * w + column, w);
}

__global__ void remainder(BOTH float *u, int colour, int w, int h) {
  XY;
  if (x >= (w - 2) / 2 || y < 1 || y >= h - 1) return;
  relax(u, y * w + 2 * x + 2 - (y - 1 + colour) % 2, w);
}

__global__ void chosen(BOTH float *u, int colour, int w, int h) {
  const int id = blockIdx.x * blockDim.x + threadIdx.x, pairs = (w - 1) / 2, y = id / pairs + 1;
  int x = id % pairs * 2 + 1;
  if (y % 2 == colour) ++x;
  if (x < w - 1 && y < h - 1) relax(u, y * w + x, w);
}

__global__ void volume(BOTH float *u, int colour, unsigned w, unsigned h, unsigned d) {
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y, z = blockIdx.z;
  const unsigned x = 2 * (blockIdx.x * blockDim.x + threadIdx.x) + ((y ^ z ^ colour) & 1), c = (z * h + y) * w + x;
  if (x < 1 || y < 1 || z < 1 || x >= w - 1 || y >= h - 1 || z >= d - 1) return;
  u[c] = 0.16f * (u[c - 1] + u[c + 1] + u[c - w] + u[c + w] + u[c - w * h] + u[c + w * h]);
}

__global__ void apart(CELLS float *own, WINDOW float *other, int colour, int w, int h) {
  XY, c = y * w + x;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  own[c] += 0.25f * (other[c] + other[c + ((y + colour) % 2 ? 1 : -1)] + other[c - w] + other[c + w]) - own[c];
}

/// These load what they store before they come to a parity, and so must run once for each thread.
__global__ void flip(CELLS float *pairs, CELLS int *turns, int w, int h) {
  XY, c = y * w + x;
  if (x >= w || y >= h) return;
  const int turn = turns[c];
  pairs[2 * c + (turn & 1)] += 1, turns[c] = turn + 1;
}

__global__ void redeem(CELLS float *pairs, CELLS int *tickets, const float *prizes, int w, int h) {
  XY, c = y * w + x;
  if (x >= w || y >= h) return;
  const float prize = prizes[tickets[c]];
  pairs[2 * c + ((x + y) & 1)] = prize, tickets[c] = -1000000;
}

__global__ void insulate(float *u, int w, int h) {
  if (threadIdx.x < h) u[threadIdx.x * w] = u[threadIdx.x * w + 1];
}

int main() {
  const int w = 141, h = 30, steps = 6;
  float *u = array(w * h);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory) x54;
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    for (int colour = 0; colour < 2; ++colour) {
      masked<<<cover(w / 2 + 1, h), block>>>(u, colour, w, h);
      remainder<<<cover(w / 2, h), block>>>(u, colour, w, h);
      chosen<<<up(w / 2 * h, 64), 64>>>(u, colour, w, h);
    }
    for (int wall = 0; wall < 3; ++wall) insulate<<<1, 32>>>(u, w, h);
  }
  report();

  u = array(NX * 14 * 12);
  // CHECK: :[[@LINE+1]]: loop:{{.*}} generated (fused in shared memory) x8;
  [[maps::iterate]] for (int t = 0; t < 8; ++t)
    volume<<<cover(NX / 2, 14, 12), block>>>(u, t % 2, NX, 14, 12);
  report();

  float *red = array(w * h), *black = array(w * h);
  // CHECK: :[[@LINE+1]]: loop:{{.*}} generated (fused in shared memory) x12;
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    apart<<<cover(w, h), block>>>(red, black, 0, w, h);
    apart<<<cover(w, h), block>>>(black, red, 1, w, h);
  }
  report();

  u = array(2 * w * h);
  int *turns = array<int>(w * h);
  flip<<<cover(w, h), block>>>(u, turns, w, h);
  redeem<<<cover(w, h), block>>>(u, turns, array(300), w, h);
  report();

  // In the first row the remainder is then -1.
  u = array(w * h);
  // CHECK: :[[@LINE+2]]: remainder:{{.*}} fallback
  [[maps::iterate]] for (int t = 0; t < 2; ++t)
    remainder<<<cover(w / 2, h), block>>>(u, -1, w, h);
  report();
}
