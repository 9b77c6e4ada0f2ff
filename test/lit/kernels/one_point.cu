// A kernel that only one thread runs is a grid of one point, and does not interrupt a split loop.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: < %t.remarks
// RUN: FileCheck %s --implicit-check-not="not split" < %t.three
#include "Inputs/harness.h"

#include <utility>

__global__ void smooth([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1) out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3;
}

// REMARK: remark: 'inject' computes one point
__global__ void inject(float *field, int cell, float amplitude) { field[cell] += amplitude; }

// REMARK: remark: 'first' computes one point
__global__ void first([[maps::injective]] float *field, int cell) {
  if (threadIdx.x == 0 && blockIdx.x == 0) field[cell] *= 2;
}

// REMARK: remark: 'ends' computes one point
__global__ void ends(float *field, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0) return;
  field[0] = field[n - 2];
  field[n - 1] = field[1];
}

__global__ void mark([[maps::injective]] float *field, int cell) { field[cell] = 7; }

// The thread that stores is not the first.
// REMARK: warning: 'last' is not tiled
__global__ void last([[maps::injective]] float *field, int n) {
  if (blockIdx.x * blockDim.x + threadIdx.x == n - 1) field[0] += 1;
}

int main() {
  float *a = array(), *b = array();
  [[maps::iterate]] for (int t = 0; t < 6; ++t) {
    // CHECK: :[[@LINE+1]]: smooth: {{.*}}; devices 0,1,2 x6;
    smooth<<<up(N, 128), 128>>>(a, b, N);
    // CHECK: :[[@LINE+1]]: inject: generated
    inject<<<1, 1>>>(b, t * (N / 6), 0.5f * t);
    // CHECK: :[[@LINE+1]]: first: generated
    first<<<3, 32>>>(b, N / 3);
    // CHECK: :[[@LINE+1]]: ends: generated
    ends<<<2, 64>>>(b, N);
    std::swap(a, b);
  }
  report();
  // CHECK: :[[@LINE+1]]: mark: {{.*}} (not split: the launch's shape is not the one that its indices imply)
  mark<<<2, 32>>>(array(), 5);
  // CHECK: :[[@LINE+1]]: last: generated
  last<<<2, 32>>>(array(), 40);
  report();
}
