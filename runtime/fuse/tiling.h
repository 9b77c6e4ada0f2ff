// Picks a pass's tiles.
#pragma once

#include "fuse/cost.h"

namespace maps::fuse {

struct Tiling {
  /// As in Fusion, or packedColumns.
  int columns = 0;
  /// The pass's, with the left side made of whole lanes.
  Margin halo;
  /// As in Program.
  int size[maxRank] = {1, 1, 1}, window[maxRank] = {1, 1, 1};
  int threads = 0;
  double microseconds = 0;
};

struct Tilings {
  Tiling plain;
  /// Tried first, where the cells may all be 0 or 1.
  std::optional<Tiling> packed;
  /// With the moves before the pass.
  double microseconds = 0;
};

/// Nothing where no tile fits.
std::optional<Tilings> tile(const Scene &scene, const Pass &pass, const Machine &machine);

} // namespace maps::fuse
