// Claims that hold, in kernels that look as if they did not.
// RUN: %mapsc %s 2>&1 | count 0
#define POINT int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

__global__ void tinyPlanes([[maps::window(1)]] const float *in, [[maps::injective]] float *out) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x < 1 || x >= 3) return;
  for (int c = 0; c < 3; ++c) out[c * 4 + x] = in[c * 4 + x - 1];
}

__device__ int mirror(int i, int n) {
  if (i < 0) i = -i;
  return i >= n ? 2 * n - 2 - i : i;
}

__global__ void fieldsOfFewPlanes([[maps::window(2)]] const float *in, [[maps::injective]] float *out) {
  constexpr int nx = 227, ny = 22, nz = 5;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < nx * ny * nz; i += gridDim.x * blockDim.x) {
    int x = i % nx, y = i / nx % ny, z = i / nx / ny;
    for (int c = 0; c < 4; ++c) {
      float sum = 0;
      for (int dz = -2; dz <= 2; ++dz) sum += in[((c * nz + mirror(z + dz, nz)) * ny + y) * nx + x];
      out[((c * nz + z) * ny + y) * nx + x] = sum;
    }
  }
}

__global__ void planes([[maps::window(1)]] const float *in, [[maps::injective]] float *out) {
  POINT;
  for (int c = 0; c < 3; ++c) out[(c * 24 + y) * 64 + x] = in[(c * 24 + y) * 64 + x + 1];
}

__global__ void rawIds([[maps::window(1)]] const float (*in)[6], [[maps::injective]] float (*out)[6]) {
  int x = threadIdx.x, y = blockIdx.x;
  if (x >= 1 && y >= 1 && x < 5) out[y][x] = in[y - 1][x] + in[y][x + 1];
}

__global__ void flatWithConstantRows([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= 32 && i < n - 32) out[i] = in[i - 32] + in[i + 1] + in[i + 32];
}

__global__ void tinyRows([[maps::window(1)]] const float (*in)[4], [[maps::injective]] float (*out)[4]) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, x = i % 4, y = i / 4;
  if (x >= 1 && y >= 1) out[y][x] = in[y - 1][x - 1];
}

__global__ void rowsWithinTheWindow([[maps::window(2)]] const float *in, [[maps::injective]] float *out) {
  POINT;
  out[y * 4 + x] = x + 2 < 4 && y < 9 ? in[(y + 2) * 4 + x + 2] : 0;
}

__global__ void onlyTheLastRow([[maps::window(1), maps::injective]] float *a, int w, int h) {
  POINT;
  if (x < w && y == h - 1) a[y * w + x] = a[(y - 1) * w + x];
}

__global__ void rowsUnrolledByHand([[maps::injective]] float *out, int w) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  out[y * w + x] = 1;
  out[(y + 8) * w + x] = 2;
}

__global__ void offCentre([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w) {
  POINT;
  out[y * w + x + 1] = in[y * w + x - 1] + in[y * w + x + 1];
}

__global__ void twoEach([[maps::window(0)]] const float *in, [[maps::injective]] float *out, int w) {
  POINT;
  out[y * w + 2 * x] = in[y * w + 2 * x + 1];
  out[y * w + 2 * x + 1] = in[y * w + 2 * x];
}

template <int R> __global__ void deadRead([[maps::window(R)]] const float *in, [[maps::injective]] float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = R > 1 ? in[i + 2] : in[i + 1];
}
template __global__ void deadRead<1>(const float *, float *);

// The short loop over z is unrolled, so a step between planes shows as one of many rows.
template <int Rows, int Planes>
__global__ void fewPlanes([[maps::window(2)]] const int (*in)[Rows][157], [[maps::injective]] int (*out)[Rows][157],
                          int colour) {
  POINT;
  for (int z = 0; z < Planes; ++z)
    if (x < 157 && y < Rows && (x + y + z) % 2 == colour) {
      int sum = 0;
      for (int dz = -2; dz <= 2; ++dz)
        for (int dy = -2; dy <= 2; ++dy)
          for (int dx = -2; dx <= 2; ++dx)
            sum += in[min(max(z + dz, 0), Planes - 1)][min(max(y + dy, 0), Rows - 1)][min(max(x + dx, 0), 156)];
      out[z][y][x] = sum;
    }
}
template __global__ void fewPlanes<23, 6>(const int (*)[23][157], int (*)[23][157], int);
template __global__ void fewPlanes<14, 7>(const int (*)[14][157], int (*)[14][157], int);
