// A copy of the result back to the input runs as a swap, and both buffers still end as in the plain loop.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s < %t.three
#include "Inputs/loops.h"

__global__ void relax(WINDOW float *in, CELLS float *out, int w, int h) {
  XY, c = y * w + x;
  if (x >= 1 && y >= 1 && x < w - 1 && y < h - 1) out[c] = 0.25f * (in[c - 1] + in[c + 1] + in[c - w] + in[c + w]);
}

/// With fewer `rows` than the grid has, the copy is no swap.
void run(int w, int h, int rows, int steps) {
  float *a = array(w * h), *b = array(w * h);
  // CHECK: :[[@LINE+1]]: loop:{{.*}} generated (fused in shared memory){{.*}} generated (steps fused in registers)
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    relax<<<cover(w, h), block>>>(a, b, w, h);
    check(cudaMemcpy(a, b, w * rows * sizeof(float), cudaMemcpyDeviceToDevice));
  }
  report();
}

// It writes a row that it never reads, and that the copy leaves out.
__global__ void lift(WINDOW float *in, CELLS float *out) {
  XY;
  if (x < W && y < H - 2) out[y * W + x] = 0.5f * (in[(y + 1) * W + x] + in[(y + 2) * W + x]);
}

int main() {
  float *a = array(), *b = array();
  [[maps::iterate]] for (int t = 0; t < 12; ++t) {
    lift<<<grid, block>>>(a, b);
    check(cudaMemcpy(a + W, b + W, (N - W) * sizeof(float), cudaMemcpyDeviceToDevice));
  }
  report();
  for (int steps : {1, 2, 18, 3, 4, 19, 5}) run(70, 33, 33, steps);
  run(70, 33, 20, 9);
}
