// --suggest shows each attribute as a fix-it, says why a kernel gets none, and changes no file.
// RUN: cp %s %t.cu && %mapsc --suggest %t.cu 2>%t.log && cmp %s %t.cu
// RUN: FileCheck %s --implicit-check-not=remark: --implicit-check-not=warning: < %t.log
// RUN: %clang_plugin -fplugin-arg-mapsc-suggest %t.cu 2>&1 | diff - %t.log
// RUN: %clang_plugin -fplugin-arg-mapsc-suggest -fdiagnostics-parseable-fixits %s 2>&1 | FileCheck %s --check-prefix=FIX
#define POINT int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, c = y * w + x

__global__ void inPlace(float *u, int w) {
  POINT;
  // CHECK: :[[@LINE+1]]:10: remark: no attributes are suggested for 'inPlace': 'u' is read 1 column left of {{.*}} race
  u[c] = u[c - 1] + u[c + 1];
}

__global__ void barrier(float *out) {
  // CHECK: :[[@LINE+1]]:3: remark: no attributes are suggested for 'barrier':
  __syncthreads();
  out[threadIdx.x] = 0;
}

// FIX: fix-it:{{.*}}:{[[@LINE+3]]:22-[[@LINE+3]]:22}:"{{\[\[}}maps::window(2, 1)]] "
// CHECK: :[[@LINE+2]]:35: remark: add {{\[\[}}maps::window(2, 1)]] to 'in'
// CHECK: :[[@LINE+1]]:46: remark: add {{\[\[}}maps::injective]] to 'out'
__global__ void axes(const float *in, float *out, const float *weights, const int *table, int w, int h) {
  POINT;
  if (x < 2 || y < 1 || x >= w - 1 || y >= h) return;
  out[c] += weights[0] * in[c - 2] + weights[1] * in[c + 1 - w] + table[int(in[c])];
}

// CHECK: :[[@LINE+2]]:38: remark: add {{\[\[}}maps::window]] to 'in'
// CHECK: :[[@LINE+1]]:49: remark: add {{\[\[}}maps::injective]] to 'out'
__global__ void runTime(const float *in, float *out, int n, int r) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < r || i >= n - r) return;
  float sum = 0;
  for (int k = -r; k <= r; ++k) sum += in[i + k];
  out[i] = sum;
}

// CHECK: :[[@LINE+2]]:57: remark: add {{\[\[}}maps::window]] to 'in'
// CHECK: :[[@LINE+1]]:68: remark: add {{\[\[}}maps::injective]] to 'out'
template <int R> __global__ void templated(const float *in, float *out) { out[threadIdx.x] = in[threadIdx.x + R]; }

// CHECK: :[[@LINE+2]]:51: remark: add {{\[\[}}maps::window(1)]] to 'in'
// CHECK: :[[@LINE+1]]:58: remark: add {{\[\[}}maps::injective]] to 'out'
template <class T> __global__ void typed(const T *in, T *out) { out[threadIdx.x] = in[threadIdx.x + 1]; }

// CHECK: :[[@LINE+2]]:38: remark: add {{\[\[}}maps::window]] to 'fine'
// CHECK: :[[@LINE+1]]:51: remark: add {{\[\[}}maps::injective]] to 'coarse'
__global__ void coarsen(const float *fine, float *coarse) {
  int i = threadIdx.x;
  coarse[i] = fine[2 * i - 1] + fine[2 * i] + fine[2 * i + 1];
}

struct Fields {
  // CHECK: :[[@LINE+2]]:10: remark: add {{\[\[}}maps::window(2), maps::injective]] to 'e'
  // CHECK: :[[@LINE+1]]:14: remark: add {{\[\[}}maps::window(1), maps::injective]] to 'h'
  float *e, *h;
};
__global__ void updateE(Fields f) { f.e[threadIdx.x] += f.h[threadIdx.x + 1]; }
__global__ void updateH(Fields f) { f.h[threadIdx.x] += f.e[threadIdx.x + 2]; }

__global__ void annotated([[maps::injective]] float *out, const float *in) { out[threadIdx.x] = in[threadIdx.x]; }

// CHECK: :[[@LINE+1]]:36: remark: no attributes are suggested for 'unused': this file does not instantiate it
template <class T> __global__ void unused(T *out) { out[threadIdx.x] = 0; }

template <class Work> void repeat(Work work) {
  for (int run = 0; run < 3; ++run) work();
}

void host(float *a, float *b, double *d, Fields fields) {
  repeat([&] { templated<0><<<1, 8>>>(a, b); });
  templated<2><<<1, 8>>>(a, b);
  typed<<<1, 8>>>(d, d + 16);
  // CHECK: :[[@LINE+1]]:3: remark: add {{\[\[}}maps::iterate]] to this loop
  for (int t = 0; t < 9; ++t) {
    for (int half = 0; half < 2; ++half) typed<<<1, 8>>>(a, b);
  }
  for (int t = 0; t < 9; ++t) barrier<<<1, 8>>>(a);
  for (int t = 0; t < 9; ++t) a += t;
  for (int shot = 0; shot < 9; ++shot) [[maps::iterate]]
    for (int t = 0; t < 9; ++t) annotated<<<1, 8>>>(a, b);
}
