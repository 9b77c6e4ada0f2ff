// Whether a launch's loads can be staged in shared memory, and in which tiles.
#pragma once

#include "maps/launch/linear.h"

#include <initializer_list>
#include <utility>

namespace maps {

/// A tile of `width` points along x by `height` along `axis`, which takes `depth` steps at a time.
struct TileShape {
  int axis, width, height, depth;
  /// Its rate on a large grid, against the body's other shapes.
  int speed;
  /// The untiled copy is faster if the points fill a smaller percentage of the tiles.
  int leastFilled;
};

class StagedPlan {
public:
  StagedPlan(const Box &part, int processors) : part_(part), interior_(part), processors_(processors) {}

  /// Shrinks the interior until the constraint holds throughout. These come first.
  void require(const Constraint &constraint) { interior_ = boxWithin(interior_, constraint); }
  /// A loop has this many steps, and is worth staging from `fewest`.
  void sweep(Index steps, Index fewest);
  /// The untiled copy is as fast up to `steps` steps, if each multiprocessor has less `work`, in steps of a point.
  void declineSmall(Index steps, Index work);
  /// It is also as fast with more than `points` for each.
  void declineLarge(Index points);
  /// A load of `bytes` bytes that the source guards will be made anywhere between these distances from `array`.
  void unguard(const void *array, std::initializer_list<Linear> ends, Index bytes);

  /// Several blocks may share the loop's steps. A point's sums take this many bytes.
  void reassociate(int sumBytes) { sumBytes_ = sumBytes; }
  /// The loop adds up products of two floats. This one moves along `axis`, and by `stride` at each step.
  void factor(int axis, const void *array, const Linear &bytes, Index stride) {
    factors_[axis] = {bytes + reinterpret_cast<Index>(array), stride};
  }
  const std::pair<Linear, Index> &factor(int axis) const { return factors_[axis]; }

  /// The test that failed, or null.
  const char *failure() const { return failure_; }
  /// The number of the fastest shape. Or -1, and then `untiled` may say why.
  int choose(std::initializer_list<TileShape> shapes, const char *&untiled) const;

  struct Cut {
    Index across, down, tiles;
    /// The blocks that share each tile's sweep, and the steps of each.
    Index shares, steps;
  };
  Cut cut(const TileShape &shape) const;

  const Box &part() const { return part_; }
  const Box &interior() const { return interior_; }
  /// Of the longest loop.
  Index steps() const { return steps_; }

private:
  Index sharesOf(Index tiles, Index tileBytes) const;

  Box part_, interior_;
  int processors_;
  Index steps_ = 1;
  int sumBytes_ = 0;
  std::pair<Linear, Index> factors_[2];
  const char *failure_ = nullptr, *declined_ = nullptr;
};

} // namespace maps
