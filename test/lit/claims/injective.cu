// Stores that contradict their claims, and races that are certain.
// RUN: not %mapsc %s 2>&1 | FileCheck %s --strict-whitespace --implicit-check-not=error:
#define POINT int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

__global__ void written([[maps::window(1)]] float *a, int w) {
  POINT;
  a[y * w + x] = 0;
  // CHECK: :[[@LINE-1]]:3: error: 'a' is written, but a window is only read
  // CHECK: :[[@LINE-4]]:27: note: the window is declared here; add 'injective'
  // CHECK: |                                          , maps::injective{{$}}
}

__global__ void gathered([[maps::irregular]] float *a, const int *cells) {
  a[cells[threadIdx.x]] = 0;
  // CHECK: :[[@LINE-1]]:3: error: 'a' is written, but an irregular array is only read
  // CHECK: :[[@LINE-3]]:28: note: 'irregular' is declared here; add 'scatter'
  // CHECK: |                                           , maps::scatter{{$}}
}

__global__ void noWindow([[maps::injective]] float *a, int w, int colour) {
  POINT;
  if ((x + y) % 2 == colour) a[y * w + x] = a[y * w + x + 1];
  // CHECK: :[[@LINE-1]]:45: error: 'a' is read 1 column right of this thread's point, but 'injective' allows only that point
  // CHECK: :[[@LINE-4]]:28: note: 'injective' is declared here; add a window
  // CHECK: |                                           , maps::window(1, 0){{$}}
}

__global__ void inPlace([[maps::window(1), maps::injective]] float *a, int w, int h) {
  POINT;
  if (x < w && y >= 1 && y < h) a[y * w + x] = a[(y - 1) * w + x];
  // CHECK: :[[@LINE-1]]:48: error: 'a' is read 1 row above this thread's point, where another thread writes it, which is a race
  // CHECK: :[[@LINE-2]]:33: note: each thread writes its own point here; write to a second array
}

__global__ void twoStores([[maps::injective]] float *a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  a[i] = 1;
  a[i + 1] = 2;
  // CHECK: :[[@LINE-1]]:3: error: 'a' is written 1 point after this thread's point, where another thread writes it, which is a race
}

__global__ void wholeRow([[maps::window(0)]] const float *in, [[maps::injective]] float *sums, int w, int h) {
  POINT;
  if (x < w && y < h) sums[y] += in[y * w + x];
  // CHECK: :[[@LINE-1]]:23: error: several threads write each element of 'sums', which is a race
  // CHECK: :[[@LINE-4]]:65: note: 'injective' is declared here
}
