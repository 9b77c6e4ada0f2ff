// A block's place in a fused pass.
#pragma once

#include "maps/device/memory.h"
#include "maps/fuse/program.h"

namespace maps::fuse {

/// A Cuboid on the first `Rank` axes.
template <int Rank> struct Region {
  int lo[Rank], hi[Rank];

  static MAPS_DEVICE Region of(const Cuboid &cuboid) {
    Region region;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) region.lo[axis] = cuboid.lo[axis], region.hi[axis] = cuboid.hi[axis];
    return region;
  }

  MAPS_DEVICE int first(int axis) const { return axis < Rank ? lo[axis < Rank ? axis : 0] : 0; }
  MAPS_DEVICE int extent(int axis) const { return axis < Rank ? hi[axis < Rank ? axis : 0] - first(axis) : 1; }
  MAPS_DEVICE bool empty() const { return extent(0) <= 0 || extent(1) <= 0 || extent(2) <= 0; }

  MAPS_DEVICE bool contains(const Region &other) const {
    bool all = true;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) all &= lo[axis] <= other.lo[axis] && other.hi[axis] <= hi[axis];
    return all;
  }

  MAPS_DEVICE Region operator&(Region other) const {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      other.lo[axis] = max(lo[axis], other.lo[axis]), other.hi[axis] = min(hi[axis], other.hi[axis]);
    return other;
  }

  MAPS_DEVICE Region grown(const Margin &margin) const {
    Region region;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      region.lo[axis] = lo[axis] - margin.lo[axis], region.hi[axis] = hi[axis] + margin.hi[axis];
    return region;
  }

  /// One of the 2 Rank disjoint slabs that make up what lies outside `hole`. Those of the slowest axis are whole.
  MAPS_DEVICE Region slab(Region hole, int number) const {
    hole = hole & *this;
    Region part = *this;
    if (hole.empty()) {
      if (number > 0) part.hi[0] = part.lo[0];
      return part;
    }
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      if (axis > number / 2) part.lo[axis] = hole.lo[axis], part.hi[axis] = hole.hi[axis];
      if (number == 2 * axis) part.hi[axis] = hole.lo[axis];
      if (number == 2 * axis + 1) part.lo[axis] = hole.hi[axis];
    }
    return part;
  }
};

template <class T> MAPS_DEVICE const T &entryOf(const Program &program, int table, int index) {
  return reinterpret_cast<const T *>(program.data + table)[index];
}

/// A plane of a 3-D window, whose `ring` places each hold `cells`. A window of lower rank is one such plane.
struct Plane {
  int z = 0, place = 0, ring = 1, cells = 0;

  /// By less than the ring.
  MAPS_DEVICE Plane moved(int by) const {
    const int moved = place + by;
    return {z + by, moved + (moved < 0 ? ring : moved >= ring ? -ring : 0), ring, cells};
  }
  /// The number of the first cell of a plane near it.
  MAPS_DEVICE int cellOf(int dz) const { return (dz ? moved(dz).place : place) * cells; }
};

/// A lane holds X cells side by side.
template <int Rank, int X> struct Tile {
  using Cells = Region<Rank>;
  static constexpr int width = 32 * X;

  /// What the block stores, and that with the zones that it touches.
  Cells own, core;
  /// The window's first cell.
  int origin[Rank];

  static MAPS_DEVICE Tile of(const Program &program) {
    const unsigned block[maxRank] = {blockIdx.x, blockIdx.y, blockIdx.z};
    Tile tile;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      int start = program.origin[axis] + int(block[axis]) * program.size[axis];
      tile.own.lo[axis] = max(start, program.part.lo[axis]);
      tile.own.hi[axis] = min(start + program.size[axis], program.part.hi[axis]);
      tile.core.lo[axis] = min(tile.own.lo[axis], program.frame.hi[axis] - program.zone[axis]);
      tile.core.hi[axis] = max(tile.own.hi[axis], program.frame.lo[axis] + program.zone[axis]);
      int back = max(start - tile.core.lo[axis], 0);
      tile.origin[axis] = start - (axis == 0 ? (back + X - 1) / X * X : back) - program.halo.lo[axis];
    }
    return tile;
  }

  /// The tile as the cells of one image of a periodic frame see it.
  MAPS_DEVICE Tile image(const Program &program, int number) const {
    Tile moved = *this;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      int period = program.period[axis];
      if (!period) continue;
      int shift = ((origin[axis] < program.frame.lo[axis]) - (number & 1)) * period;
      number >>= 1;
      moved.core.lo[axis] += shift, moved.core.hi[axis] += shift, moved.origin[axis] += shift;
    }
    return moved;
  }

  /// Widens a region to whole lanes.
  MAPS_DEVICE Cells inLanes(Cells cells) const {
    cells.lo[0] -= (cells.lo[0] - origin[0]) & (X - 1), cells.hi[0] += (origin[0] - cells.hi[0]) & (X - 1);
    return cells;
  }

  /// The number of the first of these cells in its plane of the window.
  MAPS_DEVICE int indexOf(const Cells &cells) const {
    return cells.lo[0] - origin[0] + (Rank == 1 ? 0 : cells.first(1) - origin[Rank > 1]) * width;
  }
};

/// The distance from a slot's cell (0, 0, 0) to the first of these.
template <int Rank> MAPS_DEVICE Index offsetOf(const Slot &slot, const Region<Rank> &cells) {
  return Index(cells.lo[0]) * slot.cell + cells.first(1) * slot.row + cells.first(2) * slot.plane;
}

} // namespace maps::fuse
