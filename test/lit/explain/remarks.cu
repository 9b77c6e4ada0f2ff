// RUN: %mapsc --explain %s 2>&1 | FileCheck %s --implicit-check-not=warning:
#define POINT int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

__global__ void lopsided([[maps::window]] const float *in, const float *gain, [[maps::injective]] float *out, int w,
                         int h, int d) {
  // CHECK: :[[@LINE-2]]:17: remark: 'lopsided' computes a 3-D grid; its loop is an axis of the grid
  // CHECK-DAG: :[[@LINE-3]]:28: remark: 'in' is a window, read at -2..1 along x, -1..0 along z
  // CHECK-DAG: remark: 'gain' is read through the cache
  // CHECK-DAG: :[[@LINE-5]]:81: remark: 'out' is injective
  // CHECK: remark: schedule: register streaming, {{[0-9]+ x [0-9]+ x [0-9]+}} points a thread
  // CHECK: remark: splits over devices along z
  POINT;
  if (x < 2 || x >= w - 1 || y >= h) return;
  for (int z = 1, c = (h + y) * w + x; z < d; ++z, c += w * h) out[c] = gain[z] * (in[c - 2] + in[c + 1 - w * h]);
}

__global__ void mean([[maps::window(r)]] const float *in, [[maps::injective]] float *out, int w, int h, int r) {
  // CHECK: remark: 'in' is a window, read at distances known only at run time
  // CHECK: remark: specialised for 'r' = 1, 2, 3
  // CHECK: remark: schedule: a shared-memory tile
  POINT;
  if (x < r || y < r || x >= w - r || y >= h - r) return;
  float sum = 0;
  for (int j = -r; j <= r; ++j)
    for (int i = -r; i <= r; ++i) sum += in[(y + j) * w + x + i];
  out[y * w + x] = sum;
}

__global__ void warp([[maps::window]] const int *in, const int *table, [[maps::injective]] int *out, int w) {
  // CHECK: remark: 'warp' computes a 2-D grid
  // CHECK-DAG: remark: 'table' may be read anywhere, so each device needs all of it
  // CHECK-DAG: remark: 'in' is a window, {{.*}}, and may be read anywhere
  POINT;
  out[y * w + x] = in[y * w + table[in[y * w + x]]];
  // CHECK: :[[@LINE-1]]:20: remark: this load of 'in' is not tiled
}

struct Cell {
  __device__ Cell &operator=(const Cell &other) {
    if (this != &other) value = other.value;
    return *this;
  }
  float value;
};
__global__ void assigns([[maps::injective]] Cell *out, const float *bias) {
  // CHECK: :[[@LINE-1]]:17: remark: splits over devices along x
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = Cell{bias ? bias[i] : 0};
}

__constant__ const float *elsewhere;
__global__ void stray([[maps::injective]] float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = elsewhere[i];
  // CHECK: :[[@LINE-1]]:12: remark: stays on one device: this access is not to an array among its arguments
}
