// Time loops in other styles than one kernel and a swap, written as a user would write them.
#include "kernels.h"

#include <utility>

namespace BUILD {

__global__ void life(WINDOW uint8_t *now, CELLS uint8_t *next, int n) {
  XY;
  if (x >= n || y >= n) return;
  int around = -now[y * n + x];
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) around += now[(y + dy + n) % n * n + (x + dx + n) % n];
  next[y * n + x] = around == 3 || (around == 2 && now[y * n + x]);
}

void runLife(uint8_t *a, uint8_t *b, int n, int steps, dim3 block) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    life<<<cover(n, n, 1, block), block>>>(a, b, n);
    std::swap(a, b);
  }
}

__global__ void magnetic(WINDOW float *ez, CELLS float *hx, CELLS float *hy, int n) {
  XY;
  if (x >= n - 1 || y >= n - 1) return;
  int i = y * n + x;
  hx[i] -= 0.5f * (ez[i + n] - ez[i]);
  hy[i] += 0.5f * (ez[i + 1] - ez[i]);
}

__global__ void electric(CELLS float *ez, WINDOW float *hx, WINDOW float *hy, int n) {
  XY;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  int i = y * n + x;
  ez[i] += 0.5f * (hy[i] - hy[i - 1] - hx[i] + hx[i - n]);
}

__global__ void excite(float *ez, int cell, float value) { ez[cell] = value; }

void runFdtd(float *a, float *b, int n, int steps, dim3 block) {
  float *hx = b, *hy = b + size_t(n) * n;
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    magnetic<<<cover(n, n, 1, block), block>>>(a, hx, hy, n);
    electric<<<cover(n, n, 1, block), block>>>(a, hx, hy, n);
    excite<<<1, 1>>>(a, n / 2 * n + n / 3, float(t % 8) / 8);
  }
}

__global__ void react(WINDOW float *u, WINDOW float *v, CELLS float *nextU, CELLS float *nextV, int n) {
  XY;
  if (x >= n || y >= n) return;
  int i = y * n + x, west = y * n + (x + n - 1) % n, east = y * n + (x + 1) % n;
  int north = (y + n - 1) % n * n + x, south = (y + 1) % n * n + x;
  float growth = u[i] * v[i] * v[i];
  nextU[i] = u[i] + 0.1f * (0.8f * (u[west] + u[east] + u[north] + u[south] - 4 * u[i]) - growth + 0.04f * (1 - u[i]));
  nextV[i] = v[i] + 0.1f * (0.4f * (v[west] + v[east] + v[north] + v[south] - 4 * v[i]) + growth - 0.1f * v[i]);
}

void runGrayScott(float *a, float *b, int n, int steps, dim3 block) {
  const size_t cells = size_t(n) * n;
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    react<<<cover(n, n, 1, block), block>>>(a, a + cells, b, b + cells, n);
    std::swap(a, b);
  }
}

__global__ void overRelax([[maps::window, maps::injective]] float *u, WINDOW float *rhs, int colour, int n) {
  XY;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1 || (x + y) % 2 != colour) return;
  int i = y * n + x;
  u[i] += 1.5f * ((u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + 1e-3f * rhs[i]) * 0.25f - u[i]);
}

void runRedBlack(float *a, float *b, int n, int steps, dim3 block) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t)
    for (int colour = 0; colour < 2; ++colour) overRelax<<<cover(n, n, 1, block), block>>>(a, b, colour, n);
}

__global__ void overRelaxHalf([[maps::window, maps::injective]] float *u, WINDOW float *rhs, int colour, int n) {
  int y = blockIdx.y * blockDim.y + threadIdx.y, x = 2 * (blockIdx.x * blockDim.x + threadIdx.x) + (y + colour) % 2;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  int i = y * n + x;
  u[i] += 1.5f * ((u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + 1e-3f * rhs[i]) * 0.25f - u[i]);
}

void runHalfGrid(float *a, float *b, int n, int steps, dim3 block) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t)
    for (int colour = 0; colour < 2; ++colour) overRelaxHalf<<<cover(n / 2, n, 1, block), block>>>(a, b, colour, n);
}

__global__ void smooth(WINDOW float *in, CELLS float *out, int n) {
  XY;
  if (x >= n || y >= n) return;
  float sum = 0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) sum += in[min(max(y + dy, 0), n - 1) * n + min(max(x + dx, 0), n - 1)];
  out[y * n + x] = sum / 9;
}

void runClampedMean(float *a, float *b, int n, int steps, dim3 block) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    smooth<<<cover(n, n, 1, block), block>>>(a, b, n);
    std::swap(a, b);
  }
}

__global__ void advect(WINDOW float *u, CELLS float *next, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (i < n - 1) next[i] = 0.5f * (u[i - 1] + u[i + 1]) - 0.2f * (u[i + 1] * u[i + 1] - u[i - 1] * u[i - 1]);
}

__global__ void flowOut(float *u, int n) { u[0] = u[1], u[n - 1] = u[n - 2]; }

void runBurgers(float *a, float *b, int n, int steps, dim3 block) {
  const unsigned threads = block.x * block.y;
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    advect<<<(n + threads - 1) / threads, threads>>>(a, b, n);
    flowOut<<<1, 1>>>(b, n);
    std::swap(a, b);
  }
}

__global__ void ripple(WINDOW float *now, CELLS float *other, int n) {
  XY, i = y * n + x;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  other[i] = 1.9f * now[i] - 0.9f * other[i] + 0.25f * (now[i - 1] + now[i + 1] + now[i - n] + now[i + n] - 4 * now[i]);
}

__global__ void interpolate(const float *field, const float *places, float *trace, int n) {
  int r = blockIdx.x * blockDim.x + threadIdx.x;
  float x = places[2 * r] * float(n - 2), y = places[2 * r + 1] * float(n - 2), u = x - floorf(x), v = y - floorf(y);
  const float *cell = field + int(y) * n + int(x);
  trace[r] = (1 - v) * ((1 - u) * cell[0] + u * cell[1]) + v * ((1 - u) * cell[n] + u * cell[n + 1]);
}

void runReceivers(float *a, float *b, int n, int steps, dim3 block) {
  constexpr int receivers = 512, mostSteps = 256;
  static float *places, *traces;
  if (!places)
    cudaMalloc(&places, 2 * receivers * sizeof(float)), cudaMalloc(&traces, mostSteps * receivers * sizeof(float));
  // The last rows of the buffers are rims, which keep their values in [0, 1).
  cudaMemcpyAsync(places, a + size_t(n - 1) * n, 2 * receivers * sizeof(float), cudaMemcpyDeviceToDevice);
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    ripple<<<cover(n, n, 1, block), block>>>(a, b, n);
    interpolate<<<receivers / 128, 128>>>(b, places, traces + t * receivers, n);
    std::swap(a, b);
  }
  cudaMemcpyAsync(a + n, traces, steps * receivers * sizeof(float), cudaMemcpyDeviceToDevice);
}

Loops loops() {
  return {runLife, runFdtd, runGrayScott, runRedBlack, runHalfGrid, runClampedMean, runBurgers, runReceivers};
}

} // namespace BUILD
