// Finds what the rows of each device read, so that a loop need not copy the rest.
#pragma once

#include "maps/kernel.h"

#include <string>

namespace maps::sparse {

/// What a stage says of the code that marks its reads. Arrays are numbered as in its footprint.
struct Survey {
  void marks(int array) { marked.push_back(array); }
  /// The marks hold only while this array is not written, and while these arguments stay the same.
  void follows(int array) { structure.push_back(array); }
  template <class T> void dependsOn(const T &value) {
    key.append(reinterpret_cast<const char *>(&value), sizeof value);
  }

  std::vector<int> marked, structure;
  std::string key;
};

/// A bit for each page of each marked array's allocation.
struct Marks {
  static constexpr int mostArrays = 16, words = 2048;
  struct Array {
    Allocation allocation;
    int pageBits;
  };
  Array arrays[mostArrays];
  unsigned *bits;

#ifdef __CUDACC__
  /// Takes the place of a store in generated code.
  template <class T, class Value> __device__ void store(int number, const T *element, Value) const {
    const auto &[allocation, pageBits] = arrays[number];
    const auto address = reinterpret_cast<std::uintptr_t>(element);
    if (address < allocation.begin || address >= allocation.end) return;
    const auto page = unsigned((address - allocation.begin) >> pageBits);
    unsigned &word = bits[number * words + page / 32];
    if (!(word >> page % 32 & 1)) atomicOr(&word, 1u << page % 32);
  }
#endif
};

class Surveyor {
public:
  virtual Survey survey() const = 0;
  /// Marks what the points of `part` read, on the user's buffers and stream.
  virtual void mark(const Box &part, const Marks &marks) const = 0;
  /// The parts of the launch will have only the memory that this gives them.
  virtual void keepTo(const Footprint &footprint) = 0;

protected:
  ~Surveyor() = default;
};

} // namespace maps::sparse
