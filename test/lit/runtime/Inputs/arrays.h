// Seeded device arrays that print a hash of their bytes, and of the guard bytes around them, when they go.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorName(status));
  std::exit(1);
}

inline dim3 blocksFor(int w, int h, int d = 1) { return dim3((w + 15) / 16, (h + 3) / 4, d); }
const dim3 threads(16, 4);

class Array {
public:
  /// `guard` is 0 where the array must fill its allocation.
  Array(const char *name, std::size_t count, std::size_t guard = 0) : name_(name), host_(count + 2 * guard) {
    std::uint32_t state = 1;
    for (const char *letter = name; *letter; ++letter) state = state * 31 + *letter;
    for (float &value : host_) value = static_cast<float>((state = state * 1664525 + 1013904223) >> 8) / (1 << 24);
    check(cudaMalloc(&allocation_, bytes()));
    check(cudaMemcpy(allocation_, host_.data(), bytes(), cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
    data = allocation_ + guard;
  }
  Array(const Array &) = delete;

  ~Array() {
    check(cudaGetLastError());
    check(cudaMemcpy(host_.data(), allocation_, bytes(), cudaMemcpyDeviceToHost));
    check(cudaFree(allocation_));
    unsigned long long hash = 0;
    const auto *byte = reinterpret_cast<const unsigned char *>(host_.data());
    for (std::size_t i = 0; i < bytes(); ++i) hash = (hash ^ byte[i]) * 0x100000001b3 + 1;
    std::printf("%s %016llx\n", name_, hash);
  }

  float *data;

private:
  std::size_t bytes() const { return host_.size() * sizeof(float); }

  const char *name_;
  std::vector<float> host_;
  float *allocation_;
};
