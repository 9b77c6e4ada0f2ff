// Products in the ways that people write them.
// RUN: %S/Inputs/all-staged.sh %mapsc %s %t
// RUN: FileCheck %s < %t.remarks
#include "../kernels/Inputs/harness.h"

#include <array>

#define XY int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define SWEPT [[maps::block]] const
#define CELLS [[maps::injective]]

// CHECK: remark: 'a' is a block, staged for each row of points
// CHECK: remark: 'b' is a block, staged for each column of points
// CHECK: remark: schedule: staged sweep in source order, in tiles of 128 x 64 (8 x 8 a thread) or 64 x 64
// CHECK: remark: splits over devices along y
__global__ void gemm(SWEPT float *a, SWEPT float *b, CELLS float *c, int m, int n, int k, int pad) {
  XY;
  if (x >= n || y >= m) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[y * (k + pad) + i] * b[i * (n + pad) + x];
  c[y * n + x] = 0.5f * sum + 0.25f * c[y * n + x];
}

// A flag chooses the layout, and the sum is kept in memory. Threads run down the columns.
// CHECK: remark: 'c' is updated in registers, and stored after the loop
__global__ void flagged(SWEPT double *a, SWEPT double *b, CELLS double *c, int m, int n, int k, bool transposed) {
  XY;
  if (x >= m || y >= n) return;
  c[x * n + y] *= 2;
  for (int i = k - 1; i >= 0; --i) c[x * n + y] += (transposed ? a[i * m + x] : a[x * k + i]) * b[y * k + i];
}

// A flag chooses the loop.
// CHECK: remark: its arguments choose among 2 versions
__global__ void either(SWEPT float *a, CELLS float *c, int n, char order) {
  XY;
  if (x >= n || y >= n) return;
  float sum = 0;
  if (order == 'T')
    for (int i = 0; i < n; ++i) sum += a[i * n + y] / a[i * n + x];
  else
    for (int i = 0; i < n; ++i) sum += a[y * n + i] / a[i * n + x];
  c[y * n + x] = sum;
}

// Only cells that get cheaper are stored to, and the hub goes with them.
__global__ void routes(SWEPT int *to, SWEPT uint8_t *from, CELLS int *best, CELLS short *hub, int m, int n, int k) {
  XY;
  if (x >= n || y >= m) return;
  for (int i = 0; i < k; ++i)
    if (int fare = to[y * k + i] + from[i * n + x]; fare < best[y * n + x]) best[y * n + x] = fare, hub[y * n + x] = i;
}

// One thread for each row, whose loop over columns becomes an axis; one triangle only.
__global__ void distances(SWEPT float2 *points, CELLS float *apart, int n, int k) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < n; ++j) {
    if (j > i) continue;
    const float2 *p = points + i * k, *q = points + j * k;
    float sum = 0;
    for (int d = 0; d < k; ++d, ++p, ++q) sum += fabsf(p->x - q->x) + fabsf(p->y - q->y);
    apart[i * n + j] = sum;
  }
}

// Heads lie between the rows, a constant count is swept, and each step has a weight of its own.
__global__ void heads(SWEPT float *q, SWEPT float *keys, SWEPT float *weights, CELLS float *scores, int n, int count) {
  XY, z = blockIdx.z;
  if (x >= n || y >= count) return;
  float sum = 0;
  for (int i = 0; i < 20; ++i) sum += weights[i] * q[(z * count + y) * 20 + i] * keys[(x * count + y) * 20 + i];
  scores[(z * count + y) * n + x] = sum;
}

int main() {
  // Each tile size, whole and cut short, with chunks to spare and with less than one.
  for (auto [m, n, k] : {std::array{125, 256, 32}, {60, 190, 50}, {33, 70, 100}, {4, 1, 3}}) {
    gemm<<<dim3(up(n, 32), up(m, 4)), block>>>(array(m * (k + 3)), array(k * (n + 3)), array(m * n), m, n, k, 3);
    report();
  }
  const int m = 45, n = 63, k = 37;
  for (bool transposed : {false, true}) {
    auto *a = array<double>(m * k), *b = array<double>(n * k), *c = array<double>(m * n);
    flagged<<<dim3(up(m, 32), up(n, 4)), block>>>(a, b, c, m, n, k, transposed);
    report();
  }
  for (char order : {'T', 'N'}) {
    either<<<grid, block>>>(array(k * k), array(k * k), k, order);
    report();
  }
  auto *best = array<int>(m * n, 60);
  routes<<<grid, block>>>(array<int>(m * k), array<uint8_t>(k * n), best, array<short>(m * n), m, n, k);
  report();
  distances<<<1, 64>>>(array<float2, float>(n * k), array(n * n), n, k);
  report();
  heads<<<dim3(2, 1, m), block>>>(array(m * 3 * 20), array(n * 3 * 20), array(20), array(m * 3 * n), n, 3);
  report();
}
