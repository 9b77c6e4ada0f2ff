// --suggest finds sparse structures, --check runs them, and their code builds for the oldest GPU.
// RUN: cp %s %t.cu && %mapsc --suggest --fix %t.cu 2>/dev/null
// RUN: sed 's://.*::' %t.cu | FileCheck %s
// RUN: %mapsc %t.cu -o %t.maps.cu && %nvcc -arch=sm_75 -Werror=all-warnings -c %t.maps.cu -o %t.o
// RUN: %mapsc --check --link --target=cpu %t.cu -o %t
// RUN: env MAPS_LOG=1 %t 2>&1 | FileCheck %s --check-prefix=RUNS --implicit-check-not=error

// CHECK: void gather({{\[\[}}maps::adjacency]] const int *starts, {{\[\[}}maps::adjacency]] const int *to,
// CHECK-SAME: {{\[\[}}maps::adjacency]] const float *x, {{\[\[}}maps::injective]] float *y
__global__ void gather(const int *starts, const int *to, const float *x, float *y, int n) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= n) return;
  float sum = 0;
  for (int e = starts[row]; e < starts[row + 1]; ++e) sum += x[to[e]];
  y[row] = sum;
}

// CHECK: void expand({{.*}} *frontier, {{\[\[}}maps::traversal]] const int *starts,
// CHECK-SAME: {{\[\[}}maps::traversal]] const int *to, {{\[\[}}maps::traversal, maps::scatter]] int *seen,
// CHECK-SAME: {{\[\[}}maps::append]] int *next, {{\[\[}}maps::append]] int *size
__global__ void expand(const int *frontier, const int *starts, const int *to, int *seen, int *next, int *size, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    for (int e = starts[frontier[i]]; e < starts[frontier[i] + 1]; ++e)
      if (!atomicExch(&seen[to[e]], 1)) next[atomicAdd(size, 1)] = to[e];
}

template <class T> T *counting(int count, int step) {
  T *values;
  cudaMallocManaged(&values, count * sizeof(T));
  for (int i = 0; i < count; ++i) values[i] = T(i * step);
  return values;
}

int main() {
  constexpr int n = 50;
  int *starts = counting<int>(n + 1, 9), *to = counting<int>(9 * n, 1);
  // RUNS: gather: generated (staged edges) x1
  gather<<<1, 64>>>(starts, to, counting<float>(9 * n, 3), counting<float>(n, 0), n);
  // RUNS: expand: generated (edges dealt out to lanes) x1
  expand<<<1, 32>>>(to, starts, to, counting<int>(9 * n, 0), counting<int>(9 * n, 0), counting<int>(1, 0), n);
  return cudaDeviceSynchronize();
}
