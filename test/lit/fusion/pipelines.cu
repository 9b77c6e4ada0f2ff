// A pipeline of mixed types runs in one pass. Its intermediates keep their rounding, and as scratch never reach memory.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefixes=CHECK,ONE < %t.one
// RUN: FileCheck %s --check-prefixes=CHECK,SPLIT < %t.three
// RUN: %t scratch | FileCheck %s --check-prefix=SCRATCH
// RUN: %t.plain scratch | FileCheck %s --check-prefix=PLAIN
#include "Inputs/loops.h"

#include <cmath>

__global__ void smooth(WINDOW uint8_t *image, CELLS short *rows, int radius) {
  XY;
  if (x >= W || y >= H) return;
  int sum = 0;
  for (int k = -radius; k <= radius; ++k) sum += image[y * W + min(abs(x + k), W - 1)];
  rows[y * W + x] = 0.4f * sum;
}

__global__ void slope(WINDOW short *rows, CELLS float *out) {
  XY;
  if (x >= 1 && x < W && y >= 2 && y < H - 1)
    out[y * W + x] = 0.1f * rows[(y + 1) * W + x] - 0.3f * rows[(y - 2) * W + x - 1];
}

void filter(const uint8_t *image, short *rows, float *out, const void *unwanted) {
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory) x2;
  // SPLIT-SAME: devices 0,1,2
  [[maps::fuse, maps::scratch(unwanted)]] {
    smooth<<<grid, block>>>(image, rows, 2);
    slope<<<grid, block>>>(rows, out);
  }
}

template <class T> __global__ void scale(WINDOW T *in, CELLS T *out, T divisor) {
  XY;
  if (x < W && y < H) out[y * W + x] = in[y * W + x] / divisor;
}

/// A pass divides by multiplying, and must notice each operand for which that would round differently.
template <class T> void divide() {
  using Limits = std::numeric_limits<T>;
  const T odd[] = {0, -T(0), Limits::denorm_min(), Limits::min() * T(1.7), Limits::max(), -Limits::infinity()};
  for (T divisor : {T(3), T(-7), std::nextafter(T(2), T(0)), Limits::min() * 5, Limits::max() / 3}) {
    T *a = array<T>(), *b = array<T>(), *c = array<T>();
    for (int i = 0; i < 6; ++i) check(cudaMemcpy(a + 2100 * i + 50, odd + i, sizeof(T), cudaMemcpyHostToDevice));
    // New buffers need a new plan, which takes longer than launches this small. After four, the block stops trying.
    // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory)
    // ONE-SAME: x{{.*}} (not fused: its runs are too short)
    [[maps::fuse]] {
      scale<<<grid, block>>>(a, b, divisor);
      scale<<<grid, block>>>(b, c, T(0.1));
    }
    report();
  }
}

int main(int argc, char **) {
  if (argc > 1) {
    short *rows = array<short>(N, 1), cell;
    filter(array<uint8_t>(), rows, array(), rows);
    check(cudaMemcpy(&cell, rows + 9 * W + 9, sizeof cell, cudaMemcpyDeviceToHost));
    // SCRATCH: untouched
    // PLAIN: written
    return std::puts(cell ? "written" : "untouched") < 0;
  }
  filter(array<uint8_t>(), array<short>(), array(), nullptr);
  report();
  divide<float>(), divide<double>();
}
