// An address with clamps, wraps and branches in it is affine in pieces. Each is found by taking cases on one of them at
// a time, and neighbouring pieces are then joined, so that a 13 x 13 window is described as briefly as a 3 x 3 one.
#include "analysis/footprint.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace mapsc::analysis {

using Kind = Atom::Kind;

namespace {

/// Past these, an access or an array may touch anything.
constexpr int maxCasesOfAccess = 400;
constexpr std::size_t maxTouchesOfArray = 200;
/// Reads this far apart, in bytes, rows and planes, are described apart.
constexpr std::array<std::int64_t, maxRank> bucket = {8192, 128, 32};

struct Case {
  Poly address;
  std::vector<Cond> conditions;
  std::vector<Poly> provided;
  /// The last value of each loop counter in the address.
  std::map<int, std::pair<AtomRef, Poly>> counters;
  bool unlikely = false;
};

class Splitter {
public:
  /// With `tight`, a test such as `x != w - 1` makes two cases, so that no piece has points that it excludes.
  Splitter(const Mapping &mapping, Algebra &algebra, Footprint &footprint, bool tight = false)
      : mapping_(mapping), algebra_(algebra), footprint_(footprint), tight_(tight) {}

  /// The affine conditions among `conditions`; `complete` says whether that is all of them.
  std::vector<Poly> affineParts(llvm::ArrayRef<Cond> conditions, bool &complete) {
    std::vector<Poly> values;
    for (std::vector<Cond> pending = conjunctsOf(algebra_.all(conditions)); !pending.empty();) {
      std::vector<Poly> needs;
      Poly value =
          algebra_.assumeLikely(algebra_.slack(pending.back()), [](AtomRef atom) { return atom->uniform; }, needs);
      pending.pop_back();
      // A test that every wrapped value fails, as in unsigned(x - 1) < w - 2, is a test on both sides.
      for (AtomRef atom : value.atoms())
        if (atom->likely && algebra_.range(value.substitute(atom, atom->b)).hi < 0) {
          value = value.substitute(atom, atom->a);
          llvm::append_range(pending, conjunctsOf(atom->condition));
          footprint_.preconditions.insert(needs.begin(), needs.end());
        }
      // It holds in some iteration only if it holds in the most favourable one.
      auto best = isAffine(value) ? extremesOf(-value) : std::nullopt;
      if (best) best->front() = algebra_.assumeLikely(best->front(), [](AtomRef atom) { return atom->uniform; }, needs);
      bool usable = best && best->size() == 1 && isComputable(best->front());
      complete &= usable && !hasKind(value, Kind::Counter);
      if (!usable) continue;
      values.push_back(-best->front());
      footprint_.preconditions.insert(needs.begin(), needs.end());
    }
    return strongest(values);
  }

  std::vector<Touch> split(const Access &access) {
    access_ = &access;
    touches_.clear();
    cases_ = 0;
    visit({access.address, access.path, {}, {}});
    if (cases_ <= maxCasesOfAccess) return std::move(touches_);
    touches_.clear();
    addAnywhere({access.address, access.path, {}, {}});
    return std::move(touches_);
  }

private:
  Case with(Case piece, AtomRef atom, const Poly &value, Cond condition) {
    Algebra::Rewriter rewrite(algebra_,
                              [&](AtomRef part) { return part == atom ? std::optional(value) : std::nullopt; });
    piece.address = rewrite(piece.address);
    for (Cond &part : piece.conditions) part = rewrite(part);
    for (Poly &part : piece.provided) part = rewrite(part);
    for (auto &counter : piece.counters) counter.second.second = rewrite(counter.second.second);
    piece.conditions.push_back(condition);
    return piece;
  }

  /// The innermost atom of `poly` that keeps it from being affine, and that cases can be taken on.
  AtomRef obstacleIn(const Poly &poly) {
    for (AtomRef atom : poly.atoms()) {
      if (atom->uniform || (atom->kind != Kind::Select && atom->kind != Kind::Quotient)) continue;
      AtomRef inner = atom->kind == Kind::Quotient ? obstacleIn(atom->a) : obstacleIn(atom->condition);
      return inner ? inner : atom;
    }
    return nullptr;
  }
  AtomRef obstacleIn(Cond condition) {
    if (condition->kind == Condition::Kind::NotNegative)
      return hasKind(condition->value, Kind::Opaque) ? nullptr : obstacleIn(condition->value);
    for (Cond part : condition->parts)
      if (AtomRef atom = obstacleIn(part)) return atom;
    return nullptr;
  }

  /// Visits `piece` once for each way in which `condition` can hold, so that every case has affine conditions.
  void visitWhere(const Case &piece, AtomRef atom, const Poly &value, Cond condition) {
    if (condition->kind != Condition::Kind::Any) return visit(with(piece, atom, value, condition));
    for (Cond part : condition->parts) visit(with(piece, atom, value, part));
  }

  void visitSelect(Case piece, AtomRef atom) {
    // A sum that overflows has no known value, but the launcher can test that this one does not.
    if (atom->likely && hasKind(atom->b, Kind::Opaque)) {
      // Where a guard looks at the sum, the guard may be what keeps the overflow away, or what lets it through.
      Poly path = algebra_.slack(algebra_.all(piece.conditions));
      bool guarded = anyAtom(path, [&](AtomRef part) { return part == atom; });
      // A value that has wrapped from just below zero is known to be large, which a later test may see.
      guarded |= algebra_.range(atom->b).lo > 0;
      for (Cond part : conjunctsOf(atom->condition))
        if (guarded) {
          Case overflow = with(piece, atom, atom->b, algebra_.negate(part));
          overflow.unlikely = true;
          visit(overflow);
        } else {
          piece.provided.push_back(algebra_.slack(part));
        }
      return visit(with(piece, atom, atom->a, guarded ? atom->condition : algebra_.always()));
    }
    visitWhere(piece, atom, atom->a, atom->condition);
    visitWhere(piece, atom, atom->b, algebra_.negate(atom->condition));
  }

  /// A wrapped coordinate lies in its own period or, near an edge, in the one to either side.
  void visitQuotient(const Case &piece, AtomRef atom) {
    std::vector<Poly> needs;
    Poly divisor = algebra_.assumeLikely(atom->b, [](AtomRef part) { return part->uniform; }, needs);
    Poly dividend = algebra_.assumeLikely(atom->a, [](AtomRef part) { return part->uniform; }, needs);
    footprint_.preconditions.insert(needs.begin(), needs.end());
    Poly usual = nearestMultiple(dividend, divisor), remainder = dividend - usual * divisor;
    auto from = [&](int period) { return algebra_.notNegative(remainder - period * divisor); };
    // A quotient is only ever taken of a value that is not negative, but `provided` must be tested where it is.
    auto exists = [&](int period) { return !piece.provided.empty() || usual.constant().value_or(2) + period >= 0; };
    for (int period : {0, -1, 1})
      if (exists(period))
        visit(with(piece, atom, usual + period, algebra_.all({from(period), algebra_.negate(from(period + 1))})));
    // Further off, the quotient is unknown to the address and to any guard that looks at it.
    for (bool above : {true, false}) {
      if (!above && !exists(-2)) continue;
      Case far = with(piece, atom, algebra_.opaque(), above ? from(2) : algebra_.negate(from(-1)));
      far.unlikely = true;
      visit(far);
    }
  }

  /// Visits both sides of a line of points that the piece leaves out, if there is one.
  bool visitSides(Case piece) {
    piece.conditions = conjunctsOf(algebra_.all(piece.conditions));
    auto line = llvm::find_if(piece.conditions, [&](Cond condition) {
      if (condition->kind != Condition::Kind::Any || condition->parts.size() != 2) return false;
      Poly side = algebra_.slack(condition->parts[0]);
      return isAffine(side) && coordinatePart(side) != 0 && side + algebra_.slack(condition->parts[1]) == -2;
    });
    if (line == piece.conditions.end()) return false;
    for (Cond side : (*line)->parts) *line = side, visit(piece);
    return true;
  }

  void visit(Case piece) {
    bool complete = true;
    std::vector<Poly> known = affineParts(piece.conditions, complete);
    for (const Axis &axis : mapping_.axes) known.emplace_back(axis.coordinate);
    if (cases_ > maxCasesOfAccess || algebra_.all(piece.conditions) == algebra_.never() || contradictory(known)) return;
    ++cases_;
    if (hasKind(piece.address, Kind::Opaque) || hasKind(piece.address, Kind::Carried)) return addAnywhere(piece);
    for (AtomRef atom : piece.address.atoms())
      if (atom->kind == Kind::Counter && atom->bounded) piece.counters.try_emplace(atom->number, atom, atom->a);

    // A clamp's other end often leaves a test that these points decide, such as whether the extent is at least 1.
    for (AtomRef atom : piece.address.atoms())
      for (bool holds : {true, false}) {
        if (!atom->uniform || atom->kind != Kind::Select || atom->likely) continue;
        std::vector<Poly> otherwise = known;
        otherwise.push_back(algebra_.slack(holds ? algebra_.negate(atom->condition) : atom->condition));
        if (contradictory(otherwise)) return visit(with(piece, atom, holds ? atom->a : atom->b, algebra_.always()));
      }

    AtomRef obstacle = obstacleIn(piece.address);
    for (const auto &counter : piece.counters) obstacle = obstacle ? obstacle : obstacleIn(counter.second.second);
    for (const Poly &part : piece.provided) obstacle = obstacle ? obstacle : obstacleIn(part);
    if (!obstacle && !(tight_ && visitSides(piece))) add(piece);
    if (!obstacle) return;
    if (obstacle->kind == Kind::Select) return visitSelect(piece, obstacle);
    visitQuotient(piece, obstacle);
  }

  Touch start(const Case &piece, bool &complete) {
    return {.kind = access_->stores ? Touch::Kind::MayWrite : Touch::Kind::Read,
            .where = affineParts(piece.conditions, complete),
            .bytes = ir::sizeOf(access_->type),
            .unlikely = piece.unlikely};
  }

  void addAnywhere(const Case &piece) {
    bool complete = true;
    Touch touch = start(piece, complete);
    for (AtomRef root : rootsOf(piece.address))
      if (root && root->kind == Kind::Array) touches_.emplace_back(touch).array = root;
  }

  /// A uniform bound on `value`, from adding to it values that are not negative.
  static std::optional<Poly> upperBound(Poly value, llvm::ArrayRef<Poly> notNegative) {
    auto size = [](const Poly &poly) {
      return std::pair(coordinatePart(poly).terms().size(), poly.variablePart().terms().size());
    };
    while (!notNegative.empty() && coordinatePart(value) != 0) {
      const Poly &best = std::ranges::min(notNegative, {}, [&](const Poly &known) { return size(value + known); });
      if (size(value + best).first >= size(value).first) break;
      value += best;
    }
    auto highest = isAffine(value) ? extremesOf(-value) : std::nullopt;
    if (!highest || highest->size() != 1 || !isUniform(highest->front())) return std::nullopt;
    return -highest->front();
  }

  void add(const Case &piece) {
    std::vector<Poly> needs;
    auto sensible = [&](const Poly &value) {
      return algebra_.assumeLikely(value, [](AtomRef atom) { return atom->uniform; }, needs);
    };
    bool complete = !access_->inLoop && !access_->update.isAtomic();
    Touch touch = start(piece, complete);
    auto address = affineAddress(sensible(piece.address), mapping_);
    if (!address) return addAnywhere(piece);
    Poly bytes = address->bytes(mapping_);
    for (AtomRef atom : address->offset.atoms()) {
      if (atom->kind != Kind::Counter) continue;
      auto last =
          atom->bounded ? upperBound(sensible(piece.counters.at(atom->number).second), touch.where) : std::nullopt;
      if (!last) return addAnywhere(piece);
      touch.spreads.push_back({bytes.coefficientOf(atom), 0, sensible(*last)});
      bytes = bytes.substitute(atom, 0);
    }
    for (const Poly &value : piece.provided) {
      Poly plain = sensible(value);
      auto extremes = isAffine(plain) && isComputable(plain) ? extremesOf(plain) : std::nullopt;
      if (!extremes) return addAnywhere(piece);
      for (const Poly &extreme : *extremes)
        if (algebra_.range(extreme).lo < 0) touch.provided.push_back(sensible(extreme));
    }
    touch.array = address->array;
    touch.address = bytes;
    if (access_->stores && complete) touch.kind = Touch::Kind::Write;
    footprint_.preconditions.insert(needs.begin(), needs.end());
    touches_.push_back(std::move(touch));
  }

  const Mapping &mapping_;
  Algebra &algebra_;
  Footprint &footprint_;
  bool tight_;
  const Access *access_ = nullptr;
  std::vector<Touch> touches_;
  int cases_ = 0;
};

/// Joins reads that differ only by constant steps into a box around them all.
std::vector<Touch> joinReads(llvm::ArrayRef<Touch> reads, const Mapping &mapping) {
  using Steps3 = std::array<std::int64_t, maxRank>;
  struct Group {
    Touch touch;
    Strides strides;
    Steps3 lo, hi;
  };
  std::map<std::tuple<std::optional<Poly>, std::vector<Poly>, std::vector<Touch::Spread>, Steps3>, std::size_t> index;
  std::vector<Group> groups;
  for (const Touch &read : reads) {
    Group group{read, {}, {}, {}};
    Steps3 buckets{};
    if (read.address) {
      for (auto [stride, axis] : llvm::zip(group.strides, mapping.axes))
        stride = read.address->coefficientOf(axis.coordinate);
      Steps steps = stepsOf(*read.address - coordinatePart(*read.address), group.strides);
      group.touch.address = coordinatePart(*read.address) + steps.rest;
      for (int axis = 0; axis < maxRank; ++axis) {
        group.lo[axis] = group.hi[axis] = steps.along[axis].constantTerm();
        buckets[axis] = llvm::divideFloorSigned(group.lo[axis] + bucket[axis] / 2, bucket[axis]);
      }
      group.hi[0] += read.bytes;
    }
    std::vector<Poly> forms;
    forms.reserve(read.where.size());
    for (const Poly &value : read.where) forms.push_back(value.variablePart());
    auto [entry, added] = index.try_emplace({group.touch.address, forms, read.spreads, buckets}, groups.size());
    if (added) {
      groups.push_back(std::move(group));
      continue;
    }
    Group &joined = groups[entry->second];
    joined.touch.where = weakest(joined.touch.where, read.where);
    llvm::append_range(joined.touch.provided, read.provided);
    joined.touch.unlikely &= read.unlikely;
    for (int axis = 0; axis < maxRank; ++axis) {
      joined.lo[axis] = std::min(joined.lo[axis], group.lo[axis]);
      joined.hi[axis] = std::max(joined.hi[axis], group.hi[axis]);
    }
  }
  std::vector<Touch> touches;
  for (auto &[touch, strides, lo, hi] : groups) {
    touch.provided = strongest(touch.provided);
    if (touch.address) {
      *touch.address += lo[0];
      touch.bytes = hi[0] - lo[0];
      for (int axis = 1; axis < maxRank; ++axis)
        if (lo[axis] == hi[axis])
          *touch.address += strides[axis] * lo[axis];
        else
          touch.spreads.push_back({strides[axis], lo[axis], hi[axis]});
    }
    touches.push_back(std::move(touch));
  }
  return touches;
}

/// Joins the fields of a struct into one store.
std::vector<Touch> joinWrites(std::vector<Touch> writes) {
  llvm::sort(writes, [](const Touch &a, const Touch &b) {
    return std::tie(a.kind, a.where, a.spreads, a.address, a.bytes) <
           std::tie(b.kind, b.where, b.spreads, b.address, b.bytes);
  });
  std::vector<Touch> joined;
  for (Touch &next : writes) {
    Touch *last = joined.empty() ? nullptr : &joined.back();
    auto gap = last && last->address && next.address ? (*next.address - *last->address).constant() : std::nullopt;
    if (last && !last->address && !next.address && last->where == next.where) continue;
    if (!gap || *gap < 0 || *gap > last->bytes ||
        std::tie(last->kind, last->where, last->spreads) != std::tie(next.kind, next.where, next.spreads)) {
      joined.push_back(std::move(next));
      continue;
    }
    last->bytes = std::max(last->bytes, *gap + next.bytes);
    llvm::append_range(last->provided, next.provided);
  }
  for (Touch &touch : joined) touch.provided = strongest(touch.provided);
  return joined;
}

} // namespace

std::vector<Touch> piecesOf(const Access &access, const Mapping &mapping, Algebra &algebra) {
  Footprint unused;
  return Splitter(mapping, algebra, unused, true).split(access);
}

std::vector<Poly> weakest(llvm::ArrayRef<Poly> a, llvm::ArrayRef<Poly> b) {
  std::vector<Poly> shared;
  for (const Poly &first : a)
    for (const Poly &second : b)
      if (auto gap = (first - second).constant()) shared.push_back(*gap > 0 ? first : second);
  return shared;
}

std::vector<Poly> strongest(llvm::ArrayRef<Poly> values) {
  std::map<Poly, std::int64_t> least;
  for (const Poly &value : values) {
    std::int64_t &constant = least.try_emplace(value.variablePart(), value.constantTerm()).first->second;
    constant = std::min(constant, value.constantTerm());
  }
  std::vector<Poly> kept;
  for (const auto &[form, constant] : least)
    if (form != 0 || constant < 0) kept.push_back(form + constant);
  return kept;
}

std::vector<Access> withStoresJoined(llvm::ArrayRef<Access> accesses, Algebra &algebra) {
  std::vector<Access> joined;
  std::map<std::pair<Poly, ir::Type>, std::size_t> stores;
  for (const Access &access : llvm::reverse(accesses)) {
    if (access.stores && !access.inLoop && !access.update.isAtomic())
      if (auto [entry, added] = stores.try_emplace({access.address, access.type}, joined.size()); !added) {
        joined[entry->second].path = joinPaths(access.path, joined[entry->second].path, algebra);
        continue;
      }
    joined.push_back(access);
  }
  std::ranges::reverse(joined);
  return joined;
}

Footprint footprintOf(llvm::ArrayRef<Access> accesses, const Mapping &mapping, Algebra &algebra) {
  Footprint footprint;
  Splitter splitter(mapping, algebra, footprint);
  std::optional<std::vector<Poly>> domain;
  for (const Access &access : accesses) {
    for (AtomRef root : rootsOf(access.address))
      if (!footprint.stray && (!root || (root->kind == Kind::Object && access.stores)))
        footprint.stray = access.location;
    if (!access.stores) continue;
    bool complete = true;
    std::vector<Poly> guards = splitter.affineParts(access.path, complete);
    domain = domain ? weakest(*domain, guards) : guards;
  }
  if (domain && !mapping.ofBlocks) footprint.domain = *domain;

  std::map<AtomRef, std::vector<Touch>> reads, writes;
  for (const Access &access : withStoresJoined(accesses, algebra))
    for (Touch &touch : splitter.split(access)) {
      if (access.update.isAtomic()) reads[touch.array].emplace_back(touch).kind = Touch::Kind::Read;
      (access.stores ? writes : reads)[touch.array].push_back(std::move(touch));
    }
  for (AtomRef array : algebra.arrays())
    for (std::vector<Touch> touches : {joinReads(reads[array], mapping), joinWrites(writes[array])}) {
      if (touches.size() > maxTouchesOfArray)
        touches = {
            {.kind = touches[0].kind == Touch::Kind::Read ? Touch::Kind::Read : Touch::Kind::MayWrite, .array = array}};
      for (Touch &touch : touches) {
        // The launcher starts from the domain, so its bounds need no repeating.
        llvm::erase_if(touch.where, [&](const Poly &value) {
          return llvm::any_of(footprint.domain, [&](const Poly &bound) {
            // A bound on several axes at once may cut a corner off the domain's box, which matters to a store.
            bool exact = coordinatePart(bound).atoms().size() <= 1 || touch.kind != Touch::Kind::Write;
            return exact && (value - bound).constant() >= 0;
          });
        });
        footprint.touches.push_back(std::move(touch));
      }
    }
  return footprint;
}

} // namespace mapsc::analysis
