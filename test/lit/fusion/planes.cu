// Time levels and fields that share one array are fused like separate ones, with a flat id, edge logic and walls.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefixes=CHECK,SPLIT < %t.three
#include "Inputs/loops.h"

__global__ void wave([[maps::window, maps::injective]] float *u, int before, int now, int next, int w, int h) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, n = w * h, x = i % w, y = i / w;
  if (i >= n) return;
  const float *own = u + now * n + i;
  if (x == 0 || y == 0 || x == w - 1 || y == h - 1)
    u[next * n + i] = *own;
  else
    u[next * n + i] = 0.5f * (own[-1] + own[1] + own[-w] + own[w]) - u[before * n + i];
}

__global__ void damp(float *u, int now, int next, int w, int h) {
  if (const int x = threadIdx.x; x < w) u[next * w * h + x] = 0.5f * u[now * w * h + w + x];
}

int main() {
  float *u = array(3 * N);
  // CHECK: :[[@LINE+2]]: loop: entered x1; generated (fused in shared memory) x28;
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < 14; ++t) {
    wave<<<up(N, 256), 256>>>(u, t % 3, (t + 1) % 3, (t + 2) % 3, W, H);
    damp<<<1, 256>>>(u, (t + 1) % 3, (t + 2) % 3, W, H);
  }
  report();
}
