// Sparse structures that the body contradicts, loops that get no schedule, and what --explain says of the others.
// RUN: not %mapsc --explain %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
#define ID int i = blockIdx.x * blockDim.x + threadIdx.x
#define SPARSE [[maps::adjacency]] const
#define CSR SPARSE int *starts, SPARSE int *to, SPARSE float *x, [[maps::injective]] float *y
#define EDGES for (int e = starts[i]; e < starts[i + 1]; ++e)

__global__ void written(SPARSE int *starts, SPARSE int *to, [[maps::traversal]] int *levels) {
  ID;
  EDGES levels[to[e]] = 1;
  // CHECK: :[[@LINE-1]]:9: error: 'levels' is written, but a sparse structure is only read
  // CHECK: :[[@LINE-4]]:63: note: 'traversal' is declared here; add 'scatter'
  // CHECK: | , maps::scatter{{$}}
}

__global__ void pointwise([[maps::adjacency]] const float *a, [[maps::injective]] float *out) {
  ID;
  out[i] = a[i];
  // CHECK: :[[@LINE-1]]:12: error: 'a' is no part of a sparse structure: the kernel has no loop, and follows no index
  // CHECK: | maps::window{{$}}
}

__global__ void chain(SPARSE int *next, [[maps::injective]] int *length) {
  ID;
  int count = 0;
  // CHECK: :[[@LINE+1]]:3: warning: 'chain' is not tiled: this loop does not count up to an end that is known when it starts
  for (int node = i; node >= 0; node = next[node]) ++count;
  length[i] = count;
}

__global__ void waits(CSR, int *done) {
  ID;
  float sum = 0;
  EDGES {
    // CHECK: :[[@LINE+1]]:13: warning: 'waits' is not tiled: the loop around this atomic may wait for another thread
    while (!atomicOr(&done[to[e]], 0)) continue;
    sum += x[to[e]];
  }
  y[i] = sum;
  atomicExch(&done[i], 1);
}

// CHECK-DAG: remark: 'starts' holds the rows' offsets or lengths
// CHECK-DAG: remark: 'to' holds an index for each edge
// CHECK-DAG: remark: 'x' holds the node values that the edges lead to
// CHECK: remark: schedule: a lane for each row, with a warp's edges staged in shared memory; a warp loads for a long row
__global__ void rounded(CSR) {
  ID;
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: a row's steps keep their order: 'sum' is rounded at each step; 'reassociate' would let a warp share it
  EDGES sum += x[to[e]];
  y[i] = sum;
}

// CHECK: remark: schedule: {{.*}}; a warp shares a long row, and the grid a huge one
[[maps::reassociate]] __global__ void inMemory(CSR) {
  ID;
  EDGES y[i] += x[to[e]];
}

[[maps::reassociate]] __global__ void recurrence(CSR) {
  ID;
  float sum = 0;
  // CHECK: :[[@LINE+1]]:3: remark: a row's steps keep their order: 'sum' passes from step to step, and is no sum or extreme
  EDGES sum = sum / 2 + x[to[e]];
  y[i] = sum;
}

__global__ void lastWins(SPARSE int *starts, SPARSE int *to, [[maps::scatter]] int *edgeOf) {
  ID;
  // CHECK: :[[@LINE+1]]:9: remark: a row's steps keep their order: another step may touch the element that this stores to
  EDGES edgeOf[to[e]] = e;
}

// CHECK: remark: schedule: the source's threads, whose loads of the edges coalesce
__global__ void byColumns(SPARSE int *table, SPARSE float *x, [[maps::injective]] float *y, int n, int width) {
  ID;
  float sum = 0;
  for (int k = 0; k < width; ++k) sum += x[table[k * n + i]];
  y[i] = sum;
}
