// The runtime's only kernel. It lives in a header so that it is built with the user's code, for the user's GPUs.
#pragma once

#include <cstddef>
#include <cstdint>

namespace maps::runtime {

using MergeWord = std::uint64_t;

#ifdef __CUDACC__
/// Stores to `to` the bytes in which `now` differs from `before`, and no others: a byte that changed was written, and
/// one written with its old value needs no store. The three pointers are equal modulo the size of Word.
template <class Word>
__global__ void mergeChanges(unsigned char *to, const unsigned char *now, const unsigned char *before,
                             std::int64_t bytes) {
  constexpr std::int64_t size = sizeof(Word);
  const auto misalignment = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) % sizeof(Word));
  const std::int64_t thread = static_cast<std::int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  for (std::int64_t at = thread * size - misalignment; at < bytes; at += size * gridDim.x * blockDim.x) {
    const bool whole = at >= 0 && at + size <= bytes;
    if (whole && *reinterpret_cast<const Word *>(now + at) == *reinterpret_cast<const Word *>(before + at)) continue;
    for (std::int64_t i = at < 0 ? 0 : at; i < at + size && i < bytes; ++i)
      if (now[i] != before[i]) to[i] = now[i];
  }
}

/// A template, so that only files with launches hold the kernel.
template <class Word = MergeWord> const void *mergeStub() {
  void (*stub)(unsigned char *, const unsigned char *, const unsigned char *, std::int64_t) = mergeChanges<Word>;
  return reinterpret_cast<const void *>(stub);
}
#endif

} // namespace maps::runtime
