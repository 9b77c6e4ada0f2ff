// Kernels that are right, but tiled in part or not at all, and say so.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --implicit-check-not=warning: < %t.remarks
#include "Inputs/harness.h"

typedef unsigned char uchar;

// The first and the last plane are peeled, and the column passes through registers.
__global__ void hotspot([[maps::window(0)]] float *p, [[maps::window(1)]] float *tIn, [[maps::injective]] float *tOut,
                        float sdc, int nx, int ny, int nz, float ce, float cn, float ct) {
  int i = blockDim.x * blockIdx.x + threadIdx.x, j = blockDim.y * blockIdx.y + threadIdx.y;
  if (i >= nx || j >= ny) return;
  int c = i + j * nx, xy = nx * ny;
  int west = (i == 0) ? c : c - 1, east = (i == nx - 1) ? c : c + 1;
  int north = (j == 0) ? c : c - nx, south = (j == ny - 1) ? c : c + nx;
  float temp1, temp2, temp3;
  temp1 = temp2 = tIn[c];
  temp3 = tIn[c + xy];
  tOut[c] = temp2 + ce * (tIn[west] + tIn[east]) + cn * (tIn[south] + tIn[north]) + ct * (temp1 + temp3) + sdc * p[c];
  c += xy, west += xy, east += xy, north += xy, south += xy;
  for (int k = 1; k < nz - 1; ++k) {
    temp1 = temp2;
    temp2 = temp3;
    temp3 = tIn[c + xy];
    // CHECK: :[[@LINE+1]]:5: warning: 'hotspot' is not tiled: the loop around this store cannot become an axis
    tOut[c] = temp2 + ce * (tIn[west] + tIn[east]) + cn * (tIn[south] + tIn[north]) + ct * (temp1 + temp3) + sdc * p[c];
    c += xy, west += xy, east += xy, north += xy, south += xy;
  }
  temp1 = temp2;
  temp2 = temp3;
  tOut[c] = temp2 + ce * (tIn[west] + tIn[east]) + cn * (tIn[south] + tIn[north]) + ct * (temp1 + temp3) + sdc * p[c];
}

// The neighbours depend on data.
__global__ void suppress([[maps::window(1)]] const float *magnitude, [[maps::window(0)]] const uchar *direction,
                         [[maps::injective]] float *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (x > w - 2 || y > h - 2) return;
  int at = y * w + x, step;
  if (direction[at] == 0)
    step = 1;
  else if (direction[at] == 1)
    step = w + 1;
  else
    step = direction[at] == 2 ? w : w - 1;
  // CHECK: :[[@LINE+1]]:30: remark: this load of 'magnitude' is not tiled
  out[at] = magnitude[at] >= magnitude[at - step] && magnitude[at] >= magnitude[at + step] ? magnitude[at] : 0;
}

// The scheme leans against the wind, and the metric has a lower rank.
template <class Real>
__global__ void upwind([[maps::window(1)]] const Real (*q)[NY][NX], [[maps::window(0)]] const Real (*wind)[NY][NX],
                       const Real *dz, [[maps::injective]] Real (*tendency)[NY][NX]) {
  const int k = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
  const int i = blockIdx.z * blockDim.z + threadIdx.z;
  if (i < 1 || i > NX - 2 || j >= NY || k < 1 || k >= NZ) return;
  const int from = wind[k][j][i] > 1 ? i - 1 : i + 1;
  // CHECK: :[[@LINE+1]]:24: remark: this load of 'q' is not tiled
  tendency[k][j][i] = (q[k][j][from] - q[k][j][i]) + (q[k][j][i] - q[k - 1][j][i]) / dz[k];
}

int main() {
  hotspot<<<columns, block>>>(array(VOLUME), array(VOLUME), array(VOLUME), 0.1f, NX, NY, NZ, 0.2f, 0.3f, 0.4f);
  report();
  suppress<<<grid, block>>>(array(), array<uchar>(N, 4), array(), W, H);
  report();
  using Plane = double[NY][NX];
  auto field = [] { return array<Plane, double>(NZ); };
  upwind<double>
      <<<dim3(up(NZ, 8), up(NY, 4), up(NX, 2)), dim3(8, 4, 2)>>>(field(), field(), array<double>(NZ), field());
  report();
}
