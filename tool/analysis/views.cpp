#include "analysis/views.h"

#include "analysis/footprint.h"
#include "analysis/order.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace mapsc::analysis {

namespace {

/// A tap further than this from a view's others, in cells, rows and planes, starts another view.
constexpr std::array<std::int64_t, maxRank> maxGap = {32, 16, 8};

class Grouper {
public:
  Grouper(llvm::ArrayRef<Access> accesses, const Mapping &mapping, const Edges &edges, Algebra &algebra)
      : accesses_(accesses), mapping_(mapping), edges_(edges), algebra_(algebra) {}

  Views run(const std::set<std::size_t> &live) {
    for (std::size_t index : live)
      if (auto candidate = candidateAt(index)) candidates_.emplace(index, *candidate);
    for (AtomRef array : algebra_.arrays()) keepOrder(array, live);

    // Cells are counted from the one that the first store goes to, since a launch aligns its tiles with that.
    for (const auto &[index, candidate] : candidates_)
      if (accesses_[index].stores && !shift_)
        shift_ = llvm::divideFloorSigned(candidate.steps.along[0].constantTerm(), candidate.cell);
    for (bool stores : {false, true})
      for (std::size_t index : llvm::make_first_range(candidates_))
        if (accesses_[index].stores == stores) place(index);
    markDense();
    return std::move(result_);
  }

private:
  struct Candidate {
    Address address;
    Steps steps;
    std::int64_t cell;
  };

  std::optional<Candidate> candidateAt(std::size_t index) const {
    const Access &access = accesses_[index];
    auto address = affineAddress(access.address, mapping_);
    if (!address || access.type == ir::Type::Pointer || access.update.isAtomic()) return std::nullopt;
    std::int64_t cell = address->strides[0].constant().value_or(0), size = ir::sizeOf(access.type);
    // An array of lower rank is small and shared by many points, so the cache serves it well as it is.
    if (cell <= 0 || cell > maxCell || cell % size != 0 ||
        llvm::is_contained(llvm::ArrayRef(address->strides).take_front(mapping_.rank()), 0))
      return std::nullopt;
    // Only an offset that a loop sweeps through is a run-time reach; any other places a view of its own.
    bool swept = !isUniform(address->offset);
    Steps steps = stepsOf(address->offset, address->strides,
                          [&](const Monomial &monomial) { return swept && edges_.isSmall(monomial); });
    if ((swept && access.stores) || !isUniform(steps.rest) || !divideExactly(steps.along[0], size)) return std::nullopt;
    for (const Poly &step : steps.along)
      for (const Poly &side : {step, -step}) {
        auto extremes = isAffine(step) ? extremesOf(side) : std::nullopt;
        if (!extremes || !llvm::all_of(*extremes, [](const Poly &end) { return isUniform(end) && isComputable(end); }))
          return std::nullopt;
      }
    return Candidate{*address, steps, cell};
  }

  /// Leaves all of an array's accesses ordinary, unless its stores can be deferred past those that follow them.
  void keepOrder(AtomRef array, const std::set<std::size_t> &live) {
    std::vector<std::size_t> own;
    std::ranges::copy_if(live, std::back_inserter(own),
                         [&](std::size_t index) { return rootsOf(accesses_[index].address).contains(array); });
    std::set<Poly> needs;
    auto deferrable = [&](std::size_t store) {
      if (!accesses_[store].stores) return true;
      return candidates_.contains(store) && llvm::all_of(own, [&](std::size_t later) {
               if (!canFollow(accesses_, store, later)) return true;
               const Access &first = accesses_[store], &second = accesses_[later];
               Poly distance = second.address - first.address;
               // The same element is passed on in a register.
               if (distance == 0 && first.type == second.type) return true;
               if (!isUniform(distance) || !isComputable(distance)) return false;
               Cond apart = algebra_.any({algebra_.notNegative(distance - ir::sizeOf(first.type)),
                                          algebra_.notNegative(-distance - ir::sizeOf(second.type))});
               needs.insert(algebra_.select(apart, 0, -1));
               return apart != algebra_.never();
             });
    };
    if (llvm::all_of(own, deferrable))
      result_.preconditions.merge(needs);
    else
      for (std::size_t index : own) candidates_.erase(index);
  }

  /// The constant range of a step, or nothing where it depends on an argument.
  static std::optional<View::Span> spanOf(const Poly &step, std::set<Poly> &ends) {
    std::vector<Poly> none;
    for (const Poly &least : extremesOf(step).value_or(none)) ends.insert(least);
    for (const Poly &most : extremesOf(-step).value_or(none)) ends.insert(-most);
    if (!llvm::all_of(ends, [](const Poly &end) { return end.constant().has_value(); })) return std::nullopt;
    auto [lo, hi] = std::ranges::minmax(ends, {}, &Poly::constantTerm);
    return View::Span{lo.constantTerm(), hi.constantTerm() + 1};
  }

  /// Adds an access to a view of the same base, if it is close enough.
  bool join(std::size_t index, std::size_t number) {
    const Access &access = accesses_[index];
    const Candidate &candidate = candidates_.at(index);
    View view = result_.views[number];
    Tap tap{static_cast<int>(number), {}};
    std::int64_t size = ir::sizeOf(access.type);
    for (int axis = 0; axis < maxRank; ++axis) {
      tap.offset[axis] = candidate.steps.along[axis] - anchors_[number][axis];
      std::set<Poly> ends;
      auto span = spanOf(tap.offset[axis], ends);
      std::int64_t width = axis == 0 ? size : 1, gap = maxGap[axis] * (axis == 0 ? view.cell : 1);
      if (!span) {
        for (const Poly &end : ends) view.runTimeReach[axis].insert({end, end + width - 1});
        span = View::Span{0, 1};
      }
      span->hi += width - 1;
      View::Span &reach = view.reach[axis];
      bool fits = view.output ? span->lo >= 0 && span->hi <= (axis == 0 ? view.cell : 1)
                              : !view.taps || (span->lo <= reach.hi + gap && span->hi >= reach.lo - gap);
      if (!fits) return false;
      reach = view.taps ? View::Span{std::min(reach.lo, span->lo), std::max(reach.hi, span->hi)} : *span;
    }
    view.indexedAlongX |= !tap.offset[0].constant();
    view.grain = std::min(view.grain, size);
    std::int64_t alignment = std::min<std::int64_t>(access.alignment, 16);
    bool fitsCell = view.cell % alignment == 0 && divideExactly(tap.offset[0] - access.misalignment, alignment);
    view.alignment = std::max(view.alignment, fitsCell ? alignment : size);
    view.taps += distinct_.emplace(number, tap.offset, size).second;
    result_.views[number] = std::move(view);
    result_.taps.emplace(index, std::move(tap));
    return true;
  }

  void place(std::size_t index) {
    const auto &[address, steps, cell] = candidates_.at(index);
    bool output = accesses_[index].stores;
    for (auto [number, view] : llvm::enumerate(result_.views))
      if (view.output == output && view.address.array == address.array && view.address.strides == address.strides &&
          bases_[number] == steps.rest && join(index, number))
        return;
    // An input's own cell is a whole number of wide loads from the first store's, and near its taps.
    std::int64_t start = shift_.value_or(0) * cell, period = output ? cell : 64 * cell;
    std::int64_t periods =
        llvm::divideFloorSigned(steps.along[0].constantTerm() - start + (output ? 0 : period / 2), period);
    std::array anchor = {start + periods * period, steps.along[1].constantTerm(), steps.along[2].constantTerm()};
    if (!output)
      for (int axis = 1; axis < maxRank; ++axis) anchor[axis] = nearestStoreRow(address, steps, axis);
    Poly offset = steps.rest + anchor[0] + address.strides[1] * anchor[1] + address.strides[2] * anchor[2];
    result_.views.push_back({.address = {address.array, address.strides, offset}, .output = output, .cell = cell});
    bases_.push_back(steps.rest);
    anchors_.push_back(anchor);
    join(index, result_.views.size() - 1);
  }

  /// The row or plane that a tap's offsets count from: the first store's where that is near, which reads best.
  std::int64_t nearestStoreRow(const Address &address, const Steps &steps, int axis) const {
    std::int64_t own = steps.along[axis].constantTerm();
    for (const auto &[index, store] : candidates_)
      if (accesses_[index].stores && store.address.strides == address.strides)
        if (std::int64_t row = store.steps.along[axis].constantTerm(); std::abs(row - own) <= 64) return row;
    return std::abs(own) <= 64 ? 0 : own;
  }

  void markDense() {
    std::vector<std::vector<Access>> stores(result_.views.size());
    for (const auto &[index, tap] : result_.taps)
      if (accesses_[index].stores) stores[tap.view].push_back(accesses_[index]);
    for (auto [view, own] : llvm::zip(result_.views, stores)) {
      std::set<std::int64_t> written;
      for (const Access &store : withStoresJoined(own, algebra_))
        for (int byte = 0; store.path.empty() && byte < ir::sizeOf(store.type); ++byte)
          written.insert((store.address - own[0].address).constantTerm() + byte);
      view.dense = std::cmp_equal(written.size(), view.cell);
    }
  }

  llvm::ArrayRef<Access> accesses_;
  const Mapping &mapping_;
  const Edges &edges_;
  Algebra &algebra_;
  std::map<std::size_t, Candidate> candidates_;
  /// How many cells along x the first store lies from its base.
  std::optional<std::int64_t> shift_;
  Views result_;
  /// The view, the offset and the size of each tap.
  std::set<std::tuple<std::size_t, Strides, std::int64_t>> distinct_;
  /// For each view, the part of its offset that is no step, and the steps from there to its own cell.
  std::vector<Poly> bases_;
  std::vector<std::array<std::int64_t, maxRank>> anchors_;
};

} // namespace

bool View::hasFixedReach() const {
  return llvm::all_of(runTimeReach, [](const std::set<Poly> &ends) { return ends.empty(); });
}

Views findViews(llvm::ArrayRef<Access> accesses, const std::set<std::size_t> &live, const Mapping &mapping,
                const Edges &edges, Algebra &algebra) {
  return Grouper(accesses, mapping, edges, algebra).run(live);
}

} // namespace mapsc::analysis
