// sparse_kernels.cu is built twice, by nvcc alone and through mapsc. Each build exports one table.
#pragma once

/// A square matrix in CSR form.
struct Matrix {
  int rows, entries;
  int *starts, *columns;
  float *values;
};

/// Each sets y to the matrix times x.
using SparseKernel = void (*)(const Matrix &matrix, const float *x, float *y);

struct SparseKernels {
  static constexpr int loopSteps = 100;

  SparseKernel product, productInAnyOrder;
  /// The product, loopSteps times in one `iterate` loop.
  SparseKernel loop;
  /// For rows of one length, which it takes as a table. It skips the columns that are negative.
  SparseKernel table;
};

namespace plain {
SparseKernels sparseKernels();
}
namespace translated {
SparseKernels sparseKernels();
}
