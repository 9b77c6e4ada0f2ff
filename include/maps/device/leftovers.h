// A tile costs as much for a few of its points as for all. Where data leaves few, a second kernel runs them untiled.
#pragma once

#include "maps/device/grid.h"

namespace maps::device {

/// What one of the source's warps would compute: the points of a row whose bits are set, from `first`.
struct alignas(16) Leftover {
  int first[maxRank];
  unsigned points;
};

/// A tile leaves its points if they lie in no more than one in this many of its runs of 32.
inline constexpr int leftShare = 8;

/// A zeroed list with room for all that tiles may leave. Null where they must leave nothing.
struct Leftovers {
  Leftover *list;
  unsigned *count;
};

template <class Tile> inline constexpr int runsOf = (Tile::width + 31) / 32 * Tile::height;

/// The whole block calls this before it stages anything. Returns true if it has left its `active` points.
template <class Tile> MAPS_DEVICE bool leavesFew(const Tile &tile, const bool *active) {
  constexpr int runs = runsOf<Tile>, across = runs / Tile::height;
  const Leftovers &leftovers = *tile.corner.leftovers;
  if (!leftovers.list) return false;
  const int (&corner)[maxRank] = tile.corner.first;
  auto *points = reinterpret_cast<unsigned *>(sharedMemory());
  for (int run = threadIdx.x; run < runs; run += Tile::threads) points[run] = 0;
  __syncthreads();
#pragma unroll
  for (int p = 0; p < Tile::points; ++p) {
    const int column = tile.coordinate(0, p) - corner[0], row = tile.coordinate(Tile::axis, p) - corner[Tile::axis];
    if (active[p] && tile.inside(p)) atomicOr(points + row * across + column / 32, 1u << column % 32);
  }
  __syncthreads();
  int busy = 0;
  for (int run = threadIdx.x; run < ceilTo(runs, Tile::threads); run += Tile::threads)
    busy += __syncthreads_count(run < runs && points[run]);
  if (busy > runs / leftShare) return false;
  for (int run = threadIdx.x; run < runs; run += Tile::threads) {
    Leftover leftover{{corner[0] + run % across * 32, corner[1], corner[2]}, points[run]};
    leftover.first[Tile::axis] += run / across;
    if (leftover.points) leftovers.list[atomicAdd(leftovers.count, 1)] = leftover;
  }
  return true;
}

/// Zeroes the list again.
template <class Stage>
__global__ void runLeftovers(const __grid_constant__ Stage stage, Leftovers leftovers, unsigned room) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, lane = thread % 32;
  if (thread == 0) *leftovers.count = 0;
  for (unsigned index = thread / 32; index < room; index += gridDim.x * blockDim.x / 32) {
    const Leftover leftover = leftovers.list[index];
    if (!__any_sync(~0u, leftover.points)) return;
    if (lane == 0) leftovers.list[index] = {};
    if (leftover.points >> lane & 1) stage.point(leftover.first[0] + int(lane), leftover.first[1], leftover.first[2]);
  }
}

} // namespace maps::device
