// How a launch's threads become the points of a grid.
#pragma once

#include "analysis/algebra.h"
#include "ir/kernel.h"

namespace mapsc::analysis {

inline constexpr int maxRank = 3;

struct Axis {
  Atom *coordinate;
  /// Nothing where only the body's own test ends it, as for a loop.
  std::optional<Poly> extent;
  /// Its points are iterations of one thread, not threads.
  bool sequential = false;
};

/// The thread, and the iteration of each lifted loop, that a point stands for.
struct Phase {
  /// By built-in id and dimension.
  std::map<std::pair<ir::Op, int>, Poly> ids;
  /// The thread exists where none of these is negative.
  std::vector<Poly> guards;
  /// Then these are not negative either: a lifted loop that is still running passed its test at the start.
  std::vector<Poly> implied;
};

struct Mapping {
  /// Fastest in memory first.
  std::vector<Axis> axes;
  /// A point runs the body once for each; there are several where a point covers both parities of an axis, or tries
  /// both values of a Parity leaf.
  std::vector<Phase> phases;
  /// Uniform values that must not be negative.
  std::vector<Poly> preconditions;
  /// Values that must not be negative at any point, or a lifted loop's counter overflows.
  std::vector<Poly> conditions;
  /// A block is taken to be as large as the constant that its id is multiplied by.
  bool guessesBlock = false;
  /// A point covers several threads.
  bool unfolds = false;
  /// Its points are whole blocks, in which threads that store nothing still count. A thread's ids are uniform values.
  bool ofBlocks = false;

  int rank() const { return static_cast<int>(axes.size()); }
  bool isOnePoint() const { return rank() == 1 && axes[0].extent == 1; }
};

/// Finds the axes from the addresses that `body` stores to. `loops` of its loops have been lifted, and `rowLengths` are
/// the extents that a `shape` claims. The result may have more than maxRank axes. It has none if nothing is
/// stored, or if a lifted loop's tests do not bound its iterations.
Mapping findMapping(const ir::Block &body, int loops, llvm::ArrayRef<Poly> rowLengths, Algebra &algebra,
                    ir::Pool &pool);

} // namespace mapsc::analysis
