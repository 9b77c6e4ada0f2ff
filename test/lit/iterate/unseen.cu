// Code that nvcc, the linker or other threads may run differently from how it reads is paused as a whole.
// RUN: %mapsc --explain %s -o %t.cu 2>&1 | FileCheck %s --check-prefix=EXPLAIN
// RUN: sed 's://.*::' %t.cu | FileCheck %s --implicit-check-not=maps::Pause
// RUN: %mapsc %s -o %t.cu -- -Xcompiler=-fopenmp
// RUN: sed 's://.*::' %t.cu | FileCheck %s --implicit-check-not=maps::Pause
#include <atomic>

__global__ void step(float *data);

void differs() {
#ifndef __clang__
  cudaDeviceSynchronize();
#endif
}

__host__ __device__ int agrees() {
#ifdef __CUDA_ARCH__
  return 1;
#else
  return 2;
#endif
}

__attribute__((weak)) void hook() {}

constexpr int checked(int n) { return n > 0 ? n : cudaDeviceSynchronize(); }

struct Log {};
Log &operator<<(Log &, int);
// CHECK: { (::maps::Pause(), (log << ... << values)); }
template <class... T> void print(Log log, T... values) { (log << ... << values); }

template <class T> void generic(float *a, T action) {
  // CHECK: { ::maps::Loop {{.*}}; {{\[\[}}maps::iterate]] while
  [[maps::iterate]] while (a) {
    const int count = checked(2);
    int values[count] = {};
    print(Log(), values[0], values[1]);
    step<<<1, 1>>>(a);
    // CHECK: (::maps::Pause(), action());
    action();
  }
}

void host(float *a, std::atomic<int> &progress) {
  generic(a, [] {});
  generic(a, &hook);

  // The pragma stays with its loop.
  // CHECK: progress = 0; if (::maps::Loop {{.*}} else
  // CHECK-NEXT: #pragma unroll 2
  progress = 0;
#pragma unroll 2
  [[maps::iterate]] for (int t = 0; t < agrees(); ++t) {
    step<<<1, 1>>>(a);
    // EXPLAIN: :[[@LINE-2]]:5: remark: this loop queues the launches of 1 site
    // EXPLAIN: :[[@LINE+2]]:5: remark: queued launches run and buffers are gathered first: mapsc cannot see through 'differs'
    // CHECK: (::maps::Pause(), differs());
    differs();
    // CHECK: (::maps::Pause(), hook());
    hook();
    // CHECK: (::maps::Pause(), progress = t); if (::maps::Pause {{.*}}; false) {} else
    progress = t;
#pragma omp parallel for
    // CHECK: for (int part = 0; part < 4; ++part) ::maps::launch(
    for (int part = 0; part < 4; ++part) step<<<1, 1>>>(a + part);
  }
}
