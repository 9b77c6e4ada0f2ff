// Pointers that are claimed to be read or written anywhere get generated code, and no warning.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: --implicit-check-not='not tiled' < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: %mapsc --link --target=cpu --check %s -o %t.check -- --fmad=false
// RUN: %t.check | diff %t.expected -
#include "Inputs/harness.h"

#define ID                                                                                                             \
  int i = blockIdx.x * blockDim.x + threadIdx.x;                                                                       \
  if (i >= n) return

// REMARK: :[[@LINE+1]]:26: remark: 'field' may be read anywhere
__global__ void gather([[maps::irregular]] const float *field, [[maps::window(0)]] const int *cells,
                       [[maps::injective]] float *out, int n) {
  ID;
  out[i] = field[cells[i]];
}

// REMARK: :[[@LINE+1]]:26: remark: 'flags' is written in program order, and may be written anywhere
__global__ void raises([[maps::scatter]] int *flags, [[maps::window(0)]] const int *cells, int n) {
  ID;
  flags[cells[i]] = 1000;
}

__global__ void both([[maps::scatter]] int *flags, [[maps::window(0)]] const int *cells, [[maps::injective]] int *out,
                     int n) {
  ID;
  out[i] = 2 * cells[i];
  flags[cells[i]] = 1000;
}

__global__ void runs([[maps::scatter]] int *flags, const int *cells, int n) {
  ID;
  for (int cell = cells[i]; cell % 8 != 0; --cell) flags[cell] = 1000;
}

// No address shows the id.
__global__ void shuffles([[maps::irregular, maps::scatter]] float *values, int n) {
  ID;
  values[i ^ 5] += i;
}

// The far half is only read.
__global__ void folds([[maps::irregular, maps::injective]] float *values, const int *cells, int n) {
  ID;
  values[i] += values[n + cells[i]];
}

int main() {
  // CHECK: :[[@LINE+1]]: gather: generated ({{register|shared}}
  gather<<<up(N, 128), 128>>>(array(), array<int>(N, N), array(), N);
  report();
  // CHECK: :[[@LINE+1]]: raises: generated (untiled)
  raises<<<up(N, 128), 128>>>(array<int>(), array<int>(N, N), N);
  report();
  // CHECK: :[[@LINE+1]]: both: generated ({{register|shared}}
  both<<<up(N, 128), 128>>>(array<int>(), array<int>(N, N), array<int>(), N);
  report();
  // CHECK: :[[@LINE+1]]: runs: generated (untiled)
  runs<<<2, 128>>>(array<int>(), array<int>(N, N), 200);
  report();
  // CHECK: :[[@LINE+1]]: shuffles: generated (untiled)
  shuffles<<<8, 128>>>(array(), 1000);
  report();
  // CHECK: :[[@LINE+1]]: folds: generated
  folds<<<up(N, 128), 128>>>(array(2 * N), array<int>(N, N), N);
  report();
}
