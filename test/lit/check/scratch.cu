// Under --check, a statement poisons what it wrote to its scratch buffers, and nothing else.
// RUN: %mapsc --check --link --target=cpu %s -o %t
// RUN: %t 2>&1 | FileCheck %s --match-full-lines
// RUN: env MAPS_DEVICES=0,0 %t 2>&1 | FileCheck %s --match-full-lines
#include <cstdio>
#include <utility>

constexpr int cells = 8;

__global__ void add([[maps::window(0)]] const int *in, [[maps::injective]] int *out, int first, int last) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  if (x >= first && x <= last) out[x] = in[x] + 1;
}

int *pool;

void show(const char *label) {
  int values[2 * cells];
  cudaMemcpy(values, pool, sizeof values, cudaMemcpyDeviceToHost);
  cudaMemset(pool, 0, sizeof values);
  std::printf("%s ", label);
  for (int index = 0; index < 2 * cells; ++index)
    std::printf("%s%c", index == cells ? " " : "", values[index] == -1 ? 'x' : '0' + values[index]);
  std::printf("\n");
}

int main() {
  // Both buffers lie in one allocation.
  cudaMalloc(&pool, 2 * cells * sizeof(int));
  cudaMemset(pool, 0, 2 * cells * sizeof(int));
  int *a = pool, *b = pool + cells;

  // CHECK: block 12222221 0xx00x00
  [[maps::fuse, maps::scratch(b)]] {
    add<<<1, cells>>>(a, b, 1, 2);
    cudaDeviceSynchronize();
    add<<<1, cells>>>(a, b, 5, 5);
    add<<<1, cells>>>(b, a, 0, 7);
    add<<<1, cells>>>(a, a, 3, 4);
    add<<<1, cells>>>(a, a, 6, 6);
  }
  show("block");

  // CHECK-NEXT: nested 00000000 11000xx0
  [[maps::iterate]] for (int t = 0; t < 2; ++t) {
    add<<<1, cells>>>(a, b, 0, 1);
    [[maps::fuse, maps::scratch(b)]] { add<<<1, cells>>>(a, b, 5, 6); }
  }
  show("nested");

  // CHECK-NEXT: thrown 00000000 01100000
  try {
    [[maps::fuse, maps::scratch(b)]] {
      add<<<1, cells>>>(a, b, 1, 2);
      throw 1;
    }
  } catch (int) {
  }
  show("thrown");

  // CHECK-NEXT: swapped 0xxxxxx0 03333330
  [[maps::iterate, maps::scratch(b)]] for (int t = 0; t < 3; ++t) {
    add<<<1, cells>>>(a, b, 1, 6);
    std::swap(a, b);
  }
  show("swapped");
}
