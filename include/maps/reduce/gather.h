// The kernels that run a stage with totals. A block runs many pieces of the launch, and passes its totals on once.
#pragma once

#include "maps/device/stream.h"
#include "maps/reduce/totals.h"

namespace maps::reduce {

template <class Totals> struct Gathering;

template <class... Totals> struct Gathering<List<Totals...>> {
  static constexpr bool hasBins = (Totals::bins || ...), hasCounters = (Totals::counts || ...);
  /// Few large blocks have few tables to pass on.
  static constexpr int threads = hasBins ? 1024 : 256;

  Place places[sizeof...(Totals) > 0 ? sizeof...(Totals) : 1];
  /// In 16-byte units.
  int sharedSize;
  /// Counts the blocks that have ended, where the last one settles the partial results; else null.
  unsigned *ended;

  /// Calls `work` with this thread's totals.
  template <class Work> MAPS_DEVICE void run(Work work) const {
    for (int index = threadIdx.x; index < sharedSize; index += blockDim.x)
      reinterpret_cast<uint4 *>(sharedMemory())[index] = {};
    __syncthreads();
    runWith(work, Totals(places[Totals::number])...);
    if constexpr ((Totals::Operation::settles || ...))
      if (ended && endsLast(ended, gridDim.x)) settle(threadIdx.x, blockDim.x, 1, 0);
  }

  MAPS_DEVICE void settle(Index thread, Index threads, int sets, Index bytes) const {
    (Totals::settle(places[Totals::number], thread, threads, sets, bytes), ...);
  }

  MAPS_DEVICE void deal(int sets, Index bytes) const { (dealFor<Totals>(sets, bytes), ...); }

private:
  template <class Work> static MAPS_DEVICE void runWith(Work work, Totals &&...totals) {
    work(totals...);
    if constexpr (!(Totals::counts && ...)) {
      (totals.drain(), ...);
      __syncthreads();
      (totals.flush(), ...);
    }
  }

  template <class Total> MAPS_DEVICE void dealFor(int sets, Index bytes) const {
    if constexpr (Total::counts) Total::deal(places[Total::number], sets, bytes);
  }
};

template <class Stage> using GatheringOf = Gathering<typename Stage::Totals>;

/// A stage whose updates go straight to memory.
template <class Stage, class Totals = typename Stage::Totals> struct Ungathered;
template <class Stage, class... Totals> struct Ungathered<Stage, List<Totals...>> : Stage {
  MAPS_DEVICE void thread(uint3 threadIdx, uint3 blockIdx) const {
    Stage::thread(threadIdx, blockIdx, Direct<typename Totals::Operation>()...);
  }
};

/// The source's threads. A block holds `side` of the source's blocks.
template <class Stage>
__global__ void __launch_bounds__(1024)
    gatherThreads(const __grid_constant__ Stage stage, const __grid_constant__ GatheringOf<Stage> gathering,
                  unsigned side) {
  gathering.run([&](auto &...totals) {
    const dim3 grid = stage.launch.grid, size = stage.launch.block;
    const unsigned threads = size.x * size.y * size.z, own = threadIdx.x / threads, thread = threadIdx.x % threads;
    const uint3 id{thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
    uint3 block{blockIdx.x * side + own, 0, 0};
#pragma unroll 1
    for (; own < side; block.x += gridDim.x * side) {
      if (block.x >= grid.x) {
        block.y += block.x / grid.x, block.x %= grid.x;
        block.z += block.y / grid.y, block.y %= grid.y;
        if (block.z >= grid.z) break;
      }
      stage.thread(id, block, totals...);
    }
  });
}

template <class Stage>
__global__ void __launch_bounds__(GatheringOf<Stage>::threads)
    gatherPoints(const __grid_constant__ Stage stage, const __grid_constant__ GatheringOf<Stage> gathering,
                 const __grid_constant__ Rim rim) {
  gathering.run([&](auto &...totals) {
#pragma unroll 1
    for (unsigned block = blockIdx.x; block < rim.blocks; block += gridDim.x) runRim(stage, rim, block, totals...);
  });
}

/// A stage whose points only take their slots.
template <class Stage> struct Tallied : Stage {
  template <class... Totals> MAPS_DEVICE void point(int x, int y, int z, Totals &...totals) const {
    Stage::tally(x, y, z, totals...);
  }
};

template <class Totals> struct Settling {
  Gathering<Totals> gathering;
  int sets;
  Index bytes;
};

template <class Totals> __global__ void settleTotals(const __grid_constant__ Settling<Totals> work) {
  awaitEarlierKernel();
  work.gathering.settle(Index(blockIdx.x) * blockDim.x + threadIdx.x, Index(gridDim.x) * blockDim.x, work.sets,
                        work.bytes);
}

template <class Totals>
__global__ void dealSlots(const __grid_constant__ Gathering<Totals> gathering, int sets, Index bytes) {
  gathering.deal(sets, bytes);
}

template <class Interior, class Schedule>
__global__ void __launch_bounds__(GatheringOf<Interior>::threads)
    gatherTiles(const __grid_constant__ Work<Interior, Schedule> work,
                const __grid_constant__ GatheringOf<Interior> gathering, unsigned tiles) {
  gathering.run([&](auto &...totals) {
    if constexpr (Interior::observations > 0)
      if (work.seen && rerunIfStale(work.stage, work.seen, totals...)) return;
    unsigned piece = blockIdx.x;
#pragma unroll 1
    for (; piece < work.rim.blocks; piece += gridDim.x) runRim(work.stage, work.rim, piece, totals...);
    const Tiling &tiling = work.tiling;
#pragma unroll 1
    for (piece -= work.rim.blocks; piece < tiles; piece += gridDim.x) {
      const int3 tile = tiling.tileOf<Interior::rank>(piece);
      if (Interior::rank == 3 && tiling.before + tiling.after > 0 && tile.x + 1u == tiling.across.value)
        runSides(work.stage, tiling, tile, totals...);
      else
        Schedule::run(work, tile, typename Interior::Views(), totals...);
    }
  });
}

/// Each thread loads the window of X by Y points into registers, and computes them. With X > 1, rows must be aligned.
template <int X, int Y> struct Gather {
  static constexpr const char *name = "register streaming with totals";
  using Patch = Patch<X, Y, 1>;

  template <class Interior> struct Layout {
    /// A block is 2^laneBits threads wide.
    int laneBits;
  };

  /// Returns the number of tiles, or 0 where the schedule does not suit the launch.
  template <class Interior, class... Views>
  static Index arrange(Plan &plan, Work<Interior, Gather> &work, List<Views...>) {
    constexpr int threads = GatheringOf<Interior>::threads, lanes = Interior::rank == 1 ? threads : 64;
    plan.fold(threads * X);
    plan.roundDown(Y, 1);
    Index column = plan.firstColumn(32);
    if (plan.interior().empty() || ((plan.alignmentAt(Views::number, column) < accessWidth<Views, X>) || ...)) return 0;
    int &bits = work.layout.laneBits = 0;
    while ((1 << bits) < lanes && (Index(X) << bits) < plan.interior().hi[0] - column) ++bits;
    return work.tiling.cut(plan, column, X << bits, (threads >> bits) * Y, 1);
  }

  template <class Interior, class... Views, class... Totals>
  static MAPS_DEVICE void run(const Work<Interior, Gather> &work, int3 tile, List<Views...>, Totals &...totals) {
    const Tiling &tiling = work.tiling;
    int x = int(threadIdx.x) * X, y = tile.y * Y;
    bool active = true;
    if constexpr (Interior::rank > 1) {
      const int bits = work.layout.laneBits;
      x = ((tile.x << bits) + int(threadIdx.x & ((1 << bits) - 1))) * X;
      y = (tile.y * (GatheringOf<Interior>::threads >> bits) + int(threadIdx.x >> bits)) * Y;
      active = x + X > tiling.first && x < tiling.end[0] && y < tiling.end[1];
      if (!active && !Interior::tallies) return;
      // It must still meet the barriers, so it loads a patch that is there.
      if (!active) x = tiling.first / X * X, y = 0;
    }
    Patch patch = tiling.patchAt<Patch, Interior::rank>(x, y, tile.z);
    // A folded grid has only whole patches, so that no point needs a test.
    if constexpr (Interior::rank == 1) patch.first = 0, patch.end = X;
    [&](auto &&...parts) {
      (parts.begin(), ...);
      [&](auto &&...takers) {
        if constexpr (Interior::tallies) {
          if (active) work.stage.tally(patch, parts..., takers...);
          (deal(takers), ...);
        }
        if (!active) return;
        work.stage.compute(patch, parts..., takers...);
        (pass(takers), ...);
      }(takerFor<Interior::tallies>(totals)...);
      if (active) (parts.end(patch), ...);
    }(std::conditional_t<Views::output, StreamedOutput<Views, Patch, false>, StreamedInput<Views, Patch, false>>(
        work.views[Views::number], x, y, tile.z)...);
  }

private:
  template <bool Tallies, class Total> static MAPS_DEVICE decltype(auto) takerFor(Total &total) {
    if constexpr (Tallies && Total::counts)
      return Shares<Total, Patch::points>(total);
    else
      return total;
  }
  template <bool, int Number, class T> static MAPS_DEVICE auto takerFor(Scalar<Number, ExactSum<T>> &sum) {
    return Terms<T, Number, Patch::points>(sum);
  }
  template <class Total> static MAPS_DEVICE void pass(Total &) {}
  template <class T, int Number> static MAPS_DEVICE void pass(Terms<T, Number, Patch::points> &terms) { terms.pass(); }
  template <class Total> static MAPS_DEVICE void deal(Total &) {}
  template <class Total> static MAPS_DEVICE void deal(Shares<Total, Patch::points> &shares) { shares.deal(); }
};

} // namespace maps::reduce
