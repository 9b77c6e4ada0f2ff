// Receivers that use several cells, or their own earlier results, run on what the pass has recorded for them.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefixes=CHECK,SPLIT < %t.three

// The first shot makes eight allocations. The next ones are the runtime's, and fail in turn.
// RUN: for failing in 9 10 11 12; do env MAPS_CPU_FAIL_ALLOCATION=$failing MAPS_SCHEDULE=tiled %t | diff %t.expected -; done
#include "Inputs/loops.h"

__global__ void wave(WINDOW float *before, WINDOW float *now, CELLS float *next, int w, int h) {
  XY, c = y * w + x;
  if (x >= 1 && y >= 1 && x < w - 1 && y < h - 1)
    next[c] = 0.5f * (now[c - 1] + now[c + 1] + now[c - w] + now[c + w]) - before[c];
}

/// In the last column, the cell to the right is the first of the next row.
__global__ void bilinear(const float *field, const int *cells, const float *weights, float *trace, int count, int w) {
  const int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r >= count) return;
  const float k = weights[r], *corner = field + (k > 0.7f ? cells[r] : cells[r] / w * w + w - 1);
  trace[r] = (1 - k) * (corner[0] + k * corner[1]) + k * (corner[w] + k * corner[w + 1]);
}

__global__ void monitor(const float *field, const int *cells, float2 *spectrum, float phase) {
  const float value = field[cells[threadIdx.x]];
  spectrum[threadIdx.x].x += value * phase;
  spectrum[threadIdx.x].y = fmaxf(spectrum[threadIdx.x].y * 0.9f, value);
}

/// Each point takes what another left in the step before.
__global__ void relay(const float *now, const float *before, float *history, int t, int w) {
  const int r = 17 * threadIdx.x + 70 * threadIdx.y;
  history[(t + 1) * 192 + r] = history[t * 192 + 191 - r] + now[r * 9] - before[(191 - r) * 7 + w];
}

void shot(int w, int h, int steps) {
  const int receivers = 100;
  float *before = array(w * h), *now = array(w * h), *next = array(w * h), *weights = array(receivers);
  float *traces = array(steps * receivers), *history = array((steps + 1) * 192);
  float2 *spectrum = array<float2, float>(40);
  const int *cells = array<int>(receivers, w * (h - 2));
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory)
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    wave<<<cover(w, h), block>>>(before, now, next, w, h);
    // CHECK: :[[@LINE+1]]: bilinear:{{.*}} generated (fused in shared memory) x4{{[45]}}
    bilinear<<<up(receivers, 64), 64>>>(next, cells, weights, traces + t * receivers, receivers, w);
    if (t >= 20) {
      // CHECK: :[[@LINE+1]]: monitor:{{.*}} generated (fused in shared memory) x{{8|9|10}}
      monitor<<<1, 40>>>(next, cells, spectrum, 1.f / (t + 1));
      // CHECK: :[[@LINE+1]]: relay:{{.*}} generated (fused in shared memory) x{{8|9|10}}
      relay<<<1, dim3(4, 3)>>>(next, now, history, t, w);
    }
    std::swap(before, now), std::swap(now, next);
  }
  report();
}

__global__ void follow(const float *field, int *cell, int cells) {
  *cell = (*cell + int(field[*cell] > 0) + 1) % cells;
}

/// Its loads from the field cannot be told from those of its updates.
__global__ void either(float *field, const int *cells, float *trace, bool adjoint, int w) {
  float *cell = field + cells[threadIdx.x];
  if (adjoint)
    atomicAdd(cell, trace[threadIdx.x]);
  else
    trace[threadIdx.x] = cell[0] + cell[1] + cell[w] + cell[w + 1];
}

void chase(int w, int h) {
  float *before = array(w * h), *now = array(w * h), *next = array(w * h);
  int *cell = array<int>(1);
  [[maps::iterate]] for (int t = 0; t < 6; ++t) {
    wave<<<cover(w, h), block>>>(before, now, next, w, h);
    // CHECK: :[[@LINE+1]]: follow:{{.*}} (not fused: a small launch in it updates an array of its own)
    follow<<<1, 1>>>(next, cell, w * h);
    std::swap(before, now), std::swap(now, next);
  }
  const int *cells = array<int>(32, w * (h - 2));
  float *traces = array(6 * 32);
  [[maps::iterate]] for (int t = 0; t < 6; ++t) {
    wave<<<cover(w, h), block>>>(before, now, next, w, h);
    either<<<1, 32>>>(next, cells, traces + t * 32, false, w);
    std::swap(before, now), std::swap(now, next);
  }
  report();
}

int main() {
  shot(150, 36, 30);
  shot(130, 14, 15);
  chase(70, 12);
}
