// Steps that cannot be fused run one by one, with the plain build's results and the reason.
// RUN: %mapsc --run --plain --target=cpu %s -- --fmad=false > %t.plain
// RUN: %mapsc --explain --link --target=cpu %s -o %t -- --fmad=false 2>&1 | FileCheck %s --check-prefix=EXPLAIN
// RUN: env MAPS_LOG=1 %t 2> %t.log | diff %t.plain -
// RUN: FileCheck %s --implicit-check-not='steps fused' < %t.log
#include "../runtime/Inputs/arrays.h"

#define XY const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define WINDOW [[maps::window]] const
#define CELLS [[maps::injective]]

// EXPLAIN: :[[@LINE+1]]:{{.*}} one pass takes several steps
__global__ void relax(WINDOW float *in, WINDOW float *source, CELLS float *out, float k, int margin, int w, int h) {
  XY;
  if (x < margin || y < 1 || x >= w - margin || y >= h - 1) return;
  int c = y * w + x;
  out[c] = k * (in[c - w] + in[c - 1] + in[c + 1] + in[c + w]) + source[c];
}

__global__ void clamped(WINDOW float *in, CELLS float *out, int w, int h) {
  XY;
  if (x < w && y < h) out[y * w + x] = (in[max(y - 1, 0) * w + x] + in[y * w + min(x + 1, w - 1)]) / 2;
}

// EXPLAIN: :[[@LINE+1]]:{{.*}} its steps are not fused: it does not store exactly one whole cell at each point
__global__ void masked(WINDOW float *in, CELLS float *out, int w, int h) {
  XY;
  if (x >= 1 && x < w && y < h && in[y * w + x] > 0.3f) out[y * w + x] = in[y * w + x - 1];
}

// EXPLAIN: :[[@LINE+1]]:{{.*}} its steps are not fused: it uses its input or its output in more than one way
__global__ void leapfrog(WINDOW float *in, CELLS float *out, int w, int h) {
  XY;
  if (x >= 1 && x < w && y < h) out[y * w + x] = in[y * w + x - 1] - out[y * w + x];
}

int main() {
  const int w = 70, h = 30, steps = 14;
  dim3 grid = blocksFor(w, h);
  Array first("a", w * h), second("b", w * h), source("source", w * h);
  float *a = first.data, *b = second.data, *s = source.data;
  // An argument changes.
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    relax<<<grid, threads>>>(a, s, b, 1.f / (t + 4), 1, w, h);
  // Nothing swaps.
  [[maps::iterate]] for (int t = 0; t < steps; ++t)
    relax<<<grid, threads>>>(a, s, b, 0.2f, 1, w, h);
  // CHECK: :[[@LINE+1]]: loop:{{.*}} (not fused: its window leaves the row)
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    relax<<<grid, threads>>>(a, s, b, 0.2f, 0, w, h);
  // The other array is one of the two that swap.
  // CHECK: :[[@LINE+1]]: loop:{{.*}} (not fused: its pointers overlap)
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    relax<<<grid, threads>>>(a, first.data, b, 0.1f, 1, w, h);
  // CHECK: :[[@LINE+1]]: loop:{{.*}} (not fused: it has edge logic of its own)
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    clamped<<<grid, threads>>>(a, b, w, h);
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    masked<<<grid, threads>>>(a, b, w, h);
  [[maps::iterate]] for (int t = 0; t < steps; ++t, std::swap(a, b))
    leapfrog<<<grid, threads>>>(a, b, w, h);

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
