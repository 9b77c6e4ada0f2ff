// Arrays that are large in one way or another, with few points so that they are quick.
// RUN: %mapsc --link --target=cpu --plain %s -o %t.plain -- --fmad=false
// RUN: %mapsc --link --target=cpu %s -o %t -- --fmad=false
// RUN: %t.plain > %t.expected
// RUN: env MAPS_DEVICES=0,1,2 MAPS_CPU_DELAY=1 MAPS_LOG=1 %t 2>%t.log | diff %t.expected -
// RUN: FileCheck %s < %t.log
// RUN: env MAPS_DEVICES=1,2 MAPS_CPU_SEED=1 %t | diff %t.expected -
#include "Inputs/relax.h"

// CHECK-DAG: relax: {{.*}}; devices 0,1,2 x100; {{[1-9][0-9]*}} halo bytes
/// Parts of this size are cut into rims and an interior, on two streams.
void halosOverlapTheInterior() {
  constexpr int w = 18, h = 32, pitch = 1 << 18;
  float *a, *b;
  Array first("rims a", w * h), second("rims b", w * h);
  const auto copy = [](float *to, int toPitch, float *from, int fromPitch) {
    check(cudaMemcpy2D(to, 4 * toPitch, from, 4 * fromPitch, 4 * w, h, cudaMemcpyDeviceToDevice));
  };
  check(cudaMalloc(&a, sizeof(float) * pitch * h));
  check(cudaMalloc(&b, sizeof(float) * pitch * h));
  copy(a, pitch, first.data, w);
  copy(b, pitch, second.data, w);
  relaxFor(100, a, b, w, h, pitch);
  copy(first.data, w, a, pitch);
  copy(second.data, w, b, pitch);
}

// CHECK-DAG: shift: {{.*}}; devices 0,1,2 x3; {{[1-9][0-9]*}} halo bytes
__global__ void shift([[maps::window(0, 1)]] const unsigned char *in, [[maps::injective]] unsigned char *out,
                      long long side, int top) {
  long long x = blockIdx.x * blockDim.x + threadIdx.x, y = top + blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 32 && y < side && in[(y - 1) * side + x] % 4 != 0) out[y * side + x] = in[(y - 1) * side + x] + x;
}

/// Two fields in the last rows of 47,000 x 47,000 bytes. A device's part of them takes several rounds to merge.
void offsetsPast2To31() {
  constexpr long long side = 47000;
  constexpr int rows = 300, top = side - rows;
  unsigned char *grid;
  Array corner("far rows", 16 * (rows + 1));
  check(cudaMalloc(&grid, side * side + 64));
  unsigned char *a = grid, *b = grid + 32, *first = grid + (top - 1) * side;
  check(cudaMemcpy2D(first, side, corner.data, 64, 64, rows + 1, cudaMemcpyDeviceToDevice));
  [[maps::iterate]] for (int t = 0; t < 3; ++t) {
    shift<<<blocksFor(32, rows), threads>>>(a, b, side, top);
    std::swap(a, b);
  }
  check(cudaMemcpy2D(corner.data, 64, first, side, 64, rows + 1, cudaMemcpyDeviceToDevice));
}

// CHECK-DAG: tall: {{.*}}; devices 0,1,2 x1;
__global__ void tall([[maps::window(0, 1)]] const float *in, [[maps::injective]] float *out, int h) {
  int x = threadIdx.x, y = blockIdx.x * blockDim.y + threadIdx.y;
  if (y >= 1 && y < h) out[2 * y + x] = in[2 * (y - 1) + x];
}

void moreRowsThanAGridHas() {
  constexpr int h = 600000;
  Array a("tall a", 2 * h), b("tall b", 2 * h);
  tall<<<(h + 127) / 128, dim3(2, 128)>>>(a.data, b.data, h);
}

int main() {
  halosOverlapTheInterior();
  offsetsPast2To31();
  moreRowsThanAGridHas();
}
