// What nvcc accepts and Clang alone does not is translated, and runs as it does untranslated.
// RUN: %clang_plugin %s 2>&1 | count 0
// RUN: %mapsc --link --target=cpu %s -o %t -- -O2 2>&1 | count 0
// RUN: env MAPS_DEVICES=0,1 MAPS_LOG=1 %t 2>%t.log | FileCheck %s
// RUN: FileCheck %s --check-prefix=LOG < %t.log
#include <algorithm>
#include <cooperative_groups.h>
#include <cstdio>

#ifdef __NVCC__
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif

HOST_DEVICE int clampTo(int i, int n) { return min(max(i, 0), n - 1); }
extern void (*const say)(int) = [](int value) { std::puts(value ? "said" : "unsaid"); };

struct Gain {
  int factor, offset;
};
__managed__ Gain gain = {2, 0};
static __device__ __managed__ int calls;

__global__ void shift([[maps::window(1)]] const int *in, [[maps::injective]] int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) __stcs(out + i, gain.factor * __ldca(in + clampTo(i + 1, n)) + gain.offset);
}

__global__ void count(int *a) {
  __stwb(a, __ldlu(a) + 1);
  __stcg(&calls, calls + 1);
}

int main() {
  // CHECK: 2 3 2.5 4 1 0 1
  std::printf("%d %u %g %lld %u %d %d\n", min(2, 3), max(2, 3u), max(2.5f, 1.0), llmax(3, 4), umin(1, 2),
              int(isnan(1.f)), int(time(nullptr) > 0));
  using namespace std;
  // CHECK-NEXT: 1 2
  printf("%d %zu\n", min(1, 2), max(sizeof(char), sizeof(short)));
  // CHECK-NEXT: said
  say(1);

  int values[4] = {1, 2, 3, 4}, *in, *out;
  cudaMalloc(&in, sizeof values);
  cudaMalloc(&out, sizeof values);
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  gain.offset = 10;
  calls = 5;
  // LOG: shift{{.*}}generated{{.*}}it reads a managed variable
  shift<<<1, 4>>>(in, out, 4);
  count<<<1, 1>>>(out);
  cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
  // CHECK-NEXT: 15 16 18 18 6
  printf("%d %d %d %d %d\n", values[0], values[1], values[2], values[3], calls);
}
