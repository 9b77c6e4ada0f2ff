#pragma once

#include "arrays.h"

__global__ void relax([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h, int pitch) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  int c = y * pitch + x;
  out[c] = (in[c - pitch] + in[c - 1] + in[c + 1] + in[c + pitch]) / 4;
}

inline void relaxFor(int steps, float *a, float *b, int w, int h, int pitch, cudaStream_t stream = nullptr) {
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    relax<<<blocksFor(w, h), threads, 0, stream>>>(a, b, w, h, pitch);
    std::swap(a, b);
  }
}
