// Times the plain kernels of sparse_kernels.cu, mapsc's build of them and cuSPARSE, and checks mapsc's outputs.
// Usage: bench-sparse [regular expression that picks rows by name]
#include "measure.h"
#include "sparse_kernels.h"

#include <cub/device/device_scan.cuh>
#ifdef WITH_CUSPARSE
#include <cusparse.h>
#endif

#include <array>
#include <cstdint>
#include <cstdio>
#include <regex>
#include <string>
#include <vector>

namespace {

enum class Pattern { Box, Band, Uniform, PowerLaw };

struct Shape {
  Pattern pattern;
  /// It has side^3 rows. A power law's rows have `length` entries or more.
  int side, length;

  __host__ __device__ int rows() const { return side * side * side; }
};

struct Workload {
  const char *name;
  SparseKernel SparseKernels::*kernel;
  Pattern pattern;
  int length;
  std::vector<int> sides;
};

__device__ double uniform(std::uint64_t i) {
  i = (i + 1) * 0x9e3779b97f4a7c15ull;
  i = (i ^ (i >> 30)) * 0xbf58476d1ce4e5b9ull;
  i = (i ^ (i >> 27)) * 0x94d049bb133111ebull;
  return double(i >> 32) / 4294967296.0;
}

__global__ void findLengths(Shape shape, int *lengths) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const double longest = min(200000, shape.rows());
  if (row <= shape.rows())
    lengths[row] = shape.pattern == Pattern::PowerLaw ? int(min(longest, shape.length / pow(1 - uniform(row), 0.85)))
                                                      : shape.length;
}

/// Random columns rise along a row, as the gaps between sorted uniform values are exponential.
__global__ void findColumns(Shape shape, const int *starts, int *columns) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x, side = shape.side, rows = shape.rows();
  if (row >= rows) return;
  const int first = starts[row], length = starts[row + 1] - first;
  auto gap = [&](int k) { return -log(1 - uniform(std::uint64_t(row + 1) << 32 | k)); };
  const bool isRandom = shape.pattern == Pattern::Uniform || shape.pattern == Pattern::PowerLaw;
  double total = 0, sum = 0;
  for (int k = 0; isRandom && k <= length; ++k) total += gap(k);
  for (int k = 0; k < length; ++k) {
    const int column = isRandom                        ? int((sum += gap(k)) / total * rows)
                       : shape.pattern == Pattern::Box ? row + k % 3 - 1 + (k / 3 % 3 - 1 + (k / 9 - 1) * side) * side
                                                       : row + k % 3 - 1 + (k / 3 - length / 6) * side;
    columns[first + k] = min(max(column, 0), rows - 1);
  }
}

/// Returns the number of entries.
int findStarts(Shape shape, int *starts) {
  findLengths<<<shape.rows() / 256 + 1, 256>>>(shape, starts);
  std::size_t bytes = 0;
  check(cub::DeviceScan::ExclusiveSum(nullptr, bytes, starts, shape.rows() + 1));
  const DeviceArray<std::uint8_t> scratch(bytes);
  check(cub::DeviceScan::ExclusiveSum(scratch.data(), bytes, starts, shape.rows() + 1));
  int entries = 0;
  check(cudaMemcpy(&entries, starts + shape.rows(), sizeof entries, cudaMemcpyDeviceToHost));
  return entries;
}

#ifdef WITH_CUSPARSE
void check(cusparseStatus_t status) { ::check(status == CUSPARSE_STATUS_SUCCESS ? cudaSuccess : cudaErrorUnknown); }
using ::check;

/// Its preprocessing is not timed.
double millisecondsOfLibrary(const Matrix &a, float *x, float *y) {
  static cusparseHandle_t handle = nullptr;
  if (!handle) check(cusparseCreate(&handle));
  cusparseSpMatDescr_t matrix = nullptr;
  cusparseDnVecDescr_t in = nullptr, out = nullptr;
  check(cusparseCreateCsr(&matrix, a.rows, a.rows, a.entries, a.starts, a.columns, a.values, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  check(cusparseCreateDnVec(&in, a.rows, x, CUDA_R_32F));
  check(cusparseCreateDnVec(&out, a.rows, y, CUDA_R_32F));
  const float one = 1, zero = 0;
  auto call = [&](auto function, auto *last) {
    check(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, in, &zero, out, CUDA_R_32F,
                   CUSPARSE_SPMV_CSR_ALG1, last));
  };
  std::size_t bytes = 0;
  call(cusparseSpMV_bufferSize, &bytes);
  const DeviceArray<std::uint8_t> scratch(bytes + 1);
  call(cusparseSpMV_preprocess, scratch.data());
  const double milliseconds = millisecondsPerCall([&] { call(cusparseSpMV, scratch.data()); });
  check(cusparseDestroySpMat(matrix));
  check(cusparseDestroyDnVec(in));
  check(cusparseDestroyDnVec(out));
  return milliseconds;
}
#else
double millisecondsOfLibrary(const Matrix &, float *, float *) { return INFINITY; }
#endif

std::vector<Workload> workloads() {
  using K = SparseKernels;
  return {{"27-point", &K::product, Pattern::Box, 27, {160, 64, 24, 8}},
          {"27-point, in a loop", &K::loop, Pattern::Box, 27, {160}},
          {"27-point, as a table", &K::table, Pattern::Box, 27, {160}},
          {"uniform, 16 a row", &K::product, Pattern::Uniform, 16, {160, 64}},
          {"power law", &K::product, Pattern::PowerLaw, 3, {160}},
          {"power law, reassociated", &K::productInAnyOrder, Pattern::PowerLaw, 3, {160, 64, 24}},
          {"band of 3", &K::product, Pattern::Band, 3, {160}},
          {"band of 5", &K::product, Pattern::Band, 5, {160, 24}},
          {"band of 7", &K::product, Pattern::Band, 7, {160}},
          {"band of 9", &K::product, Pattern::Band, 9, {160}},
          {"band of 12", &K::product, Pattern::Band, 12, {160}},
          {"band of 81", &K::product, Pattern::Band, 81, {100}},
          {"band of 600", &K::product, Pattern::Band, 600, {50, 10}}};
}

/// Returns whether mapsc's output is right.
bool addRow(const std::string &name, const Workload &work, Shape shape) {
  const int rows = shape.rows();
  const DeviceArray<int> starts(rows + 1);
  const int entries = findStarts(shape, starts.data());
  const DeviceArray<int> columns(entries);
  findColumns<<<rows / 256 + 1, 256>>>(shape, starts.data(), columns.data());
  DeviceArray<float> values(entries), x(rows), y(rows), expected(rows);
  values.randomise(1);
  x.randomise(2);
  const Matrix matrix{rows, entries, starts.data(), columns.data(), values.data()};

  const double megabytes = (8.0 * entries + 12.0 * rows) / 1e6;
  auto rate = [&](SparseKernel kernel, const DeviceArray<float> &results) {
    return megabytes / millisecondsPerCall([&] { kernel(matrix, x.data(), results.data()); });
  };
  const bool loops = work.kernel == &SparseKernels::loop;
  const double library = megabytes / millisecondsOfLibrary(matrix, x.data(), y.data());
  y.randomise(3);
  const double plain = rate(plain::sparseKernels().*(loops ? &SparseKernels::product : work.kernel), expected);
  const double mapsc = rate(translated::sparseKernels().*work.kernel, y) * (loops ? SparseKernels::loopSteps : 1);
  const Agreement agreement = y.compare(expected);
  std::printf("%-34s %9.0f %9.0f %9.0f %7.2fx  %s\n", name.c_str(), plain, library, mapsc, mapsc / plain,
              std::array{"same bits", "close", "WRONG"}[static_cast<int>(agreement)]);
  return agreement != Agreement::Wrong;
}

} // namespace

int main(int argc, char **argv) {
  const std::regex filter(argc > 1 ? argv[1] : "");
  bool right = true;
  std::printf("%-34s %9s %9s %9s\n", "GB/s", "plain", "cuSPARSE", "mapsc");
  for (const Workload &work : workloads())
    for (const int side : work.sides) {
      const std::string name = std::string(work.name) + ", " + std::to_string(side) + "^3";
      if (std::regex_search(name, filter)) right &= addRow(name, work, {work.pattern, side, work.length});
    }
  return right ? 0 : 1;
}
