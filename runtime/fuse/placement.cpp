#include "fuse/placement.h"

#include <cstdlib>
#include <utility>

namespace maps::fuse {
namespace {

constexpr Index longestStep = 64;

/// Where the row, or the plane, that holds the slot's cells starts, in bytes from coordinate 0 on `axis`.
Index startOf(const Layout &slot, int axis) {
  const Index unit = slot.address.slope[axis], length = slot.address.slope[axis + 1];
  const Index lo = slot.cells.lo[axis] * unit, hi = slot.cells.hi[axis] * unit;
  // Most arrays start a row at their pointer.
  const Index pointer = reinterpret_cast<Index>(slot.pointer) - slot.address.constant;
  const Index start = quotient(pointer + quotient(lo + unit - 1 - pointer, length) * length, unit) * unit;
  return start + length >= hi ? start : lo - (length - (hi - lo)) / unit / 2 * unit;
}

} // namespace

Placement Placement::shiftedBy(const int (&shift)[maxRank]) {
  Placement placement;
  for (int axis = 0; axis < maxRank; ++axis) placement.coordinate[axis] = Linear::axis(axis) + shift[axis];
  return placement;
}

Box Placement::over(const Box &points) const {
  Box cells;
  for (int axis = 0; axis < maxRank && !points.empty(); ++axis)
    cells.lo[axis] = coordinate[axis].min(points), cells.hi[axis] = coordinate[axis].max(points) + 1;
  return cells;
}

std::optional<Placement> place(const Layout &slot, int rank, const Affine &address, Index bytes, const Box &points) {
  const auto &strides = slot.address.slope;
  Placement placement;
  Index middle[maxRank], rest = address.constant - slot.address.constant;
  for (int axis = 0; axis < maxRank; ++axis) {
    middle[axis] = points.lo[axis] + points.extent(axis) / 2;
    rest += address.slope[axis] * middle[axis];
  }
  for (int axis = rank - 1; axis >= 0; --axis) {
    Index start = 0;
    for (int faster = 0; faster < axis; ++faster) start += startOf(slot, faster);
    placement.coordinate[axis].constant = quotient(rest - start, strides[axis]);
    rest -= placement.coordinate[axis].constant * strides[axis];
  }
  placement.byte = rest;
  if (rest + bytes > slot.cell()) return std::nullopt;

  bool taken[maxRank] = {};
  for (int axis = 0; axis < maxRank; ++axis) {
    const Index slope = address.slope[axis];
    if (slope == 0 || points.extent(axis) == 1) continue;
    int along = rank - 1;
    while (along > 0 && slope % strides[along]) --along;
    const Index step = slope / strides[along];
    if (slope % strides[along] || std::abs(step) > longestStep || std::exchange(taken[along], true))
      return std::nullopt;
    placement.coordinate[along].slope[axis] = step;
    placement.coordinate[along].constant -= step * middle[axis];
  }
  return placement;
}

Box offsetsBetween(const Placement &anchor, const Placement &placement, const Box &points, const Box &steps) {
  Box offsets;
  for (int axis = 0; axis < maxRank; ++axis) {
    Affine stepped = placement.coordinate[axis], distance = stepped;
    stepped.constant = 0;
    distance.constant -= anchor.coordinate[axis].constant;
    for (int along = 0; along < maxRank; ++along) distance.slope[along] -= anchor.coordinate[axis].slope[along];
    offsets.lo[axis] = distance.min(points) + stepped.min(steps);
    offsets.hi[axis] = distance.max(points) + stepped.max(steps) + 1;
  }
  return offsets;
}

} // namespace maps::fuse
