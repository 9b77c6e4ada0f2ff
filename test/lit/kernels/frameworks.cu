// Kernels in the styles of C++ frameworks and generated code.
// RUN: %S/Inputs/all-tiled.sh %mapsc %s %t
#include "Inputs/harness.h"

#include <cuda_bf16.h>

template <class T> struct Field {
  __device__ T &operator()(int3 p) const { return data[p.x * stride[0] + p.y * stride[1] + p.z * stride[2]]; }
  [[maps::window(1), maps::injective]] T *data;
  long stride[3];
};
__device__ int3 operator+(int3 a, int3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
// Even the stride along x is an argument.
__global__ void strided(Field<const float> in, Field<float> out, int3 lo, int3 hi) {
  int3 p = lo + make_int3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y, blockIdx.z);
  if (p.x > hi.x || p.y > hi.y || p.z > hi.z) return;
  out(p) = in(p + int3{1, 0, 0}) + in(p + int3{0, -1, 0}) + in(p + int3{0, 0, 1}) - 3 * in(p);
}

template <int R, class F> __device__ void forOffsets(F visit) {
  if constexpr (R > 0) {
    forOffsets<R - 1>(visit);
    visit(R);
  }
}
template <class T, int R> struct Weights {
  T at[R + 1];
};
template <class T, int R>
__global__ void unrolledByTemplates([[maps::window(R)]] const T *in, [[maps::injective]] T *out, Weights<T, R> weights,
                                    int istart, int iend, int jstart, int jend, int jj) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x + istart, j = blockIdx.y * blockDim.y + threadIdx.y + jstart;
  if (i < iend && j < jend) {
    const int ij = i + j * jj;
    T sum = weights.at[0] * in[ij];
    forOffsets<R>([&](int r) { sum += weights.at[r] * (in[ij + r] + in[ij - r * jj]); });
    out[ij] = sum;
  }
}

__global__ void generated([[maps::injective]] double *const _data_dst, [[maps::window(1)]] double *const _data_src,
                          int64_t const _size_0, int64_t const _size_1, int64_t const _stride_dst_1,
                          int64_t const _stride_src_1) {
  if (blockDim.x * blockIdx.x + threadIdx.x + 1 < _size_0 - 1 &&
      blockDim.y * blockIdx.y + threadIdx.y + 1 < _size_1 - 1) {
    const int64_t ctr_0 = blockDim.x * blockIdx.x + threadIdx.x + 1, ctr_1 = blockDim.y * blockIdx.y + threadIdx.y + 1;
    double *_data_dst_10 = _data_dst + _stride_dst_1 * ctr_1;
    double *_data_src_11 = _data_src + _stride_src_1 * ctr_1 + _stride_src_1;
    double *_data_src_1m1 = _data_src + _stride_src_1 * ctr_1 - _stride_src_1;
    _data_dst_10[ctr_0] = 0.5 * _data_src_11[ctr_0 - 1] + 0.5 * _data_src_1m1[ctr_0 + 1];
  }
}

// Periodic along an axis only if a bit says so.
#define MOD(n, M) ((((n) % (M)) + (M)) % (M))
#define hclampx(ix) ((PBC & 1) ? MOD(ix, Nx) : min((ix), Nx - 1))
#define lclampy(iy) ((PBC & 2) ? MOD(iy, Ny) : max((iy), 0))
__global__ void boundaryFlags([[maps::injective]] float *B, [[maps::window(1)]] float *m, int Nx, int Ny, uint8_t PBC) {
  int ix = blockIdx.x * blockDim.x + threadIdx.x, iy = blockIdx.y * blockDim.y + threadIdx.y;
  if (ix >= Nx || iy >= Ny) return;
  float m0 = m[iy * Nx + ix];
  if (m0 < 0.6f) return;
  B[iy * Nx + ix] += m[iy * Nx + hclampx(ix + 1)] + m[lclampy(iy - 1) * Nx + ix] - 2 * m0;
}

__global__ void depthwise([[maps::window(1)]] const __nv_bfloat16 *x, const float *weight,
                          [[maps::injective]] __nv_bfloat16 *y, int C, int height, int width) {
  const int ow = blockIdx.x * blockDim.x + threadIdx.x, oh = blockIdx.y * blockDim.y + threadIdx.y;
  const int n = blockIdx.z / C, c = blockIdx.z % C;
  if (ow >= width || oh >= height) return;
  float acc = 0;
#pragma unroll
  for (int kh = 0; kh < 3; ++kh)
#pragma unroll
    for (int kw = 0; kw < 3; ++kw) {
      const int ih = oh - 1 + kh, iw = ow - 1 + kw;
      const bool inside = (ih >= 0) & (ih < height) & (iw >= 0) & (iw < width);
      if (inside) acc += __bfloat162float(x[((n * C + c) * height + ih) * width + iw]) * weight[(c * 3 + kh) * 3 + kw];
    }
  y[((n * C + c) * height + oh) * width + ow] = __float2bfloat16(acc);
}

__global__ void powerOfTwo([[maps::window(1)]] const int *spins, [[maps::injective]] int *energy, int bits) {
  const int size = 1 << bits, mask = size - 1, id = blockIdx.x * blockDim.x + threadIdx.x;
  const int x = id & mask, y = id >> bits;
  energy[id] = spins[id] * (spins[(y << bits) + ((x + 1) & mask)] + spins[(((y - 1) & mask) << bits) + x]);
}

union Pixel {
  unsigned word;
  unsigned char bytes[4];
};
__global__ void packed([[maps::window(1)]] const Pixel *begin, [[maps::injective]] Pixel *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w - 1 || y >= h - 1) return;
  const Pixel *here = begin + y * w + x;
  Pixel right = here[1], below, result;
  below.word = here[w].word;
  for (int c = 0; c < 4; ++c) result.bytes[c] = (right.bytes[c] + below.bytes[c]) / 2;
  out[here - begin] = result;
}

__global__ void wideLoads([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  int x = 4 * (blockIdx.x * blockDim.x + threadIdx.x), y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y < 1 || y >= h) return;
  float4 c = *reinterpret_cast<const float4 *>(in + y * w + x);
  float4 n = __ldg(reinterpret_cast<const float4 *>(in + (y - 1) * w + x));
  float left = x ? in[y * w + x - 1] : 0.f;
  reinterpret_cast<float4 *>(out)[(y * w + x) / 4] = make_float4(left + n.x, c.x + n.y, c.y + n.z, c.z + n.w);
}

__global__ void fir([[maps::window(taps)]] const float *signal, const float *coefficients,
                    [[maps::injective]] float *filtered, size_t length, int taps) {
  size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i >= length) return;
  float sum = 0;
  for (int k = 0; k < taps && k <= i; ++k) sum += coefficients[k] * signal[i - k];
  filtered[i] = sum;
}

// Each block owns a tile, and each thread several of its rows.
template <int Tile, int Rows>
__global__ void tileRows([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  int x = blockIdx.x * Tile + threadIdx.x, y = blockIdx.y * Tile + threadIdx.y;
  for (int j = 0; j < Tile; j += Rows)
    if (x > 0 && x < w && y + j < h - 1) out[(y + j) * w + x] = in[(y + j) * w + x - 1] + in[(y + j + 1) * w + x];
}

int main() {
  strided<<<cubes, block>>>({array(VOLUME), {1, NX, NX * NY}}, {array(VOLUME), {1, NX, NX * NY}}, {1, 1, 1},
                            {NX - 2, NY - 2, NZ - 2});
  report();
  unrolledByTemplates<float, 3><<<grid, block>>>(array(), array(), {{1, 2, 3, 4}}, 3, W - 3, 3, H - 3, W);
  report();
  generated<<<grid, block>>>(array<double>(), array<double>(), W, H, W, W);
  report();
  for (int flags = 0; flags < 4; ++flags) boundaryFlags<<<grid, block>>>(array(), array(), W, H, flags);
  report();
  depthwise<<<cubes, block>>>(array<__nv_bfloat16>(VOLUME), array(99), array<__nv_bfloat16>(VOLUME), 11, NY, NX);
  report();
  powerOfTwo<<<128, 128>>>(array<int>(1 << 14), array<int>(1 << 14), 7);
  report();
  packed<<<grid, block>>>(array<Pixel, unsigned char>(), array<Pixel, unsigned char>(), W, H);
  report();
  wideLoads<<<grid, block>>>(array(400 * H), array(400 * H), 400, H);
  report();
  fir<<<up(N, 128), 128>>>(array(), array(40), array(), N, 40);
  report();
  tileRows<32, 4><<<dim3(up(W, 32), up(H, 32)), block>>>(array(), array(), W, H);
  report();
}
