// Sparse products, written as a user would write them.
#include "sparse_kernels.h"

namespace BUILD {

#define SPARSE [[maps::adjacency]] const
#define CSR SPARSE int *starts, SPARSE int *columns, SPARSE float *values, SPARSE float *x, [[maps::injective]] float *y

__device__ inline void multiplyRow(const int *starts, const int *columns, const float *values, const float *x, float *y,
                                   int rows) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int e = starts[row]; e < starts[row + 1]; ++e) sum += values[e] * x[columns[e]];
  y[row] = sum;
}

__global__ void sparseProduct(CSR, int rows) { multiplyRow(starts, columns, values, x, y, rows); }

[[maps::reassociate]] __global__ void sparseProductInAnyOrder(CSR, int rows) {
  multiplyRow(starts, columns, values, x, y, rows);
}

__global__ void tableProduct(SPARSE int *columns, SPARSE float *values, SPARSE float *x, [[maps::injective]] float *y,
                             int rows, int width) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int k = 0; k < width; ++k)
    if (const int column = columns[row * width + k]; column >= 0) sum += values[row * width + k] * x[column];
  y[row] = sum;
}

constexpr int rowThreads = 256;

static int blocksFor(const Matrix &a) { return (a.rows + rowThreads - 1) / rowThreads; }

static void runProduct(const Matrix &a, const float *x, float *y) {
  sparseProduct<<<blocksFor(a), rowThreads>>>(a.starts, a.columns, a.values, x, y, a.rows);
}

static void runInAnyOrder(const Matrix &a, const float *x, float *y) {
  sparseProductInAnyOrder<<<blocksFor(a), rowThreads>>>(a.starts, a.columns, a.values, x, y, a.rows);
}

static void runLoop(const Matrix &a, const float *x, float *y) {
  [[maps::iterate]] for (int step = 0; step < SparseKernels::loopSteps; ++step)
    runProduct(a, x, y);
}

static void runTable(const Matrix &a, const float *x, float *y) {
  tableProduct<<<blocksFor(a), rowThreads>>>(a.columns, a.values, x, y, a.rows, a.entries / a.rows);
}

SparseKernels sparseKernels() { return {runProduct, runInAnyOrder, runLoop, runTable}; }

} // namespace BUILD
