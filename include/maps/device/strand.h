// Loads that a block stages in shared memory for its points, and the kernel that runs such a block.
#pragma once

#include "maps/device/leftovers.h"
#include "maps/device/shares.h"
#include "maps/device/sliced.h"
#include "maps/launch/workspace.h"

#include <algorithm>
#include <cmath>

namespace maps {

/// Which of a strand's elements lie next to each other in memory: those of neighbouring points or steps.
enum class Adjacent { Points, Steps, Unknown };

/// The axis of a strand that is the same for all of a tile's points.
inline constexpr int common = -1;

/// One load of the source, at array + offset + strides . point + stride * step. In a tile, it moves along `Axis`.
template <class T, int Axis, Adjacent Order = Adjacent::Steps> struct Strand {
  using Element = T;
  static constexpr int axis = Axis;
  static constexpr Adjacent order = Order;
  const void *array;
  Index offset, strides[maxRank], stride;

  /// Further bytes, for the points with this y and z.
  static MAPS_DEVICE Index jump(int, int) { return 0; }
};

/// Stands for a body's views: a List of the strands that are staged together, for each time that some are.
template <class... Lists> struct Staged {};
/// The same for a body that may take its sums from a sliced product.
template <class Strands> struct Multiplied : Staged<Strands> {};

template <class Views> inline constexpr bool isMultiplied = false;
template <class Strands> inline constexpr bool isMultiplied<Multiplied<Strands>> = true;
template <class Views> inline constexpr bool isStaged = isMultiplied<Views>;
template <class... Lists> inline constexpr bool isStaged<Staged<Lists...>> = true;

namespace device {

MAPS_HOST_DEVICE constexpr int least(int a, int b) { return a < b ? a : b; }

/// Where a tile lies. It spreads along x and along `Axis`.
template <int Axis> struct Corner {
  int first[maxRank];
  /// How many of its columns and rows are in the interior.
  int columns, rows;
  /// Set for a body that may use one, with the tile's place in it.
  const sliced::Product *product;
  int productColumn, productRow;
  /// Set for a body that has sums, and for one that restarts.
  Share share;
  const Leftovers *leftovers;

  template <class S> MAPS_DEVICE const char *originOf(const S &strand) const {
    return static_cast<const char *>(strand.array) + strand.offset + first[0] * strand.strides[0] +
           first[1] * strand.strides[1] + first[2] * strand.strides[2];
  }
};

/// A thread's X by Y points in a tile. `Places` gives each one's column and row, from the thread's first.
template <int Axis, int X, int Y, class Places> struct Points {
  static constexpr int points = X * Y;
  /// How many of them load together before they store.
  static constexpr int batch = least(points, 16);
  Corner<Axis> corner;
  int column, row;

  MAPS_DEVICE bool inside(int p) const {
    return Places::column(p % X) < corner.columns - column && Places::row(p / X) < corner.rows - row;
  }
  MAPS_DEVICE bool any(const bool *flags) const {
    bool found = false;
#pragma unroll
    for (int p = 0; p < points; ++p) found |= flags[p] && inside(p);
    return found;
  }
  /// Adds `scale` times the sliced product to each sum, and returns true, if it is accurate for all of the tile.
  MAPS_DEVICE bool addProduct(float *sums, float scale) const {
    const sliced::Product &product = *corner.product;
    // A scale that has left the normal numbers may be a product whose factors the source takes one by one.
    if (!product.sums || !(fabsf(scale) >= 0x1p-126f && fabsf(scale) < INFINITY)) return false;
    auto rowOf = [&](int p) { return corner.productRow + min(row + Places::row(p / X), corner.rows - 1); };
    auto columnOf = [&](int p) {
      return corner.productColumn + min(column + Places::column(p % X), corner.columns - 1);
    };
    bool accurate = true;
    int grown = 0;
#pragma unroll
    for (int p = 0; p < points; ++p) {
      const sliced::Scale &row = product.rows.scales[rowOf(p)], &column = product.columns.scales[columnOf(p)];
      accurate &= sliced::isAccurate(row, column, product.steps);
      // A diagonal of each thread's points is sample enough.
      if (p % (X + 1) == 0 && inside(p))
        grown +=
            sliced::hasGrown(row, column, product.steps, *sliced::slicesAt(product, rowOf(p), columnOf(p))) ? 1 : -1;
    }
    if (!__syncthreads_and(accurate) || __syncthreads_count(grown > 0) < __syncthreads_count(grown < 0)) return false;
#pragma unroll
    for (int p = 0; p < points; ++p) sums[p] = float(sums[p] + scale * sliced::sumAt(product, rowOf(p), columnOf(p)));
    return true;
  }
  MAPS_DEVICE int coordinate(int axis, int p) const {
    return corner.first[axis] + (axis == 0      ? column + Places::column(p % X)
                                 : axis == Axis ? row + Places::row(p / X)
                                                : 0);
  }
  /// A point past the interior's end does the work of the nearest one inside, and stores nothing.
  MAPS_DEVICE int nearest(int axis, int p) const {
    const int count = axis == 0 ? corner.columns : axis == Axis ? corner.rows : 1;
    return min(coordinate(axis, p), corner.first[axis] + count - 1);
  }
};

/// Starts to copy an element. One that is too small to go asynchronously goes at once.
template <class T> MAPS_DEVICE void copyElement(const CopyTarget &target, int offset, const char *global) {
  if constexpr (sizeof(T) >= 4)
    target.copy<sizeof(T)>(offset, global);
  else
    at<T>(target.pointer() + offset) = at<T>(global);
}

template <class Body> struct StagedWork {
  Body stage;
  Rim rim;
  int lo[maxRank], hi[maxRank];
  Divisor across, down;
  /// As in Work.
  Index *seen;
  std::conditional_t<isMultiplied<typename Body::Views>, sliced::Product, char> product;
  Shares shares;
  Leftovers leftovers;
};

template <class Body, class Schedule>
__global__ void __launch_bounds__(Schedule::threads, Schedule::residents)
    staged(const __grid_constant__ StagedWork<Body> work) {
  if constexpr (Body::observations > 0)
    if (work.seen && rerunIfStale(work.stage, work.seen)) return;
  if (blockIdx.x < work.rim.blocks) return runRim(work.stage, work.rim);
  constexpr int axis = Schedule::axis;
  unsigned block = blockIdx.x - work.rim.blocks;
  Corner<axis> corner{};
  if constexpr (Body::sumBytes > 0) {
    const int number = work.shares.blocks.take(block);
    corner.share = {&work.shares, int(block), number};
  }
  corner.leftovers = &work.leftovers;
  corner.first[0] = work.lo[0] + work.across.take(block) * Schedule::width;
  corner.first[axis] = work.lo[axis] + work.down.take(block) * Schedule::height;
  corner.first[maxRank - axis] = work.lo[maxRank - axis] + int(block);
  corner.columns = min(Schedule::width, work.hi[0] - corner.first[0]);
  corner.rows = Schedule::height == 1 ? 1 : min(Schedule::height, work.hi[axis] - corner.first[axis]);
  if constexpr (isMultiplied<typename Body::Views>) {
    corner.product = &work.product;
    corner.productColumn = corner.first[0] - work.lo[0], corner.productRow = corner.first[axis] - work.lo[axis];
  }
  work.stage.compute(Schedule(corner));
}

template <class Schedule, class... Lists> int sharedBytesOf(Index steps, Staged<Lists...>) {
  return std::max({Schedule::sharedBytes(steps, Lists())...});
}

template <class Schedule, class Body>
bool launchStaged(const Body &body, const StagedPlan &plan, cudaStream_t stream, Index *seen, Outcome &outcome) {
  const Box &box = plan.interior();
  const StagedPlan::Cut cut = plan.cut(Schedule::shape);
  const Index tiles = cut.tiles;
  StagedWork<Body> work{
      body, rimOf(plan.part(), box, Schedule::threads),    {}, {}, Divisor::of(cut.across), Divisor::of(cut.down), seen,
      {},   {Divisor::of(1), INT32_MAX, nullptr, nullptr}, {}};
  for (int axis = 0; axis < maxRank; ++axis) work.lo[axis] = int(box.lo[axis]), work.hi[axis] = int(box.hi[axis]);
  auto *kernel = staged<Body, Schedule>;
  const int sharedBytes =
      std::max(sharedBytesOf<Schedule>(plan.steps(), typename Body::Views()), Body::restarts * 4 * runsOf<Schedule>);
  if (tiles + work.rim.blocks > INT32_MAX ||
      !host::allowSharedMemory(reinterpret_cast<const void *>(kernel), sharedBytes))
    return false;
  outcome.schedule = Schedule::name;
  std::optional<sliced::Workspace> workspace;
  Index shares = cut.shares;
  // With extents that may be stale, the host does not know which elements exist.
  if constexpr (isMultiplied<typename Body::Views>)
    if (!seen && sliced::startProduct<float>(workspace.emplace(plan, stream), stream)) {
      work.product = workspace->product();
      outcome.schedule = "sliced product, where its data allow";
      shares = 1;
    }

  // The counters come first. Without the memory, each block runs its whole tile.
  const Index room = Body::restarts ? tiles * (runsOf<Schedule> / leftShare) : 0,
              counters = ceilDiv(shares > 1 ? tiles : 1, 4) * 16;
  const Index bytes = shares > 1 ? tiles * shares * Schedule::threads * Schedule::points * Body::sumBytes
                                 : room * Index(sizeof(Leftover));
  const Workspace meeting(bytes ? counters + bytes : 0, stream);
  if (char *memory = meeting.memory(); memory && shares > 1) {
    work.shares = {Divisor::of(shares), int(cut.steps), &at<unsigned>(memory), memory + counters};
    outcome.schedule = "staged sweep, its steps shared among blocks";
  } else if (memory) {
    work.leftovers = {&at<Leftover>(memory + counters), &at<unsigned>(memory)};
  }
  kernel<<<unsigned(tiles) * work.shares.blocks.value + work.rim.blocks, Schedule::threads, sharedBytes, stream>>>(
      work);
  if constexpr (Body::restarts)
    if (work.leftovers.list) {
      const Index blocks = std::min<Index>(ceilDiv(room, pointThreads / 32), 16 * host::currentGpu().processors + 1);
      runLeftovers<<<unsigned(blocks), pointThreads, 0, stream>>>(body, work.leftovers, unsigned(room));
    }
  outcome.mostlyRim = 2 * box.points() < plan.part().points();
  return true;
}

/// Launches `part` with the schedule that suits it best, if any beats the untiled copy.
template <class Body, class... Schedules>
bool launchStaged(const Body &body, const Box &part, cudaStream_t stream, Index *seen, Outcome &outcome,
                  List<Schedules...>) {
  StagedPlan plan(part, host::currentGpu().processors);
  body.describe(plan);
  outcome.fallback = plan.failure();
  const int best = plan.choose({Schedules::shape...}, outcome.schedule);
  int number = 0;
  return ((number++ == best && launchStaged<Schedules>(body, plan, stream, seen, outcome)) || ...);
}

} // namespace device
} // namespace maps
