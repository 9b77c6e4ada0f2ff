// A product that may be reassociated has at most twice the source's error, whatever its data.
// RUN: %mapsc --link --target=cpu --explain %s -o %t 2>&1 | FileCheck %s --check-prefix=EXPLAIN
// RUN: env MAPS_LOG=1 %t 2>%t.log | FileCheck %s && FileCheck %s --check-prefix=LOG < %t.log
// RUN: env MAPS_DEVICES=0,1,2 %t 0 | FileCheck %s --check-prefix=SPLIT
// EXPLAIN: remark: its loop is a matrix product, which runs on tensor cores
// EXPLAIN-NOT: tensor cores
// LOG: generated (sliced product, where its data allow)
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <vector>

[[maps::reassociate]] __global__ void multiply([[maps::block]] const float *a, [[maps::block]] const float *b,
                                               [[maps::injective]] float *c, int m, int n, int k, float alpha) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= m) return;
  c[y * n + x] = 0;
  for (int i = 0; i < k; ++i) c[y * n + x] -= alpha * a[y * k + i] * b[i * n + x];
}

[[maps::reassociate]] __global__ void noProduct([[maps::block]] const float *a, [[maps::block]] const float *b,
                                                [[maps::injective]] float *c, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  for (int i = 0; i < n; ++i) c[y * n + x] += a[y * n + i] * b[i * n + x] * b[i * n + x];
}

constexpr int M = 9, N = 19, K = 1101;
/// Gives step i of a row or a column.
using Values = std::function<float(int line, int i)>;

/// Says whether the source's order gave the results, and else how their error compares with its.
void attempt(const char *name, const Values &left, const Values &right) {
  std::vector<float> a(M * K), b(K * N), c(M * N);
  for (int i = 0; i < K; ++i) {
    for (int y = 0; y < M; ++y) a[y * K + i] = left(y, i);
    for (int x = 0; x < N; ++x) b[i * N + x] = right(x, i);
  }
  auto upload = [](const std::vector<float> &host) {
    float *device;
    cudaMalloc(&device, host.size() * sizeof(float));
    cudaMemcpy(device, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
    return device;
  };
  float *results = upload(c);
  multiply<<<dim3(1, 3), dim3(32, 4)>>>(upload(a), upload(b), results, M, N, K, -1);
  cudaMemcpy(c.data(), results, c.size() * sizeof(float), cudaMemcpyDeviceToHost);

  bool same = true;
  double own = 0, source = 0;
  for (int y = 0; y < M; ++y)
    for (int x = 0; x < N; ++x) {
      float sum = 0;
      double exact = 0, size = 0;
      for (int i = 0; i < K; ++i) {
        const double term = double(a[y * K + i]) * b[i * N + x];
        sum = std::fma(a[y * K + i], b[i * N + x], sum), exact += term, size += std::fabs(term);
      }
      same &= sum == c[y * N + x] || (std::isnan(sum) && std::isnan(c[y * N + x]));
      own += std::pow((c[y * N + x] - exact) / size, 2), source += std::pow((sum - exact) / size, 2);
    }
  std::printf("%s: %s\n", name, same ? "the source's" : own <= 4 * source ? "within the bound" : "WRONG");
}

int main(int argc, char **) {
  std::mt19937 random;
  auto centred = [&](int, int) { return std::uniform_real_distribution<float>(-1, 1)(random) / 3; };
  auto positive = [&](int, int) { return std::fabs(centred(0, 0)); };
  auto except = [&](float value) {
    return [=](int line, int i) { return line == 2 && i == 700 ? value : centred(0, 0); };
  };

  // CHECK: signed: within the bound
  // SPLIT: signed: within the bound
  attempt("signed", centred, centred);
  if (argc > 1) return 0;
  // CHECK: positive: within the bound
  attempt("positive", positive, positive);
  // CHECK: scaled lines: within the bound
  auto scaled = [&](int line, int) { return std::ldexp(centred(0, 0), line * 5 - 40); };
  attempt("scaled lines", scaled, scaled);
  // CHECK: cancelling: the source's
  attempt(
      "cancelling", [&](int, int i) { return (i < K / 2 ? 1000 : -1000) + centred(0, 0); },
      [&](int, int) { return 1 + centred(0, 0) / 1000; });
  // CHECK: whole numbers: the source's
  attempt(
      "whole numbers", [&](int, int) { return std::round(9000 * centred(0, 0)); },
      [&](int, int) { return std::round(9 * centred(0, 0)); });
  // CHECK: signs: the source's
  attempt(
      "signs", [&](int, int) { return std::round(300000 * centred(0, 0)); },
      [&](int, int) { return std::copysign(1.f, centred(0, 0)); });
  // CHECK: nearly whole: {{within the bound|the source's}}
  auto whole = [&](int, int) { return std::copysign(3 + std::round(6 * positive(0, 0)), centred(0, 0)); };
  attempt("nearly whole", [&](int, int i) { return i == K - 1 ? 0.1f : whole(0, 0); }, whole);

  // No slices could give these closely enough.
  // CHECK: wide exponents: the source's
  attempt(
      "wide exponents", [&](int, int i) { return std::ldexp(centred(0, 0), i % 9); },
      [&](int, int i) { return std::ldexp(centred(0, 0), -(i % 9)); });
  // CHECK: alternating: the source's
  attempt(
      "alternating", [&](int, int i) { return (i % 2 ? 1 : -1) * (1 + centred(0, 0) / 100); },
      [&](int, int) { return 1 + centred(0, 0) / 100; });
  // CHECK: identity: the source's
  attempt("identity", [](int line, int i) { return float(line == i); }, centred);
  // CHECK: outlier: the source's
  attempt("outlier", except(1e6f), centred);
  // CHECK: infinity: the source's
  attempt("infinity", [](int, int) { return 0.f; }, except(INFINITY));
  // CHECK: NaN: the source's
  attempt("NaN", except(NAN), centred);
  // CHECK: subnormal: the source's
  attempt(
      "subnormal", [&](int, int) { return centred(0, 0) * 1e-38f; }, [&](int, int) { return centred(0, 0) * 1e30f; });
}
