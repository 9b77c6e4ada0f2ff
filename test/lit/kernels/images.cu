// Kernels in the styles of image libraries and samples.
// RUN: %S/Inputs/all-tiled.sh %mapsc %s %t
#include "Inputs/harness.h"

#include <cuda_fp16.h>

typedef unsigned char uchar;

template <class T> struct PtrStepSz {
  __device__ T *ptr(int y) const { return (T *)((char *)data + y * step); }
  __device__ T &operator()(int y, int x) const { return ptr(y)[x]; }
  T *data;
  size_t step;
  int cols, rows;
};
struct Source {
  [[maps::window]] const uchar *data;
  size_t step;
};
struct Reflect101 {
  __device__ int low(int i) const { return ::abs(i) % (last + 1); }
  __device__ int high(int i) const { return ::abs(last - ::abs(last - i)) % (last + 1); }
  __device__ int operator()(int i) const { return low(high(i)); }
  int last;
};
__global__ void borderObjects(const Source src, PtrStepSz<short> dst, const Reflect101 across, const Reflect101 down) {
  const int x = blockDim.x * blockIdx.x + threadIdx.x, y = blockDim.y * blockIdx.y + threadIdx.y;
  if (x >= dst.cols || y >= dst.rows) return;
  auto at = [&](int row, int col) { return (src.data + down(row) * src.step)[across(col)]; };
  dst(y, x) = at(y - 1, x) + at(y + 1, x) + at(y, x - 1) + at(y, x + 1) - 4 * at(y, x);
}

__global__ void runTimeChannels([[maps::window(1)]] const uchar *in, [[maps::injective]] uchar *out, int width,
                                int height, int channels) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (col >= width || row >= height) return;
  for (int c = 0; c < channels; ++c) {
    int sum = 0, count = 0;
    for (int dy = -1; dy <= 1; ++dy)
      for (int dx = -1; dx <= 1; ++dx) {
        int r = row + dy, s = col + dx;
        if (r > -1 && r < height && s > -1 && s < width) {
          sum += in[(r * width + s) * channels + c];
          count++;
        }
      }
    out[(row * width + col) * channels + c] = (uchar)(sum / count);
  }
}

__global__ void filterWidth([[maps::window]] const uchar *const input, [[maps::injective]] uchar *const output,
                            int numRows, int numCols, const float *const filter, const int width) {
  const int2 p = make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
  if (p.x >= numCols || p.y >= numRows) return;
  float result = 0.f;
  for (int r = -width / 2; r <= width / 2; ++r)
    for (int c = -width / 2; c <= width / 2; ++c) {
      int row = min(max(p.y + r, 0), static_cast<int>(numRows - 1)), col = min(max(p.x + c, 0), numCols - 1);
      result += input[row * numCols + col] * filter[(r + width / 2) * width + c + width / 2];
    }
  output[p.y * numCols + p.x] = fminf(result / 32, 255);
}

__device__ float4 unpack(unsigned c) { return make_float4(c & 0xff, (c >> 8) & 0xff, (c >> 16) & 0xff, c >> 24); }
__global__ void bilateral([[maps::window(2)]] const unsigned *in, [[maps::injective]] unsigned *od, int w, int h) {
  int x = __mul24(blockIdx.x, blockDim.x) + threadIdx.x, y = __umul24(blockIdx.y, blockDim.y) + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = 0, total = 0;
  float4 center = unpack(in[y * w + x]);
  for (int i = -2; i <= 2; i += 2)
    for (int j = -2; j <= 2; j += 2) {
      int u = x + j, v = y + i;
      if (u < 0) u = -u;
      if (v < 0) v = -v;
      if (u >= w) u = 2 * w - u - 1;
      if (v >= h) v = 2 * h - v - 1;
      float4 pixel = unpack(in[v * w + u]);
      float factor = __expf(-fabsf(pixel.x - center.x) / 64);
      total += factor * pixel.y;
      sum += factor;
    }
  od[y * w + x] = unsigned(total / sum) << 8 | 0xff000000u;
}

__global__ void erode([[maps::window]] const uchar *src, [[maps::injective]] uchar *dst, int width, int height,
                      int radio) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y >= height || x >= width) return;
  unsigned int start_i = max(y - radio, 0), end_i = min(height - 1, y + radio);
  unsigned int start_j = max(x - radio, 0), end_j = min(width - 1, x + radio);
  int value = 255;
  for (int i = start_i; i <= end_i; i++)
    for (int j = start_j; j <= end_j; j++) value = min(value, src[i * width + j]);
  dst[y * width + x] = value;
}

__global__ void demosaic([[maps::window(1)]] const unsigned short *raw, [[maps::injective]] ushort4 *rgb, unsigned w,
                         unsigned h) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x >= w - 1 || y >= h - 1) return;
  const unsigned short *p = &raw[y * w + x];
  const int pitch = w;
  unsigned short own = *p, across = (p[-1] + p[1]) >> 1, down = (*(p - pitch) + *(p + pitch)) >> 1;
  switch ((y & 1) << 1 | (x & 1)) {
  case 0: rgb[y * w + x] = make_ushort4(own, across, down, 0); break;
  case 3: rgb[y * w + x] = make_ushort4(down, across, own, 0); break;
  default: rgb[y * w + x] = make_ushort4(across, own, down, 0);
  }
}

__device__ int mirror(int i, int n) { return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i; }
__global__ void mirroredColumns([[maps::window]] const float *in, [[maps::injective]] float *out, int w, int h,
                                int radius) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int d = -radius; d <= radius; ++d) sum += in[mirror(y + d, h) * w + x];
  out[y * w + x] = sum;
}

// One flat id for batch, channel, row and column, in a grid-stride loop.
__global__ void maxPool(const int count, [[maps::window]] const float *bottom, const int channels, const int height,
                        const int width, const int pooledHeight, const int pooledWidth,
                        [[maps::injective]] float *top) {
  for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < count; index += blockDim.x * gridDim.x) {
    const int pw = index % pooledWidth, ph = (index / pooledWidth) % pooledHeight;
    const int c = (index / pooledWidth / pooledHeight) % channels, n = index / pooledWidth / pooledHeight / channels;
    int hstart = ph * 2 - 1, wstart = pw * 2 - 1;
    const int hend = min(hstart + 3, height), wend = min(wstart + 3, width);
    hstart = max(hstart, 0);
    wstart = max(wstart, 0);
    const float *const slice = bottom + (n * channels + c) * height * width;
    float best = -1e30f;
    for (int h = hstart; h < hend; ++h)
      for (int w = wstart; w < wend; ++w)
        if (slice[h * width + w] > best) best = slice[h * width + w];
    top[index] = best;
  }
}

__global__ void halfRows([[maps::window(3, 0)]] const __half *in, [[maps::injective]] __half *out, int w, int h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  in += y * w;
  out += y * w;
  __half sum = 0.f;
  for (int k = -3; k <= 3; k++) {
    if ((unsigned)(x + k) >= (unsigned)w) continue;
    sum += in[x + k] * __float2half(0.25f);
  }
  out[x] = sum;
}

__global__ void median([[maps::window(1)]] const uchar3 *in, [[maps::injective]] uchar3 *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  uchar values[5];
  int count = 0;
  const int2 offsets[] = {{0, -1}, {-1, 0}, {0, 0}, {1, 0}, {0, 1}};
  for (const int2 &d : offsets)
    if (x + d.x >= 0 && x + d.x < w && y + d.y >= 0 && y + d.y < h) values[count++] = in[(y + d.y) * w + x + d.x].y;
  for (int i = 1; i < count; i++) {
    uchar key = values[i];
    int j = i - 1;
    while (j >= 0 && values[j] > key) {
      values[j + 1] = values[j];
      j--;
    }
    values[j + 1] = key;
  }
  uchar3 pixel = in[y * w + x];
  pixel.y = values[count / 2];
  out[y * w + x] = pixel;
}

int main() {
  borderObjects<<<grid, block>>>({array<uchar>(256 * H), 256}, {array<short>(256 * H), 512, W, H}, {W - 1}, {H - 1});
  report();
  runTimeChannels<<<grid, block>>>(array<uchar>(3 * N), array<uchar>(3 * N), W, H, 3);
  report();
  filterWidth<<<grid, block>>>(array<uchar>(), array<uchar>(), H, W, array(25), 5);
  report();
  bilateral<<<grid, block>>>(array<unsigned>(N, 65536), array<unsigned>(), W, H);
  report();
  erode<<<grid, block>>>(array<uchar>(), array<uchar>(), W, H, 2);
  report();
  demosaic<<<grid, block>>>(array<unsigned short>(), array<ushort4, short>(), W, H);
  report();
  mirroredColumns<<<grid, block>>>(array(), array(), W, H, 5);
  report();
  maxPool<<<7, 128>>>(NX * NY * 12, array(4 * NX * NY * 12), 3, 2 * NY, 2 * NX, NY, NX, array(NX * NY * 12));
  report();
  halfRows<<<grid, block>>>(array<__half>(), array<__half>(), W, H);
  report();
  median<<<grid, block>>>(array<uchar3, uchar>(), array<uchar3, uchar>(), W, H);
  report();
}
