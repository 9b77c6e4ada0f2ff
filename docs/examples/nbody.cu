// A spiral of stars falls in on itself. Every star pulls on every other.
// Usage: nbody [stars [steps]]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Star {
  float x, y, z, mass;
  float vx, vy, vz;
};

__global__ void kick([[maps::block, maps::injective]] Star *stars, int n, float dt) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  for (int j = 0; j < n; ++j) {
    float dx = stars[j].x - stars[i].x, dy = stars[j].y - stars[i].y, dz = stars[j].z - stars[i].z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float pull = dt * stars[j].mass * inverse * inverse * inverse;
    stars[i].vx += pull * dx, stars[i].vy += pull * dy, stars[i].vz += pull * dz;
  }
}

__global__ void drift([[maps::injective]] Star *stars, int n, float dt) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) stars[i].x += dt * stars[i].vx, stars[i].y += dt * stars[i].vy, stars[i].z += dt * stars[i].vz;
}

double meanRadius(const std::vector<Star> &stars) {
  double sum = 0;
  for (const Star &star : stars) sum += std::hypot(star.x, star.y, star.z);
  return sum / static_cast<double>(stars.size());
}

int main(int argc, char **argv) {
  auto argument = [&](int number, int otherwise) {
    return argc > number ? static_cast<int>(std::strtol(argv[number], nullptr, 10)) : otherwise;
  };
  const int n = argument(1, 65536), steps = argument(2, 20);
  if (n < 1) return 1;
  std::vector<Star> host(n);
  for (int i = 0; i < n; ++i) {
    float angle = 2.4f * static_cast<float>(i), radius = std::sqrt(static_cast<float>(i) / static_cast<float>(n));
    host[i] = {radius * std::cos(angle), radius * std::sin(angle), 0, 1 / static_cast<float>(n), 0, 0, 0};
  }
  const double before = meanRadius(host);
  Star *stars = nullptr;
  cudaMalloc(&stars, n * sizeof(Star));
  cudaMemcpy(stars, host.data(), n * sizeof(Star), cudaMemcpyHostToDevice);

  [[maps::iterate]] for (int step = 0; step < steps; ++step) {
    kick<<<(n + 255) / 256, 256>>>(stars, n, 0.02f);
    drift<<<(n + 255) / 256, 256>>>(stars, n, 0.02f);
  }

  if (cudaMemcpy(host.data(), stars, n * sizeof(Star), cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  std::printf("mean radius: %.9f before, %.9f after\n", before, meanRadius(host));
}
