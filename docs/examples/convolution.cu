// Blurs an image with a 5 x 5 binomial filter, and checks it on the host.
// Usage: convolution [side]
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int radius = 2;

__host__ __device__ inline float blurAt(const float *image, int n, int x, int y) {
  const float weights[] = {1, 4, 6, 4, 1};
  auto clamp = [n](int i) { return i < 0 ? 0 : i >= n ? n - 1 : i; };
  float sum = 0;
  for (int dy = -radius; dy <= radius; ++dy)
    for (int dx = -radius; dx <= radius; ++dx)
      sum += weights[dy + radius] * weights[dx + radius] * image[clamp(y + dy) * n + clamp(x + dx)];
  return sum / 256;
}

__global__ void blur([[maps::window(radius)]] const float *in, [[maps::injective]] float *out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[y * n + x] = blurAt(in, n, x, y);
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? int(std::strtol(argv[1], nullptr, 10)) : 4096;
  if (n < 1 || n > 46340) return 2;
  // Whole numbers, so that every sum is exact.
  std::vector<float> image(n * n), blurred(n * n);
  for (int i = 0; i < n * n; ++i) image[i] = float(i * 2654435761U >> 24);
  const std::size_t bytes = image.size() * sizeof(float);
  float *in = nullptr, *out = nullptr;
  if (cudaMalloc(&in, bytes) || cudaMalloc(&out, bytes) || cudaMemcpy(in, image.data(), bytes, cudaMemcpyDefault))
    return 1;

  blur<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(in, out, n);
  if (cudaMemcpy(blurred.data(), out, bytes, cudaMemcpyDefault)) return 1;

  int wrong = 0;
  for (int i = 0; i < n * n; ++i) wrong += blurred[i] != blurAt(image.data(), n, i % n, i / n);
  std::printf("%d x %d: %d wrong\n", n, n, wrong);
  return wrong != 0;
}
