// Heat spreads from a ring of hot spots on a plate. The three attributes are all that mapsc needs.
// Usage: heat [side [steps [picture.bmp]]]
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <utility>
#include <vector>

__global__ void diffuse([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  int i = y * n + x;
  out[i] = in[i] + 0.2f * (in[i - n] + in[i - 1] + in[i + 1] + in[i + n] - 4 * in[i]);
}

// Returns the buffer that holds the last step.
float *simulate(float *now, float *next, int n, int steps) {
  dim3 block(32, 8), grid((n + 31) / 32, (n + 7) / 8);
  [[maps::iterate]] for (int step = 0; step < steps; ++step) {
    diffuse<<<grid, block>>>(now, next, n);
    std::swap(now, next);
  }
  return now;
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "heat: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

std::vector<float> hotSpots(int n) {
  std::vector<float> field(std::size_t(n) * n);
  for (int spot = 0; spot < 7; ++spot) {
    double angle = spot * 0.9, radius = n * (0.04 + 0.01 * spot);
    double centreX = n * (0.5 + 0.28 * std::cos(angle)), centreY = n * (0.5 + 0.28 * std::sin(angle));
    for (int y = int(centreY - radius); y < centreY + radius; ++y)
      for (int x = int(centreX - radius); x < centreX + radius; ++x)
        if (std::hypot(x - centreX, y - centreY) < radius) field[y * n + x] = 1;
  }
  return field;
}

// A BMP file, from black through red and yellow to white.
bool writePicture(const char *path, const std::vector<float> &field, int n) {
  constexpr std::uint32_t side = 512, headerBytes = 54, pixelBytes = 3 * side * side;
  const std::uint32_t header[13] = {
      headerBytes + pixelBytes, 0, headerBytes, 40, side, side, 24 << 16 | 1, 0, pixelBytes};
  std::ofstream file(path, std::ios::binary);
  file.write("BM", 2).write(reinterpret_cast<const char *>(header), sizeof header);
  for (std::size_t y = 0; y < side; ++y)
    for (std::size_t x = 0; x < side; ++x)
      for (float start : {2.f, 1.f, 0.f}) {
        float heat = field[y * n / side * n + x * n / side];
        file.put(static_cast<char>(int(255 * std::clamp(3 * heat - start, 0.f, 1.f))));
      }
  return file.flush().good();
}

int main(int argc, char **argv) {
  int n = argc > 1 ? int(std::strtol(argv[1], nullptr, 10)) : 160;
  int steps = argc > 2 ? int(std::strtol(argv[2], nullptr, 10)) : 100;
  if (n < 3 || n > 46340 || steps < 0) {
    std::fprintf(stderr, "usage: heat [side, from 3 to 46340 [steps [picture.bmp]]]\n");
    return 2;
  }
  std::vector<float> field = hotSpots(n);
  std::size_t bytes = field.size() * sizeof(float);
  float *a, *b;
  for (float **buffer : {&a, &b}) {
    check(cudaMalloc(buffer, bytes));
    check(cudaMemcpy(*buffer, field.data(), bytes, cudaMemcpyHostToDevice));
  }

  // A kernel's first launch also loads it, so two steps run before the clock starts.
  int untimed = steps < 2 ? 0 : 2;
  simulate(a, b, n, untimed);
  check(cudaDeviceSynchronize());
  auto start = std::chrono::steady_clock::now();
  float *last = simulate(a, b, n, steps - untimed);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  check(cudaMemcpy(field.data(), last, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(a));
  check(cudaFree(b));
  std::string_view bits(reinterpret_cast<const char *>(field.data()), bytes);
  std::printf("checksum %016zx in %.1f ms\n", std::hash<std::string_view>()(bits), elapsed.count());
  if (argc > 3 && !writePicture(argv[3], field, n)) {
    std::perror(argv[3]);
    return 1;
  }
}
