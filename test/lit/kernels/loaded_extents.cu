// Extents and pitches that a kernel loads from device memory.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: grep "offsets: .*; devices 0,1,2 " %t.three
// RUN: %mapsc %s -o %t.cu 2>/dev/null
// RUN: %nvcc -ptx %t.cu -o %t.ptx
#include "Inputs/harness.h"

#define IN [[maps::window(1)]] const float *in
#define OUT [[maps::injective]] float *out
#define POINT int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

struct Grid {
  float weight;
  int nx, ny;
};

// REMARK: remark: stays on one device: its extents are in device memory
__global__ void member(IN, OUT, const Grid *p) {
  POINT;
  if (x < 1 || y < 1 || x >= p->nx - 1 || y >= p->ny - 1) return;
  int c = y * p->nx + x;
  out[c] += p->weight * (in[c - 1] + in[c + 1] + in[c - p->nx] + in[c + p->nx]);
}

__global__ void table(IN, OUT, const size_t *pitches, int level, int w, int h) {
  POINT;
  if (x < w && y < h) out[y * pitches[level] + x] = in[y * pitches[level] + x] + in[max(y - 1, 0) * pitches[level] + x];
}

__device__ int width, count;

__global__ void variable(IN, OUT) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    out[i] += in[i] + (i % width > 0 ? in[i - 1] : 0) + (i >= width ? in[i - width] : 0);
}

__global__ void narrow(Grid *p) { p->nx -= 3; }

// An offset that tiling does not need stays data.
__global__ void offsets(IN, OUT, const float *gains, const int *step, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] * gains[*step];
}

// One thread moves its own pitch.
__global__ void moves(OUT, int *pitch, int h) {
  // REMARK: :[[@LINE+1]]:{{.*}}: warning: 'moves' is not tiled
  for (int y = 0; y < h; ++y) out[y * (*pitch)++ + threadIdx.x] = y;
}

template <class T> T *upload(std::initializer_list<T> values) {
  T *device = array<T, char>(values.size());
  check(cudaMemcpy(device, values.begin(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());
  return device;
}

int main() {
  float *a = array(), *b = array();
  Grid *grids = upload<Grid>({{0.25f, W, H}, {0.5f, 150, 60}});
  // Two pointers with one launch shape.
  // CHECK: :[[@LINE+1]]: member: generated ({{register streaming|shared-memory tile}}) x8;
  for (int t = 0; t < 8; ++t) member<<<grid, block>>>(a, b, grids + t % 2);
  // A kernel changes the extent, in a loop that queues both.
  [[maps::iterate]] for (int t = 0; t < 8; ++t) {
    // CHECK: :[[@LINE+1]]: member: fallback (its extents keep changing){{.*}}, generated
    member<<<grid, block>>>(b, a, grids);
    narrow<<<1, 1>>>(grids);
    if (t > 2) check(cudaDeviceSynchronize());
  }
  report();

  size_t *pitches = upload<size_t>({W, W - 40});
  for (int level : {0, 1}) {
    // CHECK: :[[@LINE+1]]: table: generated ({{register streaming|shared-memory tile}}) x2;
    table<<<grid, block>>>(array(), array(), pitches, level, W - 50, H);
  }
  // No thread loads the pitch.
  // CHECK: :[[@LINE+1]]: table: fallback (an extent lies outside device memory)
  table<<<grid, block>>>(array(), array(), nullptr, 0, 0, H);
  // CHECK: :[[@LINE+1]]: table: fallback (an extent lies outside device memory)
  table<<<grid, block>>>(array(), array(), pitches, 1 << 28, W, 0);
  // CHECK: :[[@LINE+1]]: table: fallback (an extent shares an allocation with an output)
  table<<<1, 1>>>(array(), reinterpret_cast<float *>(pitches), pitches, 0, 1, 1);
  report();

  for (int w : {W, W, 97}) {
    int n = w * H;
    check(cudaMemcpyToSymbol(width, &w, sizeof w));
    check(cudaMemcpyToSymbol(count, &n, sizeof n));
    check(cudaDeviceSynchronize());
    // CHECK: :[[@LINE+1]]: variable: generated ({{register streaming|shared-memory tile}}) x3;
    variable<<<7, 128>>>(array(), array());
    report();
  }

  // CHECK: :[[@LINE+1]]: offsets: generated ({{register|shared}}
  offsets<<<up(N, 128), 128>>>(array(), array(), array(), upload<int>({5}), N);
  moves<<<1, 1>>>(array(), upload<int>({20}), H);
  report();
}
