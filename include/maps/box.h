// Boxes of grid points, shared by generated code and the runtime.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define MAPS_HOST_DEVICE __host__ __device__
#else
#define MAPS_HOST_DEVICE
#endif

namespace maps {

using Index = std::int64_t;

/// Axes are numbered fastest in memory first. A grid of lower rank has the extent [0, 1) on the others.
inline constexpr int maxRank = 3;

/// The points with lo <= coordinate < hi on every axis.
struct Box {
  Index lo[maxRank] = {0, 0, 0};
  Index hi[maxRank] = {0, 0, 0};

  MAPS_HOST_DEVICE constexpr Index extent(int axis) const { return hi[axis] > lo[axis] ? hi[axis] - lo[axis] : 0; }
  MAPS_HOST_DEVICE constexpr bool empty() const { return extent(0) == 0 || extent(1) == 0 || extent(2) == 0; }
  MAPS_HOST_DEVICE constexpr Index points() const { return extent(0) * extent(1) * extent(2); }
};

constexpr Box intersect(Box a, const Box &b) {
  for (int axis = 0; axis < maxRank; ++axis) {
    if (b.lo[axis] > a.lo[axis]) a.lo[axis] = b.lo[axis];
    if (b.hi[axis] < a.hi[axis]) a.hi[axis] = b.hi[axis];
  }
  return a;
}

/// constant + slope . (x, y, z)
struct Affine {
  Index constant = 0;
  Index slope[maxRank] = {0, 0, 0};

  /// The least and the greatest value on a box that is not empty.
  constexpr Index min(const Box &box) const {
    Index least = constant;
    for (int axis = 0; axis < maxRank; ++axis)
      least += slope[axis] * (slope[axis] < 0 ? box.hi[axis] - 1 : box.lo[axis]);
    return least;
  }
  constexpr Index max(const Box &box) const {
    Index most = constant;
    for (int axis = 0; axis < maxRank; ++axis)
      most += slope[axis] * (slope[axis] < 0 ? box.lo[axis] : box.hi[axis] - 1);
    return most;
  }
};

} // namespace maps
