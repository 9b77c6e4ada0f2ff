// Remembers the statements whose few launches between two pauses gain nothing from the queue, and so should skip it.
#pragma once

#include "maps/runtime.h"

#include <array>

namespace maps::fuse {

/// What became of the launches between two pauses.
struct RunSummary {
  bool fused = false;
  /// Their pointers or their geometry were new.
  bool planned = false;
};

class ShortRuns {
public:
  /// Counts a launch of this statement, and says whether it may run at once.
  bool skips(const Site &statement, const Config &config);
  /// Ends the run. There is no summary where every launch skipped the queue.
  void end(const RunSummary *summary);

private:
  struct Record {
    const Site *statement = nullptr;
    /// The runs in a row that did not pay, and those that may still skip.
    int wasted = 0, skips = 0;
    /// Of the largest launch.
    double threads = 0;
  };

  std::array<Record, 16> records_;
  std::size_t oldest_ = 0;
  /// For the run that is open.
  Record *record_ = nullptr;
  Index launches_ = 0;
  double threads_ = 0;
};

} // namespace maps::fuse
