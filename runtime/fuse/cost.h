// What launches and passes take on a GPU. The model only has to rank tilings, and to say when a pass clearly wins.
#pragma once

#include "fuse/pass.h"

#include <array>

namespace maps::fuse {

struct Machine {
  host::Gpu gpu;
  /// For a block, and for a multiprocessor.
  int sharedBytes = 0, sharedBytesInAll = 0;
  /// The threads of the fusion's kernels that a multiprocessor has registers for.
  int threads = 0, packedThreads = 0;

  static Machine current(const Fusion &fusion);
  /// Under MAPS_SCHEDULE=tiled, any pass that fits is taken, with small tiles.
  bool isForTests() const { return gpu.processors == 0; }
  int processors() const { return isForTests() ? 4 : gpu.processors; }
};

/// One way to cut a pass.
struct Cut {
  /// As in Fusion, or packedColumns.
  int columns;
  /// A tile's own cells, and how many tiles there are.
  std::array<Index, maxRank> size, tiles;
  /// The threads of a block, and the blocks that a multiprocessor holds.
  int threads, residents;
};

/// What a warp issues for a row of an interior.
double instructionsForRow(const Scene &scene, const Role &role, int columns);

double microsecondsFor(const Scene &scene, const Pass &pass, const Cut &cut, const Machine &machine);
double microsecondsFor(const Scene &scene, std::span<const Move> moves, const Machine &machine);
double microsecondsAlone(const Scene &scene, const Role &role, const Machine &machine);

/// What a launch costs at least.
inline constexpr double launchMicroseconds = 3.5;

} // namespace maps::fuse
