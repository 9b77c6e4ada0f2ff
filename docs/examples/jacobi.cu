// Solves Laplace's equation on a square whose top edge is held at 1, by Jacobi sweeps until they change little.
// Usage: jacobi [side [most sweeps]]
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

__global__ void sweep([[maps::window(1)]] const float *u, [[maps::injective]] float *next, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  next[i] = (u[i - n] + u[i - 1] + u[i + 1] + u[i + n]) / 4;
}

// One more sweep, which also adds up the squares of its changes.
__global__ void measure([[maps::window(1)]] const float *u, [[maps::injective]] float *next,
                        [[maps::reductive]] float *residual, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  float value = (u[i - n] + u[i - 1] + u[i + 1] + u[i + n]) / 4, change = value - u[i];
  next[i] = value;
  atomicAdd(residual, change * change);
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? int(std::strtol(argv[1], nullptr, 10)) : 2048;
  const int most = argc > 2 ? int(std::strtol(argv[2], nullptr, 10)) : 100000;
  if (n < 3 || n > 46340) return 2;
  std::vector<float> start(n * n);
  std::fill_n(start.begin(), n, 1.f);
  const std::size_t bytes = start.size() * sizeof(float);
  float *u = nullptr, *next = nullptr, *sum = nullptr, residual = 0;
  for (float **buffer : {&u, &next})
    if (cudaMalloc(buffer, bytes) || cudaMemcpy(*buffer, start.data(), bytes, cudaMemcpyDefault)) return 1;
  if (cudaMalloc(&sum, sizeof residual)) return 1;

  const dim3 block(32, 8), grid((n + 31) / 32, (n + 7) / 8);
  int sweeps = 0;
  [[maps::iterate]] while (sweeps < most) {
    std::swap(u, next);
    if (++sweeps % 20 != 0) {
      sweep<<<grid, block>>>(u, next, n);
      continue;
    }
    cudaMemset(sum, 0, sizeof residual);
    measure<<<grid, block>>>(u, next, sum, n);
    if (cudaMemcpy(&residual, sum, sizeof residual, cudaMemcpyDefault)) return 1;
    if (residual < 1e-4f * float(n)) break;
  }
  std::printf("%d sweeps; the residual is %.9g\n", sweeps, residual);
  return cudaDeviceSynchronize();
}
