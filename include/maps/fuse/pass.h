// The kernel that runs any sequence of a loop's launches on tiles in shared memory.
#pragma once

#include "maps/fuse/moves.h"
#include "maps/fuse/tables.h"

namespace maps::fuse {

/// Calls `visit(item)` with a null pointer to the type of this number.
template <class... Items, class Visit> MAPS_DEVICE void choose(List<Items...>, int number, Visit visit) {
  [[maybe_unused]] int index = 0;
  (void)((number == index++ && (visit(static_cast<Items *>(nullptr)), true)) || ...);
}

template <int Rank, int X, class Member>
MAPS_DEVICE void runInterior(const Program &program, const Turn &turn, int warp) {
  choose(typename Member::Versions(), Member::Versions::size > 1 ? turn.version : 0, [&](auto *version) {
    using Chosen = std::remove_pointer_t<decltype(version)>;
    using Interior = typename Chosen::Interior;
    [[maybe_unused]] const auto &stage = at<const Interior>(program.data + turn.stage);
    if constexpr (Chosen::template suits<Rank> && X != packedColumns)
      march<Rank, X, Chosen::operations>(stage, turn, warp, program.window[1], typename Interior::Views());
    else if constexpr (Chosen::template suits<Rank> && Chosen::gates >= 0)
      marchPacked<Chosen::gates>(stage, turn, warp, typename Interior::Views());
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
    if (failedAttempt<Members...> < program.attempt) return;
  }
  if (warp < program.tableWarps) fillTables(program, tile);
  device::awaitEarlierKernel();
#pragma unroll 1
  for (unsigned slots = mover.share.slots; slots; slots &= slots - 1)
    load(mover, tile, entryOf<Slot>(program, 0, __ffs(slots) - 1));
  if constexpr (packed) {
    if (mover.strayed) atomicMax(&failedAttempt<Members...>, program.attempt);
    if (__syncthreads_or(mover.strayed)) return;
  } else {
    __syncthreads();
  }

#pragma unroll 1
  for (int op = 0; op < program.opCount; ++op) {
    if (op == program.probes) device::awaitCopies(), __syncthreads();
    Turn turn = turnsOf(program, op)[0];
    const bool idle =
        turn.chunks == 0 || (turn.probe < program.probes && op >= program.probes && header().last[turn.probe] < 0);
    if (turn.marchers == 0 && idle) continue;
    if (op > program.probes) __syncthreads();
    if (warp >= turn.marchers) {
      forEachPoint(program, turn, op, warp, [&](const int (&point)[maxRank], int chunk) {
        choose(List<Members...>(), turn.member, [&](auto *member) {
          using Member = std::remove_pointer_t<decltype(member)>;
          if constexpr (mayScan<Rank, Member> && !packed)
            if (turn.scans) return runPoint<Rank, X, true, Member>(program, turn, op, point, chunk);
          if constexpr (!packed || Member::keepsBits) runPoint<Rank, X, false, Member>(program, turn, op, point, chunk);
        });
      });
      continue;
    }
#pragma unroll 1
    for (int image = 1;; turn = turnsOf(program, op)[image++]) {
      if (turn.share)
        choose(List<Members...>(), turn.member, [&](auto *member) {
          runInterior<Rank, X, std::remove_pointer_t<decltype(member)>>(program, turn, warp);
        });
      if (image == program.images) break;
    }
  }
  mover.share = program.stores[warp];
  __syncthreads();
#pragma unroll 1
  for (unsigned slots = mover.share.slots; slots; slots &= slots - 1)
    store(mover, tile, entryOf<Slot>(program, 0, __ffs(slots) - 1));
}

} // namespace maps::fuse
