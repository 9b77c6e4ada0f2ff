// Numbers the allocations that split launches use, and restates footprints in those terms.
#pragma once

#include "plan/partition.h"

namespace maps::runtime {

class Buffers {
public:
  /// For an array that has no access.
  static constexpr int none = -1;

  struct Resolved {
    /// Why the launch must run whole, or null.
    const char *refusal = nullptr;
    Work work;
    /// For each of Footprint::arrays.
    std::vector<int> bufferOfArray;
  };

  /// Numbers go by first use, so a loop has the same ones, and the same plans, each time it is entered.
  /// `home`, the device of the launch, is current.
  Resolved resolve(const Footprint &footprint, int home);

  std::uintptr_t addressOf(int buffer) const { return buffers_[buffer].allocation.begin; }
  void clear();

private:
  struct Buffer {
    Allocation allocation;
    bool written = false;
  };

  int find(const void *pointer, int home);
  bool writesASymbol(const std::vector<Symbol> &symbols);

  std::vector<Buffer> buffers_;
  /// The handle and the address of each variable that a launch has read.
  std::vector<std::pair<const void *, std::uintptr_t>> symbols_;
};

} // namespace maps::runtime
