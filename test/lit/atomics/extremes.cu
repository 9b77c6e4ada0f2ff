// Each spelling of a minimum or a maximum keeps its own rule for NaN and zeros. Other loops stay as they are.
// RUN: %mapsc %s -o %t.cu 2>&1 | FileCheck %s --check-prefix=LEFT --implicit-check-not=warning:
// RUN: grep 'using Totals =' %t.cu | grep -v grep | FileCheck %s
// RUN: %nvcc -Werror all-warnings -arch=sm_75 -ptx %t.cu -o %t.ptx
#define KERNEL(name, T) __global__ void name(const T *in, [[maps::reductive]] T *best)
#define VALUE in[blockIdx.x * blockDim.x + threadIdx.x]

// CHECK: Extreme<float, true, 0>
KERNEL(whileBetter, float) {
  float value = VALUE;
  int old = __float_as_int(*best);
  while (value > __int_as_float(old)) {
    int assumed = old;
    if ((old = atomicCAS((int *)best, assumed, __float_as_int(value))) == assumed) break;
  }
}

__device__ void lower(double *cell, double value) {
  if (*cell <= value) return;
  auto *bits = (unsigned long long *)cell;
  unsigned long long old = *bits, assumed;
  do {
    assumed = old;
    if (__longlong_as_double(assumed) <= value) break;
    old = atomicCAS(bits, assumed, __double_as_longlong(value));
  } while (assumed != old);
}
// CHECK: Extreme<double, false, 3>
KERNEL(unlessWorse, double) { lower(best, VALUE); }

// CHECK: Max<int>
KERNEL(looksFirst, int) {
  int value = VALUE;
  if (value > *best) atomicMax(best, value);
}

KERNEL(noRetry, float) {
  float value = VALUE;
  int old = __float_as_int(*best);
  // LEFT: :[[@LINE+1]]:3: warning: 'noRetry' keeps its atomics as they are: this compare-and-swap is no minimum
  atomicCAS((int *)best, old, __float_as_int(fmaxf(value, __int_as_float(old))));
}

KERNEL(comparesBits, float) {
  float value = VALUE;
  // LEFT: :[[@LINE+2]]:{{.*}} warning: 'comparesBits' keeps its atomics as they are
  for (int old = __float_as_int(*best); __float_as_int(value) > old;)
    old = atomicCAS((int *)best, old, __float_as_int(value));
}
