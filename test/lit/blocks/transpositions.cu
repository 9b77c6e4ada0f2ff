// RUN: %S/Inputs/all-staged.sh %mapsc %s %t
// RUN: FileCheck %s < %t.remarks
#include "../kernels/Inputs/harness.h"

#define XY int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define TURNED [[maps::permutation]] const
#define CELLS [[maps::injective]]

// Threads run along the input's rows.
// CHECK: remark: 'in' is a permutation, transposed between x and y
// CHECK: remark: schedule: transposition, in tiles of 64 x 64 or 32 x 32 points
template <class T> __global__ void transpose(TURNED T *in, CELLS T *out, int w, int h) {
  XY;
  if (x < w && y < h) out[x * h + y] = in[y * w + x];
}

// A quarter turn, with other loads and a store that data guards.
__global__ void rotate(TURNED float *in, [[maps::window(0)]] const float *mask, CELLS float *out, int w, int h) {
  XY;
  if (x < w && y < h && mask[y * w + x] > 1) out[y * w + x] += in[(w - 1 - x) * h + (h - 1 - y)];
}

// CHECK: remark: 'volume' is a permutation, transposed between x and z
__global__ void reverseAxes(TURNED double *volume, CELLS double *out, int nx, int ny, int nz) {
  XY;
  if (x >= nx || y >= ny) return;
  for (int z = 0; z < nz; ++z) out[(z * ny + y) * nx + x] = volume[(x * ny + y) * nz + z];
}

// With four axes, z stands for two.
// CHECK: remark: 'planes' is a permutation, transposed between x and y
__global__ void interleave(TURNED float *planes, CELLS float *out, int n, int channels, int h, int w) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int c = i % channels, x = i / channels % w, y = i / (channels * w) % h, image = i / (channels * w * h);
  if (i < n * channels * h * w) out[i] = planes[((image * channels + c) * h + y) * w + x];
}

// CHECK: remark: 'pixels' is a permutation, transposed between x and z
__global__ void separate(TURNED float *pixels, CELLS float *out, int n, int channels, int h, int w) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int x = i % w, y = i / w % h, c = i / w / h % channels, image = i / w / h / channels;
  if (i < n * channels * h * w) out[i] = pixels[((image * h + y) * w + x) * channels + c];
}

int main() {
  constexpr int cells = 3 * 37 * 5 * 41;
  float *planes = array(cells), *pixels = array(cells);
  interleave<<<up(cells, 96), 96>>>(planes, pixels, 3, 37, 5, 41);
  separate<<<up(cells, 96), 96>>>(planes, array(cells), 3, 37, 5, 41);
  report();
  for (int h : {H, 128, 3}) {
    transpose<<<dim3(up(W, 32), up(h, 4)), block>>>(array(W * h), array(W * h), h == 128 ? 190 : W, h);
    report();
  }
  transpose<<<grid, block>>>(array<uint8_t>(), array<uint8_t>(), W, H);
  report();
  transpose<<<grid, block>>>(array<float3, float>(), array<float3, float>(), W, H);
  report();
  rotate<<<grid, block>>>(array(), array(), array(), W, H);
  report();
  reverseAxes<<<columns, block>>>(array<double>(VOLUME), array<double>(VOLUME), NX, NY, NZ);
  report();
}
