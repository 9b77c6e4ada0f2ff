// What `reductive` and `append` reject, and what they leave as it is.
// RUN: not %mapsc %s -- -fdiagnostics-parseable-fixits 2>&1 | FileCheck %s --implicit-check-not=warning: --implicit-check-not=error:
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void stores(const int *in, [[maps::reductive]] int *total) { *total += in[ID]; }
// CHECK: :[[@LINE-1]]:73: error: 'total' is overwritten, but a reductive array is only updated by commutative atomics
// CHECK: :[[@LINE-2]]:41: note: 'reductive' is declared here; use 'scatter'
// CHECK: fix-it:{{.*}}:"maps::scatter"

__global__ void mixes(const int *in, [[maps::reductive]] int *total) {
  atomicAdd(total, in[ID]);
  atomicMax(total, in[ID]);
  // CHECK: :[[@LINE-1]]:3: error: 'total' is updated by both atomicAdd and atomicMax, which do not commute
}

__global__ void exceeds(const int *in, [[maps::reductive(2)]] int *bins) { atomicAdd(bins + 2, in[ID]); }
// CHECK: :[[@LINE-1]]:76: error: element 2 of 'bins' is updated, outside its 2 bins
// CHECK: fix-it:{{.*}}:"3"

__global__ void noCounter(const int *in, [[maps::append]] int *list) { list[ID] = in[ID]; }
// CHECK: :[[@LINE-1]]:72: error: 'list' is written, but no atomic counter gives the slot

__global__ void updatesWindow([[maps::window(0)]] int *in) { atomicAdd(in + ID, 1); }
// CHECK: :[[@LINE-1]]:62: error: 'in' is updated, but a window is only read

__global__ void ranks(const int *in, [[maps::reductive(9)]] int *bins, int *out) {
  out[ID] = atomicAdd(bins + in[ID], 1);
}
// CHECK: :[[@LINE-2]]:{{.*}} warning: 'ranks' keeps its atomics as they are: the result of this atomic is used

__global__ void buckets(const int *in, [[maps::append]] int *counts, [[maps::append]] int *list) {
  list[in[ID] * 64 + atomicAdd(counts + in[ID], 1)] = ID;
  // CHECK: :[[@LINE-1]]:22: warning: 'buckets' keeps its atomics as they are: its counter is not the same for every
}
