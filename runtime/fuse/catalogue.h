// Numbers the outlines that a loop's launches have, so that its plans can be remembered.
#pragma once

#include "fuse/slides.h"

#include <deque>
#include <optional>
#include <span>

namespace maps::fuse {

using StageCopy = std::vector<std::max_align_t>;
StageCopy copyOf(const Member &member, const void *stage);

/// The launches of one kernel with the same pointers and geometry. An access whose place drifts from one launch to the
/// next, as `source[t]` does, is taken to be anywhere.
struct Entry {
  int number = 0;
  const Fusion *fusion = nullptr;
  int member = 0;
  Outline outline;
  /// By array; empty where it has no piece.
  std::vector<Allocation> allocations;
  /// Where the variables lie that it reads by name.
  std::vector<Allocation> variables;
  /// By piece.
  std::vector<bool> drifts;
  /// Why a launch cannot wait for others, or null.
  const char *mustRunNow = nullptr;
  /// Such a launch has been queued before.
  bool queued = false;
  /// Whether a run of its launches suits the register schedules, once that is known.
  std::optional<bool> repeats;

private:
  friend class Catalogue;
  /// One such launch; empty once any access drifts.
  StageCopy stage_;
  bool superseded_ = false;
  std::vector<std::pair<const void *, std::uint64_t>> allocationIds_;
  std::uint64_t checked_ = 0;
};

class Catalogue {
public:
  struct Found {
    /// Null where an allocation has been freed since the entry was made. The caller must then clear().
    Entry *entry;
    /// A bit for each array that the launch writes only where the kernel has not since this bit was last clear.
    std::uint32_t fresh;
  };
  Found find(const Fusion &fusion, int member, const void *stage);

  /// Buffers may have been freed.
  void distrust() { ++epoch_, slides_.distrust(); }
  bool isFull() const { return entries_.size() > 256; }
  void clear() { entries_.clear(), trails_.clear(), slides_ = {}; }

private:
  /// Evenly spaced writes by one kernel through one pointer.
  struct Trail {
    const Kernel *kernel;
    const char *pointer;
    Access last;
    Index spacing = 0, count = 0;
  };

  Entry &enter(const Fusion &fusion, int member, const void *stage);
  void findDrifts(Entry &entry, std::span<Entry *const> variants) const;
  bool isCurrent(Entry &entry) const;
  std::uint32_t follow(const Kernel *kernel, const Outline &outline);

  std::deque<Entry> entries_;
  std::vector<Trail> trails_;
  Slides slides_;
  /// Kept for its capacity.
  Outline latest_;
  std::uint64_t epoch_ = 1;
};

} // namespace maps::fuse
