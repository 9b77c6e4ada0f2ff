// Kernels with barriers, shuffles and shared memory keep their blocks, and devices share those.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: < %t.remarks
// RUN: FileCheck %s < %t.three
// RUN: env MAPS_DEVICES=4,3,3,2,1 MAPS_CPU_DELAY=3 MAPS_CPU_PEER_ACCESS=0 %t | diff %t.expected -
// RUN: %mapsc %s -o %t.cu 2>/dev/null && %nvcc -Werror all-warnings -arch=sm_75 -ptx %t.cu -o %t.ptx
#include "Inputs/harness.h"

#include <utility>

constexpr int T = 16;

__global__ void relax([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  // REMARK: :[[@LINE+2]]:3: warning: 'relax' is not tiled: it has shared memory of its own; it is only split over
  // REMARK: remark: splits over devices by whole blocks
  __shared__ float tile[T + 2][T + 2];
  int tx = threadIdx.x + 1, ty = threadIdx.y + 1, x = blockIdx.x * T + threadIdx.x, y = blockIdx.y * T + threadIdx.y;
  auto at = [&](int dx, int dy) { return in[min(max(y + dy, 0), h - 1) * w + min(max(x + dx, 0), w - 1)]; };
  tile[ty][tx] = at(0, 0);
  if (tx == 1) tile[ty][0] = at(-1, 0), tile[ty][T + 1] = at(T, 0);
  if (ty == 1) tile[0][tx] = at(0, -1), tile[T + 1][tx] = at(0, T);
  __syncthreads();
  if (x < w && y < h) out[y * w + x] = (tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx]) / 4;
}

// Its terms add up with no rounding.
__global__ void residual([[maps::window(0)]] const float *u, [[maps::window(0)]] const float *old,
                         [[maps::reductive]] float *sum, int n) {
  // REMARK: :[[@LINE+2]]:3: warning: 'residual' is not tiled
  // REMARK: remark: 'sum' holds an exact sum
  extern __shared__ float partial[];
  unsigned thread = threadIdx.x, i = blockIdx.x * blockDim.x + thread;
  partial[thread] = i < n ? rintf(64 * fabsf(u[i] - old[i])) : 0;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (thread < half) partial[thread] += partial[thread + half];
    __syncthreads();
  }
  if (thread == 0) atomicAdd(sum, partial[0]);
}

// REMARK: warning: 'rowSums' is not tiled: its threads trade values within a warp
__global__ void rowSums([[maps::block]] const double *in, [[maps::injective]] double *sums, int w, int h) {
  int row = blockIdx.x * 4 + threadIdx.x / 32;
  if (row >= h) return;
  double sum = 0;
  for (int x = threadIdx.x % 32; x < w; x += 32) sum += in[row * w + x];
  for (int distance = warpSize / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (threadIdx.x % 32 == 0) sums[row] = sum;
}

// REMARK: warning: 'centre' is not tiled
__global__ void centre([[maps::injective]] double *rows, int w) {
  double *row = rows + blockIdx.x * w, mean = 0;
  for (unsigned x = threadIdx.x; x < w; x += blockDim.x) mean += row[x] / w;
  for (int distance = 16; distance > 0; distance /= 2) mean += __shfl_xor_sync(~0u, mean, distance);
  for (int x = threadIdx.x; x < w; x += blockDim.x) row[x] -= mean;
}

// REMARK: warning: 'histogram' is not tiled
__global__ void histogram([[maps::window(0)]] const unsigned char *in, int n, [[maps::reductive(256)]] int *counts,
                          int *darkBlocks) {
  __shared__ struct {
    int counts[256];
  } own;
  own.counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&own.counts[in[i]], 1);
  __syncthreads();
  volatile int *count = own.counts + threadIdx.x;
  atomicAdd(counts + threadIdx.x, *count);
  if (__syncthreads_count(*count > 8) > 100 && threadIdx.x == 0) atomicAdd(darkBlocks, 1);
}

// REMARK: warning: 'transpose' is not tiled
template <class Cell>
__global__ void transpose([[maps::permutation]] const Cell *in, [[maps::injective]] Cell *out, int w, int h) {
  __shared__ Cell tile[32][33];
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8)
    if (x < w && y + j < h) tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * w + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8)
    if (x < h && y + j < w) out[(y + j) * h + x] = tile[threadIdx.x][threadIdx.y + j];
}

// REMARK: warning: 'strided' is not tiled
__global__ void strided([[maps::injective]] int *cells, int n) {
  for (int i = blockIdx.x * 32 + threadIdx.x; i < n; i += gridDim.x * 32) cells[i] = __ballot_sync(~0u, cells[i] % 2);
}

int main() {
  float *a = array(), *b = array(), *sums = array(3);
  check(cudaMemset(sums, 0, 3 * sizeof(float)));
  [[maps::iterate]] for (int t = 0; t < 3; ++t) {
    // CHECK: :[[@LINE+1]]: relax: generated (its own blocks) x3; devices 0,1,2 x3; {{[0-9]?[0-9][0-9][0-9][0-9]}} halo
    relax<<<dim3(up(W, T), up(H, T)), dim3(T, T)>>>(a, b, W, H);
    // CHECK: :[[@LINE+1]]: residual: generated (its own blocks) x3; devices 0,1,2 x3
    residual<<<up(N, 64), 64, t == 2 ? 48 << 10 : 256>>>(a, b, sums + t, N);
    std::swap(a, b);
  }
  // The sum is one of the elements that it reads.
  check(cudaMemset(a, 0, sizeof(float)));
  // CHECK: :[[@LINE+1]]: residual: fallback (its pointers overlap) x1
  residual<<<1, 64, 256>>>(a, b, a, 64);
  report();

  double *matrix = array<double>();
  // CHECK: :[[@LINE+1]]: rowSums: {{.*}}devices 0,1,2 x1
  rowSums<<<up(H, 4), 128>>>(matrix, array<double>(H), W, H);
  // CHECK: :[[@LINE+1]]: centre: {{.*}}devices 0,1,2 x1
  centre<<<H, 32>>>(matrix, W);
  int *counts = array<int>(257);
  // CHECK: :[[@LINE+1]]: histogram: {{.*}}devices 0,1,2 x1
  histogram<<<7, 256>>>(array<unsigned char>(), N, counts, counts + 256);
  // CHECK: :[[@LINE+1]]: transpose: {{.*}}devices 0,1,2 x1
  transpose<<<dim3(up(W, 32), up(H, 32)), dim3(32, 8)>>>(matrix, array<double>(), W, H);
  // CHECK: :[[@LINE+1]]: strided: {{.*}}not split: the devices' writes could overlap
  strided<<<3, 32>>>(array<int>(640), 640);
  report();
}
