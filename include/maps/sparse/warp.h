// The schedule of sparse rows. A warp takes up to 32 of them, and treats each as its length deserves.
#pragma once

#include "maps/device/grid.h"
#include "maps/sparse/hubs.h"
#include "maps/sparse/survey.h"

namespace maps::sparse {

/// The blocks that a multiprocessor can hold.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int mostResidents = 16;
#else
inline constexpr int mostResidents = 8;
#endif

template <class Rows> struct Work {
  Rows rows;
  Layout layout;
  Hubs<Rows> hubs;
  /// As in device::Work.
  Index *seen;
};

/// A row has no result of its own, so any lane may run any step.
template <class Rows>
inline constexpr bool isFlat = Rows::stepOrder == Order::Any && std::is_empty_v<typename Rows::State>;

MAPS_DEVICE int sumUpToLane(int value) {
#pragma unroll
  for (int distance = 1; distance < lanes; distance *= 2)
    if (const int lower = __shfl_up_sync(~0u, value, distance); lane() >= distance) value += lower;
  return value;
}

/// Short rows gain more from many warps than from shared memory, so without `Stages` it keeps to few registers.
template <class Rows, bool Stages> class Warp {
  using Row = typename Rows::Row;
  using State = typename Rows::State;
  using Streams = typename Rows::Streams;

public:
  static constexpr int batch = batchOf<Rows>(Stages ? 64 : 32);
  static constexpr int residents = !Rows::isLight ? 0 : Stages ? 8 : mostResidents;
  static constexpr int relayBytes =
      Rows::stepOrder == Order::Gathered ? batch * lanes * sizeof(typename Rows::Edge) : 0;

  MAPS_DEVICE explicit Warp(const Work<Rows> &work) : work_(work), layout_(work.layout), walker_{work.rows} {}

  MAPS_DEVICE void run() {
    const unsigned number = (blockIdx.x * blockWarps + threadIdx.x / lanes) * layout_.rowsOfWarp + lane();
    const unsigned y = Rows::rank > 1 ? number / layout_.width : 0, x = number - y * layout_.width;
    if (lane() < layout_.rowsOfWarp && number < layout_.rows)
      work_.rows.openRow(layout_.corner[0] + int(x), layout_.corner[1] + int(y), first_, steps_, row_, state_);
    runOpenRows(layout_.report != nullptr);
  }

private:
  MAPS_DEVICE void runOpenRows([[maybe_unused]] bool reports) {
    do {
      const bool isLong = steps_ > longestShortRow();
      const int own = isLong ? 0 : steps_;
      if constexpr (isFlat<Rows>) {
        flatten(own);
      } else {
        const int taken = walkOwn(own);
        if (reports) report(isLong ? steps_ : taken);
        reports = false;
      }
      if constexpr (Rows::stepOrder != Order::Serial)
        for (unsigned waiting = __ballot_sync(~0u, isLong); waiting; waiting &= waiting - 1) share(__ffs(waiting) - 1);
      __syncwarp();
      if (steps_ > 0) work_.rows.closeRow(first_, steps_ = 0, row_, state_);
    } while (Rows::resumes && __any_sync(~0u, steps_ > 0));
  }

  /// A sum's order must depend on its own row alone. A relay folds in one lane, so it is only for a warp's outliers.
  MAPS_DEVICE int longestShortRow() const {
    if constexpr (Rows::stepOrder == Order::Gathered) {
      int limit = lanes;
      while (limit < 1 << 29 && __popc(__ballot_sync(~0u, steps_ > limit)) > 4) limit *= 2;
      return 2 * limit;
    } else {
      return Rows::stepOrder == Order::Any ? 2 * lanes : INT32_MAX;
    }
  }

  MAPS_DEVICE char *shared() const { return device::sharedMemory() + threadIdx.x / lanes * layout_.warpBytes; }

  template <int Stride, class... Others>
  static MAPS_DEVICE Index edgeAt(uintptr_t bytes, List<Stream<0, Stride>, Others...>) {
    return Index(bytes / Stride);
  }

  /// Each lane runs `steps` steps of its own row. Returns as Walker::walk.
  MAPS_DEVICE int walkOwn(int steps) {
    if constexpr (Stages) {
      const Index first = edgeAt(uintptr_t(first_) - layout_.streams[0].origin, Streams());
      if (__all_sync(~0u, steps == 0 || (first >= layout_.lo && first <= layout_.hi - steps)))
        return walkStaged(first, steps);
    }
    return walker_.template walk<1>(row_, state_, InPlace(), 0, steps);
  }

  MAPS_DEVICE int walkStaged(Index first, int steps) {
    constexpr int fewestLanes = Rows::isLight ? 6 : 24;
    for (int step = 0; const unsigned busy = __ballot_sync(~0u, step < steps);) {
      // The rows that end within a span of the first one are copied as one run, unless too few lanes would have work.
      const Index begin = __shfl_sync(~0u, first + step, __ffs(busy) - 1);
      const bool fits = step < steps && first + step >= begin && first + steps - begin <= layout_.span;
      const unsigned fitting = __ballot_sync(~0u, fits);
      const bool isSpan = fitting == busy || __popc(fitting) >= fewestLanes;
      const int end = !isSpan ? min(steps, step + layout_.segment) : fits ? steps : step;
      const int start = int(first - begin), length = mostOfLanes(fits ? start + steps : 0);
      int least = 0;
      if (Rows::narrows && isSpan && isNarrow(begin, length, least)) {
        Staged<Streams, Rows::narrows> staged(layout_, shared(), least);
        staged.copySpan(begin, length, start);
        step = walker_.template walk<1>(row_, state_, staged, step, end);
      } else {
        Staged<Streams> staged(layout_, shared());
        if (isSpan)
          staged.copySpan(begin, length, start);
        else
          staged.copySegments(first, step, end - step);
        step = walker_.template walk<1>(row_, state_, staged, step, end);
      }
      if (step < end) steps = step;
    }
    return steps;
  }

  /// Whether there are low halves for these edges, and they tell the indices, of which `least` is then a bound.
  MAPS_DEVICE bool isNarrow(Index begin, int length, int &least) const {
    if (!layout_.narrowed.halves) return false;
    const uint64_t offset = begin - layout_.lo;
    const Narrowed::Range range =
        layout_.narrowed.ranges[min(offset / Narrowed::group + lane(), (offset + length - 1) / Narrowed::group)];
    least = ~mostOfLanes(~range.least);
    return __all_sync(~0u, unsigned(range.most) - unsigned(least) <= UINT16_MAX);
  }

  /// Deals the steps of all the short rows out to the lanes in turn.
  MAPS_DEVICE void flatten(int steps) {
    const int upTo = sumUpToLane(steps), total = __shfl_sync(~0u, upTo, lanes - 1);
    __syncwarp();
#pragma unroll 1
    for (int turn = lane(); turn - lane() < total; turn += lanes) {
      int owner = 0;
#pragma unroll
      for (int distance = lanes / 2; distance > 0; distance /= 2)
        if (__shfl_sync(~0u, upTo, owner + distance - 1) <= turn) owner += distance;
      const Row row = fromLane(row_, owner);
      const int step = turn - __shfl_sync(~0u, upTo - steps, owner);
      if (turn < total) Walker<Rows, 1>{work_.rows}.template walk<1>(row, state_, InPlace(), step, step + 1);
    }
  }

  /// The warp helps with the long row of one lane.
  MAPS_DEVICE void share(int owner) {
    __syncwarp();
    const Row row = fromLane(row_, owner);
    const int steps = __shfl_sync(~0u, steps_, owner);
    if constexpr (Rows::stepOrder == Order::Gathered) {
      walker_.relay(row, state_, steps, owner, reinterpret_cast<typename Rows::Edge *>(shared()));
    } else {
      const bool isHub = !Rows::resumes && steps > shortestPiece;
      if (isHub && layout_.hasHubs && lane() == 0) *layout_.hasHubs = 1;
      if (isHub && work_.hubs.take(row, fromLane(state_, owner), steps)) {
        if (lane() == owner) steps_ = 0;
      } else if (const State sum = walker_.sumRow(row, steps); lane() == owner) {
        work_.rows.mergeState(state_, sum);
      }
    }
  }

  MAPS_DEVICE void report(int taken) const {
    const unsigned sample = blockIdx.x / layout_.blocksToSample;
    if (threadIdx.x >= lanes || blockIdx.x % layout_.blocksToSample != layout_.blocksToSample / 2) return;
    constexpr int longest = 1 << 16;
    const int edges = sumUpToLane(min(steps_, longest)), steps = sumUpToLane(min(taken, longest));
    if (lane() < lanes - 1 || sample >= Report::samples) return;
    layout_.report->steps[sample] = steps * (lanes / layout_.rowsOfWarp);
    layout_.report->edges[sample] = edges * (lanes / layout_.rowsOfWarp) + 1;
  }

  const Work<Rows> &work_;
  const Layout &layout_;
  Walker<Rows, batch> walker_;
  Row row_{};
  State state_{};
  /// Where the row starts in stream 0.
  void *first_ = nullptr;
  /// 0 where this lane has no row to end.
  int steps_ = 0;
};

template <class Rows, bool Stages>
__global__ void __launch_bounds__(blockThreads, Warp<Rows, Stages>::residents)
    runRows(const __grid_constant__ Work<Rows> work) {
  if constexpr (Rows::observations > 0)
    if (work.seen && device::rerunIfStale(work.rows, work.seen)) return;
  Warp<Rows, Stages>(work).run();
}

/// All of its blocks run at once, and take the pieces in turn.
inline constexpr int hubResidents = 8;

template <class Rows> __global__ void __launch_bounds__(blockThreads) runHubs(const __grid_constant__ Work<Rows> work) {
  device::awaitEarlierKernel();
  work.hubs.run(work.rows);
}

template <class Rows>
__global__ void markRows(const __grid_constant__ Rows rows, const __grid_constant__ Marks marks, int first, int count) {
  if (const unsigned row = blockIdx.x * blockDim.x + threadIdx.x; row < unsigned(count))
    rows.markReads(first + int(row), marks);
}

} // namespace maps::sparse
