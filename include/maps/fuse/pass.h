// The kernel that runs any sequence of a loop's launches on tiles in shared memory, in 1-D and 2-D.
#pragma once

#include "maps/fuse/moves.h"
#include "maps/fuse/tables.h"

namespace maps::fuse {

template <int Rank, int X, class... Members>
MAPS_DEVICE void runInterior(const Program &program, const Turn &turn, const Plane &plane, int warp) {
  choose(List<Members...>(), turn.control.member(), [&](auto *member) {
    using Versions = typename std::remove_pointer_t<decltype(member)>::Versions;
    static_assert(Versions::size <= Control::versions);
    choose(Versions(), Versions::size > 1 ? turn.control.version() : 0, [&](auto *chosen) {
      using Chosen = std::remove_pointer_t<decltype(chosen)>;
      using Interior = typename Chosen::Interior;
      // A copy lets what depends only on the arguments leave the loops. A large one may be indexed, and so stays.
      [[maybe_unused]] std::conditional_t<sizeof(Interior) <= 128, const Interior, const Interior &> stage =
          at<const Interior>(program.data + turn.stage);
      if constexpr (Chosen::template suits<Rank> && X != packedColumns)
        march<Rank, X, Chosen::operations>(stage, turn, warp, plane, typename Interior::Views());
      else if constexpr (Chosen::template suits<Rank> && Chosen::gates >= 0)
        marchPacked<Chosen::gates>(stage, turn, warp, typename Interior::Views());
    });
  });
}

template <class... Members> inline constexpr int mostPlanes = std::max({Members::planes...});

template <int Rank, int X, class... Members>
MAPS_DEVICE void runPointOf(const Program &program, const Turn &turn, int op, const Plane &plane,
                            const int (&point)[maxRank], int chunk) {
  choose(List<Members...>(), turn.control.member(), [&](auto *member) {
    using Member = std::remove_pointer_t<decltype(member)>;
    if constexpr (mayScan<Rank, Member> && X != packedColumns)
      if (turn.scans) return runPoint<Rank, X, true, 1, Member>(program, turn, op, plane, point, chunk);
    if constexpr (X != packedColumns || Member::keepsBits)
      runPoint<Rank, X, false, mostPlanes<Members...>, Member>(program, turn, op, plane, point, chunk);
  });
}

/// The latest Program::attempt in which a packed pass met a cell that was not 0 or 1.
template <class... Members> static __device__ unsigned long long failedAttempt;

/// With `PackedCell`, cells of that size may be packed: they are in the version whose X is packedColumns.
template <int Rank, int X, int PackedCell, class... Members>
__global__ void __launch_bounds__(maxThreads, 1) pass(const __grid_constant__ Program program) {
  constexpr bool packed = X == packedColumns;
  // The shuffle tells the compiler that a warp stays together.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  const auto tile = Tile<Rank, X>::of(program);
  std::conditional_t<packed, PackedMover<PackedCell>, Mover<Rank, X>> mover{program, program.loads[warp]};
  if constexpr (PackedCell > 0 && !packed) {
    device::awaitEarlierKernel();
    // Another stream may raise it meanwhile, and the block must agree.
    if (!__syncthreads_or(failedAttempt<Members...> >= program.attempt)) return;
  }
  if (warp < program.tableWarps) fillTables(program, tile);
  device::awaitEarlierKernel();
#pragma unroll 1
  for (unsigned slots = mover.share.slots; slots; slots &= slots - 1)
    load(mover, tile, entryOf<Slot>(program, 0, __ffs(slots) - 1));
  if (threadIdx.x == 0) startFindings(program);
  if constexpr (packed) {
    if (mover.strayed) atomicMax(&failedAttempt<Members...>, program.attempt);
    if (__syncthreads_or(mover.strayed)) return;
  } else {
    __syncthreads();
  }

  // Between two ops the multiprocessor idles, so each looks ahead, and a shuffle keeps the count in a register.
  const int count = __shfl_sync(~0u, program.opCount * program.turnsOfOp, 0);
  Control next = turnsOf(program, 0)->control;
  bool waits = false;
#pragma unroll 1
  for (int number = 0; number < count; ++number) {
    const Turn &turn = turnsOf(program, 0)[number];
    const Control control = next;
    next = (&turn)[1].control;
    waits |= control.has(Control::Waits);
    if (control.has(Control::AwaitsLoads | Control::MayHavePoints)) {
      if (control.has(Control::AwaitsLoads)) device::awaitCopies(), __syncthreads();
      if (control.has(Control::MayHavePoints) && header().last[turn.probe] < 0) continue;
    }
    if (waits && control.has(Control::Works)) __syncthreads(), waits = false;
    if (warp < control.marchers()) {
      Turn copy = turn;
      copy.control = control;
      if (control.has(Control::HasInterior)) runInterior<Rank, X, Members...>(program, copy, {}, warp);
    } else if (control.has(Control::HasPoints | Control::MayHavePoints)) {
      const int op = number >> (__ffs(program.turnsOfOp) - 1);
      forEachPoint(program, turn, op, warp, [&](const int (&point)[maxRank], int chunk) {
        runPointOf<Rank, X, Members...>(program, turn, op, {}, point, chunk);
      });
    }
  }
  if (threadIdx.x == 0 && program.findings && !program.recalls) findingsOf(program) = header();
  mover.share = program.stores[warp];
  __syncthreads();
#pragma unroll 1
  for (unsigned slots = mover.share.slots; slots; slots &= slots - 1)
    store(mover, tile, entryOf<Slot>(program, 0, __ffs(slots) - 1));
}

} // namespace maps::fuse
