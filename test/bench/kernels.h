// kernels.cu is built twice, by nvcc alone and through mapsc. Each build exports one table.
#pragma once

#include <cuda_runtime_api.h>

constexpr int maxTaps = 13 * 13;

/// Every grid is `n` points on a side. The loops swap their two buffers after each step.
struct Kernels {
  cudaError_t (*setWeights)(const float *taps);
  void (*convolve)(int radius, const float *in, float *out, int n, dim3 block);
  void (*sevenPoint)(const float *in, float *out, int n, dim3 block);
  void (*sevenPointLoop)(float *a, float *b, int n, int steps, dim3 block);
  void (*jacobiFloat)(float *a, float *b, int n, int steps, dim3 block);
  void (*jacobiDouble)(double *a, double *b, int n, int steps, dim3 block);
};

namespace plain {
Kernels kernels();
}
namespace translated {
Kernels kernels();
}
