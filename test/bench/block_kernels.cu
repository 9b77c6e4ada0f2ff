// Products, all-pairs sums and a transposition, written as a user would write them.
#include "block_kernels.h"
#include "kernels.h"

#include <cmath>

namespace BUILD {

#define XY const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define SWEPT [[maps::block]] const
#define CELLS [[maps::injective]]

__global__ void product(SWEPT float *a, SWEPT float *b, CELLS float *c, int m, int n, int k) {
  XY;
  if (x >= n || y >= m) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[y * k + i] * b[i * n + x];
  c[y * n + x] = sum;
}

[[maps::reassociate]] __global__ void productInAnyOrder(SWEPT float *a, SWEPT float *b, CELLS float *c, int m, int n,
                                                        int k) {
  XY;
  if (x >= n || y >= m) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[y * k + i] * b[i * n + x];
  c[y * n + x] = sum;
}

__global__ void productOfTransposed(SWEPT float *a, SWEPT float *b, CELLS float *c, int m, int n, int k) {
  XY;
  if (x >= n || y >= m) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[y * k + i] * b[x * k + i];
  c[y * n + x] = sum;
}

__global__ void minPlus(SWEPT float *a, SWEPT float *b, CELLS float *c, int m, int n, int k) {
  XY;
  if (x >= n || y >= m) return;
  float best = INFINITY;
  for (int i = 0; i < k; ++i) best = fminf(best, a[y * k + i] + b[i * n + x]);
  c[y * n + x] = best;
}

__global__ void rowSums(SWEPT float *a, SWEPT float *b, CELLS float *c, int m, int k) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= m) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * k + i] * b[i];
  c[row] = sum;
}

__global__ void columnSums(SWEPT float *a, SWEPT float *b, CELLS float *c, int m, int k) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column >= m) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[i * m + column] * b[i];
  c[column] = sum;
}

__global__ void gravity(SWEPT float4 *bodies, CELLS float3 *pulls, int m, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= m) return;
  const float4 self = bodies[i];
  float3 pull{};
  for (int j = 0; j < k; ++j) {
    const float4 other = bodies[j];
    const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
    // The sums cancel, so both builds must fuse the same products.
    const float inverse = rsqrtf(fmaf(dz, dz, fmaf(dy, dy, dx * dx)) + 0.01f),
                scale = other.w * inverse * inverse * inverse;
    pull.x += dx * scale, pull.y += dy * scale, pull.z += dz * scale;
  }
  pulls[i] = pull;
}

__global__ void transpose([[maps::permutation]] const float *a, CELLS float *c, int m, int n) {
  XY;
  if (x < n && y < m) c[y * n + x] = a[x * m + y];
}

constexpr dim3 square(32, 8), line(128);

template <BlockKernel Kernel> void runProduct(const float *a, const float *b, float *c, int m, int n, int k) {
  Kernel<<<cover(n, m, 1, square), square>>>(a, b, c, m, n, k);
}

template <auto Kernel> void runSums(const float *a, const float *b, float *c, int m, int, int k) {
  Kernel<<<cover(m, 1, 1, line), line>>>(a, b, c, m, k);
}

void runGravity(const float *a, const float *, float *c, int m, int, int k) {
  gravity<<<cover(m, 1, 1, line), line>>>(reinterpret_cast<const float4 *>(a), reinterpret_cast<float3 *>(c), m, k);
}

void runTranspose(const float *a, const float *, float *c, int m, int n, int) {
  transpose<<<cover(n, m, 1, square), square>>>(a, c, m, n);
}

BlockKernels blockKernels() {
  return {runProduct<product>,
          runProduct<productInAnyOrder>,
          runProduct<productOfTransposed>,
          runProduct<minPlus>,
          runSums<rowSums>,
          runSums<columnSums>,
          runGravity,
          runTranspose};
}

} // namespace BUILD
