// Time loops in 3-D that the register schedules do not take.
#include "kernels.h"

#include <utility>

namespace BUILD {

#define XYZ XY, z = blockIdx.z * blockDim.z + threadIdx.z, i = (z * n + y) * n + x

__device__ bool isInside(int x, int y, int z, int n) {
  return x >= 1 && y >= 1 && z >= 1 && x < n - 1 && y < n - 1 && z < n - 1;
}

__device__ float laplacian(const float *u, int i, int n) {
  return u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - 6 * u[i];
}

__global__ void leapfrog(WINDOW float *now, CELLS float *other, int n) {
  XYZ;
  if (isInside(x, y, z, n)) other[i] = 1.9f * now[i] - 0.9f * other[i] + 0.25f * laplacian(now, i, n);
}

__global__ void box(WINDOW float *in, CELLS float *out, int n) {
  XYZ;
  if (!isInside(x, y, z, n)) return;
  float sum = 0;
  for (int dz = -1; dz <= 1; ++dz)
    for (int dy = -1; dy <= 1; ++dy)
      for (int dx = -1; dx <= 1; ++dx) sum += in[i + (dz * n + dy) * n + dx];
  out[i] = sum * (1.f / 27);
}

template <bool Wraps> __global__ void diffuse(WINDOW float *in, CELLS float *out, int n) {
  XYZ;
  if (x >= n || y >= n || z >= n) return;
  auto inside = [n](int k) { return Wraps ? (k + n) % n : min(max(k, 0), n - 1); };
  auto at = [&](int dx, int dy, int dz) { return in[(inside(z + dz) * n + inside(y + dy)) * n + inside(x + dx)]; };
  out[i] = 0.4f * in[i] + 0.1f * (at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1));
}

void runLeapfrog(float *a, float *b, int n, int steps, dim3 block) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    leapfrog<<<cover(n, n, n, block), block>>>(a, b, n);
}

void runBox(float *a, float *b, int n, int steps, dim3 block) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    box<<<cover(n, n, n, block), block>>>(a, b, n);
}

template <bool Wraps> void runDiffusion(float *a, float *b, int n, int steps, dim3 block) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    diffuse<Wraps><<<cover(n, n, n, block), block>>>(a, b, n);
}

__global__ void wave(WINDOW float *before, WINDOW float *now, CELLS float *next, WINDOW float *speed, int n) {
  XYZ;
  if (isInside(x, y, z, n)) next[i] = 1.9f * now[i] - 0.9f * before[i] + 0.25f * speed[i] * laplacian(now, i, n);
}

__global__ void pluck(float *field, int cell, float value) { field[cell] += value; }

void runShot(float *a, float *b, int n, int steps, dim3 block) {
  const size_t cells = size_t(n) * n * n;
  float *before = a, *now = a + cells, *next = b;
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    wave<<<cover(n, n, n, block), block>>>(before, now, next, b + cells, n);
    pluck<<<1, 1>>>(next, (n / 2 * n + n / 3) * n + n / 4, float(t % 8) / 8);
    std::swap(before, now), std::swap(now, next);
  }
}

/// Adds the curl of one field to the other, by differences towards `Side`.
template <int Side>
__global__ void curl(WINDOW float *fx, WINDOW float *fy, WINDOW float *fz, CELLS float *gx, CELLS float *gy,
                     CELLS float *gz, int n) {
  XYZ, dx = Side, dy = Side * n, dz = Side * n * n;
  if (!isInside(x, y, z, n)) return;
  gx[i] += 0.4f * (fy[i + dz] - fy[i] - fz[i + dy] + fz[i]);
  gy[i] += 0.4f * (fz[i + dx] - fz[i] - fx[i + dz] + fx[i]);
  gz[i] += 0.4f * (fx[i + dy] - fx[i] - fy[i + dx] + fy[i]);
}

void runYee(float *e, float *h, int n, int steps, dim3 block) {
  const size_t y = size_t(n) * n * n, z = 2 * y;
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    curl<1><<<cover(n, n, n, block), block>>>(e, e + y, e + z, h, h + y, h + z, n);
    curl<-1><<<cover(n, n, n, block), block>>>(h, h + y, h + z, e, e + y, e + z, n);
  }
}

Volumes volumes() { return {runLeapfrog, runShot, runBox, runDiffusion<false>, runDiffusion<true>, runYee}; }

} // namespace BUILD
