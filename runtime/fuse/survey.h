// The steps that make a Scene, in their order. Each returns an obstacle, or null.
#pragma once

#include "fuse/scene.h"

namespace maps::fuse {

inline constexpr Index mostSlots = 12, largestCoordinate = Index{1} << 29;
inline constexpr const char *overlapping = "its pointers overlap";
inline constexpr const char *tooFar = "it uses cells far from those that it writes";
inline constexpr const char *tooLong = "its grid is too long";
inline constexpr const char *mismatched = "its arrays are laid out differently";

/// Cells that one of a role's stores needs.
struct Need {
  Role *role;
  /// The slot that is read, or -1 where the cells are the points that make the store.
  int slot;
  /// The piece that stores, and its slot; -1 where all of a point's stores go together.
  int store, storeSlot;
  Box offsets, cells;
};

/// The launches that cover the grid define the frame and its slots, through their views.
const char *layOutGrids(Scene &scene);
/// Finds the slot of each array whose pieces run point by point. One that nothing writes is read from memory.
const char *findSlots(Scene &scene);
/// Places every access of a rim or of a small launch in its slot.
const char *placePieces(Scene &scene, std::vector<Need> &needs);
/// Turns the distances between stores and loads into margins, periods and zones.
const char *measureReach(Scene &scene, std::span<Need> needs);
/// Each byte that anything writes must have one name in a pass.
const char *checkOverlaps(const Scene &scene);

} // namespace maps::fuse
