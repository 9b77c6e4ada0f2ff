// A reassociated sweep whose steps several blocks share, since its tiles alone would leave multiprocessors idle.
#pragma once

#include "maps/device/grid.h"

namespace maps::device {

struct Shares {
  /// The blocks of each tile, and the steps of each block.
  Divisor blocks;
  int steps;
  /// For each tile, how many of its blocks have ended; and for each block, its sums.
  unsigned *ended;
  char *sums;
};

/// One block's part.
struct Share {
  const Shares *shares;
  int tile, number;

  /// As tile.sweep. Only the first block starts from what its sums hold.
  template <class Tile, class Body, class... Strands>
  MAPS_DEVICE void sweep(const Tile &tile, int steps, bool wants, Body body, Strands... strands) const {
    const int first = number * shares->steps;
    ((strands.offset += first * strands.stride), ...);
    tile.sweep(
        min(steps - first, shares->steps), wants,
        [&](int step, const auto &...fragments) MAPS_INLINE { body(first + step, fragments...); }, strands...);
  }

  template <int Points, class... T> MAPS_DEVICE void start(T (&...sums)[Points]) const {
#pragma unroll
    for (int p = 0; p < Points; ++p) ((sums[p] = number == 0 ? sums[p] : T(-0.0)), ...);
  }

  /// The block that ends last gets all the sums, added in the order of the steps, and true.
  template <int Points, class... T> MAPS_DEVICE bool addUp(T (&...sums)[Points]) const {
    const int blocks = int(shares->blocks.value);
    if (blocks == 1) return true;
    visit(number, [](auto &sum, auto *kept) { *kept = sum; }, sums...);
    if (!endsLast(shares->ended + tile, blocks)) return false;
    visit(0, [](auto &sum, auto *kept) { sum = __ldcg(kept); }, sums...);
#pragma unroll(Points < 16 ? 4 : 1)
    for (int block = 1; block < blocks; ++block)
      visit(block, [](auto &sum, auto *kept) { sum += __ldcg(kept); }, sums...);
#pragma unroll 1
    for (int block = 0; block < blocks; ++block) visit(block, [](auto &, auto *kept) { *kept = 0; }, sums...);
    return true;
  }

private:
  /// Calls use(sum, its place in that block's memory) for each sum of each of this thread's points.
  template <class Use, int Points, class... T> MAPS_DEVICE void visit(int block, Use use, T (&...sums)[Points]) const {
    const int all = Points * blockDim.x;
    char *plane = shares->sums + (Index(tile) * shares->blocks.value + block) * all * (sizeof(T) + ...);
    auto each = [&](auto *values) MAPS_INLINE {
#pragma unroll
      for (int p = 0; p < Points; ++p)
        use(values[p], reinterpret_cast<decltype(values)>(plane) + p * blockDim.x + threadIdx.x);
      plane += all * sizeof(*values);
    };
    (each(sums), ...);
  }
};

} // namespace maps::device
