// Kernels on which index algebra, footprints or lifted loops could go wrong.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefix=SPLIT < %t.three
#include "Inputs/harness.h"

#define KERNEL(name)                                                                                                   \
  __global__ void name([[maps::window]] const float *in, [[maps::injective]] float *out, int w, int h)
#define POINT(T)                                                                                                       \
  T x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;                              \
  if (x >= w || y >= h) return

// At 0, the remainder is that of 2^32 - 1.
// CHECK: unsignedWrap: generated ({{register|shared}}
// SPLIT: unsignedWrap: {{.*}} devices 0,1,2
KERNEL(unsignedWrap) {
  POINT(unsigned);
  out[y * w + x] = in[y * w + (x - 1) % w] + in[(y - 1) % h * w + x];
}

// CHECK: wrapThenTest: generated ({{register|shared}}
// SPLIT: wrapThenTest: {{.*}} devices 0,1,2
KERNEL(wrapThenTest) {
  POINT(unsigned);
  unsigned above = y - 1;
  float far = 0;
  if (above >= h) far = in[(above >> 27) * w + x];
  out[y * w + x] = far + in[min(above, h - 1) * w + x];
}

// CHECK: wrapByMask: generated ({{register|shared}}
// SPLIT: wrapByMask: {{.*}} devices 0,1,2
KERNEL(wrapByMask) {
  POINT(int);
  out[y * w + x] = in[((y - 1) & 63) * w + x] + in[((y - 2) & (h - 1)) * w + x];
}

// CHECK: leavesItsRow: generated ({{register|shared}}
// SPLIT: leavesItsRow: {{.*}} devices 0,1,2
KERNEL(leavesItsRow) {
  POINT(int);
  if (y > 0 && y < h - 1) out[y * w + x] = in[y * w + x - 1] + in[y * w + x + 1];
}

// The test loads a row that the body never reaches.
// SPLIT: loadInLoopTest: {{.*}} devices 0,1,2
KERNEL(loadInLoopTest) {
  POINT(int);
  int k = 0;
  if (y >= h - w / 50) return;
  while (in[(y + k) * w + x] > 0.6f && k < w / 50) ++k;
  out[y * w + x] = k;
}

// The loop ends by wrapping.
KERNEL(countsDownPastZero) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= w) return;
  for (unsigned y = h - 1; y < h; --y) out[y * w + x] = in[y * w + x] + y;
}

// What ends the loop would let later iterations through.
KERNEL(leavesEarly) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= w) return;
  for (int y = 0; y < h; ++y) {
    if (y == x) break;
    out[y * w + x] = in[y * w + x];
  }
}

// SPLIT: comparesPointers: {{.*}} (not split: it stores or compares the addresses of its arrays)
__global__ void comparesPointers([[maps::window(0)]] const float *begin, const float *end,
                                 [[maps::injective]] float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (begin + i < end) out[i] = begin[i] + (end - begin);
}

// CHECK: float3Rows: generated ({{register|shared}}
__global__ void float3Rows([[maps::window(1)]] const float3 *in, [[maps::injective]] float3 *out, int w, int h) {
  POINT(int);
  const float3 *above = (const float3 *)((const char *)in + max(y - 1, 0) * 512);
  ((float3 *)((char *)out + y * 512))[x] = {above[x].z, above[min(x + 1, w - 1)].x, above[x].y};
}

// CHECK: manyTaps: generated (shared-memory tile)
__global__ void manyTaps([[maps::window(0, 100)]] const double *in, [[maps::injective]] double *out, int w, int h) {
  POINT(int);
  if (y < 100 || y >= h - 100) return;
  double sum = 0;
  for (int k = -100; k <= 100; ++k) sum += in[(y + k) * w + x] * k;
  out[y * w + x] = sum;
}

// CHECK: twoColumns: generated ({{register|shared}}
__global__ void twoColumns([[maps::window(1)]] const int *in, [[maps::injective]] int *out, int w, int h) {
  int x = threadIdx.x, y = blockIdx.x * blockDim.y + threadIdx.y;
  if (y >= 1 && y < h) out[y * w + x] = in[(y - 1) * w + x] + 1;
}

// The guard holds in every period of the remainder, not only in those next to the first.
__global__ void guardedRemainder(const float *table, [[maps::injective]] float *out, int w, int h) {
  POINT(int);
  if (y % 8 < 6) out[y * w + x] = table[(y % 8 + 20) * w + x];
}

// The last rows of 47,000 x 47,000 bytes.
// CHECK: farRows: generated ({{register|shared}}
__global__ void farRows([[maps::window(1)]] const char *in, [[maps::injective]] char *out, size_t side, int top) {
  size_t x = blockIdx.x * blockDim.x + threadIdx.x, y = top + blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 256 && y < side) out[y * side + x] = in[(y - 1) * side + x + 1] + y;
}

int main() {
  unsignedWrap<<<grid, block>>>(array(), array(), W, H);
  report();
  wrapThenTest<<<grid, block>>>(array(), array(), W, H);
  report();
  wrapByMask<<<grid, block>>>(array(), array(), W, 64);
  report();
  guardedRemainder<<<grid, block>>>(array(), array(), W, H);
  report();
  leavesItsRow<<<grid, block>>>(array(), array(), W, H);
  report();
  loadInLoopTest<<<grid, block>>>(array(), array(), W, H);
  report();
  countsDownPastZero<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  leavesEarly<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  float *begin = array();
  comparesPointers<<<up(N, 128), 128>>>(begin, begin + N - 500, array());
  report();
  float3Rows<<<grid, block>>>((float3 *)array(128 * H), (float3 *)array(128 * H), 42, H);
  report();
  manyTaps<<<dim3(2, 64), block>>>(array<double>(64 * 256), array<double>(64 * 256), 64, 256);
  report();
  twoColumns<<<up(600000, 128), dim3(2, 128)>>>(array<int>(1200000), array<int>(1200000), 2, 600000);
  report();

  constexpr size_t side = 47000;
  char *in, *out, *corner = array<char>(512 * 65);
  check(cudaMalloc(&in, side * side));
  check(cudaMalloc(&out, side * side));
  check(cudaMemcpy2D(in + (side - 65) * side, side, corner, 512, 512, 65, cudaMemcpyDeviceToDevice));
  farRows<<<dim3(8, 16), block>>>(in, out, side, side - 64);
  check(cudaMemcpy2D(corner, 512, out + (side - 64) * side, side, 256, 64, cudaMemcpyDeviceToDevice));
  report();
}
