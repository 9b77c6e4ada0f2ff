// Numbers the allocations that split launches use, and restates footprints in those terms.
#pragma once

#include "plan/partition.h"

namespace maps::runtime {

class Buffers {
public:
  static constexpr int none = -1;

  struct Resolved {
    /// Why the launch must run whole, or null.
    const char *refusal = nullptr;
    Work work;
    /// For each of Footprint::arrays; none where it has no access.
    std::vector<int> bufferOfArray;
  };

  /// The buffer that holds `pointer`; none unless that is plain memory of `home`, the current device. Numbers go by
  /// first use, so a loop has the same ones, and the same plans, each time it is entered.
  int find(const void *pointer, int home);
  /// Whether the launch must follow a gather: devices know nothing of each other's stores to a sink.
  bool conflicts(const Footprint &footprint, int home);
  Resolved resolve(const Footprint &footprint, int home);

  std::uintptr_t addressOf(int buffer) const { return buffers_[buffer].allocation.begin; }
  Index bytesOf(int buffer) const { return static_cast<Index>(buffers_[buffer].allocation.end - addressOf(buffer)); }
  /// By a launch that has been resolved.
  bool isWritten(int buffer) const { return buffers_[buffer].written; }
  void clear();

private:
  struct Buffer {
    Allocation allocation;
    bool written = false, accessed = false;
    /// For a sink, its writer and its pointer.
    std::pair<const void *, const void *> sink = {};
  };

  bool writesASymbol(const std::vector<Symbol> &symbols);

  std::vector<Buffer> buffers_;
  /// The handle and the address of each variable that a launch has read.
  std::vector<std::pair<const void *, std::uintptr_t>> symbols_;
};

} // namespace maps::runtime
