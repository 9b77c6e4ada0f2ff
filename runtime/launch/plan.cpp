#include "maps/launch/plan.h"

#include "maps/launch/domain.h"

#include <algorithm>
#include <span>
#include <utility>

namespace maps {
namespace {

/// The least and the greatest distance, in bytes, from a point's cell to a byte within its reach.
std::pair<Index, Index> spanOf(const View &view) {
  Affine steps{0, {1, view.address.slope[1], view.address.slope[2]}};
  return {steps.min(view.reach), steps.max(view.reach)};
}

/// Whether a store through `output` can land where `other`, a view of another pointer, is used by another point.
bool clash(const View &output, const View &other, const Box &box) {
  auto [first, last] = spanOf(other);
  if (output.address.max(box) + output.cell <= other.address.min(box) + first ||
      other.address.max(box) + last < output.address.min(box))
    return false;
  bool ownCell = output.address.constant == other.address.constant &&
                 std::ranges::equal(output.address.slope, other.address.slope) && first >= 0 && last < output.cell;
  return !ownCell;
}

} // namespace

void Plan::view(int number, int array, const void *pointer, const Linear &bytes) {
  views_[number].array = array;
  views_[number].address = bytes + reinterpret_cast<Index>(pointer);
}

void Plan::reach(int number, int axis, Index offset) {
  Box &reach = views_[number].reach;
  reach.lo[axis] = std::min(reach.lo[axis], offset);
  reach.hi[axis] = std::max(reach.hi[axis], offset + 1);
}

const char *Plan::settle() {
  if (interior_.empty()) return nullptr;
  std::span<const View> views(views_, count_);
  for (int number = 0; number < count_; ++number) {
    const View &view = views[number];
    if (alignmentAt(number, interior_.lo[0]) < view.alignment) return "its rows are not aligned for their elements";
    if (!view.output) continue;
    if (!distinct(view.address, view.cell, interior_)) return "its pitch is shorter than a row";
    if (std::ranges::any_of(
            views, [&](const View &other) { return other.array != view.array && clash(view, other, interior_); }))
      return "its pointers overlap";
  }
  // Schedules load whole windows and wide words with no test. Points for which that could leave the allocation go to
  // the rim, which loads only what the source does.
  Allocation known;
  for (const View &view : views) {
    if (view.output || interior_.empty()) continue;
    auto [first, last] = spanOf(view);
    Index middle = view.address.constant;
    for (int axis = 0; axis < maxRank; ++axis)
      middle += view.address.slope[axis] * (interior_.lo[axis] + interior_.extent(axis) / 2);
    auto inside = static_cast<std::uintptr_t>(middle + first + (last - first) / 2);
    if (!known.holds(inside)) known = allocationOf(reinterpret_cast<const void *>(inside));
    Index slack = 16 * (view.cell + 1);
    require(view.address + first - slack >= static_cast<Index>(known.begin));
    require(view.address + last + slack <= static_cast<Index>(known.end) - 1);
  }
  return nullptr;
}

const char *Plan::settleRepeats(const Footprint &footprint, int input, int output, const Box &reach) const {
  if (interior_.empty() || interior_.points() != part_.points()) return "it has edge logic of its own";
  auto pointerOf = [&](int array) { return reinterpret_cast<Index>(footprint.arrays[array]); };
  const View &in = views_[input], &out = views_[output];
  Box read = interior_;
  for (int axis = 0; axis < maxRank; ++axis) read.lo[axis] += reach.lo[axis], read.hi[axis] += reach.hi[axis] - 1;
  if (in.address.constant - pointerOf(in.array) != out.address.constant - pointerOf(out.array) ||
      !std::ranges::equal(in.address.slope, out.address.slope))
    return "its input and its output are laid out differently";
  // Otherwise a cell beside one row, which no step writes, could be a cell of the next row.
  if (!distinct(in.address, in.cell, read)) return "its window leaves the row";

  std::vector<Allocation> hulls;
  for (int number = 0; number < count_; ++number) {
    const View &view = views_[number];
    const Box &box = number == input || number == output ? read : interior_;
    const Allocation hull =
        hulls.emplace_back(Allocation{static_cast<std::uintptr_t>(view.address.min(box)),
                                      static_cast<std::uintptr_t>(view.address.max(box) + view.cell)});
    const Allocation known = allocationOf(reinterpret_cast<const void *>(hull.begin));
    if (hull.end > known.end) return "the corners of its window lie outside an allocation";
    if (alignmentAt(number, interior_.lo[0]) < view.alignment) return "its rows are not aligned for their elements";
  }
  bool overlaps = hulls[input].overlaps(hulls[output]);
  for (int array = 0; std::cmp_less(array, footprint.arrays.size()); ++array)
    if (Allocation other = hullOf(footprint, array, true); array != in.array && array != out.array)
      overlaps |= other.overlaps(hulls[input]) || other.overlaps(hulls[output]);
  return overlaps ? "its pointers overlap" : nullptr;
}

void Plan::deepen(Footprint &footprint, int input, int output, const Box &reach, int steps) const {
  const int slowest = rank_ - 1;
  Box read = interior_;
  for (int axis = 0; axis < maxRank; ++axis) read.lo[axis] += reach.lo[axis], read.hi[axis] += reach.hi[axis] - 1;
  // The schedules reach equally far to both sides, and at least one layer.
  const Index halo = steps * std::max({-reach.lo[slowest], reach.hi[slowest] - 1, Index{1}});
  for (int number = 0; number < count_; ++number) {
    const View &view = views_[number];
    readLayers(footprint, view.array, view.address - reinterpret_cast<Index>(footprint.arrays[view.array]), view.cell,
               number == input || number == output ? read : interior_, -halo, halo);
  }
}

void Plan::fold(Index length) {
  if (rank_ > 1) return;
  Index start = firstColumn(64);
  if (start < interior_.lo[0]) start += 64;
  foldLength_ = length;
  interior_ = {{start, 0, 0}, {start + length, quotient(interior_.hi[0] - start, length), 1}};
  for (View &view : std::span(views_, count_)) view.address.slope[1] = length * view.cell;
}

void Plan::roundDown(Index rows, Index planes) {
  interior_.hi[1] -= interior_.extent(1) % rows;
  interior_.hi[2] -= interior_.extent(2) % planes;
}

Index Plan::firstColumn(Index most) const {
  if (foldLength_) return interior_.lo[0];
  int output = 0;
  while (output + 1 < count_ && !views_[output].output) ++output;
  Index best = interior_.lo[0], bestAlignment = 0;
  // The best that the rows' pitch allows is reached within a few columns, if at all.
  Index limit = std::min<Index>(128, alignmentOf(0, views_[output]));
  for (Index column = best; column > interior_.lo[0] - most && bestAlignment < limit; --column)
    if (Index alignment = alignmentAt(output, column); alignment > bestAlignment) {
      best = column;
      bestAlignment = alignment;
    }
  return best;
}

Index Plan::alignmentOf(Index address, const View &view) {
  Index bits = address | 256 | view.address.slope[1] | view.address.slope[2];
  return bits & -bits;
}

Index Plan::alignmentAt(int number, Index column) const {
  const View &view = views_[number];
  return alignmentOf(view.address.constant + view.cell * column, view);
}

int Plan::stepsFor(int points, int threads, int most) const {
  Index wanted = std::max<Index>(Index{gpu_.processors} * threads, 1);
  return static_cast<int>(std::clamp<Index>(interior_.points() / points / wanted, 1, most));
}

Index Plan::pointsAhead() const {
  // Measured on an H100: half of this hides less of the latency, and at 2.5 times, lines are evicted before their use.
  constexpr Index shareOfCache = 12;
  Index bytes = 0;
  for (const View &view : std::span(views_, count_)) bytes += view.output ? 0 : view.cell;
  return gpu_.cacheBytes / shareOfCache / std::max<Index>(bytes, 1);
}

Box Plan::covered() const {
  if (!foldLength_) return interior_;
  return {{interior_.lo[0], 0, 0}, {interior_.lo[0] + foldLength_ * interior_.extent(1), 1, 1}};
}

Rim rimOf(const Box &part, const Box &interior, int threads) {
  Rim rim{};
  int count = 0;
  auto add = [&](const Box &box) {
    if (box.empty()) return;
    Rim::Slab &slab = rim.slabs[count++];
    for (int axis = 0; axis < maxRank; ++axis) {
      slab.lo[axis] = static_cast<int>(box.lo[axis]);
      slab.extent[axis] = static_cast<unsigned>(box.extent(axis));
    }
    slab.endBlock = rim.blocks += static_cast<unsigned>((box.points() + threads - 1) / threads);
  };
  Box rest = part;
  // Slowest axis first, so that as many points as possible lie in whole rows.
  for (int axis = maxRank - 1; axis >= 0 && !interior.empty(); --axis) {
    Box before = rest, after = rest;
    before.hi[axis] = rest.lo[axis] = interior.lo[axis];
    after.lo[axis] = rest.hi[axis] = interior.hi[axis];
    add(before);
    add(after);
  }
  if (interior.empty()) add(part);
  return rim;
}

} // namespace maps
