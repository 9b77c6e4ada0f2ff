// A term of an exact sum takes several atomics, and on a GPU another term can come between them. The CPU executor does
// not switch threads there, so this test does.
// RUN: %mapsc --link --target=cpu %s -o %t
// RUN: %t | FileCheck %s
// CHECK: float: 0 of 128 wrong
// CHECK: double: 0 of 128 wrong
#include "maps/reduce/operations.h"

#include <cmath>
#include <cstdio>

__device__ void (*overtake)();

template <class T> __device__ T addAndYield(T *cell, T value) {
  const T old = atomicAdd(cell, value);
  if (auto *other = overtake) overtake = nullptr, other();
  return old;
}

#define atomicAdd addAndYield
#include "maps/reduce/exact_sum.h"

template <class T> struct Partial {
  using Sum = maps::reduce::ExactSum<T>;
  unsigned table[Sum::words];
  unsigned long long limbs[Sum::words];
  bool inTable;
  T later;

  __device__ void gather(T term) { inTable ? Sum::gather({table, 1}, term) : Sum::gather(limbs, term); }
};
template <class T> __device__ Partial<T> partial;

template <class T> __global__ void sum(T first, T later, bool inTable, T *total) {
  using Sum = maps::reduce::ExactSum<T>;
  partial<T> = {{}, {}, inTable, later};
  overtake = [] { partial<T>.gather(partial<T>.later); };
  partial<T>.gather(first);
  for (int word = 0; word < Sum::words; ++word) partial<T>.limbs[word] += Sum::widen(partial<T>.table[word]);
  *total = 0;
  Sum::settle(total, partial<T>.limbs, 1, 0);
}

template <class T> void test(const char *name) {
  T *total, found;
  cudaMalloc(&total, sizeof(T));
  int wrong = 0, tried = 0;
  for (bool inTable : {true, false})
    for (int power = 0; power < 64; ++power, ++tried) {
      const T first = T(1) / 3, later = std::ldexp(first, power % 2 ? 0 : power - 32);
      sum<<<1, 1>>>(std::ldexp(first, power), std::ldexp(later, power), inTable, total);
      cudaMemcpy(&found, total, sizeof(T), cudaMemcpyDeviceToHost);
      wrong += found != std::ldexp(first + later, power);
    }
  std::printf("%s: %d of %d wrong\n", name, wrong, tried);
}

int main() {
  test<float>("float");
  test<double>("double");
  return cudaGetLastError();
}
