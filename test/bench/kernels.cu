// The kernels that are timed, written as a user would write them.
#include "kernels.h"

#include <utility>

namespace BUILD {

__constant__ float weights[maxTaps];

template <int R>
__global__ void convolve([[maps::window(R)]] const float *__restrict__ in, [[maps::injective]] float *__restrict__ out,
                         int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = 0;
#pragma unroll
  for (int dy = -R; dy <= R; ++dy)
#pragma unroll
    for (int dx = -R; dx <= R; ++dx)
      sum += in[min(max(y + dy, 0), h - 1) * w + min(max(x + dx, 0), w - 1)] * weights[(dy + R) * (2 * R + 1) + dx + R];
  out[y * w + x] = sum;
}

__global__ void sevenPoint([[maps::window(1)]] const float *__restrict__ in,
                           [[maps::injective]] float *__restrict__ out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (x < 1 || y < 1 || z < 1 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  int i = (z * n + y) * n + x;
  out[i] = 0.4f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n]);
}

template <class T>
__global__ void relax([[maps::window(1)]] const T *__restrict__ in, [[maps::injective]] T *__restrict__ out, int w,
                      int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  out[y * w + x] = (in[(y - 1) * w + x] + in[y * w + x - 1] + in[y * w + x + 1] + in[(y + 1) * w + x]) / 4;
}

cudaError_t setWeights(const float *taps) { return cudaMemcpyToSymbol(weights, taps, sizeof weights); }

void runConvolve(int radius, const float *in, float *out, int n, dim3 block) {
  dim3 grid = cover(n, n, 1, block);
  switch (radius) {
  case 1: convolve<1><<<grid, block>>>(in, out, n, n); break;
  case 2: convolve<2><<<grid, block>>>(in, out, n, n); break;
  case 3: convolve<3><<<grid, block>>>(in, out, n, n); break;
  case 4: convolve<4><<<grid, block>>>(in, out, n, n); break;
  case 6: convolve<6><<<grid, block>>>(in, out, n, n); break;
  }
}

void runSevenPoint(const float *in, float *out, int n, dim3 block) {
  sevenPoint<<<cover(n, n, n, block), block>>>(in, out, n);
}

void runSevenPointLoop(float *a, float *b, int n, int steps, dim3 block) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    runSevenPoint(a, b, n, block);
    std::swap(a, b);
  }
}

template <class T> void runJacobi(T *a, T *b, int n, int steps, dim3 block) {
  dim3 grid = cover(n, n, 1, block);
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    relax<<<grid, block>>>(a, b, n, n);
    std::swap(a, b);
  }
}

Kernels kernels() {
  return {setWeights, runConvolve, runSevenPoint, runSevenPointLoop, runJacobi<float>, runJacobi<double>};
}

} // namespace BUILD
