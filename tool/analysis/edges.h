// The edges of a grid, and what holds for a point that is far from all of them.
//
// Nothing here needs to be right for results to be. Each decision is recorded as a bound on the interior, and a point
// outside those bounds runs the user's own edge logic. A poor guess only makes the interior small.
#pragma once

#include "analysis/algebra.h"

namespace mapsc::analysis {

struct Access;
struct Mapping;

/// A constant below this is never taken for an extent.
inline constexpr std::int64_t leastExtent = 14;

class Edges {
public:
  /// Learns from the guards and clamps of a body that was evaluated for any point. `radii` are claimed windows.
  Edges(llvm::ArrayRef<Access> accesses, const Mapping &mapping, llvm::ArrayRef<Poly> radii, Algebra &algebra);

  /// Whether the affine `value` is at least zero in the interior; nothing where it changes sign far from any edge.
  std::optional<bool> holds(const Poly &value) const;
  /// Whether a term stands for a few points, as a radius does, and not for an extent.
  bool isSmall(const Monomial &monomial) const;
  /// The same edges once an argument has a known value.
  Edges with(AtomRef argument, std::int64_t value, Algebra &algebra) const;

  /// The uniform conditions that hold in the interior.
  std::vector<Cond> given;
  /// Loops sweep whole axes, so no point is far from a counter's values.
  bool sweeps = false;

private:
  /// The interior has form >= bound or, at a high edge, form < bound.
  struct Edge {
    Poly form, bound;
    bool high = false;
    auto operator<=>(const Edge &) const = default;
  };
  /// The edge that has value >= 0 on its inner side.
  static std::optional<Edge> edgeOf(const Poly &value);
  static std::optional<Edge> clampedAt(AtomRef piece, llvm::function_ref<Poly(const Poly &)> plain, Algebra &algebra);
  const Edge *nearest(const Edge &test) const;
  bool isLarge(const Poly &bound) const;
  bool looksHigh(const Edge &edge) const;
  void learn(const Edge &edge);
  void learnFrom(AtomRef piece, Algebra &algebra);

  std::vector<Edge> edges_;
  std::set<AtomRef> small_;
};

/// Simplifies values for a point in the interior. What that relies on goes into `assumed`, as values not below zero.
class Interior {
public:
  Interior(const Edges &edges, Algebra &algebra);

  /// The condition, with the parts that the interior decides taken out.
  Cond decide(Cond condition, std::set<Poly> &assumed);
  /// An affine polynomial, apart from any pointer in it, if there is one for `poly`; else `poly`.
  Poly resolve(const Poly &poly, std::set<Poly> &assumed);

private:
  struct Resolved {
    Poly value;
    std::set<Poly> needs;
  };
  Poly simplify(const Poly &poly, std::set<Poly> &needs);
  Resolved simplify(AtomRef atom);
  bool assume(const Poly &value, std::set<Poly> &needs);

  const Edges &edges_;
  Algebra &algebra_;
  std::map<AtomRef, Resolved> atoms_;
  std::map<Cond, std::pair<Cond, std::set<Poly>>> conditions_;
};

/// Values free of loop counters, the least of which is the least that `value` takes; nothing if a loop has no bound.
std::optional<std::vector<Poly>> extremesOf(const Poly &value);

/// How many times `divisor` goes into `value`: exactly for each coordinate that it can, and to the nearest for the
/// rest.
Poly nearestMultiple(const Poly &value, const Poly &divisor);

} // namespace mapsc::analysis
