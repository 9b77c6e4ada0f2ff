// Steps that cannot be fused run one by one, with the plain build's results and the reason.
// RUN: %mapsc --run --plain --target=cpu %s -- --fmad=false > %t.plain
// RUN: %mapsc --explain --link --target=cpu %s -o %t -- --fmad=false 2>&1 | FileCheck %s --check-prefix=EXPLAIN
// RUN: env MAPS_LOG=1 %t 2> %t.log | diff %t.plain -
// RUN: FileCheck %s --implicit-check-not='generated (fused' --implicit-check-not='steps fused' < %t.log
#include "../runtime/Inputs/arrays.h"

#define XY const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define WINDOW [[maps::window]] const
#define CELLS [[maps::injective]]

// EXPLAIN: :[[@LINE+2]]:{{.*}} it can share a fused pass, on tiles in shared memory
// EXPLAIN: :[[@LINE+1]]:{{.*}} its steps are fused in registers
__global__ void relax(WINDOW float *in, WINDOW float *source, CELLS float *out, float k, int margin, int w, int h) {
  XY;
  if (x < margin || y < 1 || x >= w - margin || y >= h - 1) return;
  int c = y * w + x;
  out[c] = k * (in[c - w] + in[c - 1] + in[c + 1] + in[c + w]) + source[c];
}

// EXPLAIN: :[[@LINE+1]]:{{.*}} a large one cannot, as it is bound by arithmetic
__global__ void heavy(WINDOW float *in, CELLS float *out, int w, int h) {
  XY;
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int row = 0; row < 200; ++row) sum = sinf(sum) * cosf(in[y * w + x]) + row;
  out[y * w + x] = sum;
}

__global__ void either(const float *first, const float *second, float *out) {
  // EXPLAIN: :[[@LINE+1]]:{{.*}} its launches are not fused: this access may be to either of two arrays
  out[threadIdx.x] = (first[0] > 0.5f ? first : second)[threadIdx.x];
}

int main() {
  const int w = 70, h = 30, steps = 14;
  dim3 grid = blocksFor(w, h);
  Array first("a", w * h), second("b", w * h), source("source", w * h);
  float *a = first.data, *b = second.data, *s = source.data;
  // CHECK: :[[@LINE+1]]: loop:{{.*}} (not fused: its window leaves the row)
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    relax<<<grid, threads>>>(a + 1, s, b + 1, 0.2f, 0, w, h - 1);
  // The other array is one of the two that swap.
  // CHECK: :[[@LINE+1]]: loop:{{.*}} (not fused: its pointers overlap)
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    relax<<<grid, threads>>>(a, first.data, b, 0.1f, 1, w, h);
  // EXPLAIN-DAG: :[[@LINE+1]]:{{.*}} warning: this block is not fused: a pass can tile none of its kernels
  [[maps::fuse]] {
    heavy<<<grid, threads>>>(a, b, w, h);
    // EXPLAIN-DAG: :[[@LINE+1]]:{{.*}} remark: this launch ends a fused pass: its kernel cannot share a pass
    either<<<1, 32>>>(b, s, a);
  }

  // A star never reads the last corner, and these arrays end before it.
  Array shortA("short a", w * h - 1), shortB("short b", w * h - 1);
  a = shortA.data, b = shortB.data;
  // CHECK: :[[@LINE+1]]: loop:{{.*}} (not fused: the corners of its window lie outside an allocation)
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    relax<<<grid, threads>>>(a, s, b, 0.2f, 1, w, h);

  float *managed;
  check(cudaMallocManaged(&managed, w * h * sizeof(float)));
  check(cudaMemcpy(managed, s, w * h * sizeof(float), cudaMemcpyDefault));
  a = managed, b = second.data;
  // CHECK: :[[@LINE+1]]: loop:{{.*}} (not fused: the host can touch its memory)
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    relax<<<grid, threads>>>(a, s, b, 0.2f, 1, w, h);
  check(cudaFree(managed));
}
