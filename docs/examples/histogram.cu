// Counts the levels of a dark image, and adds up its brightness.
// Usage: histogram [pixels]
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int levels = 256;

__global__ void measure([[maps::window(0)]] const unsigned char *pixels, int n,
                        [[maps::reductive(levels)]] unsigned *counts, [[maps::reductive]] float *brightness) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  atomicAdd(&counts[pixels[i]], 1u);
  atomicAdd(brightness, pixels[i] / 256.f);
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "histogram: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

template <class T> T *upload(const std::vector<T> &values) {
  T *device = nullptr;
  check(cudaMalloc(&device, values.size() * sizeof(T)));
  check(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? int(std::strtol(argv[1], nullptr, 10)) : 1 << 24;
  std::vector<unsigned char> image(n);
  std::vector<unsigned> expected(levels), counts(levels);
  double exact = 0;
  for (int i = 0; i < n; ++i) {
    const unsigned noise = i * 2654435761U >> 24;
    image[i] = noise * noise / levels;
    ++expected[image[i]];
    exact += image[i] / 256.0;
  }

  unsigned *deviceCounts = upload(counts);
  float brightness = 0, *deviceBrightness = upload(std::vector{brightness});
  measure<<<(n + 255) / 256, 256>>>(upload(image), n, deviceCounts, deviceBrightness);
  check(cudaMemcpy(counts.data(), deviceCounts, levels * sizeof(unsigned), cudaMemcpyDeviceToHost));
  check(cudaMemcpy(&brightness, deviceBrightness, sizeof brightness, cudaMemcpyDeviceToHost));
  std::printf("%u black pixels; the counts are %s\n", counts[0], counts == expected ? "right" : "wrong");
  std::printf("brightness %.9g, %.3g from the nearest float\n", brightness, brightness - float(exact));
}
