// The narrow copies of index arrays that one thread's loop has made, and when they go out of date.
#pragma once

#include "maps/sparse/layout.h"

#include <array>

namespace maps::sparse {

class Narrowings {
public:
  /// A loop is about to make this launch on one device, at once or in its turn.
  void expect(const Kernel &kernel, const Config &config, void **arguments);
  /// These addresses may be written.
  void forget(const Allocation &written);
  /// Anything may be. Until the next expect(), no copy is made.
  void clear();

  /// As findNarrowed.
  bool find(Layout &layout, int bytes, cudaStream_t stream);

private:
  struct Entry {
    Allocation indices;
    /// Of one index; 0 where the entry is free.
    int bytes = 0;
    cudaStream_t stream = nullptr;
    Index launches = 0;
    Narrowed copy = {};
  };

  std::array<Entry, 8> entries_;
  bool inLoop_ = false;
};

Narrowings &narrowings();

} // namespace maps::sparse
