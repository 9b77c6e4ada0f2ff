// A floating-point sum is the exact one, rounded once, whatever the schedule, the order and the devices.
// RUN: %mapsc --link --target=cpu %s -o %t
// RUN: %t | FileCheck %s
// RUN: env MAPS_SCHEDULE=auto MAPS_CPU_SEED=3 %t | FileCheck %s
// RUN: env MAPS_DEVICES=0,1,2 MAPS_CPU_SEED=1 %t | FileCheck %s
// CHECK: float: 0 of 44 wrong
// CHECK: double: 0 of 44 wrong
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

/// The first result is a scalar, and the others are bins.
template <class T>
__global__ void sum([[maps::window(0)]] const T *terms, int n, [[maps::reductive]] T *total,
                    [[maps::reductive(bins)]] T *copies, int bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  atomicAdd(total, terms[i]);
  atomicAdd(copies + bins - 1 - (i < 0 || terms[i] == 12345), terms[i]);
}

/// With no table in shared memory, each term goes straight to the partial result.
template <class T>
__global__ void sumInBlocks([[maps::window(0)]] const T *terms, int n, [[maps::reductive]] T *total) {
  __threadfence_block();
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) atomicAdd(total, terms[i]);
}

template <class T> void test(const char *name) {
  using Limits = std::numeric_limits<T>;
  const T big = Limits::max(), infinity = Limits::infinity(), tiny = Limits::denorm_min(), half = Limits::epsilon() / 2;
  struct Row {
    T start;
    std::vector<T> terms;
    T expected;
  };
  const std::vector<Row> rows = {{10, {1, 1}, 12},
                                 {1, {half}, 1},
                                 {1, std::vector<T>(8192, 3), 24577},
                                 {1, std::vector<T>(8192, -3), -24575},
                                 {1, {half, tiny}, 1 + 2 * half},
                                 {1 + 2 * half, {half}, 1 + 4 * half},
                                 {-1, {-half, -half, -half, tiny}, -1 - 2 * half},
                                 {0, {big, big, -big, 3, -big}, 3},
                                 {0, {tiny, tiny, Limits::min()}, Limits::min() + 2 * tiny},
                                 {tiny, {-3 * tiny}, -2 * tiny},
                                 {big, {big}, infinity},
                                 {-big, {-1}, -big},
                                 {5, {-5}, 0},
                                 {-0.0, {1, -1}, 0},
                                 {1, {infinity, -big}, infinity},
                                 {-infinity, {big}, -infinity},
                                 {0, {infinity, -infinity}, NAN},
                                 {infinity, {-infinity}, NAN},
                                 {1, {NAN}, NAN},
                                 {NAN, {1}, NAN},
                                 {-0.0, {0.0}, 0},
                                 {-0.0, {-0.0}, -0.0}};
  constexpr int n = 17000, mostBins = 3000;
  T *terms, *total, *copies;
  cudaMalloc(&terms, n * sizeof(T)), cudaMalloc(&total, 2 * sizeof(T)), cudaMalloc(&copies, mostBins * sizeof(T));
  std::mt19937 random;
  int wrong = 0, tried = 0;
  for (const auto &[start, own, expected] : rows)
    for (int bins : {2, mostBins}) {
      // Around the row's terms lie pairs that cancel, of nearly one size or of every size.
      std::vector<T> host = own;
      const int spread = tried++ % 3 ? 2 * Limits::max_exponent : 50;
      while (host.size() + 2 <= n && !(expected == 0 && std::signbit(expected))) {
        host.push_back(std::ldexp(std::generate_canonical<T, 64>(random), int(random() % spread) - spread / 2));
        host.push_back(-host.back());
      }
      host.resize(n, -0.0);
      std::shuffle(host.begin(), host.end(), random);
      T *const results[] = {total, total + 1, copies + bins - 1};
      cudaMemcpy(terms, host.data(), n * sizeof(T), cudaMemcpyHostToDevice);
      for (T *result : results) cudaMemcpy(result, &start, sizeof(T), cudaMemcpyHostToDevice);
      sum<<<(n + 95) / 96, 96>>>(terms, n, total, copies, bins);
      sumInBlocks<<<(n + 95) / 96, 96>>>(terms, n, total + 1);
      for (T *result : results) {
        T found;
        cudaMemcpy(&found, result, sizeof(T), cudaMemcpyDeviceToHost);
        if (std::isnan(expected) ? std::isnan(found) : !std::memcmp(&found, &expected, sizeof(T))) continue;
        std::printf("try %d: %a, not %a\n", tried, found, expected);
        ++wrong;
      }
    }
  std::printf("%s: %d of %d wrong\n", name, wrong, tried);
}

int main() {
  test<float>("float");
  test<double>("double");
  return cudaGetLastError();
}
