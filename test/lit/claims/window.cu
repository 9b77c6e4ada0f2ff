// A window that is too narrow is an error at the read, with a fix-it at the claim.
// RUN: not %mapsc %s 2>&1 | FileCheck %s --strict-whitespace --implicit-check-not=error:
#define POINT int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

__global__ void rows([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w) {
  POINT;
  float sum = in[y * w + x + 1];
  sum += in[(y - 2) * w + x];
  // CHECK: :[[@LINE-1]]:10: error: 'in' is read 2 rows above this thread's point, outside its window of 1
  // CHECK-NEXT: |   sum += in[(y - 2) * w + x];
  // CHECK-NEXT: |          ^~~~~~~~~~~~~~~~~~~{{$}}
  // CHECK-NEXT: :[[@LINE-7]]:37: note: the window is declared here; widen it
  // CHECK-NEXT: | __global__ void rows(
  // CHECK-NEXT: |                                     ^{{$}}
  // CHECK-NEXT: |                                     1, 2{{$}}
  out[y * w + x] = sum;
}

__global__ void byAxis([[maps::window(1, 3)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  POINT;
  if (x < w && y < h) out[y * w + x] = in[min(y + 3, h - 1) * w + (x + 3) % w];
  // CHECK: :[[@LINE-1]]:40: error: 'in' is read 3 columns right of this thread's point, outside its window of 1
  // CHECK: :[[@LINE-4]]:39: note: the window is declared here; widen it
  // CHECK: |                                       3{{$}}
}

__global__ void planes([[maps::window(0)]] const float *in, [[maps::injective]] float *out, int w, int h, int d) {
  POINT;
  if (x >= w || y >= h) return;
  for (int z = 0; z < d - 1; ++z) out[(z * h + y) * w + x] = in[((z + 1) * h + y) * w + x];
  // CHECK: :[[@LINE-1]]:62: error: 'in' is read 1 plane after this thread's point, outside its window of 0
}

__global__ void longLoop([[maps::window(200)]] const float *in, [[maps::injective]] float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k <= 500; ++k) sum += in[i + k];
  // CHECK: :[[@LINE-1]]:41: error: 'in' is read 500 points after this thread's point, outside its window of 200
  out[i] = sum;
}

__device__ float at(const float *row, int x) { return row[x]; }
// CHECK: :[[@LINE-1]]:55: error: 'in' is read 2 columns left of this thread's point, outside its window of 1
__device__ float left(const float *row, int x) { return at(row, x - 2); }
// CHECK: :[[@LINE-1]]:57: note: in the helper called here
__global__ void helpers([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w) {
  POINT;
  out[y * w + x] = left(in + y * w, x);
  // CHECK: :[[@LINE-1]]:20: note: in the helper called here
  // CHECK: :[[@LINE-4]]:40: note: the window is declared here; widen it
}

#define AT(dx, dy) in[(y + dy) * w + x + dx]
__global__ void macro([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w) {
  POINT;
  out[y * w + x] = AT(0, 1) + AT(0, 2);
  // CHECK: :[[@LINE-1]]:31: error: 'in' is read 2 rows below this thread's point, outside its window of 1
  // CHECK: note: expanded from macro 'AT'
}

// Only the instantiation that reads too far is at fault.
template <int R> __global__ void generic([[maps::window(2)]] const float *in, [[maps::injective]] float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i - R];
  // CHECK: :[[@LINE-1]]:12: error: 'in' is read 3 points before this thread's point, outside its window of 2
}
template __global__ void generic<2>(const float *, float *);
template __global__ void generic<3>(const float *, float *);
