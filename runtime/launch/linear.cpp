#include "maps/launch/linear.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace maps {
namespace {

/// Keeps the coordinates c on `axis` with slope * c + rest >= 0.
void bound(Box &box, int axis, Index slope, Index rest) {
  if (slope > 0) box.lo[axis] = std::max(box.lo[axis], -quotient(rest, slope));
  if (slope < 0) box.hi[axis] = std::min(box.hi[axis], quotient(rest, -slope) + 1);
}

Affine without(Affine value, int axis) {
  value.slope[axis] = 0;
  return value;
}

} // namespace

Box boxAround(Box box, const Constraint &constraint) {
  const Linear &slack = constraint.slack;
  for (int axis = 0; axis < maxRank && !box.empty(); ++axis)
    if (slack.slope[axis] != 0) bound(box, axis, slack.slope[axis], without(slack, axis).max(box));
  bool uniform = slack.slope[0] == 0 && slack.slope[1] == 0 && slack.slope[2] == 0;
  return box.empty() || (uniform && slack.constant < 0) ? Box() : box;
}

Box boxWithin(Box box, const Constraint &constraint) {
  const Linear &slack = constraint.slack;
  if (box.empty() || slack.min(box) >= 0) return box;
  Box best;
  for (int axis = maxRank - 1; axis >= 0; --axis) {
    if (slack.slope[axis] == 0) continue;
    Box rest = box;
    bound(rest, axis, slack.slope[axis], without(slack, axis).min(box));
    if (rest.points() > best.points()) best = rest;
  }
  return best;
}

bool distinct(const Affine &address, Index bytes, const Box &box, std::optional<Index> distance) {
  std::array<std::pair<Index, Index>, maxRank + 1> axes;
  axes[maxRank] = {std::abs(distance.value_or(0)), distance ? 2 : 1};
  for (int axis = 0; axis < maxRank; ++axis) axes[axis] = {std::abs(address.slope[axis]), box.extent(axis)};
  std::ranges::sort(axes);
  for (auto [stride, extent] : axes) {
    if (extent <= 1) continue;
    if (stride < bytes) return false;
    bytes += stride * (extent - 1);
  }
  return true;
}

} // namespace maps
