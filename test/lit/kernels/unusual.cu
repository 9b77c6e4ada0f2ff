// Kernels in styles that the others do not have.
// RUN: %S/Inputs/all-tiled.sh %mapsc %s %t
#include "Inputs/harness.h"

#include <cuda/std/array>
#include <cuda/std/complex>
#include <cuda/std/mdspan>

__global__ void downwards([[maps::window(1)]] const float *in, [[maps::injective]] float *out, unsigned nx, unsigned ny,
                          unsigned nz) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x - 1 >= nx - 2 || y >= ny) return;
  for (unsigned z = nz - 1; z > 0; --z)
    out[(z * ny + y) * nx + x] = in[((z - 1) * ny + y) * nx + x] - in[(z * ny + y) * nx + x - 1];
}

__global__ void runTimeChunks([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int nx, int ny,
                              int nz, int chunk) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  int first = blockIdx.z * chunk + 1, end = min(first + chunk, nz - 1);
  for (int z = first; z < end; ++z)
    out[(z * ny + y) * nx + x] = in[((z - 1) * ny + y) * nx + x] + in[((z + 1) * ny + y) * nx + x];
}

__global__ void severalEach([[maps::window(2)]] const short *in, [[maps::injective]] short *out, int n) {
  int i = blockIdx.x * blockDim.x * 4 + threadIdx.x;
  for (int turn = 0; turn < 4; ++turn, i += blockDim.x) {
    if (i >= n - 2) return;
    out[i] = in[i] - in[i + 2];
  }
}

__global__ void walkingPointers([[maps::window(1)]] const unsigned char *in, [[maps::injective]] unsigned char *out,
                                int w, int h) {
  int y = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (y >= h - 1) return;
  const unsigned char *p = in + y * w + 1, *end = p + w - 2;
  for (unsigned char *q = out + y * w + 1; p < end; ++p) *q++ = (p[-w] + p[w] + p[-1] + p[1]) >> 2;
}

using Complex = cuda::std::complex<float>;
__global__ void schroedinger([[maps::window(1)]] const Complex *psi, [[maps::injective]] Complex *next, int n) {
  const dim3 group = blockIdx, size = blockDim;
  const uint3 member = threadIdx;
  int i = group.x * size.x + member.x;
  if (i >= n) return;
  Complex left = psi[i == 0 ? n - 1 : i - 1], right = psi[i + 1 == n ? 0 : i + 1];
  next[i] = psi[i] + 0.1f * (left + right - 2.f * psi[i]);
}

__global__ void spans([[maps::window(1)]] const float *from, [[maps::injective]] float *to, int rows, int columns) {
  using Extents = cuda::std::dextents<int, 2>;
  cuda::std::mdspan<const float, Extents> in(from, rows, columns);
  cuda::std::mdspan<float, Extents> out(to, rows, columns);
  int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
  if (r < 1 || c < 1 || r >= in.extent(0) || c >= in.extent(1)) return;
  cuda::std::array<float, 3> taps = {in(r - 1, c), in(r, c - 1), in(r, c)};
  out(r, c) = taps[0] * taps[1] - taps[2];
}

// Arrays count from one, and the mirror is a loop.
__device__ int reflect(int i, int n) {
  while (i < 1 || i > n) i = i < 1 ? 2 - i : 2 * n - i;
  return i;
}
#define F2(a, i, j) a[((j) - 1) * n1 + (i) - 1]
__global__ void fromFortran([[maps::window(1)]] const double *u, [[maps::injective]] double *v, int n1, int n2) {
  int i = (blockIdx.x) * blockDim.x + threadIdx.x + 1, j = (blockIdx.y) * blockDim.y + threadIdx.y + 1;
  if (i <= n1 && j <= n2) F2(v, i, j) = F2(u, reflect(i - 1, n1), j) + F2(u, i, reflect(j + 1, n2));
}

// A thread takes every second cell of its row.
__global__ void oneColour([[maps::window(1), maps::injective]] float *u, int w, int h, int colour) {
  int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  int x = 2 * (blockIdx.x * blockDim.x + threadIdx.x) + 1 + ((y + colour) & 1);
  if (x < w - 1 && y < h - 1) u[y * w + x] = (u[y * w + x - 1] + u[y * w + x + 1] + u[(y - 1) * w + x]) / 3;
}

__global__ void dilated([[maps::window]] const float *in, [[maps::injective]] float *out, int w, int h, int step) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (!(x < w && y < h)) return;
  float sum = 0;
  for (int j = -1; j <= 1; ++j)
    for (int i = -1; i <= 1; ++i) sum += in[min(max(y + j * step, 0), h - 1) * w + min(max(x + i * step, 0), w - 1)];
  out[y * w + x] = sum;
}

// Rows are stored bottom up, and the fields are an array of pointers.
struct State {
  const float *field[3];
};
__global__ void bottomUp(State state, [[maps::injective]] float *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w - 1 || y >= h - 1) return;
  float sum = 0;
  int f = 0;
  do sum += state.field[f][(h - 1 - y) * w + x + 1] - state.field[f][(h - 2 - y) * w + x];
  while (++f < 3);
  out[(h - 1 - y) * w + x] = sum;
}

int main() {
  downwards<<<columns, block>>>(array(VOLUME), array(VOLUME), NX, NY, NZ);
  report();
  runTimeChunks<<<dim3(columns.x, columns.y, 3), block>>>(array(VOLUME), array(VOLUME), NX, NY, NZ, 7);
  report();
  severalEach<<<up(4 * N, 512), 128>>>(array<short>(4 * N), array<short>(4 * N), 4 * N);
  report();
  walkingPointers<<<up(H, 32), 32>>>(array<unsigned char>(), array<unsigned char>(), W, H);
  report();
  schroedinger<<<up(N, 128), 128>>>(array<Complex, float>(), array<Complex, float>(), N);
  report();
  spans<<<grid, block>>>(array(), array(), H, W);
  report();
  fromFortran<<<grid, block>>>(array<double>(), array<double>(), W, H);
  report();
  oneColour<<<dim3(up(W, 64), grid.y), block>>>(array(), W, H, 1);
  report();
  dilated<<<grid, block>>>(array(), array(), W, H, 4);
  report();
  bottomUp<<<grid, block>>>({{array(), array(), array()}}, array(), W, H);
  report();
}
