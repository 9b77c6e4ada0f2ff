// Claims reach the kernel pipeline from wherever they are written. Each kernel reads 2 to the left, so a claim of 1
// is contradicted, and a claim of 2 holds.
// RUN: not %mapsc %s -o %t.cu -- -DRADIUS=1 2>&1 | FileCheck %s --implicit-check-not=error:
// RUN: %mapsc %s -o %t.cu -- -DRADIUS=2 2>&1 | count 0

__device__ int id() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void prototype([[maps::window(RADIUS)]] const float *source, [[maps::injective]] float *);
__global__ void prototype(const float *in, float *out) {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error:
  out[id()] = in[id() - 2];
}

template <int A, int B> struct Sum {
  static constexpr int value = A + B;
};
template <int N> __global__ void generic([[maps::window(Sum<N, 1>::value)]] const float *, [[maps::injective]] float *);
template <int R> __global__ void generic(const float *in, float *out) {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error:
  out[id()] = in[id() - 2];
}
template __global__ void generic<RADIUS - 1>(const float *, float *);

#define READS [[using maps: window(RADIUS)]]
__global__ void macro(READS const float *in, [[maps::injective]] float *out) {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error:
  out[id()] = in[id() - 2];
}

template <class T, int R> struct Input {
  int unused;
  [[maps::window(reach)]] const T *cells;
  static constexpr int reach = R;
};
struct Output {
  [[maps::injective]] float *out;
};
struct Both : Output {
  Input<float, RADIUS> inputs[2];
};
template <class Arguments> __global__ void nested(Arguments a) {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error:
  a.out[id()] = a.inputs[1].cells[id() - 2];
}
template __global__ void nested(Both);

// Values that only the launch knows.
__constant__ int reach;
typedef struct {
  [[maps::window(half / 2 + reach), maps::shape(size.x)]] const float *in;
  [[maps::injective]] float *out;
  short half;
  int2 size;
} Siblings;
__global__ void siblings(Siblings s) { s.out[id()] = s.in[id() - 2]; }
[[maps::shape(n)]] __global__ void later([[maps::window(r)]] const float *in, [[maps::injective]] float *out, int r,
                                         int n) {
  out[id()] = in[id() - 2];
}
