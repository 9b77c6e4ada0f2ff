// Kernels in the styles of simulation codes.
// RUN: %S/Inputs/all-tiled.sh %mapsc %s %t
#include "Inputs/harness.h"

// Streaming by pushing, with the velocities in constant memory.
__constant__ int cx[5] = {0, 1, 0, -1, 0}, cy[5] = {0, 0, 1, 0, -1};
__global__ void push([[maps::window(0)]] const float *f, [[maps::injective]] float *next, int nx, int ny) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= nx || y >= ny) return;
  float rho = 0;
  for (int q = 0; q < 5; ++q) rho += f[(q * ny + y) * nx + x];
  for (int q = 0; q < 5; ++q) {
    int xn = (x + cx[q] + nx) % nx, yn = (y + cy[q] + ny) % ny;
    next[(q * ny + yn) * nx + xn] = 0.4f * f[(q * ny + y) * nx + x] + 0.12f * rho;
  }
}

struct Speeds {
  float speeds[5];
};
__global__ void pull([[maps::window(1)]] const Speeds *cells, [[maps::injective]] Speeds *tmp, const int *obstacles,
                     int nx, int ny) {
  int ii = blockIdx.x * blockDim.x + threadIdx.x, jj = blockIdx.y * blockDim.y + threadIdx.y;
  if (ii >= nx || jj >= ny) return;
  int y_n = (jj + 1) % ny, x_e = (ii + 1) % nx;
  int y_s = (jj == 0) ? (jj + ny - 1) : (jj - 1), x_w = (ii == 0) ? (ii + nx - 1) : (ii - 1);
  Speeds &own = tmp[ii + jj * nx];
  own.speeds[0] = cells[ii + jj * nx].speeds[0];
  own.speeds[1] = cells[x_w + jj * nx].speeds[1];
  own.speeds[2] = cells[ii + y_s * nx].speeds[2];
  own.speeds[3] = cells[x_e + jj * nx].speeds[3];
  own.speeds[4] = cells[ii + y_n * nx].speeds[4];
  if (obstacles[jj * nx + ii]) {
    float kept = own.speeds[1];
    own.speeds[1] = own.speeds[3];
    own.speeds[3] = kept;
  }
}

// z is fastest in memory, and comes from a flat id.
#define IDX3(i, j, k) ((i) * ny * nz + (j) * nz + (k))
__global__ void updateH(int nx, int ny, int nz, const float *coefficients, const unsigned char *id,
                        [[maps::injective]] float *Hx, [[maps::injective]] float *Hy,
                        [[maps::window(1)]] const float *Ex, [[maps::window(1)]] const float *Ez) {
  int idx = blockIdx.x * blockDim.x + threadIdx.x;
  int i = idx / (ny * nz), j = (idx % (ny * nz)) / nz, k = (idx % (ny * nz)) % nz;
  if (i > 0 && i < nx && j < ny - 1 && k < nz - 1)
    Hx[IDX3(i, j, k)] -= coefficients[id[IDX3(i, j, k)]] * (Ez[IDX3(i, j + 1, k)] - Ez[IDX3(i, j, k)]);
  if (i < nx - 1 && j > 0 && j < ny && k < nz - 1)
    Hy[IDX3(i, j, k)] += Ez[IDX3(i + 1, j, k)] - Ez[IDX3(i, j, k)] - Ex[IDX3(i, j, k + 1)] + Ex[IDX3(i, j, k)];
}

__device__ float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ float3 operator*(float s, float3 a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ float3 flux(const float3 &q) { return {q.y, q.y * q.y / q.x + 4.9f * q.x * q.x, q.y * q.z / q.x}; }
__global__ void shallowWater([[maps::window(1)]] float3 *from, int fromPitch, [[maps::injective]] float3 *to,
                             int toPitch, int nx, int ny, float dt) {
  const int ti = blockDim.x * blockIdx.x + threadIdx.x + 1, tj = blockDim.y * blockIdx.y + threadIdx.y + 1;
  if (ti < nx + 1 && tj < ny + 1) {
    float3 *const row = (float3 *)((char *)from + fromPitch * tj);
    float3 *const above = (float3 *)((char *)from + fromPitch * (tj - 1));
    ((float3 *)((char *)to + toPitch * tj))[ti] = 0.5f * (above[ti] + row[ti - 1]) + dt * flux(row[ti + 1]);
  }
}

struct Parameters {
  int width, height;
  float feed, kill;
};
__constant__ Parameters parameters = {W, H, 0.03f, 0.06f};
__device__ int wrap(int i, int n) { return ((i % n) + n) % n; }
__device__ float2 fetch(const float2 *field, int x, int y) {
  return field[wrap(y, parameters.height) * parameters.width + wrap(x, parameters.width)];
}
__global__ void grayScott([[maps::window(1)]] const float2 *in, [[maps::injective]] float2 *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= parameters.width || y >= parameters.height) return;
  float2 c = fetch(in, x, y);
  float u = fetch(in, x - 1, y).x + fetch(in, x + 1, y).x - 2 * c.x, v = fetch(in, x, y - 1).y + fetch(in, x, y + 1).y;
  out[y * parameters.width + x] = {u - c.x * c.y * c.y + parameters.feed * (1 - c.x), v - parameters.kill * c.y};
}

// Each block takes a chunk of planes.
__global__ void zChunks([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int nx, int ny, int nz) {
  constexpr int chunk = 8;
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 1 || y < 1 || x >= nx - 1 || y >= ny - 1) return;
  int first = blockIdx.z * chunk, end = min(first + chunk, nz - 1);
  for (int z = max(first, 1); z < end; ++z) {
    size_t c = (size_t(z) * ny + y) * nx + x;
    out[c] = in[c - 1] + in[c + nx] + in[c - size_t(nx) * ny] + in[c + size_t(nx) * ny];
  }
}

__global__ void redBlack([[maps::window(1), maps::injective]] double *p, [[maps::window(0)]] const double *rhs, int n,
                         int m, int colour) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < 1 || i > n || j < 1 || j > m || (i + j) % 2 != colour) return;
  int c = j * (n + 2) + i;
  p[c] = -0.7 * p[c] + 0.425 * (p[c - 1] + p[c + 1] + p[c - (n + 2)] + p[c + n + 2] - rhs[c]);
}

// Both time levels are in one array.
__global__ void timeLevels([[maps::window(2), maps::injective]] float *u, [[maps::window(0)]] const float *velocity,
                           int t0, int t1, int nx, int ny) {
  long x = blockIdx.x * blockDim.x + threadIdx.x + 2, y = blockIdx.y * blockDim.y + threadIdx.y + 2;
  if (x >= nx - 2 || y >= ny - 2) return;
  const float *now = u + (long)t0 * nx * ny + y * nx + x;
  float *next = u + (long)t1 * nx * ny + y * nx + x;
  *next = 2 * *now - *next + velocity[y * nx + x] * (now[-2] + now[2] + now[-2 * nx] + now[2 * nx]);
}

__global__ void eitherWay([[maps::window(1), maps::injective]] float *a, [[maps::window(1), maps::injective]] float *b,
                          int w, int h, int step) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  const float *in = step % 2 == 0 ? a : b;
  float *out = step % 2 == 0 ? b : a;
  if (x > 0 && y > 0 && x < w - 1 && y < h - 1) out[y * w + x] = in[y * w + x - 1] + in[(y + 1) * w + x];
}

int main() {
  // The first launch learns what is in constant memory.
  for (int pass = 0; pass < 2; ++pass) push<<<grid, block>>>(array(5 * N), array(5 * N), W, H);
  report();
  pull<<<grid, block>>>(array<Speeds, float>(), array<Speeds, float>(), array<int>(N, 2), W, H);
  report();
  auto *id = array<unsigned char>(VOLUME, 4);
  updateH<<<up(VOLUME, 256), 256>>>(NZ, NY, NX, array(4), id, array(VOLUME), array(VOLUME), array(VOLUME),
                                    array(VOLUME));
  report();
  shallowWater<<<grid, block>>>((float3 *)array(640 * H), 2560, (float3 *)array(768 * H), 3072, W - 2, H - 2, 0.1f);
  report();
  for (int pass = 0; pass < 2; ++pass) grayScott<<<grid, block>>>(array<float2, float>(), array<float2, float>());
  report();
  zChunks<<<dim3(columns.x, columns.y, up(3 * NZ, 8)), block>>>(array(3 * VOLUME), array(3 * VOLUME), NX, NY, 3 * NZ);
  report();
  redBlack<<<grid, block>>>(array<double>(), array<double>(), W - 2, H - 2, 1);
  report();
  timeLevels<<<grid, block>>>(array(2 * N), array(), 1, 0, W, H);
  report();
  for (int step = 0; step < 2; ++step) eitherWay<<<grid, block>>>(array(), array(), W, H, step);
  report();
}
