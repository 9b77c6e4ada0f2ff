// Starts with an axis for each built-in id and lifted loop, then joins and splits axes until the addresses are affine.
#include "analysis/mapping.h"

#include "analysis/views.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::analysis {

using ir::Op;

namespace {

/// An axis divided by no more than this becomes phases of one point, and by more becomes two axes.
constexpr std::int64_t maxPhaseDivisor = 4;
constexpr std::size_t maxPhases = 8, maxLoopBounds = 16;

/// Whether the launcher can test it at every point.
bool isTestable(const Poly &value) { return isAffine(value) && isComputable(value); }

class Finder {
public:
  Finder(const ir::Block &body, Algebra &algebra, ir::Pool &pool) : body_(body), algebra_(algebra), pool_(pool) {}

  Mapping run(int loops, llvm::ArrayRef<Poly> rowLengths) {
    Phase &phase = mapping_.phases.emplace_back();
    std::array<AtomRef, 3> threads{}, blocks{};
    for (int dimension = 0; dimension < 3; ++dimension) {
      auto addIds = [&](Op id, Op size) {
        Poly extent = phase.ids[{size, dimension}] = algebra_.uniform(ir::leaf(size, ir::Type::U32, dimension));
        AtomRef coordinate = addAxis(extent, false);
        algebra_.addFact(Poly(coordinate), {0, algebra_.range(extent).hi - 1});
        phase.ids[{id, dimension}] = Poly(coordinate);
        return coordinate;
      };
      threads[dimension] = addIds(Op::ThreadIdx, Op::BlockDim);
      blocks[dimension] = addIds(Op::BlockIdx, Op::GridDim);
    }
    for (int loop = 0; loop < loops; ++loop) phase.ids[{Op::Iteration, loop}] = Poly(addAxis(std::nullopt, true));
    Atom *parity = addParity();

    survey();
    for (int loop = 0; loop < loops; ++loop)
      if (!boundLoop(loop) || !requireFirstIteration(loop)) return {};
    for (int dimension = 0; dimension < 3; ++dimension) joinIds(threads[dimension], blocks[dimension]);
    dropUnusedAxes();
    if (mapping_.axes.empty() && stores_) addAxis(1, false);
    while (joinOthers()) {
    }
    for (survey(); splitByDivision(); survey()) {
    }
    if (mapping_.rank() == 1 && mapping_.phases.size() == 1 && rowLengths.size() > 1) {
      AtomRef rest = mapping_.axes[0].coordinate;
      for (const Poly &length : rowLengths.drop_back().take_front(maxRank - 1)) rest = split(rest, length);
      survey();
    }
    if (parity) placeParity(parity);
    sortAxes();
    return addLoopGuards() && requireDividends() ? std::move(mapping_) : Mapping();
  }

private:
  Atom *addAxis(std::optional<Poly> extent, bool sequential) {
    return mapping_.axes.emplace_back(Axis{&algebra_.coordinate(), std::move(extent), sequential}).coordinate;
  }

  Axis axisOf(AtomRef coordinate) const {
    return *llvm::find_if(mapping_.axes, [&](const Axis &axis) { return axis.coordinate == coordinate; });
  }

  void requireEqual(const Poly &a, const Poly &b) {
    mapping_.preconditions.insert(mapping_.preconditions.end(), {a - b, b - a});
  }

  /// Values that are all at least zero just where a loop's test holds, provided that the `conditions` are too.
  std::vector<Poly> boundsOf(Cond test, std::vector<Poly> &conditions) {
    std::vector<Poly> pending, bounds;
    for (Cond part : conjunctsOf(test)) pending.push_back(algebra_.assumeLikely(algebra_.slack(part), conditions));
    while (!pending.empty()) {
      Poly value = std::move(pending.back());
      pending.pop_back();
      // To be below the lesser of two values is to be below both.
      std::vector<AtomRef> atoms = value.atoms();
      auto least = llvm::find_if(atoms, [&](AtomRef atom) {
        if (atom->uniform || atom->kind != Atom::Kind::Select) return false;
        std::int64_t factor = value.coefficientOf(atom).constant().value_or(0);
        auto gap = (algebra_.slack(atom->condition) - (atom->b - atom->a) * (factor > 0 ? 1 : -1)).constant();
        return factor != 0 && (gap == 0 || gap == -1);
      });
      if (least == atoms.end() || pending.size() + bounds.size() >= maxLoopBounds)
        bounds.push_back(value);
      else
        pending.insert(pending.end(), {value.substitute(*least, (*least)->a), value.substitute(*least, (*least)->b)});
    }
    return bounds;
  }

  /// Checks that a lifted loop's tests, once they fail, go on failing. One that ignores the thread gives the extent.
  bool boundLoop(int loop) {
    AtomRef iteration = mapping_.phases[0].ids.at({Op::Iteration, loop}).atom();
    Axis &axis = *llvm::find_if(mapping_.axes, [&](const Axis &axis) { return axis.coordinate == iteration; });
    bool ends = false;
    std::vector<Poly> ignored;
    for (const Evaluation::LoopTest &test : loopTests_)
      for (const Poly &bound : test.loop == loop ? boundsOf(test.holds, ignored) : std::vector<Poly>()) {
        Poly step = -bound.coefficientOf(iteration), first = bound.substitute(iteration, 0);
        if (!isUniform(step) || anyAtom(first, [&](AtomRef atom) { return atom == iteration; })) return false;
        if (step == 0) continue;
        if (algebra_.range(step).hi < 1) return false;
        if (algebra_.range(step).lo < 1) mapping_.preconditions.push_back(step - 1);
        ends = true;
        if (!isUniform(first)) mapping_.phases[0].implied.push_back(first);
        if (!isUniform(first) || !step.constant() || (axis.extent && !first.constant())) continue;
        // What the extent implies is no obstacle to joining this axis with another.
        axis.extent = algebra_.quotient(first + step, step);
        extentTests_[iteration] = bound;
        forms_.erase(std::remove(forms_.begin() + addressForms_, forms_.end(), bound), forms_.end());
      }
    return ends;
  }

  /// Has the launcher test that `value` is not negative for any thread, if it can.
  bool requireOfAllThreads(Poly value) {
    if (!isAffine(value)) return false;
    for (const Axis &axis : mapping_.axes) {
      Poly slope = value.coefficientOf(axis.coordinate);
      if (!axis.extent && algebra_.range(slope).lo < 0) return false;
      value = value.substitute(axis.coordinate, 0) +
              algebra_.select(algebra_.notNegative(slope), 0, slope * (axis.extent.value_or(1) - 1));
    }
    if (algebra_.range(value).lo < 0) mapping_.preconditions.push_back(value);
    return isUniform(value) && isComputable(value) && algebra_.range(value).hi >= 0;
  }

  /// A `do` loop is like any other where its test would pass before the first iteration, or a guard makes that test.
  bool requireFirstIteration(int loop) {
    AtomRef iteration = mapping_.phases[0].ids.at({Op::Iteration, loop}).atom();
    std::vector<Poly> needs, ignored;
    for (const Evaluation::LoopTest &test : loopTests_) {
      if (test.loop != loop || !test.sparesFirst) continue;
      for (const Poly &bound : boundsOf(test.holds, ignored)) {
        Poly first = bound.substitute(iteration, 0);
        auto implies = [&](const Poly &guard) {
          return (first - algebra_.sensible(guard).substitute(iteration, 0)).constant() >= 0;
        };
        if (auto guard = llvm::find_if(guards_, implies); guard != guards_.end())
          algebra_.assumeLikely(*guard, needs);
        else
          needs.push_back(first);
      }
    }
    return llvm::all_of(needs, [&](const Poly &need) { return requireOfAllThreads(need.substitute(iteration, 0)); });
  }

  bool addLoopGuards() {
    std::vector<Poly> &conditions = mapping_.conditions;
    for (const Evaluation::LoopTest &test : loopTests_)
      for (const Poly &bound : boundsOf(test.holds, conditions)) {
        if (!isComputable(bound) || anyAtom(bound, [](AtomRef atom) { return atom->kind == Atom::Kind::Counter; }))
          return false;
        mapping_.phases[test.phase].guards.push_back(bound);
      }
    // Where a loop of one iteration has been joined away, what its test implies is that test.
    for (Phase &phase : mapping_.phases)
      std::ranges::copy_if(phase.implied, std::back_inserter(phase.guards), isAffine);
    return llvm::all_of(conditions, isTestable);
  }

  /// Gathers the polynomials under the body's addresses and guards, those of stores first.
  void survey() {
    Evaluation evaluation = evaluate(body_, mapping_, algebra_, pool_);
    std::set<Poly> seen;
    forms_.clear();
    PolyWalker collect([&](const Poly &poly) {
      if (!isUniform(poly) && seen.insert(poly.variablePart()).second) forms_.push_back(poly);
    });
    // A loop that was not unrolled shows at both its ends.
    auto gather = [&](const Poly &value) {
      for (bool last : {false, true}) {
        Algebra::Rewriter atEnd(algebra_, [&](AtomRef atom) -> std::optional<Poly> {
          if (atom->kind != Atom::Kind::Counter) return std::nullopt;
          return last ? atEnd(atom->a) : Poly();
        });
        collect(algebra_.sensible(atEnd(value)));
      }
    };
    for (bool stores : {true, false})
      for (const Access &access : evaluation.accesses)
        // How a point picks its bin says nothing of the grid's rows.
        if (access.stores == stores &&
            (access.update.total < 0 || isAffine(access.address - Poly(*rootsOf(access.address).begin()))))
          gather(access.address);
    addressForms_ = forms_.size();
    std::set<Cond> guards;
    for (const Access &access : evaluation.accesses)
      for (Cond part : access.path)
        if (guards.insert(part).second) gather(algebra_.select(part, 1, 0));
    stores_ = llvm::any_of(evaluation.accesses, [](const Access &access) { return access.stores; });
    assumed_ = std::move(evaluation.assumed);
    dividends_ = std::move(evaluation.dividends);
    guards_.clear();
    limits_.clear();
    for (Cond guard : guardsOfAllStores(evaluation.accesses, algebra_))
      limits_.push_back(algebra_.sensible(guards_.emplace_back(algebra_.slack(guard))));
    loopTests_ = std::move(evaluation.loopTests);
    std::vector<Poly> ignored;
    for (const Evaluation::LoopTest &test : loopTests_)
      for (const Poly &bound : boundsOf(test.holds, ignored)) collect(limits_.emplace_back(bound));
  }

  /// Puts `value` in place of a coordinate or a launch dimension, in what is known and in `phases`.
  void replace(AtomRef atom, const Poly &value, llvm::MutableArrayRef<Phase> phases) {
    Algebra::Rewriter rewrite(algebra_,
                              [&](AtomRef part) { return part == atom ? std::optional(value) : std::nullopt; });
    for (const auto &[remainder, divisor] : std::vector(algebra_.remainders()))
      if (Poly image = rewrite(remainder); image != remainder) algebra_.addRemainder(image, divisor);
    for (const auto &[key, fact] : std::map(algebra_.facts()))
      if (Poly image = rewrite(key); image != key) algebra_.addFact(image, fact.range, fact.provisional);
    if (atom->kind == Atom::Kind::Coordinate) algebra_.addFact(value, atom->range, true);
    for (Phase &phase : phases) {
      for (auto &id : phase.ids) id.second = rewrite(id.second);
      for (Poly &guard : llvm::concat<Poly>(phase.guards, phase.implied)) guard = rewrite(guard);
    }
    for (Poly &form : llvm::concat<Poly>(forms_, guards_)) form = rewrite(form);
    for (Axis &axis : mapping_.axes)
      if (axis.extent) axis.extent = rewrite(*axis.extent);
  }
  void replace(AtomRef atom, const Poly &value) {
    replace(atom, value, mapping_.phases);
    removeAxis(atom);
  }
  void removeAxis(AtomRef atom) {
    llvm::erase_if(mapping_.axes, [&](const Axis &axis) { return axis.coordinate == atom; });
  }

  /// Makes one axis of two, where the body only ever uses high * (the extent of low) + low.
  AtomRef join(AtomRef low, AtomRef high) {
    Axis inner = axisOf(low), outer = axisOf(high);
    Poly extent = inner.extent.value_or(1);
    Poly whole(addAxis(outer.extent ? std::optional(extent * *outer.extent) : std::nullopt,
                       inner.sequential || outer.sequential));
    // Where strides give no order, axes keep the launch's.
    std::rotate(llvm::find_if(mapping_.axes, [&](const Axis &axis) { return axis.coordinate == low; }),
                mapping_.axes.end() - 1, mapping_.axes.end());
    Poly turns = algebra_.quotient(whole, extent);
    // Within the joined extent, each loop is within its own.
    if (inner.sequential) mapping_.preconditions.push_back(extent - 1);
    for (AtomRef part : {low, high})
      if (auto test = extentTests_.find(part); test != extentTests_.end() && extent != 1)
        algebra_.addFact(test->second, {0, Range().hi});
    algebra_.addFact(turns * extent, {0, maxCoordinate}, true);
    if (!extent.constant() && algebra_.range(extent).lo >= 1) algebra_.addFact(extent, {1, maxCoordinate}, true);
    replace(high, turns);
    replace(low, whole - turns * extent);
    return whole.atom();
  }

  /// The loop through which a block's threads cover its share of an axis, in turns of `width`.
  AtomRef loopWithinBlock(const Poly &form, AtomRef thread, Poly &width) const {
    for (const Axis &axis : mapping_.axes) {
      auto turn = divideExactly(form.coefficientOf(axis.coordinate), form.coefficientOf(thread));
      if (!axis.sequential || !axis.extent || !turn || *turn == 1 || *turn * *axis.extent != width) continue;
      width = *turn;
      return axis.coordinate;
    }
    return nullptr;
  }

  void joinIds(AtomRef thread, AtomRef block) {
    for (const Poly &form : forms_) {
      auto ratio = divideExactly(form.coefficientOf(block), form.coefficientOf(thread));
      if (!ratio || *ratio == 0) continue;
      // Ids that are each tested on their own are a column and a row.
      auto differs = [&](const Poly &other) {
        return other.coefficientOf(block) != other.coefficientOf(thread) * *ratio;
      };
      auto axes = llvm::count_if(mapping_.axes, [&](const Axis &axis) { return form.mentions(axis.coordinate); });
      if (axes <= maxRank &&
          llvm::any_of(forms_, [&](const Poly &other) { return other.mentions(thread) && differs(other); }))
        return;
      AtomRef loop = loopWithinBlock(form, thread, *ratio);
      Poly size = axisOf(thread).extent.value_or(1);
      // As in blockIdx.x * TILE + threadIdx.x.
      if (auto tile = ratio->constant(); tile > 1 && tile <= 1024) {
        requireEqual(size, *ratio);
        replace(size.atom(), *ratio);
        mapping_.guessesBlock = true;
      } else if (*ratio != size) {
        continue;
      }
      join(loop ? join(thread, loop) : thread, block);
      return;
    }
  }

  /// Whether only the first thread along an axis stores anything, as under `if (threadIdx.x == 0)`.
  bool storesOnlyAtZero(const Axis &axis) const {
    return llvm::any_of(guards_, [&](const Poly &guard) {
      return algebra_.range(guard.coefficientOf(axis.coordinate)).hi < 0 && isAffine(guard) &&
             algebra_.range(guard.substitute(axis.coordinate, 0)).hi <= 0;
    });
  }

  bool isInAnAddress(const Axis &axis) const {
    return axis.sequential || llvm::any_of(llvm::ArrayRef(forms_).take_front(addressForms_),
                                           [&](const Poly &form) { return form.mentions(axis.coordinate); });
  }

  bool isRead(const Axis &axis) const {
    bool read = false;
    ir::forEachExpr(body_, [&](const ir::Expr &expr) {
      if (expr.op != Op::ThreadIdx && expr.op != Op::BlockIdx) return;
      read |= anyAtom(mapping_.phases[0].ids.at({expr.op, static_cast<int>(expr.value)}),
                      [&](AtomRef atom) { return atom == axis.coordinate; });
    });
    return read;
  }

  void dropUnusedAxes() {
    // Where no address shows an axis, as in out[hash(id)], the ids that the body reads are the grid.
    bool hidden = stores_ && llvm::none_of(mapping_.axes, [&](const Axis &axis) { return isInAnAddress(axis); });
    for (const Axis &axis : std::vector(mapping_.axes)) {
      if (isInAnAddress(axis)) continue;
      if (storesOnlyAtZero(axis)) {
        // The other threads are idle only as long as their ids do not overflow.
        mapping_.preconditions.push_back(maxCoordinate - axis.extent.value_or(1));
        llvm::append_range(mapping_.preconditions, assumed_);
      } else if (hidden && isRead(axis)) {
        continue;
      } else {
        mapping_.preconditions.push_back(1 - axis.extent.value_or(1));
      }
      replace(axis.coordinate, 0);
    }
  }

  /// Whether an axis is a short loop over adjacent elements, which are better left together as one point's.
  bool isOverChannels(const Axis &axis) const {
    auto count = axis.extent.value_or(0).constant();
    auto step = forms_.empty() ? std::nullopt : forms_[0].coefficientOf(axis.coordinate).constant();
    return axis.sequential && count && step && *count * *step <= maxCell;
  }

  /// Grid-stride loops, and ids that run on through several dimensions of the launch.
  bool joinOthers() {
    for (const Axis &low : mapping_.axes)
      for (const Axis &high : mapping_.axes) {
        if (&low == &high || !low.extent || isOverChannels(low)) continue;
        auto agrees = [&](const Poly &form) {
          return form.coefficientOf(high.coordinate) == form.coefficientOf(low.coordinate) * *low.extent;
        };
        // A guard on the first iteration alone, as in `if (i >= n) return;` before the loop, is no objection.
        auto checked =
            llvm::ArrayRef(forms_).take_front(high.sequential && !low.sequential ? addressForms_ : forms_.size());
        if (!llvm::all_of(checked, agrees) ||
            llvm::none_of(checked, [&](const Poly &form) { return form.mentions(low.coordinate); }))
          continue;
        join(low.coordinate, high.coordinate);
        return true;
      }
    return false;
  }

  /// Makes two axes of one, and returns the slower.
  AtomRef split(AtomRef flat, const Poly &length) {
    Axis whole = axisOf(flat);
    mapping_.preconditions.push_back(length - 1);
    Poly low(addAxis(length, whole.sequential));
    Atom *high =
        addAxis(whole.extent ? std::optional(algebra_.quotient(*whole.extent + length - 1, length)) : std::nullopt,
                whole.sequential);
    algebra_.addRemainder(low, length);
    // An earlier split of the same id leaves a longer remainder, as for id % (w * h).
    for (const auto &[remainder, divisor] : std::vector(algebra_.remainders()))
      if (slowerThan_[flat] == remainder.atom() && remainder.atom())
        algebra_.addRemainder(low * divisor + remainder, length * divisor);
    slowerThan_[high] = low.atom();
    if (whole.extent) mapping_.phases[0].guards.push_back(*whole.extent - 1 - Poly(flat));
    replace(flat, Poly(high) * length + low);
    return high;
  }

  /// Makes a point of each `count` neighbours on an axis.
  void unfold(AtomRef fine, std::int64_t count) {
    Axis whole = axisOf(fine);
    Poly coarse(
        addAxis(whole.extent ? std::optional(algebra_.quotient(*whole.extent + count - 1, count)) : std::nullopt,
                whole.sequential));
    std::vector<Phase> phases;
    for (std::int64_t parity = 0; parity < count; ++parity) {
      std::vector<Phase> copies = mapping_.phases;
      if (whole.extent)
        for (Phase &copy : copies) copy.guards.push_back(*whole.extent - 1 - Poly(fine));
      replace(fine, coarse * count + parity, copies);
      llvm::append_range(phases, copies);
    }
    mapping_.phases = std::move(phases);
    mapping_.unfolds = true;
    removeAxis(fine);
  }

  /// The coordinate of the body's Parity leaf, if it has one. It is no axis.
  Atom *addParity() {
    bool guesses = false;
    ir::forEachExpr(body_, [&](const ir::Expr &expr) { guesses |= expr.op == Op::Parity; });
    if (!guesses) return nullptr;
    Atom &parity = algebra_.coordinate();
    parity.range = {0, 1};
    algebra_.addBit(mapping_.phases[0].ids[{Op::Parity, 0}] = Poly(&parity));
    return &parity;
  }

  /// Where the parity picks one of a thread's two cells, each cell becomes a point. Else each point tries both values.
  void placeParity(Atom *parity) {
    const auto addresses = llvm::ArrayRef(forms_).take_front(addressForms_);
    for (const std::int64_t sign : {1, -1}) {
      auto axis = llvm::find_if(mapping_.axes, [&](const Axis &axis) {
        return isInAnAddress(axis) && llvm::all_of(addresses, [&](const Poly &form) {
                 return form.coefficientOf(axis.coordinate) == form.coefficientOf(parity) * (2 * sign);
               });
      });
      if (axis == mapping_.axes.end()) continue;
      AtomRef pair = axis->coordinate;
      mapping_.axes.insert(axis, {parity, 2});
      if (sign < 0) replace(parity, 1 - Poly(parity), mapping_.phases);
      Poly cell(join(parity, pair));
      algebra_.addBit(cell - algebra_.quotient(cell, 2) * 2);
      return survey();
    }
    std::vector<Phase> odd = mapping_.phases;
    replace(parity, 0, mapping_.phases);
    replace(parity, 1, odd);
    llvm::append_range(mapping_.phases, odd);
    survey();
  }

  bool requireDividends() {
    std::vector<Poly> conditions;
    for (const Poly &dividend : dividends_) {
      Poly value = algebra_.assumeLikely(dividend, conditions);
      Poly moving = value.filter([](const Monomial &monomial, std::int64_t) { return !isUniform(Poly(monomial, 1)); });
      conditions.push_back(isAffine(value) || algebra_.range(moving).lo < 0 ? value : value - moving);
    }
    llvm::append_range(mapping_.conditions, conditions);
    return llvm::all_of(conditions, isTestable);
  }

  /// The upper bounds on an axis that every store is under.
  std::vector<Poly> endsOf(AtomRef coordinate) const {
    std::vector<Poly> ends;
    std::ranges::copy_if(limits_, std::back_inserter(ends),
                         [&](const Poly &limit) { return coordinatePart(limit) == -Poly(coordinate); });
    return ends;
  }

  /// Whether the axis ends at `length`: then dividing by it wraps the axis, and does not fold it into rows.
  bool endsAt(AtomRef coordinate, const Poly &length) const {
    std::vector<Poly> ends = endsOf(coordinate);
    return llvm::any_of(ends.empty() ? forms_ : ends, [&](const Poly &form) {
      return (form - (Poly(coordinate) - length)).constant().value_or(1 << 20) / 16 == 0 ||
             (form + (Poly(coordinate) - length)).constant().value_or(1 << 20) / 16 == 0;
    });
  }

  /// The axis and the length of row that a quotient would be a coordinate of, were that axis split.
  std::optional<std::pair<AtomRef, Poly>> digitOf(AtomRef quotient) const {
    if (!isUniform(quotient->b) || !isAffine(quotient->a)) return std::nullopt;
    for (const Axis &axis : mapping_.axes) {
      // A flat id may count from 1; without a guard, that would be the wrap of a single axis.
      Poly id =
          quotient->a - (mapping_.rank() == 1 && !endsOf(axis.coordinate).empty() && quotient->a.constantTerm() == 1);
      Poly stride = id.coefficientOf(axis.coordinate), rest = id - stride * Poly(axis.coordinate);
      bool isLowPart = (rest == 0 && stride == 1) || llvm::is_contained(algebra_.remainders(), std::pair(rest, stride));
      auto length = divideExactly(quotient->b, stride);
      if (isLowPart && length && *length != axis.extent && !endsAt(axis.coordinate, *length))
        return std::pair(axis.coordinate, *length);
    }
    return std::nullopt;
  }

  bool splitByDivision() {
    std::optional<std::pair<AtomRef, Poly>> shortest;
    for (auto [index, form] : llvm::enumerate(forms_))
      for (AtomRef atom : form.atoms()) {
        if (atom->kind != Atom::Kind::Quotient || atom->uniform) continue;
        AtomRef coordinate = isAffine(atom->a) ? coordinatePart(atom->a).atom() : nullptr;
        if (auto count = atom->b.constant(); count > 1 && count <= maxPhaseDivisor) {
          if (index >= addressForms_ || !coordinate || mapping_.phases.size() * *count > maxPhases) continue;
          unfold(coordinate, *count);
          return true;
        }
        // Only a flat id is split; in a grid that has its axes, x / 16 looks up a coarser table.
        auto digit = digitOf(atom);
        bool flat = digit && (!isLaunchSize(digit->second) || mapping_.rank() == 1) &&
                    (mapping_.rank() == 1 || !digit->second.constant() || slowerThan_.contains(digit->first));
        if (flat && (!shortest || digit->second < shortest->second)) shortest = digit;
      }
    if (!shortest || mapping_.rank() >= maxRank || mapping_.phases.size() > 1) return false;
    split(shortest->first, shortest->second);
    return true;
  }

  static bool isLaunchSize(const Poly &value) {
    return llvm::any_of(value.atoms(),
                        [](AtomRef atom) { return atom->op == Op::BlockDim || atom->op == Op::GridDim; });
  }

  void sortAxes() {
    Algebra::Rewriter unclamped(algebra_, [&](AtomRef atom) -> std::optional<Poly> {
      if (atom->uniform || atom->kind != Atom::Kind::Select) return std::nullopt;
      return unclamped(isUniform(atom->a) ? atom->b : atom->a);
    });
    auto strideOf = [&](const Axis &axis) {
      for (const Poly &form : forms_)
        if (Poly stride = unclamped(form).coefficientOf(axis.coordinate); stride != 0)
          return stride.terms().rbegin()->second < 0 ? -stride : stride;
      return Poly();
    };
    auto faster = [&](const Axis &a, const Axis &b) {
      Poly first = strideOf(a), second = strideOf(b);
      auto degree = [](const Poly &stride) { return stride == 0 ? 0 : stride.terms().rbegin()->first.size(); };
      if (degree(first) != degree(second)) return degree(first) < degree(second);
      return first != 0 && divideExactly(second, first).value_or(0).constant() > 1;
    };
    // Strides that are plain arguments, such as a pitch and a slice, have no order; those keep the launch's.
    for (auto next = mapping_.axes.begin(); next != mapping_.axes.end(); ++next)
      std::rotate(std::find_if(mapping_.axes.begin(), next, [&](const Axis &axis) { return faster(*next, axis); }),
                  next, next + 1);
    for (auto [index, axis] : llvm::enumerate(mapping_.axes)) axis.coordinate->axis = static_cast<int>(index);
  }

  const ir::Block &body_;
  Algebra &algebra_;
  ir::Pool &pool_;
  Mapping mapping_;
  std::vector<Poly> forms_;
  /// How many of the forms lie under addresses; the rest lie under guards.
  std::size_t addressForms_ = 0;
  bool stores_ = false;
  /// The values that are not negative at any store, given that those in `assumed_` are not.
  std::vector<Poly> guards_;
  std::set<Poly> assumed_;
  /// As in Evaluation.
  std::set<Poly> dividends_;
  /// The same where nothing overflows, and the tests of lifted loops.
  std::vector<Poly> limits_;
  std::vector<Evaluation::LoopTest> loopTests_;
  /// The test that gives each lifted loop its extent.
  std::map<AtomRef, Poly> extentTests_;
  /// The faster axis that a split made beside each slower one.
  std::map<AtomRef, AtomRef> slowerThan_;
};

} // namespace

Mapping findMapping(const ir::Block &body, int loops, llvm::ArrayRef<Poly> rowLengths, Algebra &algebra,
                    ir::Pool &pool) {
  return Finder(body, algebra, pool).run(loops, rowLengths);
}

} // namespace mapsc::analysis
