// The model that picks a pass's tiles, and says whether it beats its launches run one by one.
#pragma once

#include "fuse/pass.h"

namespace maps::fuse {

struct Machine {
  host::Gpu gpu;
  /// For a block, and for a multiprocessor.
  int sharedBytes = 0, sharedBytesInAll = 0;
  /// The threads of the fusion's kernels that a multiprocessor has registers for.
  int threads = 0, packedThreads = 0;

  static Machine current(const Fusion &fusion);
};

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

double microsecondsAlone(const Scene &scene, const Role &role, const Machine &machine);
double microsecondsFor(const Scene &scene, std::span<const Move> moves, const Machine &machine);

} // namespace maps::fuse
