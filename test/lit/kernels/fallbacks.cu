// Each of the launcher's tests fails once, and the results are still the plain build's.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
#include "Inputs/harness.h"

#define POINT                                                                                                          \
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;                            \
  if (x >= w || y >= h) return

__global__ void twoOutputs([[maps::window(0)]] const float *in, [[maps::injective]] float *first,
                           [[maps::injective]] float *second, int w, int h) {
  POINT;
  first[y * w + x] = in[y * w + x] + 1;
  second[y * w + x] = in[y * w + x] * 2;
}

__global__ void fixedTile([[maps::window(0)]] const float *in, [[maps::injective]] float *out, int n) {
  int i = blockIdx.x * 64 + threadIdx.x;
  if (i < n) out[i] = in[i];
}

__global__ void pitched([[maps::window(0)]] const float *in, [[maps::injective]] float *out, int w, int h, long pitch) {
  POINT;
  if (in[y * w + x] > 2 || y == 0) out[y * pitch + x] = in[y * w + x];
}

__global__ void column([[maps::window(0)]] const float *in, [[maps::injective]] float *out, int w, int h, int pitch) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= w) return;
  for (int y = 0; y < h; ++y) out[y * pitch + x] += in[y * w + x];
}

__global__ void claimed([[maps::window(radius)]] const float *in, [[maps::injective]] float *out, int n, int radius,
                        int reach) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < reach || i >= n - reach) return;
  float sum = 0;
  for (int k = -reach; k <= reach; ++k) sum += in[i + k];
  out[i] = sum;
}

__global__ void shifted([[maps::window(0)]] const float *in, [[maps::injective]] float *out, int n, unsigned start) {
  int i = blockIdx.x * blockDim.x + threadIdx.x + start;
  if (i >= 0 && i < n) out[i] = in[i];
}

int main() {
  float *both = array();
  // CHECK: :[[@LINE+1]]: twoOutputs: fallback (its pointers overlap)
  twoOutputs<<<grid, block>>>(both, both, array(), W, H);
  report();
  // CHECK: :[[@LINE+1]]: fixedTile: fallback (the launch's shape is not the one that its indices imply)
  fixedTile<<<up(N, 64), 32>>>(array(), array(), N);
  report();
  // CHECK: :[[@LINE+1]]: pitched: fallback (its pitch is shorter than a row)
  pitched<<<grid, block>>>(array(), array(), W, H, 5);
  report();
  // CHECK: :[[@LINE+1]]: pitched: fallback (a 64-bit argument is too large to compute addresses with)
  pitched<<<grid, block>>>(array(), array(), W, H, 1L << 55);
  report();
  // CHECK: :[[@LINE+1]]: column: fallback (iterations of its loop touch the same element)
  column<<<up(W, 32), 32>>>(array(), array(), W, H, 0);
  report();
  // CHECK: :[[@LINE+1]]: claimed: fallback (it reads outside its window)
  claimed<<<up(N, 128), 128>>>(array(), array(), N, 2, 3);
  report();
  // CHECK: :[[@LINE+1]]: claimed: generated ({{register|shared}}
  claimed<<<up(N, 128), 128>>>(array(), array(), N, 3, 3);
  report();
  // CHECK: :[[@LINE+1]]: shifted: fallback (an index may overflow)
  shifted<<<up(N, 128), 128>>>(array(), array(), N, -100u);
  report();
}
