// A body whose loads a block stages in shared memory: loops that sweep an axis, or a transposition.
#pragma once

#include "analysis/address.h"
#include "analysis/evaluate.h"

namespace mapsc::staging {

/// A load that is staged. Its place in Body::strands numbers its taps.
struct Strand {
  /// At step 0.
  analysis::Address address;
  /// The bytes from one step to the next.
  analysis::Poly stride;
  ir::Type type;
  /// The axis along which it moves within a tile, or `common`.
  int axis = 0;
  static constexpr int common = -1;
  /// In a transposition, further bytes that depend on quotients of y and z, as where z stands for two axes.
  analysis::Poly jump;

  /// Which of its elements lie next to each other, as in <maps/device/strand.h>.
  enum class Adjacent : std::uint8_t { Points, Steps, Unknown };
  Adjacent adjacent() const;
};

/// A stretch of the body that all of a block's points go through together.
struct Part {
  enum class Kind : std::uint8_t {
    Each,  ///< `code`, for one point after another
    Sweep, ///< the same `count` times, with `strands` staged
    Loop,  ///< `parts`, `count` times
  };
  Kind kind = Kind::Each;
  /// All points make the `early` loads before any runs `code`.
  ir::Block early, code;
  /// `code` must not run for a point that is outside the interior or has ended.
  bool guarded = false;
  ir::VariableRef counter = nullptr;
  analysis::Poly count;
  std::vector<int> strands;
  std::vector<Part> parts;
};

/// A load that the source guards and the body does not. Its `bytes` bytes lie between the `ends`.
struct Unguarded {
  analysis::AtomRef array;
  std::set<analysis::Poly> ends;
  int bytes;
};

/// A sweep that adds `scale` times the product of its two strands to `sum`, and may do so in any order.
struct Product {
  ir::VariableRef sum;
  ir::ExprRef scale;
};

struct Schedule {
  /// The tile's points, and a thread's.
  int width, height, columns, rows;
  int threads, residents;
  /// The steps in a chunk, and in a run without a branch; 0 for a transposition.
  int depth, unroll;
  int speed;
};

struct Body {
  /// None for a transposition.
  std::vector<Part> parts;
  /// What follows them. A batch of points makes the `early` loads before any of them runs `closing`.
  ir::Block early, closing;
  std::vector<Strand> strands;
  /// A tile spreads along x and, if it `hasRows`, along this axis.
  int axis = 1;
  bool hasRows = false;
  /// The registers that outlive a part, and the objects in a thread's memory.
  ir::VariableSet perPoint, objects;
  /// Set where a point can end before the last sweep; false once it has.
  ir::VariableRef active = nullptr;

  /// It is right where none of these is negative, and all of the `conditions` on arguments hold.
  std::vector<analysis::Poly> bounds;
  std::vector<ir::ExprRef> conditions;
  std::vector<Unguarded> unguarded;
  /// The arrays with elements that stay in registers while a loop updates them.
  std::set<analysis::AtomRef> accumulated;

  std::optional<Product> product;
  /// Several blocks may share the steps of its sweep, and add up these registers afterwards.
  std::vector<ir::VariableRef> sums;
  /// A point that is still active after the first part has stored nothing, so it may start again by itself.
  bool restarts = false;
  /// Why the source is faster as it is.
  std::optional<ir::Refusal> drawback;

  std::vector<Schedule> schedules;
  /// The untiled copy is as fast outside these limits, which are those of maps::StagedPlan; 0 is no limit.
  int fewestSteps = 0, mostPoints = 0, smallSteps = 0, smallWork = 0;

  bool transposes() const { return parts.empty(); }
};

/// Visits parents first.
template <class Parts, class Visit> void forEachPart(Parts &parts, Visit visit) {
  for (auto &part : parts) {
    visit(part);
    forEachPart(part.parts, visit);
  }
}

/// `evaluation` is for the interior, and has no dead code. Nothing where no loop can be staged.
std::optional<Body> findSweeps(const analysis::Evaluation &evaluation, const analysis::Mapping &mapping,
                               analysis::Algebra &algebra, ir::Pool &pool);

/// The same for loads that are adjacent along another axis than the stores.
std::optional<Body> findTransposition(const analysis::Evaluation &evaluation, const analysis::Mapping &mapping,
                                      analysis::Algebra &algebra, ir::Pool &pool);

} // namespace mapsc::staging
