// The kernels that run a stage: as the source launched it, point by point, or as tiles with a rim around them.
#pragma once

#include "maps/device/views.h"

namespace maps {

/// The source's launch.
struct Shape {
  dim3 grid, block;
};

namespace device {

/// Divides numbers below 2^31 by a value that the host knows, with a multiplication.
struct Divisor {
  unsigned value, multiplier, shift;

  static Divisor of(Index value) {
    unsigned shift = 0;
    while ((Index(1) << shift) < value) ++shift;
    return {unsigned(value), unsigned((((Index(1) << shift) - value) << 32) / value + 1), shift};
  }
  /// Returns the remainder, and leaves the quotient in `number`.
  MAPS_DEVICE int take(unsigned &number) const {
    unsigned whole = number;
    number = (__umulhi(whole, multiplier) + whole) >> shift;
    return int(whole - number * value);
  }
};

/// Whether this block is the last of `blocks` to get here; it then sees what the others have written. The counter
/// starts at zero, and wraps to zero for the next launch.
MAPS_DEVICE bool endsLast(unsigned *ended, unsigned blocks) {
  __syncthreads();
  bool last = false;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(ended, blocks - 1) == blocks - 1;
    if (last) __threadfence();
  }
  return __syncthreads_or(last);
}

/// The interior, cut into tiles. Its sizes count from the first tile's first point.
struct Tiling {
  int origin[maxRank], end[maxRank];
  /// The first column that is in the interior.
  int first;
  int fold;
  /// How many patches each thread computes.
  int steps;
  Divisor across, down;
  int height, depth;
  /// In 3-D, the rim's few columns on either side go to one more block in each row of tiles. Rows are short there, and
  /// those columns then meet their neighbours in the L2 cache and not in memory.
  int before, after;
  /// The rows and planes from a thread's cells to those that it fetches into the L2 cache for a later one.
  int aheadRows, aheadPlanes;

  /// Fills in everything for tiles of this size, and returns how many there are.
  Index cut(const Plan &plan, Index firstColumn, Index width, Index height, Index depth) {
    const Box &box = plan.interior();
    Index size[maxRank] = {width, height, depth}, count[maxRank];
    for (int axis = 0; axis < maxRank; ++axis) {
      origin[axis] = int(axis == 0 ? firstColumn : box.lo[axis]);
      end[axis] = int(box.hi[axis] - origin[axis]);
      count[axis] = (end[axis] + size[axis] - 1) / size[axis];
    }
    first = int(box.lo[0] - firstColumn);
    fold = int(plan.foldLength());
    Index rows = ceilTo(int(plan.pointsAhead() / end[0] / depth), int(height));
    aheadRows = int(plan.rank() == 3 ? rows % end[1] : rows);
    aheadPlanes = int(plan.rank() == 3 ? rows / end[1] * depth : 0);
    this->height = int(height), this->depth = int(depth);
    before = int(box.lo[0] - plan.part().lo[0]), after = int(plan.part().hi[0] - box.hi[0]);
    if (plan.rank() < 3 || before + after > 32) before = after = 0;
    count[0] += before + after > 0;
    across = Divisor::of(count[0]);
    down = Divisor::of(count[1]);
    return count[0] * count[1] * count[2];
  }

  /// The points that the tiles and the blocks beside them compute.
  Box covered(const Plan &plan) const {
    Box box = plan.covered();
    box.lo[0] -= before, box.hi[0] += after;
    return box;
  }

  Rows rowsOf(const View &view) const {
    const Linear &address = view.address;
    Index start = address.constant;
    for (int axis = 0; axis < maxRank; ++axis) start += address.slope[axis] * origin[axis];
    return {reinterpret_cast<char *>(start), address.slope[1], address.slope[2]};
  }

  /// Which tile a block has, along each axis.
  template <int Rank> MAPS_DEVICE int3 tileOf(unsigned block) const {
    int x = Rank == 1 ? 0 : across.take(block), y = Rank == 3 ? down.take(block) : int(block);
    return {x, y, Rank == 3 ? int(block) : 0};
  }

  /// The rows and planes from the `height` by `depth` cells at (y, z) to those that they fetch; near the end, none.
  template <int Rank> MAPS_DEVICE int2 ahead(int y, int z, int height, int depth) const {
    if constexpr (Rank < 3) return {aheadRows <= end[1] - y - height ? aheadRows : 0, 0};
    bool wraps = y + aheadRows >= end[1];
    int rows = aheadRows - (wraps ? end[1] : 0), planes = aheadPlanes + (wraps ? depth : 0);
    bool exists = planes + depth <= end[2] - z && y + rows + height <= end[1];
    return {exists ? rows : 0, exists ? planes : 0};
  }

  template <class P, int Rank> MAPS_DEVICE P patchAt(int x, int y, int z) const {
    return {origin[0] + x, origin[1] + y, origin[2] + z, first - x, end[0] - x, Rank == 1 ? fold : 0};
  }
};

template <class Stage, class... Totals>
MAPS_DEVICE void runRim(const Stage &stage, const Rim &rim, unsigned block = blockIdx.x, Totals &...totals) {
  int number = 0;
  while (block >= rim.slabs[number].endBlock) ++number;
  const Rim::Slab &slab = rim.slabs[number];
  uint64_t index = uint64_t(block - (number ? rim.slabs[number - 1].endBlock : 0)) * blockDim.x + threadIdx.x;
  uint64_t rows = index >> 32 ? index / slab.extent[0] : unsigned(index) / slab.extent[0];
  uint64_t plane = Stage::rank < 3 ? rows >= slab.extent[1]
                   : rows >> 32    ? rows / slab.extent[1]
                                   : unsigned(rows) / slab.extent[1];
  if (plane >= slab.extent[2]) return;
  stage.point(slab.lo[0] + int(index - rows * slab.extent[0]), slab.lo[1] + int(rows - plane * slab.extent[1]),
              slab.lo[2] + int(plane), totals...);
}

template <class Stage, class... Totals>
MAPS_DEVICE void runSides(const Stage &stage, const Tiling &tiling, int3 tile, Totals &...totals) {
  int y = tile.y * tiling.height, z = tile.z * tiling.depth;
  unsigned columns = tiling.before + tiling.after, rows = min(tiling.height, tiling.end[1] - y);
  unsigned count = columns * rows * min(tiling.depth, tiling.end[2] - z);
#pragma unroll 1
  for (unsigned index = threadIdx.x; index < count; index += blockDim.x) {
    int side = int(index % columns) - tiling.before;
    stage.point(tiling.origin[0] + side + (side < 0 ? tiling.first : tiling.end[0]),
                tiling.origin[1] + y + int(index / columns % rows), tiling.origin[2] + z + int(index / columns / rows),
                totals...);
  }
}

/// The host plans with the extents that an earlier launch saw. If they have changed since, this tells the host, runs
/// the source's threads instead, and returns true.
template <class Stage, class... Totals>
MAPS_DEVICE bool rerunIfStale(const Stage &stage, Index *seen, Totals &...totals) {
  Index now[Stage::observations];
  stage.observe(now);
  bool stale = false;
#pragma unroll
  for (int index = 0; index < Stage::observations; ++index) stale |= now[index] != stage.observed[index];
  if (!stale) return false;
  if (blockIdx.x == 0 && threadIdx.x == 0) stage.observe(seen);
  dim3 grid = stage.launch.grid, size = stage.launch.block;
  for (uint64_t block = blockIdx.x; block < uint64_t(grid.x) * grid.y * grid.z; block += gridDim.x)
    for (unsigned thread = threadIdx.x; thread < size.x * size.y * size.z; thread += blockDim.x)
      stage.thread({thread % size.x, thread / size.x % size.y, thread / size.x / size.y},
                   {unsigned(block % grid.x), unsigned(block / grid.x % grid.y), unsigned(block / grid.x / grid.y)},
                   totals...);
  return true;
}

template <class Stage, int MaxThreads>
__global__ void __launch_bounds__(MaxThreads) untiled(const __grid_constant__ Stage stage, Index *seen) {
  if constexpr (Stage::observations > 0)
    if (seen && (blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z) == 0)
      stage.observe(seen);
  stage.thread(threadIdx, blockIdx);
}

inline constexpr int pointThreads = 128;

template <class Stage> __global__ void points(const __grid_constant__ Stage stage, const __grid_constant__ Rim rim) {
  runRim(stage, rim);
}

template <class Stage> __global__ void observe(Index *seen, const __grid_constant__ Stage stage) {
  stage.observe(seen);
}

template <class Interior, class Schedule> struct Work {
  Interior stage;
  Rim rim;
  Tiling tiling;
  Rows views[Interior::Views::size];
  typename Schedule::template Layout<Interior> layout;
  /// Where to report extents that differ from the stage's; null where the host has just read them.
  Index *seen;
};

/// The rim's blocks come first: they are the slowest, and so overlap the others.
template <class Interior, class Schedule>
__global__ void __launch_bounds__(Schedule::threads, Schedule::residents)
    tiled(const __grid_constant__ Work<Interior, Schedule> work) {
  if constexpr (Interior::observations > 0)
    if (work.seen && rerunIfStale(work.stage, work.seen)) return;
  if (blockIdx.x < work.rim.blocks) return runRim(work.stage, work.rim);
  const Tiling &tiling = work.tiling;
  int3 tile = tiling.tileOf<Interior::rank>(blockIdx.x - work.rim.blocks);
  if constexpr (Interior::rank == 3)
    if (tiling.before + tiling.after > 0 && tile.x + 1u == tiling.across.value)
      return runSides(work.stage, tiling, tile);
  Schedule::run(work, tile, typename Interior::Views());
}

} // namespace device
} // namespace maps
