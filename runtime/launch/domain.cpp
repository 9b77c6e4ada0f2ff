#include "maps/launch/domain.h"

#include <algorithm>
#include <cstdlib>

namespace maps {

Allocation hullOf(const Footprint &footprint, int array, bool clipped) {
  auto pointer = reinterpret_cast<std::uintptr_t>(footprint.arrays[array]);
  Allocation hull{UINTPTR_MAX, 0};
  for (const Access &access : footprint.accesses) {
    if (access.array != array) continue;
    if (access.anywhere) {
      hull = {0, UINTPTR_MAX};
      break;
    }
    hull.begin = std::min<std::uintptr_t>(hull.begin, pointer + access.address.min(access.where));
    hull.end = std::max<std::uintptr_t>(hull.end, pointer + access.address.max(access.where) + access.bytes);
  }
  if (!clipped || hull.begin >= hull.end) return hull;
  // A pointer may lie outside the memory that is read through it, as for an array indexed from 1.
  bool bounded = hull.end != UINTPTR_MAX;
  Allocation allocation = allocationOf(reinterpret_cast<const void *>(pointer));
  std::uintptr_t middle = hull.begin + (hull.end - hull.begin) / 2;
  if (allocation.begin == allocation.end || (bounded && (middle < allocation.begin || middle >= allocation.end)))
    return hull;
  return {std::max(hull.begin, allocation.begin), std::min(hull.end, allocation.end)};
}

void readLayers(Footprint &footprint, int array, const Affine &address, Index cell, const Box &cells, Index first,
                Index last) {
  const int axis = footprint.rank - 1;
  const Index stride = address.slope[axis], lo = cells.lo[axis], hi = cells.hi[axis];
  Box layer = cells;
  layer.lo[axis] = 0, layer.hi[axis] = 1;
  const auto add = [&](Index from, Index to, const Linear &start, Index layers) {
    Box where = footprint.domain;
    where.lo[axis] = std::max(where.lo[axis], from), where.hi[axis] = std::min(where.hi[axis], to);
    if (!where.empty())
      footprint.accesses.push_back({array, Access::Kind::Read, where, start * stride + address.min(layer),
                                    address.max(layer) - address.min(layer) + cell + (layers - 1) * stride});
  };
  // Near either end the range stays within the box, since what lies beyond may be another buffer.
  const Index layers = std::min(last - first + 1, hi - lo);
  add(lo - last, lo - first, lo, layers);
  add(lo - first, hi - last, Linear::axis(axis) + first, layers);
  add(std::max(lo - first, hi - last), hi - first, hi - layers, layers);
}

Domain::Domain(int rank) {
  for (int axis = 0; axis < maxRank; ++axis) box_.hi[axis] = axis < rank ? maxCoordinate + 1 : 1;
}

void Domain::requireShape(bool holds) { test(holds, "the launch's shape is not the one that its indices imply"); }

void Domain::require(const Constraint &constraint) {
  // An empty domain is no excuse for a uniform test, since the domain's own bounds may rest on it.
  const Linear &slack = constraint.slack;
  bool uniform = std::ranges::all_of(slack.slope, [](Index slope) { return slope == 0; });
  test(uniform ? slack.constant >= 0 : box_.empty() || slack.min(box_) >= 0, "an index may overflow");
}

void Domain::requireModest(Index value, Index least) {
  test(value >= least && value <= modest, "a 64-bit argument is too large to compute addresses with");
}

void Domain::requireDistinct(const Linear &address, Index bytes, std::initializer_list<Index> distances) {
  if (box_.empty() || failure()) return;
  test(distinct(address, bytes, box_) &&
           std::ranges::all_of(distances, [&](Index distance) { return distinct(address, bytes, box_, distance); }),
       "iterations of its loop touch the same element");
}

void Domain::testOverlaps(const Footprint &footprint) {
  for (auto [array, other] : apart_) {
    auto overlap = [&, array = array, other = other](bool clipped) {
      Allocation a = hullOf(footprint, array, clipped), b = hullOf(footprint, other, clipped);
      return std::max(a.begin, b.begin) < std::min(a.end, b.end);
    };
    test(!overlap(false) || !overlap(true), "its pointers overlap");
  }
}

const char *Domain::failure() const {
  bool bounded = std::ranges::all_of(box_.hi, [](Index end) { return end <= maxCoordinate; });
  return failure_ || bounded ? failure_ : "an axis has more than 2^31 points";
}

Touches &Touches::add(Access::Kind kind, int array, Where where) {
  Access access{.array = array, .kind = kind, .where = footprint_.domain, .address = {}, .bytes = 0, .anywhere = true};
  for (const Constraint &constraint : where) access.where = boxAround(access.where, constraint);
  happens_ = !access.where.empty();
  if (!happens_) return *this;
  footprint_.accesses.push_back(access);
  // A constraint on several axes can leave points in the box that do not store.
  if (kind == Access::Kind::Write &&
      std::ranges::any_of(where, [&](const Constraint &constraint) { return constraint.slack.min(access.where) < 0; }))
    last().kind = Access::Kind::MayWrite;
  return *this;
}

Touches &Touches::at(const Linear &address, Index bytes) {
  last().address = address;
  last().bytes = bytes;
  last().anywhere = false;
  return *this;
}

Touches &Touches::spread(Index stride, Index first, Index last) {
  if (last < first) return *this;
  this->last().address.constant += std::min(stride * first, stride * last);
  this->last().bytes += std::abs(stride) * (last - first);
  return *this;
}

Touches &Touches::provided(Where conditions) {
  Access &access = last();
  if (!happens_ ||
      std::ranges::all_of(conditions, [&](const Constraint &test) { return test.slack.min(access.where) >= 0; }))
    return *this;
  access.anywhere = true;
  if (access.kind == Access::Kind::Write) access.kind = Access::Kind::MayWrite;
  return *this;
}

} // namespace maps
