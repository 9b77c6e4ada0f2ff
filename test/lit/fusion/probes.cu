// Sources and receivers join the pass, wherever their cells are. Without memory for spare copies, the loop still runs.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefixes=CHECK,SPLIT < %t.three

// The first shot makes six allocations. The next ones are the runtime's, and fail in turn.
// RUN: for failing in 7 8 9; do env MAPS_CPU_FAIL_ALLOCATION=$failing %t | diff %t.expected -; done

// RUN: %mapsc %s -o %t.cu
// RUN: %nvcc -Werror all-warnings -arch=sm_75 -c %t.cu -o %t.o
#include "Inputs/loops.h"

__global__ void wave(WINDOW float *before, WINDOW float *now, CELLS float *next, int w, int h) {
  XY, c = y * w + x;
  if (x >= 1 && y >= 1 && x < w - 1 && y < h - 1)
    next[c] = 0.5f * (now[c - 1] + now[c + 1] + now[c - w] + now[c + w]) - before[c];
}

__global__ void inject(float *field, int cell, float amplitude) { field[cell] += amplitude; }

__global__ void record(const float *field, const int *cells, float *traces, int receivers, int t) {
  const int r = blockIdx.x * blockDim.x + threadIdx.x;
  if (r < receivers) traces[t * receivers + r] = field[cells[r]];
}

__global__ void kick(float *field, const int *place, const float *amplitude, int w) {
  field[place[0] % 20 * w + place[1] % w] -= *amplitude;
}

// Two sources may share a cell, so their values are equal and the order cannot show.
__global__ void spread(float *field, const int *cells, int w) {
  const int cell = cells[threadIdx.x / 2] / 2;
  for (int dy = 0; dy < 2; ++dy)
    for (int dx = 0; dx < 2; ++dx) atomicAdd(&field[cell + dy * w + dx], 0.125f);
}

__global__ void recordSome(const float *field, const int *cells, float *trace, int receivers) {
  const int r = threadIdx.x;
  if (r >= receivers) return;
  trace[r] = 0;
  if (cells[r] % 4) trace[r] = field[cells[r]];
}

/// Pointers step through the wavelet and the traces.
void slidingShot(int w, int h, int steps) {
  const int receivers = 40;
  float *before = array(w * h), *now = array(w * h), *next = array(w * h);
  float *wavelet = array(steps), *traces = array(steps * receivers);
  const int *cells = array<int>(receivers, w * h);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory) x400;
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    wave<<<cover(w, h), block>>>(before, now, next, w, h);
    kick<<<1, 1>>>(next, cells + 7, &wavelet[t], w);
    spread<<<1, 32>>>(next, cells, w);
    recordSome<<<1, 64>>>(next, cells, &traces[(steps - 1 - t) * receivers], receivers);
    std::swap(before, now), std::swap(now, next);
  }
  report();
}

/// The source moves by `speed` cells a step. The receivers are anywhere, the rim included.
void shot(int w, int h, int steps, int source, int speed) {
  const int receivers = 150;
  float *before = array(w * h), *now = array(w * h), *next = array(w * h), *traces = array(steps * receivers);
  const int *cells = array<int>(receivers, w * h), *others = array<int>(receivers, w * h);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (fused in shared memory)
  // SPLIT-SAME: devices 0,1,2
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    wave<<<cover(w, h), block>>>(before, now, next, w, h);
    // CHECK: :[[@LINE+1]]: inject:{{.*}} generated (fused in shared memory)
    inject<<<1, 1>>>(next, source + speed * t, 1.f / (t + 1));
    // CHECK: :[[@LINE+1]]: record:{{.*}} generated (fused in shared memory)
    record<<<up(receivers, 64), 64>>>(next, t < 30 ? cells : others, traces, receivers, t);
    std::swap(before, now), std::swap(now, next);
  }
  report();
}

int main() {
  shot(150, 48, 14, 16 * 150 + 70, 0);
  shot(140, 30, 45, 0, 93);
  slidingShot(140, 24, 100);
}
