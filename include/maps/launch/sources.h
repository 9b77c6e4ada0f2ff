// The places in device memory that a launch loads its extents from.
#pragma once

#include "maps/launch/domain.h"

namespace maps {

/// Generated code loads an extent even where the source would not, and takes it to stay the same during the launch.
/// This tests that both are safe.
class Sources {
public:
  /// The launch stores through this pointer. These come first.
  void written(const void *array) { written_.push_back(reinterpret_cast<std::uintptr_t>(array)); }

  void inArray(const void *array, Index offset, Index bytes);
  template <class T> void inVariable(const T &variable, Index offset, Index bytes) {
    inSymbol(symbolOf(variable), offset, bytes);
  }

  /// The test that failed, or null.
  const char *failure() const { return failure_; }
  /// A hash of the places.
  Index key() const { return key_; }

private:
  void inSymbol(const Symbol &symbol, Index offset, Index bytes);
  void add(std::uintptr_t address, Index bytes, const Allocation &home);

  std::vector<std::uintptr_t> written_;
  Allocation latest_;
  const char *failure_ = nullptr;
  Index key_ = 0;
};

} // namespace maps
