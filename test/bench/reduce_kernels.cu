#include "reduce_kernels.h"

#include <algorithm>

namespace BUILD {

#define ID int(blockIdx.x * blockDim.x + threadIdx.x)

__global__ void countBytes([[maps::window(0)]] const std::uint8_t *bytes, int n,
                           [[maps::reductive(256)]] unsigned *counts) {
  if (ID < n) atomicAdd(&counts[bytes[ID]], 1u);
}

__global__ void countFloats([[maps::window(0)]] const float *samples, int n, [[maps::reductive(bins)]] unsigned *counts,
                            int bins) {
  if (ID < n) atomicAdd(&counts[int(samples[ID] * bins)], 1u);
}

__global__ void weighFloats([[maps::window(0)]] const float *samples, int n, [[maps::reductive(bins)]] float *sums,
                            int bins) {
  if (ID < n) atomicAdd(&sums[int(samples[ID] * bins)], samples[ID]);
}

template <class T> __global__ void sum([[maps::window(0)]] const T *x, int n, [[maps::reductive]] T *total) {
  if (ID < n) atomicAdd(total, x[ID]);
}

__device__ void lower(float *cell, float value) {
  int old = __float_as_int(*cell), assumed;
  do {
    assumed = old;
    old = atomicCAS((int *)cell, assumed, __float_as_int(fminf(value, __int_as_float(assumed))));
  } while (assumed != old);
}

__global__ void minimum([[maps::window(0)]] const float *x, int n, [[maps::reductive]] float *least) {
  float own = INFINITY;
  for (int i = ID; i < n; i += gridDim.x * blockDim.x) own = fminf(own, x[i]);
  lower(least, own);
}

__global__ void dot([[maps::window(0)]] const float *x, [[maps::window(0)]] const float *y, int n,
                    [[maps::reductive]] float *total) {
  float own = 0;
  for (int i = ID; i < n; i += gridDim.x * blockDim.x) own += x[i] * y[i];
  atomicAdd(total, own);
}

__global__ void relax([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h,
                      [[maps::reductive]] int *change) {
  int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * w + x;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  float next = (in[i - w] + in[i - 1] + in[i + 1] + in[i + w]) / 4;
  atomicMax(change, __float_as_int(fabsf(next - in[i])));
  out[i] = next;
}

__global__ void keep([[maps::window(0)]] const float *x, int n, float below, [[maps::append]] float *list,
                     [[maps::append]] int *count) {
  if (ID < n && x[ID] < below) list[atomicAdd(count, 1)] = x[ID];
}

constexpr int threads = 256;
int blocksFor(int n, int most = INT32_MAX) { return std::min((n + threads - 1) / threads, most); }

const ReduceKernels reduceKernels = {
    [](auto *bytes, int n, auto *counts) { countBytes<<<blocksFor(n), threads>>>(bytes, n, counts); },
    [](auto *x, int n, auto *counts, int bins) { countFloats<<<blocksFor(n), threads>>>(x, n, counts, bins); },
    [](auto *x, int n, auto *sums, int bins) { weighFloats<<<blocksFor(n), threads>>>(x, n, sums, bins); },
    [](const float *x, int n, float *total) { sum<<<blocksFor(n), threads>>>(x, n, total); },
    [](const double *x, int n, double *total) { sum<<<blocksFor(n), threads>>>(x, n, total); },
    [](auto *x, int n, auto *least) { minimum<<<blocksFor(n, 512), threads>>>(x, n, least); },
    [](auto *x, auto *y, int n, auto *total) { dot<<<blocksFor(n, 512), threads>>>(x, y, n, total); },
    [](auto *in, auto *out, int w, int h, auto *change) {
      relax<<<dim3((w + 31) / 32, (h + 7) / 8), dim3(32, 8)>>>(in, out, w, h, change);
    },
    [](auto *x, int n, float below, auto *list, auto *count) {
      keep<<<blocksFor(n), threads>>>(x, n, below, list, count);
    }};

} // namespace BUILD
