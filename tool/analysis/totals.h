// Finds the atomics that schedules can gather before memory sees them, and checks `reductive` and `append`.
#pragma once

#include "analysis/evaluate.h"

namespace mapsc::analysis {

/// Updates of one kind to one array, which the kernel touches in no other way.
struct Total {
  enum class Shape : std::uint8_t {
    Scalar,    ///< one element
    Bins,      ///< elements that the point or the data picks
    Scattered, ///< as bins, but gathered only so that devices can share them
    Counter,   ///< one element, whose old values are the slots of lists
  };
  Shape shape = Shape::Scalar;
  AtomRef array = nullptr;
  ir::Update update;
  ir::Type type = ir::Type::I32;
  /// Of one element, in bytes from the array's pointer.
  Poly offset;
  /// Of bins; nothing where only their allocation tells.
  std::optional<Poly> count;
  /// The body itself keeps to that count.
  bool proved = false;
  ir::Location location;

  bool isExactSum() const { return update.kind == ir::Update::Kind::Add && ir::isFloat(type); }
  /// Few enough bins that every block's table has them all.
  bool isResident() const;
};

struct Totals {
  std::vector<Total> all;
  /// The arrays that are only stored to, and only at slots.
  std::vector<AtomRef> lists;
  std::vector<ir::Diagnostic> errors;
  /// Why an array that is claimed to hold totals has its atomics left as they are.
  std::optional<ir::Refusal> shortfall;

  bool holds(AtomRef array) const;
  bool hasCounters() const;
  /// How many are counters or exact sums, for which a schedule keeps a value for each point.
  int heldByPoint() const;
};

/// Marks the updates of totals and the stores to lists in the kernel's body.
Totals findTotals(ir::Kernel &kernel, Algebra &algebra);

} // namespace mapsc::analysis
