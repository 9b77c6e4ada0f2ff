// Blocks and permutations that the body contradicts, and sweeps that cannot be staged.
// RUN: not %mapsc %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
#define XY int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y
#define ID int i = blockIdx.x * blockDim.x + threadIdx.x
#define CELLS [[maps::injective]]

__global__ void written([[maps::block]] float4 *a, int n) {
  ID;
  for (int j = 0; j < n; ++j) a[i].w += a[j].x;
  // CHECK: :[[@LINE-1]]:31: error: 'a' is written, but a block is only read
  // CHECK: :[[@LINE-4]]:27: note: 'block' is declared here; add 'injective'
  // CHECK: | , maps::injective{{$}}
}

__global__ void pointwise([[maps::block]] const float *a, CELLS float *out) {
  ID;
  out[i] = a[i];
  // CHECK: :[[@LINE-1]]:12: error: 'a' is read at one place for each point, and no loop sweeps it
  // CHECK: | maps::window(0){{$}}
}

__global__ void gathered([[maps::block]] const float *a, const int *places, CELLS float *out) {
  ID;
  out[i] = a[places[i]];
  // CHECK: :[[@LINE-1]]:12: error: 'a' is read at one place that data chooses, and no loop sweeps it
  // CHECK: | maps::irregular{{$}}
}

__global__ void spread([[maps::permutation]] const float *a, CELLS float *out, int w) {
  XY;
  out[y * w + x] = a[y];
  // CHECK: :[[@LINE-1]]:20: error: 'a' is read here by every point along x, but a permutation reads each element once
  // CHECK: | maps::block{{$}}
}

__global__ void triangle([[maps::block]] const float *a, CELLS float *out) {
  ID;
  for (int j = 0; j < i; ++j) out[i] += a[j];
  // CHECK: :[[@LINE-1]]:41: warning: 'triangle' is not tiled: the loop around this load has no count that is known
}

__global__ void inPlace([[maps::block, maps::injective]] float *a, int n) {
  ID;
  for (int j = 0; j < n; ++j) a[i] += a[n + j];
  // CHECK: :[[@LINE-1]]:31: warning: 'inPlace' is not tiled: the loop around this load may store to what it sweeps
}

__global__ void search([[maps::block]] const float *a, CELLS int *out, int n) {
  ID;
  int j = 0;
  for (; j < n; ++j)
    if (a[j] > i) break;
  // CHECK: :[[@LINE-1]]:9: warning: 'search' is not tiled: the loop around this load can end early
  out[i] = j;
}

__global__ void prefix([[maps::block]] const float *a, CELLS float *out, int n) {
  ID;
  float sum = 0;
  for (int j = 0; j < n; ++j) out[i * n + j] = sum += a[i * n + j];
  // CHECK: :[[@LINE-1]]:31: warning: 'prefix' is not tiled: this store happens at each step of a loop
}

__global__ void sparse([[maps::block]] const float *a, const bool *wanted, CELLS float *out, int n) {
  ID;
  for (int j = 0; j < n; ++j)
    if (wanted[j]) out[i] += a[j * n + i];
  // CHECK: :[[@LINE-1]]:30: warning: 'sparse' is not tiled: data decides whether this load happens
}

__global__ void normalise([[maps::block]] const float *a, CELLS float *out, int n) {
  ID;
  float sum = 0;
  for (int j = 0; j < n; ++j) sum += a[i * n + j];
  for (int j = 0; j < n; ++j) out[i * n + j] = a[i * n + j] / sum;
  // CHECK: :[[@LINE-1]]:31: warning: 'normalise' is not tiled: this store happens at each step of a loop
}

// As an axis, the second loop would have each of its steps repeat the first.
__global__ void normaliseColumns([[maps::window]] const float *a, CELLS float *out, int n) {
  ID;
  float sum = 0;
  for (int j = 0; j < 100; ++j) sum += a[j * n + i];
  for (int j = 0; j < 100; ++j) out[j * n + i] = a[j * n + i] / sum;
  // CHECK: :[[@LINE-1]]:33: warning: 'normaliseColumns' is not tiled: the loop around this store cannot become an axis
}

__global__ void reverse([[maps::permutation]] const float *in, CELLS float *out, int n, int depth) {
  int x = threadIdx.x, y = blockIdx.y, z = blockIdx.z % depth, t = blockIdx.z / depth;
  out[(blockIdx.z * n + y) * n + x] = in[((x * n + y) * depth + z) * n + t];
  // CHECK: :[[@LINE-1]]:39: warning: 'reverse' tiles only its stores: this load leaps along x, and moves to the next
}

__global__ void norm([[maps::block]] const float *a, [[maps::reductive]] float *total, int n) {
  ID;
  float sum = 0;
  for (int j = 0; j < n; ++j) sum += a[i * n + j];
  // CHECK: :[[@LINE-1]]:38: warning: 'norm' is not tiled: beside atomics, a block is not staged
  atomicAdd(total, sum * sum);
}

// Nothing here is staged, and nothing is wrong.
__global__ void outer([[maps::block]] const float *a, [[maps::permutation]] const float *b, CELLS float *out, int w) {
  XY;
  out[y * w + x] = a[x] * a[y] + b[__brev(y * w + x) >> 12];
}
