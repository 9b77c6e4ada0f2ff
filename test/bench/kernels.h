// kernels.cu, loops.cu and volumes.cu are built twice, by nvcc alone and through mapsc. Each build of each exports one
// table.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#define XY const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define WINDOW [[maps::window]] const
#define CELLS [[maps::injective]]

constexpr int maxTaps = 13 * 13;

inline dim3 cover(int w, int h, int d, dim3 block) {
  return {(w + block.x - 1) / block.x, (h + block.y - 1) / block.y, (d + block.z - 1) / block.z};
}

template <class T> using Loop = void (*)(T *a, T *b, int n, int steps, dim3 block);

/// Every grid is `n` points on a side. The loops swap their two buffers after each step.
struct Kernels {
  cudaError_t (*setWeights)(const float *taps);
  void (*convolve)(int radius, const float *in, float *out, int n, dim3 block);
  void (*sevenPoint)(const float *in, float *out, int n, dim3 block);
  Loop<float> sevenPointLoop, jacobiFloat;
  Loop<double> jacobiDouble;
};

/// Some of these keep two fields in a buffer, one after the other.
struct Loops {
  Loop<uint8_t> life;
  Loop<float> fdtd, grayScott, redBlack, halfGrid, clampedMean, burgers, receivers;
};

struct Volumes {
  Loop<float> leapfrog, shot, box, clamped, periodic, yee;
};

namespace plain {
Kernels kernels();
Loops loops();
Volumes volumes();
} // namespace plain
namespace translated {
Kernels kernels();
Loops loops();
Volumes volumes();
} // namespace translated
