// Blocks share the steps of a reassociated loop, and a tile with few points leaves them. These sums need no rounding.
// RUN: %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: --implicit-check-not="share its" < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: env MAPS_CPU_FAIL_ALLOCATION=4 %t | diff %t.expected -
#include "../kernels/Inputs/harness.h"

#define XY int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define SWEPT [[maps::block]] const
#define CELLS [[maps::injective]]

__device__ float2 pull(float2 sum, int distance) {
  sum.x += distance;
  sum.y = distance > 0 ? sum.y - distance * 0.5f : sum.y;
  return sum;
}

// REMARK: :[[@LINE+1]]:{{.*}} its loop only adds to sums, so on a small grid several blocks share its steps
[[maps::reassociate]] __global__ void pairs(SWEPT int *at, CELLS float2 *forces, CELLS int *near, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, count = -1;
  if (i >= n || at[i] == 7) return;
  float2 sum{3, 4};
  for (int j = 0; j < n; ++j) {
    sum = pull(sum, at[j] - at[i]);
    if (abs(at[j] - at[i]) < 9) count += j;
  }
  forces[i] = sum, near[i] = count;
}

// REMARK: :[[@LINE+1]]:{{.*}} several blocks share its steps
[[maps::reassociate]] __global__ void distances(SWEPT int *a, SWEPT int *b, CELLS double *c, int n, int k) {
  XY;
  if (x >= n || y >= n) return;
  for (int i = 0; i < k; ++i) c[y * n + x] += abs(a[y * k + i] - b[i * n + x]) * 0x1p-20;
}

// Each step looks at the sum so far.
[[maps::reassociate]] __global__ void capped(SWEPT int *terms, CELLS float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int j = 0; j < n; ++j)
    if (sum < i) sum += terms[j];
  out[i] = sum;
}

// REMARK: :[[@LINE+1]]:{{.*}} a tile in which few points reach the loop leaves them to run untiled
__global__ void masked(SWEPT float *a, SWEPT float *b, const int *mask, CELLS float *c, int k) {
  XY;
  if (x >= W || y >= H) return;
  if (mask[y * W + x] != 0 && (x > 40 || y > 20)) {
    c[y * W + x] += 1;
    return;
  }
  float sum = c[y * W + x];
  for (int i = 0; i < k; ++i) sum += a[y * k + i] * b[i * W + x];
  c[y * W + x] = sum;
}

int main() {
  int *at = array<int>(301), *near = array<int>(301);
  auto *forces = array<float2, float>(301);
  // CHECK: :[[@LINE+1]]: pairs: generated (staged sweep, its steps shared among blocks) x2
  for (int n : {301, 170}) pairs<<<up(n, 64), 64>>>(at, forces, near, n);
  int *left = array<int>(37 * 100), *right = array<int>(37 * 100);
  // CHECK: :[[@LINE+1]]: distances: generated (staged sweep, its steps shared among blocks) x1
  distances<<<dim3(2, 10), block>>>(left, right, array<double>(37 * 37), 37, 100);
  // CHECK: :[[@LINE+1]]: capped: generated (staged sweep, in lines) x1
  capped<<<4, 64>>>(at, array(256), 301);
  report();

  float *a = array(H * 9), *b = array(9 * W), *c = array();
  // CHECK: :[[@LINE+1]]: masked: generated (staged sweep, in tiles) x2
  for (int rarity : {400, 900}) masked<<<grid, block>>>(a, b, array<int>(N, rarity), c, 9);
  report();
}
