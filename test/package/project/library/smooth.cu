#include <settings.h>

#include <cstdio>

#if !defined(FROM_DIRECTORY) || !defined(FOR_CUDA) || defined(FOR_CXX) || !defined(FROM_OPTIONS) ||                    \
    !defined(FROM_SOURCE) || !defined(FROM_FLAGS) || defined(NDEBUG) != defined(EXPECT_RELEASE)
#error the flags are not the target's
#endif

__global__ void smooth([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= 1 && i < n - 1) out[i] = in[i - 1] * in[i + 1] - in[i] + offset;
}

void report() {
  // The product is 1 - 2^-26, which rounds to 1 unless it is contracted.
  float values[6] = {1 + 0x1p-13f, 1, 1 - 0x1p-13f}, *device = nullptr;
  cudaMalloc(&device, sizeof values);
  cudaMemcpy(device, values, sizeof values, cudaMemcpyHostToDevice);
  [[maps::iterate]] for (int t = 0; t < 1; ++t)
    smooth<<<1, 32>>>(device, device + 3, 3);
  cudaMemcpy(values, device, sizeof values, cudaMemcpyDeviceToHost);
  cudaFree(device);
  std::printf("%s: %g\n", GREETING, values[4]);
}
