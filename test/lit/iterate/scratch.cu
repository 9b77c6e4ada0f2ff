// The arguments of `scratch` are evaluated once the statement is left, in any way but by an exception.
// RUN: %mapsc %s -o %t.cu 2>&1 | count 0
// RUN: %nvcc -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -c %t.cu -o %t.o
// RUN: %mapsc --plain --run --target=cpu %t.cu -- -Ddiscard=spy | FileCheck %s --match-full-lines
// RUN: %clang_plugin %s 2>&1 | count 0
#include <cstdio>
#include <utility>

float *pool;

namespace maps::runtime {
void spy(const void *buffer) { std::printf(" %d", int(static_cast<const float *>(buffer) - pool)); }
} // namespace maps::runtime

__global__ void step(float *data) { data[threadIdx.x] += 1; }

void swaps(float *a, float *b, int steps) {
  [[maps::iterate, maps::scratch(b)]] for (int t = 0; t < steps; ++t) {
    step<<<1, 1>>>(a);
    std::swap(a, b);
  }
}

void leaves(float *a, int how) {
  [[maps::scratch(a + how)]] [[maps::iterate]] while (true) {
    step<<<1, 1>>>(a);
    if (how == 0) break;
    if (how == 1) return;
    if (how == 2) goto end;
    throw how;
  }
end:;
}

template <class... Pointers> void pack(Pointers... pointers) {
  [[using maps: fuse, scratch(pointers...)]] { step<<<1, 1>>>(pool); }
}

struct Solver {
  float *levels[2];
  const float *last() const { return levels[1]; }
  void run() {
    [[maps::fuse, maps::scratch(levels[0], last(), later)]] { step<<<1, 1>>>(levels[0]); }
  }
  void *later;
};

#define SPARE(index) (pool + (index))
#define TWICE(launch, spare)                                                                                           \
  [[maps::iterate, maps::scratch(spare)]] for (int t = 0; t < 2; ++t)                                                  \
  launch

int main() {
  cudaMalloc(&pool, 16 * sizeof(float));
  cudaMemset(pool, 0, 16 * sizeof(float));
  // CHECK: swaps 2 1
  std::printf("swaps");
  swaps(pool + 1, pool + 2, 2), swaps(pool + 1, pool + 2, 3);

  // CHECK-NEXT: leaves 0 1 2 caught
  std::printf("\nleaves");
  try {
    for (int how = 0;; ++how) leaves(pool, how);
  } catch (int) {
    std::printf(" caught");
  }

  // CHECK-NEXT: templates 3 4 5 6 7 8
  std::printf("\ntemplates");
  pack(pool + 3, static_cast<void *>(pool + 4)), pack(pool + 5), pack();
  Solver{{pool + 6, pool + 7}, pool + 8}.run();

  // CHECK-NEXT: macros 9 10
  std::printf("\nmacros");
  [[maps::fuse, maps::scratch(SPARE(9))]] { step<<<1, 1>>>(pool); }
  if (pool)
    TWICE((step<<<1, 1>>>(pool)), SPARE(10));
  else
    std::printf("the else has changed hands");

  // CHECK-NEXT: nested 12 12 11
  std::printf("\nnested");
  auto [outer, inner] = std::pair(pool + 11, pool + 12);
  [[maps::iterate, maps::scratch(outer)]] for (int t = 0; t < 2; ++t) {
    [[maps::fuse, maps::scratch(inner)]] {
      float *inner = pool;
      step<<<1, 1>>>(inner);
    }
  }

  // CHECK-NEXT: lambda 13
  std::printf("\nlambda");
  [](auto *own) {
    [[maps::fuse, maps::scratch(own)]] { step<<<1, 1>>>(own); }
  }(pool + 13);
  std::printf("\n");
}
