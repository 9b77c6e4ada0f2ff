// Makes and simplifies atoms and conditions, and turns them back into IR.
#pragma once

#include "analysis/poly.h"

namespace mapsc::analysis {

/// No coordinate passes this; the launcher sees to it. The slack lets an int hold a coordinate plus a small offset.
inline constexpr std::int64_t maxCoordinate = (1LL << 31) - (1LL << 20);

class Algebra {
public:
  Algebra();

  Atom &coordinate();
  Atom &counter(ir::VariableRef variable);
  Poly carried();
  Poly opaque(Range range = {});
  /// `expr` is a parameter, a launch dimension, or a load at a constant offset from a struct argument or a constant.
  Poly uniform(const ir::ExprRef &expr);
  /// The integer at `offset` bytes into `root`, an Array or an Object. Nothing unless `root` is among the steady ones
  /// and the host can compute the address.
  std::optional<Poly> loaded(ir::Type type, AtomRef root, const Poly &offset);
  Poly object(ir::VariableRef variable);
  Poly select(Cond condition, const Poly &a, const Poly &b, bool likely = false);
  Poly quotient(const Poly &a, const Poly &b);
  /// C's division, which rounds towards zero.
  Poly truncated(const Poly &a, const Poly &b);
  Poly remainder(const Poly &a, const Poly &b);
  Poly apply(ir::Op op, ir::Type type, const Poly &a, const Poly &b);
  /// The value of `type` that is congruent to `value`.
  Poly wrap(const Poly &value, ir::Type type);

  Cond always() const { return always_; }
  Cond never() const { return never_; }
  Cond notNegative(const Poly &value);
  Cond equal(const Poly &a, const Poly &b) { return all({notNegative(a - b), notNegative(b - a)}); }
  Cond all(llvm::ArrayRef<Cond> parts) { return join(Condition::Kind::All, parts); }
  Cond any(llvm::ArrayRef<Cond> parts) { return join(Condition::Kind::Any, parts); }
  Cond negate(Cond condition);
  Cond truth(const Poly &value);
  /// A value that is not negative just where `condition` holds.
  Poly slack(Cond condition);

  Range range(const Poly &value) const;

  /// A bound that the terms of `value` do not show. One that is `provisional` holds only if the launcher tests it.
  struct Fact {
    Poly value;
    Range range;
    bool provisional = false;
    /// Something has been concluded from the provisional bound.
    bool used = false;
  };
  void addFact(const Poly &value, Range range, bool provisional = false);
  const std::map<Poly, Fact> &facts() const { return facts_; }
  /// Records that 0 <= remainder < divisor.
  void addRemainder(const Poly &remainder, const Poly &divisor) { remainders_.emplace_back(remainder, divisor); }
  const std::vector<std::pair<Poly, Poly>> &remainders() const { return remainders_; }

  /// Records that `bit` is 0 or 1, so that a choice by it becomes arithmetic. Where it is x - 2 (x / 2), a bound on
  /// that quotient becomes one on x.
  void addBit(const Poly &bit);

  /// Replaces atoms at any depth, outermost first, and simplifies what is left.
  class Rewriter {
  public:
    using Rule = std::function<std::optional<Poly>(AtomRef)>;
    Rewriter(Algebra &algebra, Rule rule) : algebra_(algebra), rule_(std::move(rule)) {}
    Poly operator()(const Poly &poly);
    Cond operator()(Cond condition);

  private:
    const Poly &image(AtomRef atom);
    Algebra &algebra_;
    Rule rule_;
    std::map<AtomRef, Poly> atoms_;
    std::map<Cond, Cond> conditions_;
  };
  Poly substitute(const Poly &poly, AtomRef atom, const Poly &value);
  /// Takes the sensible side of each likely Select that `chosen` accepts, and lists the conditions for that.
  Poly assumeLikely(const Poly &poly, llvm::function_ref<bool(AtomRef)> chosen, std::vector<Poly> &conditions);
  Poly assumeLikely(const Poly &poly, std::vector<Poly> &conditions);
  /// The same without the conditions, so good only for guesses.
  Poly sensible(const Poly &poly);

  /// The pointers among the arguments, in order of first use.
  const std::vector<AtomRef> &arrays() const { return arrays_; }
  /// From now on, takes the integers in these arrays and variables to stay the same throughout a launch.
  void takeAsSteady(std::set<AtomRef> roots) { steady_ = std::move(roots); }
  /// The values that have been loaded from those.
  const std::vector<AtomRef> &loadedValues() const { return loaded_; }

private:
  Atom &add(Atom atom);
  Poly intern(Atom atom);
  Cond intern(Condition condition);
  Cond join(Condition::Kind kind, llvm::ArrayRef<Cond> parts);

  std::deque<Atom> atoms_;
  std::deque<Condition> conditions_;
  std::map<std::tuple<Atom::Kind, ir::Op, ir::Type, bool, int, Poly, Poly>, AtomRef> atomIndex_;
  std::map<std::tuple<Condition::Kind, Poly, std::vector<int>>, Cond> conditionIndex_;
  std::map<Cond, Cond> negations_;
  /// The unknown results of dividing by less than 1, and of a value in a type that it does not fit.
  std::map<std::pair<Poly, Poly>, Poly> oddQuotients_;
  std::map<std::pair<Poly, ir::Type>, Poly> overflows_;
  std::map<Poly, Fact> facts_;
  std::vector<std::pair<Poly, Poly>> remainders_;
  std::set<Poly> bits_;
  std::vector<AtomRef> arrays_, loaded_;
  std::set<AtomRef> steady_;
  Cond always_, never_;
};

/// Calls `visit` on each polynomial inside `poly` or `condition`, at any depth, and on `poly` itself; once for each
/// atom.
class PolyWalker {
public:
  explicit PolyWalker(std::function<void(const Poly &)> visit, bool intoLoopBounds = true)
      : visit_(std::move(visit)), intoLoopBounds_(intoLoopBounds) {}
  void operator()(const Poly &poly);
  void operator()(Cond condition);

private:
  std::function<void(const Poly &)> visit_;
  bool intoLoopBounds_;
  std::set<const void *> seen_;
};

/// Whether `test` accepts an atom of `poly`, at any depth.
bool anyAtom(const Poly &poly, llvm::function_ref<bool(AtomRef)> test);
/// Whether toExpr can compute it: it holds no data and no address.
bool isComputable(const Poly &poly);
ir::ExprRef toExpr(const Poly &poly, ir::Type type);
ir::ExprRef toExpr(Cond condition);

/// Whether `values` cannot all be at least zero. It may miss a contradiction, but never invents one.
bool contradictory(std::vector<Poly> values);

} // namespace mapsc::analysis
