// The C++ that device code may use keeps its meaning, whatever the host code is compiled with.
// RUN: %link_plain %s -o %t -- -O3 -g && %t
#include "Inputs/scenario.h"

#include <cassert>

struct Empty {};
struct alignas(32) Wide {
  double values[5];
};

template <class Function> __global__ void apply(Empty, bool flag, Wide wide, char index, Function function, int *out) {
  wide.values[index] += threadIdx.x;
  __syncthreads();
  atomicAdd(out, flag ? function(wide.values[index]) : 0);
}

SCENARIO(everyThreadGetsItsOwnCopyOfTheArguments) {
  int *out = zeros(1), scale = 10;
  apply<<<1, 3>>>(Empty{}, true, Wide{{0, 0, 0, 7}}, 3, [=] __device__(double x) { return int(x * scale); }, out);
  EXPECT(fetch(out) == 240);
}

struct Shape {
  __device__ virtual int corners() const = 0;
};
struct Triangle : Shape {
  __device__ int corners() const override { return 3; }
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ Wide doubled(Wide wide, int *calls) {
  ++*calls;
  for (double &value : wide.values) value *= 2;
  return wide;
}
__device__ int (*const callbacks[])(int) = {fibonacci, nullptr};
static const __constant__ short primes[] = {2, 3, 5, 7};

__global__ void call(Wide *wide, int one) {
  const Triangle triangle;
  const Square square;
  const Shape *shapes[] = {&triangle, &square};
  assert(shapes[one]->corners() == 4 && callbacks[one - 1](10) == 55 && primes[one + 2] == 7 && "text"[one] == 'e');
  int calls = 0;
  wide->values[4] = 1.5;
  *wide = doubled(*wide, &calls);
  assert(calls == 1 && wide->values[4] == 3);
  assert((unsigned __int128)(~0ULL) * (one + 3) / (one + 7) == ~0ULL / 2);
}

SCENARIO(callsOfEveryKindWork) { call<<<1, 1>>>(zeros<Wide>(1), 1); }

template <class T> __device__ T total;

template <class T> __global__ void alias(T value) {
  extern __shared__ char first[];
  extern __shared__ int second[];
  second[0] = 0;
  first[0] = value;
  total<T> = second[0];
}

SCENARIO(dynamicSharedArraysAreOne) {
  alias<<<1, 1, 4>>>(short{9});
  short *address;
  OK(cudaGetSymbolAddress(reinterpret_cast<void **>(&address), total<short>));
  EXPECT(fetch(address) == 9);
}
