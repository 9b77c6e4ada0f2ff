// Kernels in the styles of benchmark suites.
// RUN: %S/Inputs/all-tiled.sh %mapsc %s %t
#include "Inputs/harness.h"

#define Index3D(_nx, _ny, _i, _j, _k) ((_i) + _nx * ((_j) + _ny * (_k)))
__global__ void rawIds(float c0, float c1, [[maps::window(1)]] float *A0, [[maps::injective]] float *Anext, int nx,
                       int ny) {
  int i = threadIdx.x, j = blockIdx.x + 1, k = blockIdx.y + 1;
  if (i > 0) {
    Anext[Index3D(nx, ny, i, j, k)] =
        (A0[Index3D(nx, ny, i, j, k + 1)] + A0[Index3D(nx, ny, i, j, k - 1)] + A0[Index3D(nx, ny, i, j + 1, k)] +
         A0[Index3D(nx, ny, i, j - 1, k)] + A0[Index3D(nx, ny, i + 1, j, k)] + A0[Index3D(nx, ny, i - 1, j, k)]) *
            c1 -
        A0[Index3D(nx, ny, i, j, k)] * c0;
  }
}

// Column-major, from a flat id, with rows counted from one.
__global__ void speckle(int Nr, int Nc, long Ne, float q0sqr, [[maps::injective]] float *c,
                        [[maps::window(1)]] float *I) {
  int ei = blockIdx.x * 128 + threadIdx.x;
  int row = (ei + 1) % Nr - 1, col = (ei + 1) / Nr + 1 - 1;
  if ((ei + 1) % Nr == 0) {
    row = Nr - 1;
    col = col - 1;
  }
  if (ei < Ne) {
    float Jc = I[ei];
    float dN = I[max(row - 1, 0) + Nr * col] - Jc, dS = I[min(row + 1, Nr - 1) + Nr * col] - Jc;
    float dW = I[row + Nr * max(col - 1, 0)] - Jc, dE = I[row + Nr * min(col + 1, Nc - 1)] - Jc;
    float G2 = (dN * dN + dS * dS + dW * dW + dE * dE) / (Jc * Jc), L = (dN + dS + dW + dE) / Jc;
    float value = 1.0 / (1.0 + (0.5 * G2 - L * L / 16.0 - q0sqr) / (q0sqr * (1 + q0sqr)));
    if (value < 0)
      value = 0;
    else if (value > 1)
      value = 1;
    c[ei] = value;
  }
}

#define NI H
#define NJ W
typedef float DATA_TYPE;
__global__ void constantExtents([[maps::window(1)]] DATA_TYPE *A, [[maps::injective]] DATA_TYPE *B) {
  int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  DATA_TYPE c11, c12, c13;
  c11 = +0.2, c12 = -0.3, c13 = +0.4;
  if ((i < NI - 1) && (j < NJ - 1) && (i > 0) && (j > 0))
    B[i * NJ + j] = c11 * A[(i - 1) * NJ + (j - 1)] + c12 * A[(i + 0) * NJ + (j + 1)] + c13 * A[(i + 1) * NJ + (j + 0)];
}

__global__ void planeAtATime([[maps::window(1)]] float *A, [[maps::injective]] float *B, int i) {
  int k = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
  if ((i < 2) && (j < (H - 1)) && (k < (W - 1)) && (i > 0) && (j > 0) && (k > 0))
    B[i * (W * H) + j * W + k] = 2 * A[(i - 1) * (W * H) + (j - 1) * W + (k - 1)] +
                                 4 * A[(i + 1) * (W * H) + (j - 1) * W + (k - 1)] -
                                 7 * A[(i + 0) * (W * H) + (j + 1) * W + (k + 1)];
}

__global__ void sourceRow(float *fict, [[maps::injective]] float *ey, [[maps::window(1)]] float *hz, int t, int nx,
                          int ny) {
  int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if ((i < nx) && (j < ny)) {
    if (i == 0)
      ey[i * ny + j] = fict[t];
    else
      ey[i * ny + j] = ey[i * ny + j] - 0.5f * (hz[i * ny + j] - hz[(i - 1) * ny + j]);
  }
}

__global__ void oneAxis(int n, [[maps::window(1)]] double *A, [[maps::injective]] double *B) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if ((i > 0) && (i < (n - 1))) B[i] = 0.33333f * (A[i - 1] + A[i] + A[i + 1]);
}

// A queue of planes in registers.
constexpr int RADIUS = 2;
__constant__ float stencil[RADIUS + 1] = {-2.5f, 1.33f, -0.08f};
__global__ void planeQueue([[maps::injective]] float *output, [[maps::window(RADIUS)]] const float *input,
                           const int dimx, const int dimy, const int dimz) {
  const int gtidx = blockIdx.x * blockDim.x + threadIdx.x, gtidy = blockIdx.y * blockDim.y + threadIdx.y;
  if (gtidx >= dimx || gtidy >= dimy) return;
  const int stride_y = dimx + 2 * RADIUS, stride_z = stride_y * (dimy + 2 * RADIUS);
  int inputIndex = RADIUS * stride_y + RADIUS + gtidy * stride_y + gtidx, outputIndex;
  float infront[RADIUS], behind[RADIUS], current;
  for (int i = RADIUS - 2; i >= 0; i--) {
    behind[i] = input[inputIndex];
    inputIndex += stride_z;
  }
  current = input[inputIndex];
  outputIndex = inputIndex;
  inputIndex += stride_z;
  for (int i = 0; i < RADIUS; i++) {
    infront[i] = input[inputIndex];
    inputIndex += stride_z;
  }
  for (int iz = 0; iz < dimz; iz++) {
    for (int i = RADIUS - 1; i > 0; i--) behind[i] = behind[i - 1];
    behind[0] = current;
    current = infront[0];
    for (int i = 0; i < RADIUS - 1; i++) infront[i] = infront[i + 1];
    infront[RADIUS - 1] = input[inputIndex];
    inputIndex += stride_z;
    outputIndex += stride_z;
    float value = stencil[0] * current;
    for (int i = 1; i <= RADIUS; i++)
      value += stencil[i] * (infront[i - 1] + behind[i - 1] + input[outputIndex - i * stride_y] +
                             input[outputIndex + i * stride_y] + input[outputIndex - i] + input[outputIndex + i]);
    output[outputIndex] = value;
  }
}

__global__ void faces(int nx, int ny, int nz, [[maps::window(1)]] const float *__restrict__ u1,
                      [[maps::injective]] float *__restrict__ u2) {
  int i = threadIdx.x + blockIdx.x * 32, j = threadIdx.y + blockIdx.y * 4;
  long long indg = i + j * nx, JOFF = nx, KOFF = nx * ny;
  int active = i >= 0 && i <= nx - 1 && j >= 0 && j <= ny - 1;
  for (int k = 0; k < nz; k++) {
    if (active) {
      float u;
      if (i == 0 || i == nx - 1 || j == 0 || j == ny - 1 || k == 0 || k == nz - 1)
        u = u1[indg];
      else
        u = (u1[indg - 1] + u1[indg + 1] + u1[indg - JOFF] + u1[indg + JOFF] + u1[indg - KOFF] + u1[indg + KOFF]) / 6;
      u2[indg] = u;
      indg += KOFF;
    }
  }
}

// A flat id over a padded mesh, in the manner of codes that came from Fortran.
#define THARR2D(x_offset, y_offset, big_row)                                                                           \
  (glob_id + (x_offset) + ((y_offset) * (x_max + 4)) + ((big_row) * (row + (y_offset))))
__global__ void paddedMesh(int x_min, int x_max, int y_min, int y_max, [[maps::window(1)]] const double *xvel,
                           [[maps::injective]] double *viscosity) {
  const int glob_id = threadIdx.x + blockIdx.x * blockDim.x;
  const int row = glob_id / (x_max + 4), column = glob_id % (x_max + 4);
  if (row >= (y_min + 1) && row <= (y_max + 1) && column >= (x_min + 1) && column <= (x_max + 1))
    viscosity[THARR2D(0, 0, 0)] =
        (xvel[THARR2D(1, 0, 1)] + xvel[THARR2D(1, 1, 1)]) - (xvel[THARR2D(0, 0, 1)] + xvel[THARR2D(0, 1, 1)]);
}

int main() {
  rawIds<<<dim3(NY - 2, NZ - 2), NX - 1>>>(0.1f, 0.2f, array(VOLUME), array(VOLUME), NX, NY);
  report();
  speckle<<<up(N, 128), 128>>>(W, H, N, 0.3f, array(), array());
  report();
  constantExtents<<<grid, block>>>(array(), array());
  report();
  planeAtATime<<<grid, block>>>(array(3 * N), array(3 * N), 1);
  report();
  sourceRow<<<grid, block>>>(array(8), array(), array(), 3, H, W);
  report();
  oneAxis<<<up(N, 256), 256>>>(N, array<double>(), array<double>());
  report();
  planeQueue<<<columns, block>>>(array(VOLUME), array(VOLUME), NX - 4, NY - 4, NZ - 4);
  report();
  faces<<<columns, block>>>(NX, NY, NZ, array(VOLUME), array(VOLUME));
  report();
  paddedMesh<<<up(N, 128), 128>>>(1, W - 4, 1, H - 4, array<double>((W + 1) * (H + 1)), array<double>());
  report();
}
