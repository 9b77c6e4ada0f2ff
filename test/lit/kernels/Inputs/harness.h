// Seeded device arrays, and a hash of them all after each launch, for a plain and a translated build to agree on.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <type_traits>
#include <vector>

constexpr int W = 203, H = 70, N = W * H;
constexpr int NX = 70, NY = 29, NZ = 22, VOLUME = NX * NY * NZ;

inline int up(int count, int unit) { return (count + unit - 1) / unit; }
const dim3 block(32, 4), grid(up(W, 32), up(H, 4)), columns(up(NX, 32), up(NY, 4)), cubes(columns.x, columns.y, NZ);

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorName(status));
  std::exit(1);
}

inline std::vector<std::pair<void *, std::size_t>> allocations;
inline std::uint32_t seed = 1;

/// `count` elements, made of `Scalar`s that are in [0.5, 1.5) or, for an integer, in [0, limit).
template <class T = float, class Scalar = T> T *array(std::size_t count = N, unsigned limit = 256) {
  std::vector<Scalar> host(count * sizeof(T) / sizeof(Scalar));
  for (Scalar &value : host) {
    std::uint32_t bits = (seed = seed * 1664525 + 1013904223) >> 8;
    if constexpr (std::is_integral_v<Scalar>)
      value = Scalar(bits / 64 % limit);
    else
      value = Scalar(0.5f + float(bits) / (1 << 24));
  }
  T *device;
  check(cudaMalloc(&device, count * sizeof(T)));
  check(cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  allocations.emplace_back(device, count * sizeof(T));
  return device;
}

/// Prints a hash of the arrays that were made since the last call, and frees them.
inline void report(int line = __builtin_LINE()) {
  check(cudaGetLastError());
  unsigned long long hash = 0;
  for (auto [device, bytes] : allocations) {
    std::vector<unsigned char> host(bytes);
    check(cudaMemcpy(host.data(), device, bytes, cudaMemcpyDeviceToHost));
    check(cudaFree(device));
    for (unsigned char byte : host) hash = (hash ^ byte) * 0x100000001b3 + 1;
  }
  allocations.clear();
  std::printf("line %d: %016llx\n", line, hash);
}
