// What nvcc gives every CUDA file and Clang does not. It is included before the file, wherever Clang reads one.
#pragma once
#pragma clang system_header
#ifdef __CUDA__

#include <math.h>
#include <time.h>

// The toolkit's libraries settle their compiler in these two, and must find Clang. Users' code takes nvcc's branches.
#include <cuda/std/__cccl/compiler.h>
#include <nv/target>
#define __NVCC__ 1

// Clang has managed variables for HIP alone. The section tells them from other device variables.
#undef __managed__
#define __managed__ __attribute__((device, section("mapsc_managed")))

// nvcc has these for the host too.
#define MAPSC_MIN_MAX(min, max, Result, A, B)                                                                          \
  __host__ inline Result min(A a, B b) { return (Result)b < (Result)a || a != a ? (Result)b : (Result)a; }             \
  __host__ inline Result max(A a, B b) { return (Result)b > (Result)a || a != a ? (Result)b : (Result)a; }
#define MAPSC_MIN_MAX_PAIR(Narrow, Wide)                                                                               \
  MAPSC_MIN_MAX(min, max, Narrow, Narrow, Narrow)                                                                      \
  MAPSC_MIN_MAX(min, max, Wide, Wide, Wide)                                                                            \
  MAPSC_MIN_MAX(min, max, Wide, Narrow, Wide)                                                                          \
  MAPSC_MIN_MAX(min, max, Wide, Wide, Narrow)
MAPSC_MIN_MAX_PAIR(int, unsigned)
MAPSC_MIN_MAX_PAIR(long, unsigned long)
MAPSC_MIN_MAX_PAIR(long long, unsigned long long)
MAPSC_MIN_MAX_PAIR(float, double)
MAPSC_MIN_MAX(umin, umax, unsigned, unsigned, unsigned)
MAPSC_MIN_MAX(llmin, llmax, long long, long long, long long)
MAPSC_MIN_MAX(ullmin, ullmax, unsigned long long, unsigned long long, unsigned long long)
#undef MAPSC_MIN_MAX_PAIR
#undef MAPSC_MIN_MAX

// Clang's own overload computes in float. One with enable_if is preferred to it.
static inline __device__ __attribute__((enable_if(true, ""))) double pow(float base, int exponent) {
  return pow(double(base), double(exponent));
}
namespace std {
using ::pow;
}

// nvcc wraps extended lambdas in types of its own, which libcu++ asks about. Clang needs no such wrapper.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false

// Cache hints change no value.
template <class T> __device__ T __ldca(const T *address) { return *address; }
template <class T> __device__ T __ldlu(const T *address) { return *address; }
template <class T> __device__ void __stwb(T *address, __remove_cv(T) value) { *address = value; }
template <class T> __device__ void __stcg(T *address, __remove_cv(T) value) { *address = value; }
template <class T> __device__ void __stcs(T *address, __remove_cv(T) value) { *address = value; }

__device__ inline float __tanhf(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

#endif
