// For cases whose inputs the host makes.
#pragma once

#include "harness.h"

#include <algorithm>
#include <random>
#include <vector>

namespace fuzz {

/// A device copy of `values`, `skew` elements into an allocation that ends with it.
template <class T> T *upload(Arena &arena, const char *name, const std::vector<T> &values, std::size_t skew) {
  const std::size_t bytes = values.size() * sizeof(T);
  void *copy = arena.allocate(name, Fill::Byte, std::max(bytes, sizeof(T)), skew * sizeof(T), 0);
  check(cudaMemcpy(copy, values.data(), bytes, cudaMemcpyHostToDevice));
  return static_cast<T *>(copy);
}

} // namespace fuzz
