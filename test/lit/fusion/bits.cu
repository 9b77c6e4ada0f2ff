// Cells of 0 and 1 run packed. A pass that meets any other value runs again on whole cells.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=EXPLAIN < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s < %t.three
#include "Inputs/loops.h"

// EXPLAIN: :[[@LINE+1]]:{{.*}} cells of 0 and 1 then take a bit each
__global__ void anneal(WINDOW uint8_t *now, CELLS uint8_t *next, int w, int h) {
  XY;
  if (x >= w || y >= h) return;
  int votes = 0;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) votes += now[(y + dy + h) % h * w + (x + dx + w) % w];
  next[y * w + x] = votes == 4 || votes > 5;
}

void run(int w, int h, int strayCell) {
  uint8_t *a = array<uint8_t>(w * h, 2), *b = array<uint8_t>(w * h);
  if (strayCell >= 0) check(cudaMemset(a + strayCell, 4, 1));
  // CHECK: :[[@LINE+1]]: loop:{{.*}} generated (fused in shared memory, packed where cells are 0 or 1)
  [[maps::iterate]] for (int t = 0; t < 9; ++t, std::swap(a, b))
    anneal<<<cover(w, h), block>>>(a, b, w, h);
  report();
}

int main() {
  for (int strayCell : {-1, 0, 20 * 1100 + 1037}) run(1100, 36, strayCell);
  run(301, 47, -1);
}
