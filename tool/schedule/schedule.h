// Picks the schedules for a body, from its views and its cost.
#pragma once

#include "analysis/views.h"

namespace mapsc::schedule {

struct Schedule {
  enum class Kind : std::uint8_t {
    Stream, ///< each thread holds its window in registers, and marches along the slowest axis
    Tile,   ///< each block stages its window in shared memory
    Gather, ///< as Stream, but a block runs many tiles and gathers their totals
  };
  Kind kind;
  /// The points that a thread computes together, along each axis.
  std::array<int, analysis::maxRank> points;
  int threads;
  /// The most times that a thread moves on along the slowest axis; the launcher takes fewer for a small grid.
  int steps = 1;
  /// Inputs are fetched into the L2 cache ahead of their loads.
  bool fetches = true;
  /// The most threads along x in a streaming block.
  int lanes = 128;

  int pointCount() const { return points[0] * points[1] * points[2]; }
};

struct Choice {
  /// The launcher takes the first that suits the launch's alignment and size. Empty where the window is too large.
  std::vector<Schedule> schedules;
  /// A thread's points go through the body together, a row of taps at a time, so that few taps are live at once.
  bool lockstep = false;
  /// With fewer points than this for each multiprocessor, the caches hold the grid and the untiled copy is as fast.
  int fewestPoints = 0;
};

/// `code` has been staged. With `single`, one schedule serves every alignment, which saves compile time.
Choice choose(const ir::Block &code, llvm::ArrayRef<analysis::View> views, int rank, bool single);

/// The same for a body with totals. Each point keeps `held` slots and terms in registers.
Choice chooseGather(const ir::Block &code, llvm::ArrayRef<analysis::View> views, int rank, int held);

/// Roughly the instructions in staged code.
int operationsIn(llvm::ArrayRef<ir::Stmt> code);
/// Whether some tap's offset comes from a loop that was not unrolled, so that registers cannot hold the window.
bool isIndexed(const ir::Block &code);

/// The template in <maps/device/> that runs it.
std::string typeOf(const Schedule &schedule);
/// For --explain.
std::string describe(const Schedule &schedule, int rank);

} // namespace mapsc::schedule
