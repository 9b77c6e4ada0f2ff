// Times kernels with atomics beside CUB and their plain build, and checks their results.
// Usage: bench-atomics [rows [log2 of a size in floats]...], where `rows` is a regular expression.
#include "measure.h"
#include "reduce_kernels.h"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <regex>
#include <string>
#include <vector>

namespace {

using Work = std::function<void(const ReduceKernels &)>;
/// Takes temporary memory and its size, as CUB's functions do.
using Library = std::function<cudaError_t(void *, std::size_t &)>;

/// Plain atomics take seconds on more than this.
constexpr int mostForPlain = 1 << 22;
bool allRight = true;
std::regex wantedRows;

template <class T> std::vector<T> download(const void *values, std::size_t count) {
  std::vector<T> host(count);
  check(cudaMemcpy(host.data(), values, count * sizeof(T), cudaMemcpyDeviceToHost));
  return host;
}

/// With a `power` above 1, small values are far more common.
template <class T> __global__ void shape(const float *uniform, T *values, int n, float power, float scale) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    const float value = uniform[sizeof(T) == 1 ? i % (n / 4) : i];
    values[i] = T(scale * (power == 1 ? value : powf(value, power)));
  }
}

class Bench {
public:
  explicit Bench(int n) : n(n), x(n), y(n), z(2 * std::size_t(n)), result(1 << 20) { x.randomise(1), y.randomise(2); }

  void histograms() {
    auto *counts = reinterpret_cast<unsigned *>(result.data());
    auto *bytes = reinterpret_cast<std::uint8_t *>(z.data());
    for (int values : {256, 8, 1}) {
      shape<<<1024, 256>>>(x.data(), bytes, 4 * n, 1, values);
      row<unsigned>(
          "256 bins of bytes, " + std::to_string(values) + " values", 4, 256,
          [&](auto &build) { build.countBytes(bytes, 4 * n, counts); },
          [&](void *memory, std::size_t &size) {
            return cub::DeviceHistogram::HistogramEven(memory, size, bytes, counts, 257, 0, 256, 4 * n);
          });
    }
    for (float power : {1, 16}) {
      shape<<<1024, 256>>>(x.data(), z.data(), n, power, 1);
      const std::string data = power > 1 ? ", skewed" : "";
      row<unsigned>(
          "8192 bins of floats" + data, 4, 8192, [&](auto &build) { build.countFloats(z.data(), n, counts, 8192); },
          [&](void *memory, std::size_t &size) {
            return cub::DeviceHistogram::HistogramEven(memory, size, z.data(), counts, 8193, 0.f, 1.f, n);
          });
      row<unsigned>("2^20 bins of floats" + data, 4, 1 << 20,
                    [&](auto &build) { build.countFloats(z.data(), n, counts, 1 << 20); });
      row<float>("256 float sums" + data, 4, 256,
                 [&](auto &build) { build.weighFloats(z.data(), n, result.data(), 256); });
    }
    row<float>("65536 float sums", 4, 65536,
               [&](auto &build) { build.weighFloats(x.data(), n, result.data(), 65536); });
  }

  void scalars() {
    float *total = result.data();
    row<float>(
        "sum", 4, 1, [&](auto &build) { build.sum(x.data(), n, total); },
        [&](void *memory, std::size_t &size) { return cub::DeviceReduce::Sum(memory, size, x.data(), total, n); });
    auto *doubles = reinterpret_cast<double *>(z.data()), *wide = reinterpret_cast<double *>(total);
    shape<<<1024, 256>>>(x.data(), doubles, n, 1, 1);
    row<double>(
        "sum of doubles", 8, 1, [&](auto &build) { build.sumDoubles(doubles, n, wide); },
        [&](void *memory, std::size_t &size) { return cub::DeviceReduce::Sum(memory, size, doubles, wide, n); });
    shape<<<1024, 256>>>(x.data(), z.data(), n, 1, -1);
    row<float>(
        "minimum", 4, 1, [&](auto &build) { build.minimum(z.data(), n, total); },
        [&](void *memory, std::size_t &size) { return cub::DeviceReduce::Min(memory, size, z.data(), total, n); });
    row<float>(
        "dot product", 8, 1, [&](auto &build) { build.dot(x.data(), y.data(), n, total); },
        [&](void *memory, std::size_t &size) {
          return cub::DeviceReduce::TransformReduce(memory, size, thrust::counting_iterator(0), total, n,
                                                    cuda::std::plus(), Product{x.data(), y.data()}, 0.f);
        });
    const int w = 1 << (std::ilogb(n) + 1) / 2;
    row<int>("stencil with residual", 8, 1,
             [&](auto &build) { build.relax(x.data(), z.data(), w, n / w, reinterpret_cast<int *>(total)); });
  }

  void lists() {
    auto *count = reinterpret_cast<int *>(result.data());
    for (int percent : {5, 50, 100})
      row<int>(
          "keep " + std::to_string(percent) + "%", 4 + 0.04 * percent, 1,
          [&](auto &build) {
            check(cudaMemsetAsync(count, 0, sizeof(int)));
            build.keep(x.data(), n, percent / 100.f, z.data(), count);
          },
          [&](void *memory, std::size_t &size) {
            return cub::DeviceSelect::If(memory, size, x.data(), z.data(), count, n, Below{percent / 100.f});
          });
    const double copy =
        millisecondsPerCall([&] { check(cudaMemcpyAsync(z.data(), x.data(), x.bytes(), cudaMemcpyDeviceToDevice)); });
    std::printf("%-32s %9.1f %8.0f\n", "a device copy", 1e3 * copy, 8e-6 * n / copy);
  }

  struct Product {
    const float *x, *y;
    __device__ float operator()(int i) const { return x[i] * y[i]; }
  };
  struct Below {
    float limit;
    __device__ bool operator()(float value) const { return value < limit; }
  };

private:
  /// The work leaves `count` results. `bytes` is what it must move for each of the `n` elements.
  template <class T>
  void row(const std::string &name, double bytes, int count, const Work &work, const Library &library = {}) {
    if (!std::regex_search(name, wantedRows)) return;
    auto resultsOf = [&](const std::function<void()> &run) {
      check(cudaMemset(result.data(), 0, result.bytes()));
      run();
      return download<T>(result.data(), count);
    };
    std::size_t size = 0;
    if (library) check(library(nullptr, size));
    DeviceArray<std::uint8_t> memory(size + 1);
    const std::function<void()> ours = [&] { work(translated::reduceKernels); },
                                source = [&] { work(plain::reduceKernels); },
                                peer = [&] { check(library(memory.data(), size)); };
    const std::vector<T> found = resultsOf(ours);
    bool right = found == resultsOf(ours);
    // Plain float atomics round at every step.
    const double tolerance = std::is_integral_v<T> ? 0 : library ? 1e-5 : 1e-2;
    if (library || n <= mostForPlain)
      right &= std::equal(found.begin(), found.end(), resultsOf(library ? peer : source).begin(),
                          [&](double a, double b) { return std::abs(a - b) <= tolerance * std::abs(b); });
    allRight &= right;

    const double time = millisecondsPerCall(ours);
    std::printf("%-32s %9.1f %8.0f", name.c_str(), 1e3 * time, 1e-6 * bytes * n / time);
    library ? std::printf(" %9.1f", 1e3 * millisecondsPerCall(peer)) : std::printf(" %9s", "-");
    n <= mostForPlain ? std::printf(" %9.1f", 1e3 * millisecondsPerCall(source)) : std::printf(" %9s", "-");
    std::printf("%s\n", right ? "" : "  WRONG");
  }

  int n;
  DeviceArray<float> x, y, z, result;
};

} // namespace

int main(int count, char **arguments) {
  std::vector<int> sizes = {12, 20, 28};
  wantedRows = count > 1 ? arguments[1] : "";
  if (count > 2) sizes.clear();
  for (int index = 2; index < count; ++index)
    sizes.push_back(std::clamp(int(std::strtol(arguments[index], nullptr, 10)), 4, 28));
  for (int size : sizes) {
    std::printf("2^%-30d %9s %8s %9s %9s\n", size, "us", "GB/s", "CUB us", "plain us");
    Bench bench(1 << size);
    bench.histograms(), bench.scalars(), bench.lists();
  }
  return !allRight;
}
