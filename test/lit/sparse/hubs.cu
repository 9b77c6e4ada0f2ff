// A reassociated sum has the same bits whether a warp or the whole grid takes its row, and less error than the source's.
// RUN: %mapsc --link --target=cpu %s -o %t
// RUN: for seed in 0 1; do env MAPS_CPU_SEED=$seed %t | FileCheck %s || exit; done
// RUN: env MAPS_DEVICES=0,1,2 %t | FileCheck %s
// CHECK: 0 rows differ between launches, 0 are wrong
#include <cmath>
#include <cstdio>
#include <vector>

__constant__ int rowCount;

[[maps::reassociate]] __global__ void rowSums([[maps::adjacency]] const size_t *starts,
                                              [[maps::adjacency]] const float *values,
                                              [[maps::injective]] float *sums) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rowCount) return;
  float sum = row;
  for (size_t e = starts[row]; e < starts[row + 1]; ++e) sum += values[e];
  sums[row] = sum;
}

template <class T> T *upload(const std::vector<T> &values) {
  T *copy;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

int main() {
  std::vector<size_t> starts{0};
  for (size_t length : {0, 3, 70000, 0, 129, 1024, 1025, 2049, 5, 40000}) starts.push_back(starts.back() + length);
  const int rows = int(starts.size()) - 1;
  std::vector<float> values(starts.back()), first(rows), later(rows);
  for (size_t e = 0; e < values.size(); ++e) values[e] = 1.f / float(e % 97 + 1);
  size_t *deviceStarts = upload(starts);
  float *deviceValues = upload(values), *sums = upload(first);
  cudaMemcpyToSymbol(rowCount, &rows, sizeof rows);
  cudaDeviceSynchronize();

  // The first launch has no queue, and tells the host that it wants one.
  int differing = 0, wrong = 0;
  for (std::vector<float> *result : {&first, &later, &later}) {
    cudaMemset(sums, 0xff, rows * sizeof(float));
    rowSums<<<1, 32>>>(deviceStarts, deviceValues, sums);
    cudaMemcpy(result->data(), sums, rows * sizeof(float), cudaMemcpyDeviceToHost);
    differing += *result != first;
  }
  for (int row = 0; row < rows; ++row) {
    double exact = row;
    for (size_t e = starts[row]; e < starts[row + 1]; ++e) exact += values[e];
    wrong += !(std::abs(first[row] - exact) <= 3e-7 * exact);
  }
  std::printf("%d rows differ between launches, %d are wrong\n", differing, wrong);
}
