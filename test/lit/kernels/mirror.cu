// nvcc keeps a helper's nested choice free of branches in the plain build, and must in the untiled copy too.
// RUN: %mapsc %s -o %t.cu
// RUN: %nvcc -ptx %t.cu -o - | FileCheck %s
// CHECK: .entry {{.*}}untiled
// CHECK: ld.global
// CHECK-NOT: bra
// CHECK: st.global
__device__ int mirror(int i, int n) { return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i; }

__global__ void blur([[maps::window(4)]] const float *in, [[maps::injective]] float *out, int n) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= n) return;
  float sum = 0;
  for (int k = -4; k <= 4; ++k) sum += in[mirror(x + k, n)];
  out[x] = sum;
}
