// Picks the schedules for a body, from its views and its cost.
#pragma once

#include "analysis/views.h"

namespace mapsc::schedule {

struct Schedule {
  enum class Kind : std::uint8_t {
    Stream, ///< each thread holds its window in registers, and marches along the slowest axis
    Tile,   ///< each block stages its window in shared memory
  };
  Kind kind;
  /// The points that a thread computes together, along each axis.
  std::array<int, analysis::maxRank> points;
  int threads;
  /// How many times a streaming thread moves on.
  int steps = 1;

  int pointCount() const { return points[0] * points[1] * points[2]; }
};

struct Body {
  int rank;
  llvm::ArrayRef<analysis::View> views;
  /// Roughly the instructions for one point.
  int operations;
  /// Some tap's offset comes from a loop that was not unrolled, so registers cannot hold the window.
  bool indexed;
};

struct Choice {
  /// The launcher takes the first that suits the launch's alignment and size. Empty where the window is too large.
  std::vector<Schedule> schedules;
  /// A thread's points go through the body together, a row of taps at a time, so that few taps are live at once.
  bool lockstep = false;
};

Choice choose(const Body &body);

/// For --explain.
std::string describe(const Schedule &schedule, int rank);

} // namespace mapsc::schedule
