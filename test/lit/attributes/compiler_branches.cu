// A kernel is never compiled from a branch that nvcc's device pass does not take.
// RUN: %mapsc %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sed 's://.*::' %t.cu | FileCheck %s --check-prefix=OUT --implicit-check-not=mapsStub\ ==

__global__ void holds([[maps::injective]] int *out) {
// CHECK: warning: 'holds' is left as it is
#ifdef __CUDA_ARCH__
  out[threadIdx.x] = 1;
#endif
}

#ifdef __clang__
__device__ int lies() { return 1; }
#else
__device__ int lies() { return 2; }
#endif
// CHECK: warning: 'calls' is left as it is
__global__ void calls([[maps::injective]] int *out) { out[threadIdx.x] = lies(); }

#if __CUDACC_VER_MAJOR__ >= 12
#define NEW_TOOLKIT
#endif
#ifdef NEW_TOOLKIT
#define VALUE 1
#else
#define VALUE 2
#endif
// CHECK: warning: 'expands' is left as it is
__global__ void expands([[maps::injective]] int *out) { out[threadIdx.x] = VALUE; }

#define ON_DEVICE (__CUDA_ARCH__ > 0)
#if 0
#elif ON_DEVICE
constexpr int constant = 1;
#else
constexpr int constant = 2;
#endif
// CHECK: warning: 'names' is left as it is
__global__ void names([[maps::injective]] int *out) { out[threadIdx.x] = constant; }

__device__ int overloaded(long) { return 1; }
#ifdef __CUDA_ARCH__
__device__ int overloaded(int) { return 2; }
#endif
// CHECK: warning: 'resolves' is left as it is
__global__ void resolves([[maps::injective]] int *out) { out[threadIdx.x] = overloaded(0); }

#if defined(__CUDACC__) || defined(__NVCC__)
#define HOST_DEVICE __host__ __device__
#else
#define HOST_DEVICE
#endif
#ifdef __GNUC__
#define INLINE inline
#endif
HOST_DEVICE INLINE int same() { return 3; }
// OUT: mapsStub == {{.*}}&::agrees
__global__ void agrees([[maps::injective]] int *out) {
  int sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int i = 0; i < 2; ++i) sum += same();
  out[threadIdx.x] = sum;
}
