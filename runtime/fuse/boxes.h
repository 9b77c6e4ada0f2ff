// The arithmetic of boxes and margins that planning a pass needs.
#pragma once

#include "maps/fuse/program.h"

#include <algorithm>
#include <vector>

namespace maps::fuse {

/// The offsets that leave a point where it is.
inline constexpr Box noSteps{{0, 0, 0}, {1, 1, 1}};

inline bool same(const Box &a, const Box &b) {
  return std::ranges::equal(a.lo, b.lo) && std::ranges::equal(a.hi, b.hi);
}
inline bool contains(const Box &outer, const Box &inner) {
  return inner.empty() || same(intersect(outer, inner), inner);
}

inline Box hull(Box a, const Box &b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  for (int axis = 0; axis < maxRank; ++axis)
    a.lo[axis] = std::min(a.lo[axis], b.lo[axis]), a.hi[axis] = std::max(a.hi[axis], b.hi[axis]);
  return a;
}

/// Each point of `box` plus each of `offsets`.
inline Box spread(Box box, const Box &offsets) {
  for (int axis = 0; axis < maxRank; ++axis) box.lo[axis] += offsets.lo[axis], box.hi[axis] += offsets.hi[axis] - 1;
  return box;
}

/// Disjoint boxes that make up what lies outside `hole`.
inline std::vector<Box> without(Box box, Box hole) {
  hole = intersect(box, hole);
  if (hole.empty()) return box.empty() ? std::vector<Box>() : std::vector{box};
  std::vector<Box> slabs;
  for (int axis = maxRank - 1; axis >= 0; --axis) {
    Box before = box, after = box;
    before.hi[axis] = box.lo[axis] = hole.lo[axis];
    after.lo[axis] = box.hi[axis] = hole.hi[axis];
    for (const Box &slab : {before, after})
      if (!slab.empty()) slabs.push_back(slab);
  }
  return slabs;
}

inline Cuboid narrow(const Box &box) {
  Cuboid cuboid;
  for (int axis = 0; axis < maxRank && !box.empty(); ++axis)
    cuboid.lo[axis] = static_cast<int>(box.lo[axis]), cuboid.hi[axis] = static_cast<int>(box.hi[axis]);
  return cuboid;
}

inline Margin operator+(Margin a, const Margin &b) {
  for (int axis = 0; axis < maxRank; ++axis) a.lo[axis] += b.lo[axis], a.hi[axis] += b.hi[axis];
  return a;
}

/// The wider of two on each side.
inline Margin operator|(Margin a, const Margin &b) {
  for (int axis = 0; axis < maxRank; ++axis)
    a.lo[axis] = std::max(a.lo[axis], b.lo[axis]), a.hi[axis] = std::max(a.hi[axis], b.hi[axis]);
  return a;
}

inline int across(const Margin &margin, int axis) { return margin.lo[axis] + margin.hi[axis]; }
} // namespace maps::fuse
