// The launches of one kernel that were planned, and then ran untiled.
#pragma once

#include "maps/box.h"

namespace maps {

/// A key is a hash of a launch's sizes and alignments. Running untiled is always right, so a false match only costs
/// time.
class Declined {
public:
  /// How many launches an answer serves. A key does not tell allocations apart, so none is kept for good.
  static constexpr int lifetime = 256;

  /// What the log called the launch with this key; null if it must be planned.
  const char *find(Index key) {
    for (Entry &entry : entries_)
      if (entry.key == key && entry.uses > 0) {
        --entry.uses;
        return entry.schedule;
      }
    return nullptr;
  }

  void add(Index key, const char *schedule) { entries_[added_++ % capacity] = {key, schedule, lifetime}; }

private:
  /// Enough for the levels of a multigrid.
  static constexpr unsigned capacity = 16;
  struct Entry {
    Index key = 0;
    const char *schedule = nullptr;
    int uses = 0;
  };
  Entry entries_[capacity];
  unsigned added_ = 0;
};

} // namespace maps
