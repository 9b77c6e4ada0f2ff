// Taps that a loop takes from a braced list or a local array.
// RUN: %S/Inputs/all-tiled.sh %mapsc %s %t
#include "Inputs/harness.h"

#include <initializer_list>

__global__ void bracedList([[maps::window(2)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  const int columns[] = {-2, 1};
  float sum = 0;
  for (int dy : {-1, 0, 1})
    for (int dx : columns) sum += in[min(max(y + dy, 0), h - 1) * w + (x + dx + w) % w];
  out[y * w + x] = sum;
}

int main() {
  bracedList<<<grid, block>>>(array(), array(), W, H);
  report();
}
