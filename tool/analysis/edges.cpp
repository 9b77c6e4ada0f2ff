#include "analysis/edges.h"

#include "analysis/evaluate.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace mapsc::analysis {

using Kind = Atom::Kind;

namespace {

/// A test this many points from an edge, or fewer, is taken to be about that edge.
constexpr std::int64_t nearEdge = 256;

Poly withoutPointer(const Poly &poly) {
  return poly.filter([](const Monomial &monomial, std::int64_t) {
    return !hasKind(monomial, Kind::Array) && !hasKind(monomial, Kind::Object);
  });
}

} // namespace

std::optional<std::vector<Poly>> extremesOf(const Poly &value) {
  // The innermost loop is the last one made, and its bound may depend on the others.
  std::vector<AtomRef> atoms = value.atoms();
  auto found = llvm::find_if(llvm::reverse(atoms), [](AtomRef atom) { return atom->kind == Kind::Counter; });
  if (found == atoms.rend()) return std::vector{value};
  AtomRef counter = *found;
  auto slope = value.coefficientOf(counter).constant();
  std::vector<Poly> ends, extremes;
  if (!slope || *slope > 0) ends.emplace_back(0);
  if (!slope || *slope < 0) {
    if (!counter->bounded || !isAffine(counter->a)) return std::nullopt;
    ends.push_back(counter->a);
  }
  for (const Poly &end : ends) {
    Poly there = value.substitute(counter, end);
    auto inner = isAffine(there) ? extremesOf(there) : std::nullopt;
    if (!inner) return std::nullopt;
    llvm::append_range(extremes, *inner);
  }
  return extremes;
}

Poly nearestMultiple(const Poly &value, const Poly &divisor) {
  if (divisor == 0) return 0;
  Poly multiple;
  for (AtomRef atom : value.atoms())
    if (atom->kind == Kind::Coordinate)
      multiple += divideExactly(value.coefficientOf(atom), divisor).value_or(0) * Poly(atom);
  const auto &[lead, factor] = *divisor.terms().rbegin();
  auto term = value.terms().find(lead);
  if (term == value.terms().end()) return multiple;
  return multiple + std::llround(static_cast<double>(term->second) / static_cast<double>(factor));
}

std::optional<Edges::Edge> Edges::edgeOf(const Poly &value) {
  Poly form = coordinatePart(value), rest = value - form;
  // Constants in a padded pitch may have either sign, as in y * (w - 2), so each axis's leading term decides.
  int sign = 0;
  for (AtomRef atom : form.atoms()) {
    if (atom->kind != Kind::Coordinate) continue;
    int own = form.coefficientOf(atom).terms().rbegin()->second > 0 ? 1 : -1;
    if (sign == -own) return std::nullopt;
    sign = own;
  }
  if (!isAffine(value) || sign == 0) return std::nullopt;
  return sign > 0 ? Edge{form, -rest, false} : Edge{-form, rest + 1, true};
}

bool Edges::isSmall(const Monomial &monomial) const {
  return llvm::any_of(monomial, [&](AtomRef atom) { return atom->kind == Kind::Counter || small_.contains(atom); });
}

const Edges::Edge *Edges::nearest(const Edge &test) const {
  // In a flat index, a whole row or plane is a small step too.
  std::set<Monomial, MonomialOrder> strides;
  double step = 1;
  for (const auto &[monomial, coefficient] : test.form.terms()) {
    Monomial stride = monomial;
    llvm::erase_if(stride, [](AtomRef atom) { return atom->kind == Kind::Coordinate; });
    if (!stride.empty()) strides.insert(stride);
    if (stride.empty()) step = std::max(step, static_cast<double>(coefficient) / 16);
  }
  static const Edge origin;
  const Edge *best = nullptr;
  std::pair<std::size_t, std::int64_t> least;
  auto consider = [&](const Edge &edge) {
    Poly gap = test.bound - edge.bound, variable = gap.variablePart();
    auto isLarge = [&](const auto &term) { return !isSmall(term.first) && !strides.contains(term.first); };
    std::pair distance(variable.terms().size(), std::abs(gap.constantTerm()));
    if (static_cast<double>(distance.second) > nearEdge * step || llvm::any_of(variable.terms(), isLarge) ||
        (best && distance >= least))
      return;
    best = &edge;
    least = distance;
  };
  for (const Edge &edge : edges_)
    if (edge.form == test.form) consider(edge);
  consider(origin);
  return best;
}

std::optional<bool> Edges::holds(const Poly &value) const {
  auto test = sweeps && hasKind(value, Kind::Counter) ? std::nullopt : edgeOf(value);
  const Edge *edge = test ? nearest(*test) : nullptr;
  return edge ? std::optional(edge->high == test->high) : std::nullopt;
}

bool Edges::isLarge(const Poly &bound) const {
  return llvm::any_of(bound.terms(), [&](const auto &term) {
    return term.first.empty() ? term.second >= leastExtent : term.second > 0 && !isSmall(term.first);
  });
}

/// Whether a bound that is near no known edge is more likely an extent than a margin.
bool Edges::looksHigh(const Edge &edge) const {
  bool anyHigh = false;
  for (const Edge &known : edges_) {
    if (known.form != edge.form || !known.high) continue;
    anyHigh = true;
    for (const auto &[monomial, coefficient] : edge.bound.terms())
      if (isLarge(Poly(monomial, coefficient)) && known.bound.terms().contains(monomial) &&
          (!monomial.empty() || 2 * coefficient > known.bound.constantTerm()))
        return true;
  }
  return !anyHigh && isLarge(edge.bound);
}

void Edges::learn(const Edge &edge) {
  const Edge *known = nearest(edge);
  // A small constant extent is near the origin, but is another edge.
  if (!known || (edge.high && !known->high && (edge.bound - known->bound).constant() >= leastExtent))
    edges_.push_back(edge);
}

/// A clamp keeps the coordinate on the inner side of its edge.
std::optional<Edges::Edge> Edges::clampedAt(AtomRef piece, llvm::function_ref<Poly(const Poly &)> plain,
                                            Algebra &algebra) {
  if (piece->kind != Kind::Select) return std::nullopt;
  bool first = !isUniform(plain(piece->a)), second = !isUniform(plain(piece->b));
  if (first == second) return std::nullopt;
  return edgeOf(plain(algebra.slack(first ? piece->condition : algebra.negate(piece->condition))));
}

/// Learns from a clamp, a mirror or a wrap in an address. Those inside it have been learnt from.
void Edges::learnFrom(AtomRef piece, Algebra &algebra) {
  std::set<Poly> ignored;
  Interior interior(*this, algebra);
  auto settled = [&](const Poly &value) { return interior.resolve(algebra.sensible(value), ignored); };
  Poly a = settled(piece->a), b = settled(piece->b);
  if (piece->kind == Kind::Quotient) {
    // The point's own coordinate needs no wrapping; it is being taken apart, as a batch is into images and channels.
    if (algebra.sensible(piece->a).atom()) return;
    auto edge = edgeOf(b - 1 - coordinatePart(a - nearestMultiple(a, b) * b));
    if (edge && (b.constant() ? looksHigh(*edge) : isLarge(edge->bound))) learn(*edge);
    return;
  }
  if (auto edge = clampedAt(piece, settled, algebra)) return learn(*edge);
  if (coordinatePart(a) == 0 || coordinatePart(b) == 0) return;
  for (Cond part : piece->condition->parts.empty() ? std::vector{piece->condition} : piece->condition->parts)
    if (auto edge = edgeOf(settled(algebra.slack(part))); edge && !edge->bound.constant() && isLarge(edge->bound))
      learn({edge->form, edge->bound, true});
}

Edges::Edges(llvm::ArrayRef<Access> accesses, const Mapping &mapping, llvm::ArrayRef<Poly> radii, Algebra &algebra) {
  auto sensible = [&](const Poly &value) { return algebra.sensible(value); };
  auto edgesOf = [&](llvm::ArrayRef<Cond> conditions) {
    std::set<Edge> guards;
    for (Cond part : conditions)
      if (part->kind == Condition::Kind::NotNegative)
        if (auto edge = edgeOf(sensible(part->value))) guards.insert(*edge);
    return guards;
  };

  // Every polynomial under the addresses and guards, and the clamps and remainders among them.
  std::vector<AtomRef> pieces;
  std::vector<Cond> tests;
  PolyWalker inCount([&](const Poly &poly) {
    for (AtomRef atom : poly.atoms())
      if (atom->uniform) small_.insert(atom);
  });
  PolyWalker collect([&](const Poly &poly) {
    for (AtomRef atom : poly.atoms()) {
      if (atom->kind == Kind::Counter && atom->bounded) inCount(sensible(atom->a));
      // An entry of a table in constant memory is an offset, as in a lattice's velocities.
      if (atom->uniform && atom->op == ir::Op::Load && !atom->isLoaded() && !atom->variable->scalar &&
          atom->variable->element)
        small_.insert(atom);
      if ((atom->kind == Kind::Select && !atom->likely) || atom->kind == Kind::Quotient)
        if (!atom->uniform && !llvm::is_contained(pieces, atom)) pieces.push_back(atom);
    }
  });
  for (const Poly &radius : radii)
    for (AtomRef atom : sensible(radius).atoms()) small_.insert(atom);
  std::set<Edge> guards;
  for (const Access &access : accesses) {
    collect(access.address);
    for (Cond part : access.path) {
      collect(part);
      tests.push_back(part);
    }
    guards.merge(edgesOf(conjunctsOf(algebra.all(access.path))));
  }
  std::vector<Cond> common = guardsOfAllStores(accesses, algebra);
  llvm::append_range(edges_, edgesOf(common));
  // A launch is rounded up to whole blocks, so neither its size nor the rows that a flat id makes of it are an edge.
  for (const Axis &axis : mapping.axes)
    if (axis.extent && !anyAtom(*axis.extent, [](AtomRef atom) { return atom->op == ir::Op::GridDim; }))
      edges_.push_back({Poly(axis.coordinate), *axis.extent, true});
  for (const Phase &phase : mapping.phases)
    for (const Poly &guard : phase.guards)
      if (auto edge = edgeOf(guard)) edges_.push_back(*edge);
  // A radius that bounds a clamped loop brings the extent into the loop's count with it.
  std::vector<Edge> certain = edges_;
  for (AtomRef piece : pieces)
    if (auto edge = clampedAt(piece, sensible, algebra)) certain.push_back(*edge);
  for (const Edge &edge : certain)
    for (const auto &[monomial, coefficient] : edge.bound.terms())
      for (AtomRef atom : edge.high &&coefficient > 0 ? monomial : Monomial()) small_.erase(atom);
  for (const Access &access : accesses) {
    Poly address = sensible(access.address);
    for (const auto &[monomial, coefficient] : address.terms())
      if (hasKind(monomial, Kind::Coordinate) || hasKind(monomial, Kind::Select))
        for (AtomRef pitch : monomial)
          if (pitch->uniform && monomial.size() > 1 && !hasKind(monomial, Kind::Counter)) small_.erase(pitch);
  }

  // The guard of one access is an edge if it lies where an edge would, and no other access is on its far side.
  for (const Edge &edge : guards)
    if (edge.high == looksHigh(edge) && !guards.contains({edge.form, edge.bound, !edge.high})) learn(edge);
  llvm::sort(pieces, [](AtomRef a, AtomRef b) { return a->number < b->number; });
  for (AtomRef piece : pieces) {
    learnFrom(piece, algebra);
    if (piece->condition) tests.push_back(piece->condition);
  }
  // Failing all else, the largest extent that an axis is compared with ends it.
  std::set<Edge> compared;
  for (std::set<Cond> seen; !tests.empty();) {
    Cond test = tests.back();
    tests.pop_back();
    if (!seen.insert(test).second) continue;
    llvm::append_range(tests, test->parts);
    if (auto edge = test->kind == Condition::Kind::NotNegative ? edgeOf(sensible(test->value)) : std::nullopt)
      compared.insert({edge->form, edge->bound, true});
  }
  for (const Edge &edge : llvm::reverse(compared))
    if (looksHigh(edge) && !guards.contains({edge.form, edge.bound, false})) learn(edge);
  std::ranges::copy_if(common, std::back_inserter(given), [](Cond guard) { return guard->uniform; });
}

Edges Edges::with(AtomRef argument, std::int64_t value, Algebra &algebra) const {
  Edges result = *this;
  Algebra::Rewriter fix(algebra,
                        [&](AtomRef atom) { return atom == argument ? std::optional<Poly>(value) : std::nullopt; });
  for (Edge &edge : result.edges_) edge = {fix(edge.form), fix(edge.bound), edge.high};
  for (Cond &condition : result.given) condition = fix(condition);
  std::erase_if(result.given, [&](Cond condition) { return condition == algebra.never(); });
  return result;
}

Interior::Interior(const Edges &edges, Algebra &algebra) : edges_(edges), algebra_(algebra) {
  for (Cond given : edges.given) {
    std::vector<Poly> needs;
    needs.push_back(algebra.assumeLikely(algebra.slack(given), needs));
    conditions_[given] = {algebra.always(), {needs.begin(), needs.end()}};
    conditions_[algebra.negate(given)] = {algebra.never(), {needs.begin(), needs.end()}};
  }
}

bool Interior::assume(const Poly &value, std::set<Poly> &needs) {
  auto extremes = isAffine(value) ? extremesOf(value) : std::nullopt;
  if (!extremes) return false;
  for (const Poly &extreme : *extremes) {
    Poly plain = simplify(extreme, needs);
    if (algebra_.range(plain).hi < 0) return false;
    if (algebra_.range(plain).lo < 0) needs.insert(plain);
  }
  return true;
}

Interior::Resolved Interior::simplify(AtomRef atom) {
  std::set<Poly> needs;
  if (atom->kind == Kind::Select && atom->likely) {
    for (Cond part : conjunctsOf(atom->condition)) {
      // A bound on a remainder or a clamp can be assumed once that is settled.
      if (!assume(simplify(algebra_.slack(part), needs), needs)) return {algebra_.opaque(atom->range), {}};
    }
    Poly value = simplify(atom->a, needs);
    return {value, needs};
  }
  if (atom->uniform) {
    std::vector<Poly> conditions;
    Poly value = algebra_.assumeLikely(Poly(atom), conditions);
    return {value, {conditions.begin(), conditions.end()}};
  }
  if (atom->kind == Kind::Select) {
    Cond condition = decide(atom->condition, needs);
    Poly a = condition == algebra_.never() ? 0 : simplify(atom->a, needs);
    Poly b = condition == algebra_.always() ? 0 : simplify(atom->b, needs);
    return {algebra_.select(condition, a, b), needs};
  }
  if (atom->kind == Kind::Quotient) {
    Poly a = simplify(atom->a, needs), b = simplify(atom->b, needs);
    Poly multiple = nearestMultiple(a, b), remainder = a - multiple * b;
    if (isUniform(b) && edges_.holds(remainder) == true && edges_.holds(b - 1 - remainder) == true &&
        assume(remainder, needs) && assume(b - 1 - remainder, needs))
      return {multiple, needs};
    return {algebra_.quotient(a, b), needs};
  }
  return {Poly(atom), {}};
}

Poly Interior::simplify(const Poly &poly, std::set<Poly> &needs) {
  return Algebra::Rewriter(algebra_, [&](AtomRef atom) {
    auto known = atoms_.find(atom);
    if (known == atoms_.end()) known = atoms_.emplace(atom, simplify(atom)).first;
    needs.insert(known->second.needs.begin(), known->second.needs.end());
    return known->second.value;
  })(poly);
}

Poly Interior::resolve(const Poly &poly, std::set<Poly> &assumed) {
  std::set<Poly> needs;
  Poly result = simplify(poly, needs);
  if (!isAffine(withoutPointer(result))) return poly;
  assumed.merge(needs);
  return result;
}

Cond Interior::decide(Cond condition, std::set<Poly> &assumed) {
  auto known = conditions_.find(condition);
  if (known == conditions_.end()) {
    std::set<Poly> needs;
    Cond result = condition;
    if (condition->kind != Condition::Kind::NotNegative) {
      llvm::SmallVector<Cond> parts;
      for (Cond part : condition->parts) parts.push_back(decide(part, needs));
      result = condition->kind == Condition::Kind::All ? algebra_.all(parts) : algebra_.any(parts);
    } else if (!condition->uniform) {
      Poly value = simplify(condition->value, needs);
      Cond simpler = algebra_.notNegative(value);
      auto holds = edges_.holds(value);
      if (simpler == algebra_.always() || simpler == algebra_.never())
        result = simpler;
      else if (holds && assume(*holds ? value : -value - 1, needs))
        result = *holds ? algebra_.always() : algebra_.never();
      else
        needs.clear();
    }
    known = conditions_.emplace(condition, std::pair(result, std::move(needs))).first;
  }
  assumed.insert(known->second.second.begin(), known->second.second.end());
  return known->second.first;
}

} // namespace mapsc::analysis
