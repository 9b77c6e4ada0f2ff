// Turns addresses into cells of the frame.
#pragma once

#include "fuse/scene.h"

#include <array>

namespace maps::fuse {

/// The cell that each point touches.
struct Placement {
  std::array<Affine, maxRank> coordinate;
  /// From the start of the cell.
  Index byte = 0;

  /// Of the points that lie `shift` from their cells.
  static Placement shiftedBy(const int (&shift)[maxRank]);
  Box over(const Box &points) const;
};

/// Where the `bytes` at an absolute `address` lie for these points; nothing unless each is within one cell, and each
/// axis of the points moves along one of the frame's, by a few cells. An address has many names, since a step past the
/// end of a row leads to the next. This takes the one that is in the rows and planes around the slot's cells.
std::optional<Placement> place(const Layout &slot, int rank, const Affine &address, Index bytes, const Box &points);

/// The offsets from `anchor` to `placement` over `points`, where the second also takes each of `steps`.
Box offsetsBetween(const Placement &anchor, const Placement &placement, const Box &points, const Box &steps);

} // namespace maps::fuse
