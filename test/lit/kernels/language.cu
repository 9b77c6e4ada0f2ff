// C++ that lowering and printing must keep the meaning of. The output builds under nvcc with no warning.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: not grep warning: %t.remarks
// RUN: %mapsc %s -o %t.cu
// RUN: %nvcc -Werror all-warnings -ptx %t.cu -o %t.ptx
#include "Inputs/harness.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define KERNEL(name, T) __global__ void name([[maps::window]] const T *in, [[maps::injective]] T *out, int n)
#define POINT                                                                                                          \
  int i = blockIdx.x * blockDim.x + threadIdx.x;                                                                       \
  if (i < 2 || i >= n - 2) return

__device__ int minus(int a, int b) { return a - b; }
__device__ int bump(int &counter) { return counter += 3; }
KERNEL(callsInArguments, int) {
  POINT;
  int count = in[i], cells[3] = {}, *next = cells;
  *next++ = minus(minus(in[i - 1], 1), minus(in[i + 1], minus(2, in[i])));
  *next++ = count > 100 && bump(count) > 200 ? bump(count) : -count;
  count += bump(count);
  (count & 1 ? cells[0] : cells[2]) ^= count--;
  out[i] = cells[0] * 3 - (cells[1] - cells[2]) + int(next - cells) + count;
}

// nvcc raises a float to an integer power in double.
KERNEL(overloads, float) {
  POINT;
  static_assert(sizeof(pow(in[i], 3)) == sizeof(double));
  out[i] =
      sqrt(pow(in[i - 1], 3) + pow(in[i + 1], 2)) + min(in[i], 0.9) + max(i - 50, 7u) + abs(in[i] - 1) + isnan(in[i]);
}

__device__ int scaled(int _1, int _int) { return _1 * _int + _1; }
KERNEL(names, int) {
  POINT;
  int p = in[i], px = in[i - 1], tile = p + px, launch = tile * 2, Index = launch - p, done = 0;
  for (int step = 0; step < Index % 5; ++step)
    for (int max = 0; max < 4; ++max) {
      if (max == px % 4) continue;
      if (done > 40) return;
      done += scaled(step + 1, max + p % 2);
    }
  out[i] = done;
}

__device__ int classify(int value) {
  switch (value % 7) {
  case 0: value += 5; [[fallthrough]];
  case 1: return value * 2;
  default: value = -value;
  case 4: break;
  }
  do {
    if (value % 3 == 0) continue;
    value -= 17;
  } while (--value > 60);
  return value;
}
KERNEL(controlFlow, int) {
  POINT;
  out[i] = classify(in[i - 2]) - classify(in[i + 2]);
}

KERNEL(narrowIntegers, signed char) {
  POINT;
  unsigned char low = in[i] + i;
  short wide = in[i - 1] * 300;
  low >>= 1;
  out[i] = (signed char)(low + 200) / 3 + (wide >> 4) % 5 - (0u - in[i + 1] > 200u) + __mul24(i << 12, 5) % 11;
}

KERNEL(halves, __half2) {
  POINT;
  __half2 sum = __hfma2(in[i - 1], in[i + 1], in[i]) * in[i] - in[i - 2];
  __nv_bfloat16 coarse = __float2bfloat16(__low2float(sum));
  coarse /= __nv_bfloat16(3.f);
  sum.y = sum.x > sum.y ? -sum.x : __half(float(coarse));
  out[i] = sum;
}

int main() {
  const int blocks = up(N, 128);
  callsInArguments<<<blocks, 128>>>(array<int>(), array<int>(), N);
  report();
  overloads<<<blocks, 128>>>(array(), array(), N);
  report();
  names<<<blocks, 128>>>(array<int>(), array<int>(), N);
  report();
  controlFlow<<<blocks, 128>>>(array<int>(), array<int>(), N);
  report();
  narrowIntegers<<<blocks, 128>>>(array<signed char>(), array<signed char>(), N);
  report();
  halves<<<blocks, 128>>>(array<__half2, __half>(), array<__half2, __half>(), N);
  report();
}
