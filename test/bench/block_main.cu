// Times the plain kernels of block_kernels.cu, mapsc's build of them and cuBLAS, and checks mapsc's outputs.
// Usage: bench-blocks [regular expression that picks rows by name]
#include "block_kernels.h"
#include "measure.h"

#ifdef WITH_CUBLAS
#include <cublas_v2.h>
#endif

#include <array>
#include <cstdio>
#include <regex>
#include <string>
#include <vector>

namespace {

struct Size {
  int m, n, k;
};

struct Workload {
  const char *name, *unit;
  BlockKernel BlockKernels::*kernel;
  /// The units that one step of one result counts for.
  double work;
  std::vector<Size> sizes;
  /// cuBLAS or a device copy, where one does the same.
  BlockKernel peer = nullptr;
};

#ifdef WITH_CUBLAS
constexpr float one = 1, zero = 0;

cublasHandle_t blas() {
  static cublasHandle_t handle = nullptr;
  if (!handle && cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) check(cudaErrorInitializationError);
  return handle;
}

template <bool Transposed> void gemm(const float *a, const float *b, float *c, int m, int n, int k) {
  cublasSgemm(blas(), Transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, Transposed ? k : n, a, k,
              &zero, c, n);
}

template <bool Rows> void gemv(const float *a, const float *b, float *c, int m, int, int k) {
  cublasSgemv(blas(), Rows ? CUBLAS_OP_T : CUBLAS_OP_N, Rows ? k : m, Rows ? m : k, &one, a, Rows ? k : m, b, 1, &zero,
              c, 1);
}
#else
template <bool> constexpr BlockKernel gemm = nullptr;
template <bool> constexpr BlockKernel gemv = nullptr;
#endif

void copy(const float *a, const float *, float *c, int m, int n, int) {
  check(cudaMemcpyAsync(c, a, sizeof(float) * m * n, cudaMemcpyDeviceToDevice));
}

std::vector<Workload> workloads() {
  const std::vector<Size> products = {{4096, 4096, 4096}, {2049, 2049, 2049}, {1024, 1024, 1024}, {256, 256, 256},
                                      {64, 64, 64},       {4096, 4096, 8},    {65536, 10, 256}};
  const std::vector<Size> vectors = {{16384, 1, 16384}, {12000, 1, 9000},  {2048, 1, 2048},
                                     {128, 1, 128},     {120000, 1, 1000}, {1 << 21, 1, 16}};
  return {
      {"product", "TFLOP/s", &BlockKernels::product, 2e-12, products, gemm<false>},
      {"reassociated",
       "TFLOP/s",
       &BlockKernels::productInAnyOrder,
       2e-12,
       {{4096, 4096, 4096}, {2049, 2049, 2049}, {2048, 2048, 512}},
       gemm<false>},
      {"product A B'", "TFLOP/s", &BlockKernels::productOfTransposed, 2e-12, {{2048, 2048, 2048}}, gemm<true>},
      {"min-plus", "Top/s", &BlockKernels::minPlus, 2e-12, {{4096, 4096, 4096}}},
      {"A x", "GB/s", &BlockKernels::rowSums, 4e-9, vectors, gemv<true>},
      {"A' x", "GB/s", &BlockKernels::columnSums, 4e-9, vectors, gemv<false>},
      {"n-body", "Gpair/s", &BlockKernels::gravity, 1e-9 / 3, {{270336, 3, 270336}, {16384, 3, 16384}, {256, 3, 256}}},
      {"transpose", "GB/s", &BlockKernels::transpose, 8e-9, {{16384, 16384, 1}, {7001, 5003, 1}, {512, 512, 1}}, copy}};
}

/// Returns whether mapsc's output is right.
bool addRow(const std::string &name, const Workload &work, Size size) {
  const std::size_t m = size.m, n = size.n, k = size.k;
  const bool pairs = work.kernel == &BlockKernels::gravity;
  DeviceArray<float> a(pairs ? 4 * k : m * std::max(n, k)), b(k * n), c(m * n), expected(m * n);
  a.randomise(1);
  b.randomise(2);
  auto rate = [&](BlockKernel kernel, const DeviceArray<float> &results) {
    auto call = [&] { kernel(a.data(), b.data(), results.data(), size.m, size.n, size.k); };
    return work.work * static_cast<double>(m * n * k) / millisecondsPerCall(call) * 1e3;
  };
  const double peer = work.peer ? rate(work.peer, c) : 0;
  c.randomise(3);
  const double plain = rate(plain::blockKernels().*work.kernel, expected);
  const double mapsc = rate(translated::blockKernels().*work.kernel, c);
  const Agreement agreement = c.compare(expected);
  std::printf("%-34s %-8s %9.2f %9.2f %9.2f %7.2fx  %s\n", name.c_str(), work.unit, plain, peer, mapsc, mapsc / plain,
              std::array{"same bits", "close", "WRONG"}[static_cast<int>(agreement)]);
  return agreement != Agreement::Wrong;
}

} // namespace

int main(int argc, char **argv) {
  const std::regex filter(argc > 1 ? argv[1] : "");
  bool right = true;
  std::printf("%-34s %-8s %9s %9s %9s\n", "m x n x k", "", "plain", "library", "mapsc");
  for (const Workload &work : workloads())
    for (const Size size : work.sizes) {
      const std::string name = std::string(work.name) + " " + std::to_string(size.m) + "x" + std::to_string(size.n) +
                               "x" + std::to_string(size.k);
      if (std::regex_search(name, filter)) right &= addRow(name, work, size);
    }
  return right ? 0 : 1;
}
