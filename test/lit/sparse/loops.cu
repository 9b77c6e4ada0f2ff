// What a loop plans once: narrow indices on one device, and the reads of each device's rows on several.
// RUN: %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=ONE < %t.one
// RUN: FileCheck %s --check-prefix=THREE < %t.three
// RUN: env MAPS_CPU_FAIL_ALLOCATION=4 %t | diff %t.expected -
// RUN: env MAPS_SCHEDULE=auto %t | diff %t.expected -
#include "../kernels/Inputs/harness.h"

#define ID int i = blockIdx.x * blockDim.x + threadIdx.x
#define SPARSE [[maps::adjacency]] const

constexpr int rows = 384, width = 5;

__global__ void gather(SPARSE long *table, SPARSE float *x, [[maps::injective]] float *y) {
  ID;
  float sum = 0;
  for (int k = 0; k < width; ++k) sum += x[table[i * width + k]];
  y[i] = sum / width;
}

/// Each row reads the rows up to `2 * step` away, on a ring.
__global__ void link([[maps::injective]] long *table, int step) {
  ID;
  table[i] = (i / width + (i % width - 2) * step + rows) % rows;
}

long *ring(int step) {
  long *table = array<long>(rows * width);
  link<<<rows * width / 128, 128>>>(table, step);
  return table;
}

int main() {
  long *table = ring(1);
  float *x = array(rows), *y = array(rows);
  // After the first step, each device fetches 2 floats from either side.
  // ONE: [[@LINE+3]]: gather: generated (staged edges with narrow indices) x7, generated (staged edges) x3;
  // THREE: [[@LINE+2]]: gather: {{.*}} devices 0,1,2 x10; 432 halo bytes
  [[maps::iterate]] for (int t = 0; t < 10; ++t) {
    gather<<<rows / 128, 128>>>(table, x, y);
    std::swap(x, y);
  }
  report();

  // A kernel, a copy and code that mapsc cannot see each change the indices after a plan is made.
  table = ring(1), x = array(rows), y = array(rows);
  long *other = ring(40);
  // ONE: [[@LINE+2]]: gather: generated (staged edges with narrow indices) x8, generated (staged edges) x12;
  [[maps::iterate]] for (int t = 0; t < 20; ++t) {
    gather<<<rows / 128, 128>>>(table, x, y);
    std::swap(x, y);
    if (t == 4) link<<<rows * width / 128, 128>>>(table, 7);
    if (t == 9) cudaMemcpy(table, other, rows * width * sizeof(long), cudaMemcpyDeviceToDevice);
    if (t == 14) cudaMemset(table, 0, rows * sizeof(long));
  }
  report();
}
