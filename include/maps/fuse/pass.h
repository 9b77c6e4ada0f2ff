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
  if constexpr (PackedCell > 0 && !packed)
    if (failedAttempt<Members...> < program.attempt) return;
  std::conditional_t<packed, PackedMover<PackedCell>, Mover<Rank, X>> mover{program};
  {
    const auto tile = Tile<Rank, X>::of(program, blockIdx.x);
#pragma unroll 1
    for (int slot = 0; slot < program.slotCount; ++slot) load(mover, tile, entryOf<Slot>(program, 0, slot));
    fillTables(program, tile);
  }
  if constexpr (packed) {
    if (mover.strayed) atomicMax(&failedAttempt<Members...>, program.attempt);
    if (__syncthreads_or(mover.strayed)) return;
  } else {
    __syncthreads();
  }

  // The shuffle tells the compiler that a warp stays together.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), imageBits = __ffs(program.images) - 1;
  int latest = -1;
#pragma unroll 1
  for (int number = 0; number < program.opCount << imageBits; ++number) {
    const int op = number >> imageBits;
    const Turn turn = turnsOf(program)[number];
    if (number == program.probes << imageBits) device::awaitCopies(), __syncthreads(), latest = op;
    if (turn.marchers == 0 &&
        (!turn.hasPoints || (turn.probe < program.probes && op >= program.probes && header().last[turn.probe] < 0)))
      continue;
    if (op > latest && op > program.probes) __syncthreads(), latest = op;
    if (warp < turn.marchers)
      choose(List<Members...>(), turn.member,
             [&](auto *member) { runInterior<Rank, X, std::remove_pointer_t<decltype(member)>>(program, turn, warp); });
    else
      runPoints<Rank, X>(program, turn, number, [&](Memory<Rank, X> &memory, int x, int y, int z) {
        choose(List<Members...>(), turn.member, [&](auto *member) {
          using Member = std::remove_pointer_t<decltype(member)>;
          if constexpr (!packed || Member::keepsBits)
            at<const Member>(program.data + turn.stage).point(memory, x, y, z);
        });
      });
  }
  __syncthreads();
  // Working the tile out again is cheaper than keeping it in registers.
  const auto tile = Tile<Rank, X>::of(program, __shfl_sync(~0u, blockIdx.x, 0));
#pragma unroll 1
  for (int slot = 0; slot < program.slotCount; ++slot) store(mover, tile, entryOf<Slot>(program, 0, slot));
}

} // namespace maps::fuse
