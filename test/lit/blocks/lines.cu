// Matrix-vector products and all-pairs loops.
// RUN: %S/Inputs/all-staged.sh %mapsc %s %t
// RUN: FileCheck %s < %t.remarks
#include "../kernels/Inputs/harness.h"

#define ID int i = blockIdx.x * blockDim.x + threadIdx.x
#define SWEPT [[maps::block]] const
#define CELLS [[maps::injective]]

// CHECK: remark: 'a' is a block, staged for each point
// CHECK: remark: 'v' is a block, staged for all points
__global__ void strided(SWEPT float *a, SWEPT double *v, CELLS float *y, size_t m, size_t k, size_t down,
                        size_t across) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < m; i += gridDim.x * blockDim.x) {
    y[i] = 0;
    for (size_t j = 0; j < k; ++j) y[i] += a[i * down + j * across] * v[j];
  }
}

struct Body {
  float x, y, mass, vx, vy;
};

// CHECK: remark: 'bodies' is a block, staged for all points, and is injective
// CHECK: remark: specialised for softening >= 9.094947e-13f, which shortens its square roots
__global__ void kick([[maps::block, maps::injective]] Body *bodies, int n, float softening) {
  ID;
  if (i >= n) return;
  for (int j = 0; j < n; ++j) {
    if (j == i) continue;
    float dx = bodies[j].x - bodies[i].x, dy = bodies[j].y - bodies[i].y, square = dx * dx + dy * dy;
    square += softening;
    float pull = bodies[j].mass * rsqrtf(square);
    bodies[i].vx += pull * dx, bodies[i].vy += pull * dy;
  }
}

// A sweep inside a loop.
__global__ void assign(SWEPT float *points, SWEPT float *centres, CELLS int *nearest, int n, int count, int k) {
  ID;
  if (i >= n) return;
  float best = 1e30f;
  for (int c = 0; c < count; ++c) {
    float sum = 0;
    for (int d = 0; d < k; ++d) sum += fabsf(points[i * k + d] - centres[c * k + d]);
    if (sum < best) best = sum, nearest[i] = c;
  }
}

// Two sweeps with a store between them, and points that data leaves out.
__global__ void spread(SWEPT float *v, const int *wanted, CELLS float *sums, CELLS float *norms, int m, int k) {
  ID;
  if (i >= m) return;
  if (wanted[i] == 0) {
    norms[i] = -1;
    return;
  }
  float most = 0, sum = 0;
  for (int j = 0; j < k; ++j) most = fmaxf(most, v[j] * wanted[i]);
  norms[i] = most;
  for (int j = 0; j < k; ++j) sum += v[j] / most;
  sums[i] = sum;
}

// A sorted list in local memory, and a table that data indexes.
__global__ void neighbours(SWEPT uint8_t *keys, const float *table, CELLS float *third, int n) {
  ID;
  if (i >= n) return;
  float least[3] = {9, 9, 9};
  for (int j = 0; j < n; ++j) {
    float cost = table[keys[i] ^ keys[j]];
    int place = 3;
    for (; place > 0 && cost < least[place - 1]; --place)
      if (place < 3) least[place] = least[place - 1];
    if (place < 3) least[place] = cost;
  }
  third[i] = least[2];
}

__constant__ int length;
// An extent in constant memory, and points at the ends that have their own logic.
__global__ void correlate(SWEPT float *signal, CELLS float *out) {
  ID;
  if (i >= length) return;
  float sum = 0;
  for (int j = 0; j < length; ++j) sum += signal[j] * signal[max(i - 1, 0)];
  out[i] = sum;
}

int main() {
  for (int m : {70, 250})
    for (int k : {20, 300})
      for (bool rows : {true, false}) {
        strided<<<2, 32>>>(array(m * k), array<double>(k), array(m), m, k, rows ? k : 1, rows ? 1 : m);
        report();
      }
  for (int n : {130, 500})
    for (float softening : {0.1f, 0.f}) {
      kick<<<4, 128>>>(array<Body, float>(n), n, softening);
      report();
    }
  const int n = 150, k = 41;
  assign<<<2, 128>>>(array(n * k), array(5 * k), array<int>(n), n, 5, k);
  report();
  int *wanted = array<int>(n, 3);
  check(cudaMemset(wanted, 0, 128 * sizeof(int)));
  spread<<<2, 128>>>(array(k), wanted, array(n), array(n), n, k);
  report();
  neighbours<<<2, 128>>>(array<uint8_t>(n), array(256), array(n), n);
  report();
  for (int count : {n, n - 7}) {
    check(cudaMemcpyToSymbol(length, &count, sizeof count));
    correlate<<<2, 128>>>(array(n), array(n));
    report();
  }
}
