// block_kernels.cu is built twice, by nvcc alone and through mapsc. Each build exports one table.
#pragma once

/// Each reads `a` and `b`, and writes m by n results to `c`, with k steps for each. Matrices are row-major.
using BlockKernel = void (*)(const float *a, const float *b, float *c, int m, int n, int k);

struct BlockKernels {
  BlockKernel product, productInAnyOrder, productOfTransposed, minPlus;
  /// Here n is 1.
  BlockKernel rowSums, columnSums;
  /// The pull of k bodies on the first m of them; n is 3.
  BlockKernel gravity;
  /// Here k is 1.
  BlockKernel transpose;
};

namespace plain {
BlockKernels blockKernels();
}
namespace translated {
BlockKernels blockKernels();
}
