// A kernel that is left as it is gets a warning at the line in the way. The output still builds.
// RUN: %mapsc %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: %nvcc -ptx %t.cu -o %t.ptx
#include <cassert>
#include <cstdio>

#define KERNEL(name) __global__ void name([[maps::window]] const int *in, [[maps::injective]] int *out)
#define I (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(fence) {
  __threadfence();
  // CHECK: :[[@LINE-1]]:3: warning: 'fence' is left as it is: it has a fence, so its blocks may depend on each other
}

KERNEL(lanes) {
  out[I] = __activemask();
  // CHECK: :[[@LINE-1]]:12: warning: 'lanes' is left as it is: its threads trade values within a warp
}

KERNEL(shared) {
  __shared__ int *rows[32];
  // CHECK: :[[@LINE-1]]:3: warning: 'shared' is left as it is: it has shared memory of its own
  rows[threadIdx.x] = out + I;
  __syncthreads();
  *rows[31 - threadIdx.x] = in[I];
}

__device__ void say(int value) { printf("%d\n", value); }
// CHECK: :[[@LINE-1]]:34: warning: 'prints' is left as it is: it calls printf
KERNEL(prints) { say(in[I]); }
// CHECK: :[[@LINE-1]]:18: note: in the helper called here

KERNEL(atomic) { atomicAdd_system(out + I, in[I]); }
// CHECK: :[[@LINE-1]]:18: warning: 'atomic' is left as it is: it uses a scoped or a vector atomic

KERNEL(asserts) { assert(in[I]); }
// CHECK: :[[@LINE-1]]:19: warning: 'asserts' is left as it is: it has an assertion; define NDEBUG to remove it

KERNEL(assembly) { asm("mov.u32 %0, %laneid;" : "=r"(out[I])); }
// CHECK: :[[@LINE-1]]:20: warning: 'assembly' is left as it is: it has inline assembly

KERNEL(polls) { out[I] = *(const volatile int *)in; }
// CHECK: :[[@LINE-1]]:26: warning: 'polls' is left as it is: it reads volatile memory

__device__ int depth(int n) { return n > 0 ? 1 + depth(n / 2) : 0; }
// CHECK: :[[@LINE-1]]:50: warning: 'recurses' is left as it is: 'depth' is recursive
KERNEL(recurses) { out[I] = depth(in[I]); }

KERNEL(jumps) {
  if (in[I]) goto end;
  // CHECK: :[[@LINE-1]]:14: warning: 'jumps' is left as it is: it uses goto
  out[I] = 0;
end:;
}

KERNEL(address) { out[I] = (size_t)in % 16; }
// CHECK: :[[@LINE-1]]:28: warning: 'address' is left as it is: it converts between a pointer and an integer

struct Flags {
  int on : 1;
};
KERNEL(bits) { out[I] = ((const Flags *)in)[I].on; }
// CHECK: :[[@LINE-1]]:25: warning: 'bits' is left as it is: it uses a bit-field

KERNEL(fourAxes) { out[in[blockIdx.x] + in[blockIdx.y + 99] + in[threadIdx.x + 999] + in[threadIdx.y]] = 0; }
// CHECK: :[[@LINE-1]]:8: warning: 'fourAxes' is left as it is: its threads do not form a grid of one to three axes

struct Table {
  int at[4];
};
__global__ void changes(Table table, [[maps::injective]] int *out) {
  table.at[I % 4] = I;
  // CHECK: :[[@LINE-1]]:3: warning: 'changes' is left as it is: it changes an argument through a pointer or an index
  out[I] = table.at[out[I]];
}

// These are generated and can be split, but are not all that their claims ask for.
KERNEL(scatters) { out[in[I]] = I; }
// CHECK: :[[@LINE-1]]:20: warning: 'scatters' is not tiled: the address of this store does not move with the point

KERNEL(gathers) { out[I] = in[I * I]; }
// CHECK: :[[@LINE-1]]:28: warning: 'gathers' tiles only its stores: the address of this load does not move with the point

__global__ void scans([[maps::window(0)]] const int *in, [[maps::injective]] int *out, int w, int h) {
  for (int y = 0, sum = 0; y < h; ++y) out[y * w + I] = sum += in[y * w + I];
  // CHECK: :[[@LINE-1]]:40: warning: 'scans' is not tiled: the loop around this store cannot become an axis of the grid
}
