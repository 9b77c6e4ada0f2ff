// --suggest finds blocks and permutations, --check runs them, and their code builds for the oldest GPU.
// RUN: cp %s %t.cu && %mapsc --suggest --fix %t.cu 2>/dev/null
// RUN: sed 's://.*::' %t.cu | FileCheck %s
// RUN: %mapsc %t.cu -o %t.maps.cu && %nvcc -arch=sm_75 -Werror=all-warnings -ptx %t.maps.cu -o %t.ptx
// RUN: %mapsc --check --link --target=cpu %t.cu -o %t
// RUN: env MAPS_LOG=1 %t 2>&1 | FileCheck %s --check-prefix=RUNS --implicit-check-not=error

// CHECK: void multiply({{\[\[}}maps::block]] const float *a, {{\[\[}}maps::block]] const float *v,
// CHECK-SAME: {{\[\[}}maps::injective]] float *out
__global__ void multiply(const float *a, const float *v, float *out, int n, int skip) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  out[row] = 0;
  for (int k = 0; k < n + skip; ++k)
    if (k >= skip) out[row] += a[row * n + k - skip] * v[k - skip];
}

// CHECK: void transpose({{\[\[}}maps::permutation]] const float *in, {{\[\[}}maps::injective]] float *out
__global__ void transpose(const float *in, float *out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) out[y * n + x] = in[x * n + y];
}

// CHECK: void filter({{\[\[}}maps::window]] const float *in, const float *taps,
__global__ void filter(const float *in, const float *taps, float *out, int count) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < count; ++k) sum += taps[k] * in[x + k];
  out[x] = sum;
}

int main() {
  constexpr int n = 40;
  float *a, *b, *v;
  cudaMalloc(&a, n * n * sizeof(float)), cudaMalloc(&b, n * n * sizeof(float)), cudaMalloc(&v, n * sizeof(float));
  cudaMemset(a, 0x3c, n * n * sizeof(float)), cudaMemset(v, 0x3d, n * sizeof(float));
  // RUNS: multiply: generated (staged sweep, in lines) x1
  multiply<<<1, 64>>>(a, v, b, n, 0);
  // RUNS: multiply: {{.*}}a guarded load could leave its allocation
  multiply<<<1, 64>>>(a, v, b, n, 2);
  // RUNS: multiply: {{.*}}its pointers overlap
  multiply<<<1, 1>>>(a, v, v, n, 0);
  // RUNS: transpose: generated (transposed in shared memory) x1
  transpose<<<dim3(2, 5), dim3(32, 8)>>>(a, b, n);
  return cudaDeviceSynchronize();
}
