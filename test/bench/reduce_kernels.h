// Launches of the kernels with atomics. They are built twice: plainly, and through mapsc.
#pragma once

#include <cstdint>

struct ReduceKernels {
  void (*countBytes)(const std::uint8_t *bytes, int n, unsigned *counts);
  void (*countFloats)(const float *samples, int n, unsigned *counts, int bins);
  void (*weighFloats)(const float *samples, int n, float *sums, int bins);
  void (*sum)(const float *x, int n, float *total);
  void (*sumDoubles)(const double *x, int n, double *total);
  void (*minimum)(const float *x, int n, float *least);
  void (*dot)(const float *x, const float *y, int n, float *total);
  void (*relax)(const float *in, float *out, int w, int h, int *change);
  void (*keep)(const float *x, int n, float below, float *list, int *count);
};

namespace plain {
extern const ReduceKernels reduceKernels;
}
namespace translated {
extern const ReduceKernels reduceKernels;
}
