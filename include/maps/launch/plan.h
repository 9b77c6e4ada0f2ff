// Where a launch's interior lies, and how it is cut into tiles.
#pragma once

#include "maps/launch/host.h"
#include "maps/launch/linear.h"

#include <cstddef>

namespace maps {

struct Footprint;

/// A grid of cells in an array, one for each point.
struct View {
  bool output = false;
  int cell = 0, alignment = 1;
  /// What a point reads around its cell: bytes along x, then rows and planes.
  Box reach;
  int array = 0;
  /// Of each point's cell; absolute.
  Linear address;
};

class Plan {
public:
  /// `views` have their reach and sizes set, and outlive the plan.
  Plan(const Box &part, int rank, View *views, int count, host::Gpu gpu)
      : part_(part), interior_(part), rank_(rank), views_(views), count_(count), gpu_(gpu) {}

  /// Shrinks the interior until the constraint holds throughout.
  void require(const Constraint &constraint) { interior_ = boxWithin(interior_, constraint); }
  void view(int number, int array, const void *pointer, const Linear &bytes);
  void reach(int number, int axis, Index offset);

  /// Makes the tests that do not depend on the schedule, and keeps every load inside its allocation.
  /// Returns the test that failed, or null.
  const char *settle();

  /// As settle(), for launches that swap the views `input` and `output`. A point reads the cells in `reach` around it.
  const char *settleRepeats(const Footprint &footprint, int input, int output, const Box &reach) const;

  /// Turns the footprint of one such launch into that of a pass of `steps`.
  void deepen(Footprint &footprint, int input, int output, const Box &reach, int steps) const;

  /// Lays a 1-D interior out as rows of `length` points, dropping what does not fill one.
  void fold(Index length);
  /// Drops the rows and planes that do not fill a thread's.
  void roundDown(Index rows, Index planes);
  /// The first column of the first tile: at or before the interior, where the first output's rows are best aligned.
  /// With no output, the last input's.
  Index firstColumn(Index most) const;
  /// The largest power of two, up to 256, that divides the address of `column` in each of a view's rows.
  Index alignmentAt(int number, Index column) const;

  const Box &part() const { return part_; }
  const Box &interior() const { return interior_; }
  /// The interior in the launch's own coordinates, which differ once it is folded.
  Box covered() const;
  /// The most steps of `points` points, up to `most`, that leave each multiprocessor `threads` threads to run.
  int stepsFor(int points, int threads, int most) const;
  /// How many points ahead of its own a thread fetches inputs into the L2 cache.
  Index pointsAhead() const;
  Index foldLength() const { return foldLength_; }
  int rank() const { return rank_; }
  const View &operator[](int number) const { return views_[number]; }

private:
  static Index alignmentOf(Index address, const View &view);

  Box part_, interior_;
  int rank_;
  View *views_;
  int count_;
  host::Gpu gpu_;
  Index foldLength_ = 0;
};

/// The points of a part that lie outside its interior, as boxes with consecutive runs of blocks.
struct Rim {
  struct Slab {
    int lo[maxRank];
    unsigned extent[maxRank];
    unsigned endBlock;
  };
  Slab slabs[2 * maxRank];
  unsigned blocks;
};

Rim rimOf(const Box &part, const Box &interior, int threads);

} // namespace maps
