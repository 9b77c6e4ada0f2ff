// Fused steps leave both buffers, rims and guard bytes included, as the plain loop does, for every step count.
// RUN: %mapsc --run --plain --target=cpu %s -- --fmad=false > %t.plain
// RUN: %mapsc --link --target=cpu %s -o %t -- --fmad=false
// RUN: env MAPS_LOG=1 %t 2> %t.log | diff %t.plain -
// RUN: FileCheck %s < %t.log
// RUN: env MAPS_LOG=1 MAPS_SCHEDULE=auto MAPS_CPU_SEED=1 %t 2> %t.log | diff %t.plain -
// RUN: FileCheck %s --check-prefix=SMALL < %t.log
// RUN: env MAPS_DEVICES=0,1,2 %t | diff %t.plain -
// RUN: %mapsc %s -o %t.cu
// RUN: %nvcc -Werror all-warnings -arch=sm_75 --Ofast-compile=max -c %t.cu -o %t.o
#include "../runtime/Inputs/arrays.h"

#define XY const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define WINDOW [[maps::window]] const
#define CELLS [[maps::injective]]

template <class T> __global__ void relax(WINDOW T *in, CELLS T *out, int w, int h) {
  XY;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  out[y * w + x] = (in[(y - 1) * w + x] + in[y * w + x - 1] + in[y * w + x + 1] + in[(y + 1) * w + x]) / 4;
}

// A lopsided box, another array, the point's coordinates, and a table behind a pointer.
__global__ void drift(WINDOW float *source, WINDOW float *in, CELLS float *out, const float *k, int w, int h) {
  XY;
  if (x < 2 || y < 1 || x >= w - 1 || y >= h - 2) return;
  int c = y * w + x;
  out[c] = k[0] * in[c - w - 2] + k[1] * in[c + 2 * w + 1] - k[2] * in[c] + (x > y ? source[c] : 1);
}

__global__ void react(WINDOW float2 *in, CELLS float2 *out, int w, int h) {
  XY;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  int c = y * w + x;
  out[c] = {(in[c - 1].x + in[c + w].y) / 2, (in[c + 1].y + in[c - w + 1].x) / 2};
}

// Only its top row has more than one column.
__global__ void slant(WINDOW float *in, CELLS float *out, int w, int h) {
  XY;
  if (x < 1 || y < 1 || x >= w || y >= h - 1) return;
  out[y * w + x] = (in[(y - 1) * w + x - 1] + in[(y + 1) * w + x]) / 2;
}

template <class T> __global__ void conduct(WINDOW T *in, WINDOW float *rate, CELLS T *out, int w, int h, int d) {
  XY, z = blockIdx.z;
  if (x < 1 || y < 1 || z < 1 || x >= w - 1 || y >= h - 1 || z >= d - 1) return;
  int c = (z * h + y) * w + x;
  T around = in[c - 1] + 2 * in[c + 1] - in[c - w] + in[c + w] + 3 * in[c - w * h] + in[c + w * h];
  out[c] = around / 8 + (sizeof(T) == 4 ? rate[c] : in[c] / 8);
}

template <class T> __global__ void diffuse(WINDOW T *in, CELLS T *out, int margin, int w, int h, int d) {
  XY, z = blockIdx.z;
  if (x < margin || y < 1 || z < margin || x >= w - margin || y >= h - 1 || z >= d - 1) return;
  int c = (z * h + y) * w + x;
  out[c] = (in[c - 1] - in[c + 1] + in[c - w] + in[c + w] - in[c - w * h] + in[c + w * h]) / 3;
}

template <class T> void relaxAll(int w, int h, int steps, dim3 grid, int skew = 0) {
  Array first("a", w * h * sizeof(T) / 4, skew), second("b", w * h * sizeof(T) / 4, 2 * skew);
  T *a = reinterpret_cast<T *>(first.data), *b = reinterpret_cast<T *>(second.data);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (steps fused in registers)
  // SMALL: :[[@LINE+1]]: loop:{{.*}} generated (steps fused in registers)
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    relax<<<grid, threads>>>(a, b, w, h);
    std::swap(a, b);
  }
}

void driftAll(int w, int h, int steps) {
  Array a("a", w * h), b("b", w * h), source("source", w * h), k("k", 3);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (steps fused in registers)
  // SMALL: :[[@LINE+1]]: loop:{{.*}} generated (steps fused in registers)
  [[maps::iterate]] for (int t = 0; t < steps; t += 2) {
    drift<<<blocksFor(w, h), threads>>>(source.data, a.data, b.data, k.data, w, h);
    drift<<<blocksFor(w, h), threads>>>(source.data, b.data, a.data, k.data, w, h);
  }
}

void slantAll(int w, int h) {
  Array a("a", w * h), b("b", w * h);
  // CHECK: :[[@LINE+1]]: loop:{{.*}} generated (steps fused in registers)
  [[maps::iterate]] for (int t = 0; t < 14; ++t) {
    slant<<<blocksFor(w, h), threads>>>((t % 2 ? b : a).data, (t % 2 ? a : b).data, w, h);
  }
}

void reactAll(int w, int h, int stop) {
  Array a("a", 2 * w * h), b("b", 2 * w * h);
  float2 *buffers[] = {reinterpret_cast<float2 *>(a.data), reinterpret_cast<float2 *>(b.data)};
  int t = 0;
  try {
    // CHECK: :[[@LINE+1]]: loop:{{.*}} generated (steps fused in registers)
    [[maps::iterate]] while (true) {
      react<<<blocksFor(w, h), threads>>>(buffers[t % 2], buffers[1 - t % 2], w, h);
      // The host reads the buffer that a pass would have skipped.
      if (++t % 9 == 0) {
        float2 cell;
        check(cudaMemcpy(&cell, buffers[1 - t % 2] + w + 1, sizeof cell, cudaMemcpyDeviceToHost));
        std::printf("%a\n", cell.x);
      }
      if (t == stop) throw t;
    }
  } catch (int) {
  }
}

template <class T> void conductAll(int w, int h, int d, int steps) {
  Array first("a", w * h * d * sizeof(T) / 4), second("b", w * h * d * sizeof(T) / 4), rate("rate", w * h * d);
  T *a = reinterpret_cast<T *>(first.data), *b = reinterpret_cast<T *>(second.data);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (steps fused in registers)
  // SMALL: :[[@LINE+1]]: loop:{{.*}} generated (steps fused in registers)
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    conduct<<<blocksFor(w, h, d), threads>>>(t % 2 ? b : a, rate.data, t % 2 ? a : b, w, h, d);
  }
}

template <class T> void diffuseAll(int w, int h, int d, int margin = 1) {
  Array first("a", w * h * d * sizeof(T) / 4), second("b", w * h * d * sizeof(T) / 4);
  T *a = reinterpret_cast<T *>(first.data), *b = reinterpret_cast<T *>(second.data);
  // CHECK: :[[@LINE+2]]: loop:{{.*}} generated (steps fused in registers)
  // SMALL: :[[@LINE+1]]: loop:{{.*}} generated (steps fused in registers)
  [[maps::iterate]] for (int t = 0; t < 10; ++t, std::swap(a, b)) {
    diffuse<<<blocksFor(w, h, d), threads>>>(a, b, margin, w, h, d);
  }
}

int main() {
  for (int steps = 0; steps < 20; ++steps) relaxAll<float>(53, 21, steps, blocksFor(53, 21));
  // Large enough for tiles that meet no edge, at each alignment.
  for (int w : {260, 262, 261}) relaxAll<float>(w, 110, 13, blocksFor(w, 110));
  relaxAll<float>(232, 240, 17, blocksFor(232, 240), 1);
  relaxAll<double>(131, 90, 12, blocksFor(131, 90));
  relaxAll<float>(150, 40, 16, blocksFor(100, 25));
  relaxAll<float>(3, 3, 14, blocksFor(3, 3));
  for (int steps : {6, 12}) driftAll(259, 93, steps);
  slantAll(530, 170);
  reactAll(140, 80, 23);
  for (int w : {136, 41}) conductAll<float>(w, 31, 9, 10);
  conductAll<double>(70, 35, 12, 9);
  // One tile with every edge; tiles of 32, 16 and 8 lanes; aprons that end inside a lane; a rim inside a lane; one plane.
  diffuseAll<float>(128, 24, 20);
  diffuseAll<float>(240, 19, 7);
  diffuseAll<float>(116, 85, 14);
  diffuseAll<float>(68, 95, 6);
  diffuseAll<float>(132, 50, 11, 3);
  diffuseAll<float>(71, 53, 3);
  diffuseAll<double>(90, 70, 13);
}
