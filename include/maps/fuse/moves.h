// Moves boxes of cells between memory and a block's windows, and from one buffer to another.
#pragma once

#include "maps/fuse/tile.h"

#include <type_traits>

namespace maps::fuse {

/// Calls `move(size)` with the widest access that divides `bits`.
template <class Move> MAPS_DEVICE void inUnits(unsigned bits, Move move) {
  if (bits % 4)
    move(std::integral_constant<int, 1>());
  else if (bits % 8)
    move(std::integral_constant<int, 4>());
  else if (bits % 16)
    move(std::integral_constant<int, 8>());
  else
    move(std::integral_constant<int, 16>());
}

/// `base` is the address of the cell (0, 0, 0).
template <int Rank, int X>
MAPS_DEVICE Strip stripOf(const Tile<Rank, X> &tile, const Slot &slot, const Region<Rank> &cells, char *base) {
  return {base + offsetOf(slot, cells) - slot.corner,
          slot.shared + tile.indexOf(cells) * slot.cell,
          cells.extent(0) * slot.cell,
          cells.extent(1),
          0,
          1,
          false};
}

/// For windows that hold cells as memory does.
template <int Rank, int X> struct Mover {
  const Program &program;
  Share share;
  /// A cell was loaded that the window cannot hold.
  static constexpr bool strayed = false;

  MAPS_DEVICE void load(const Tile<Rank, X> &tile, const Slot &slot, const Region<Rank> &cells, char *base) const {
    if (!cells.empty()) load(slot, stripOf(tile, slot, cells, base));
  }
  MAPS_DEVICE void store(const Tile<Rank, X> &tile, const Slot &slot, const Region<Rank> &cells, char *base) const {
    if (!cells.empty()) store(slot, stripOf(tile, slot, cells, base));
  }
  MAPS_DEVICE void storeChanges(const Tile<Rank, X> &tile, const Slot &slot, const Region<Rank> &cells) const {
    if (!cells.empty()) storeChanges(slot, stripOf(tile, slot, cells, slot.rest));
  }

  /// device::awaitCopies and a barrier end it.
  MAPS_DEVICE void load(const Slot &slot, const Strip &strip) const {
    forEachUnit(slot, strip, [](auto unit, device::CopyTarget shared, const char *global) {
      constexpr int size = decltype(unit)::value;
      if constexpr (size >= 4)
        shared.copy<size>(0, global);
      else
        *shared.pointer() = *global;
    });
  }

  MAPS_DEVICE void store(const Slot &slot, const Strip &strip) const {
    forEachUnit(slot, strip, [](auto unit, device::CopyTarget shared, char *global) {
      constexpr int size = decltype(unit)::value;
      device::Registers<size> value;
      value.load(shared.pointer());
      value.template store<size>(global, 0);
    });
  }

  /// A byte that has changed was written, and one written with its old value needs no store.
  MAPS_DEVICE void storeChanges(const Slot &slot, const Strip &strip) const {
    forEachUnit(slot, strip, [&](auto unit, device::CopyTarget shared, const char *snapshot) {
      constexpr int size = decltype(unit)::value;
      device::Registers<size> now, before;
      now.load(shared.pointer()), before.load(snapshot);
      char *home = slot.home + (snapshot - slot.rest);
      const auto storeEach = [&](auto element) {
        using T = decltype(element);
        bool all = true;
#pragma unroll
        for (int byte = 0; byte < size; byte += sizeof(T))
          all &= now.template get<T>(byte) != before.template get<T>(byte);
        if (all) now.template store<size>(home, 0);
#pragma unroll
        for (int byte = 0; byte < size; byte += sizeof(T))
          if (!all && now.template get<T>(byte) != before.template get<T>(byte))
            now.template store<sizeof(T)>(home, byte);
      };
      if (size > 1 && slot.inWords)
        storeEach(uint32_t());
      else
        storeEach(uint8_t());
    });
  }

private:
  template <class Move> MAPS_DEVICE void forEachUnit(const Slot &slot, const Strip &strip, Move move) const {
    constexpr int batch = 4;
    char *first = const_cast<char *>(slot.corner) + strip.first;
    const int pitch = 32 * X * slot.cell, lane = int(threadIdx.x % 32);
    inUnits(
        unsigned(reinterpret_cast<uintptr_t>(first) | slot.row) | strip.shared | strip.bytes | pitch, [&](auto unit) {
          constexpr int size = decltype(unit)::value;
          // A warp takes several short rows at a time. In 1-D the warps' lanes together take the place of a row.
          const int laneBits = Rank == 1 ? 5 : min(32 - __clz(strip.bytes / size - 1), 5), rows = 32 >> laneBits;
          const int column = (lane & (1 << laneBits) - 1) * size, row = Rank == 1 ? 0 : share.part * rows,
                    below = lane >> laneBits;
          const int step = share.parts * (Rank == 1 ? 32 * size : rows * pitch);
          const Index stride = Rank == 1 ? step : share.parts * rows * slot.row;
#pragma unroll 1
          for (int x = Rank == 1 ? 32 * share.part * size : 0; x < strip.bytes;
               x += Rank == 1 ? strip.bytes : 32 * size) {
            device::CopyTarget target(device::sharedMemory() + strip.shared + x + column + (row + below) * pitch);
            char *global = first + x + column + (row + below) * slot.row;
            // A warp stays together, and a batch has no branches, so its accesses overlap.
            const int behind = Rank == 1 ? column : x + column < strip.bytes ? below * pitch : 1 << 30;
#pragma unroll 1
            for (int left = Rank == 1 ? strip.bytes - x : (strip.rows - row) * pitch; left > 0; left -= batch * step)
#pragma unroll
              for (int turn = 0; turn < batch; ++turn, target.advance(step), global += stride)
                if (left - behind > turn * step) move(unit, target, global);
          }
        });
  }
};

/// Starts the loads of a slot.
template <int Rank, int X, class Moves>
MAPS_DEVICE void load(Moves &mover, const Tile<Rank, X> &tile, const Slot &slot) {
  using Cells = Region<Rank>;
#pragma unroll 1
  for (int image = 0; image < mover.program.images && (slot.from || slot.rest); ++image) {
    Tile<Rank, X> seen = tile.image(mover.program, image);
    // Whole lanes keep the accesses wide.
    Cells needed = seen.inLanes(seen.core.grown(slot.margin)) & Cells::of(slot.cells), box = Cells::of(slot.box);
    bool whole = slot.from == slot.rest || box.contains(needed);
#pragma unroll 1
    for (int part = -1; part < (whole ? 0 : 2 * Rank); ++part)
      if (char *source = part < 0 ? slot.from : slot.rest)
        mover.load(seen, slot, whole ? needed : part < 0 ? needed & box : needed.slab(box, part), source);
  }
}

template <int Rank, int X, class Moves>
MAPS_DEVICE void store(Moves &mover, const Tile<Rank, X> &tile, const Slot &slot) {
  Region<Rank> box = Region<Rank>::of(slot.box), changing = tile.own & Region<Rank>::of(slot.changing);
  if (slot.to) mover.store(tile, slot, tile.own & box, slot.to);
  if (changing.empty() || box.contains(changing)) return;
#pragma unroll 1
  for (int part = 0; part < 2 * Rank; ++part) mover.storeChanges(tile, slot, changing.slab(box, part));
}

/// Row `blockIdx.y` of the grid makes one copy. It is a template so that only files with fused loops hold it.
template <class List> __global__ void __launch_bounds__(List::threads) transfer(const __grid_constant__ List list) {
  device::awaitEarlierKernel();
  const typename List::Copy &copy = list.copies[blockIdx.y];
  auto chunks = unsigned((copy.bytes + List::chunk - 1) / List::chunk);
  auto bits = unsigned(reinterpret_cast<uintptr_t>(copy.to) | reinterpret_cast<uintptr_t>(copy.from) | copy.row |
                       copy.plane | copy.bytes);
  unsigned warps = gridDim.x * (List::threads / 32);
  for (unsigned job = (blockIdx.x * List::threads + threadIdx.x) / 32; job < chunks * copy.rows * copy.planes;
       job += warps) {
    unsigned line = job / chunks;
    Index start = Index(job % chunks) * List::chunk,
          offset = line % copy.rows * copy.row + line / copy.rows * copy.plane + start;
    int bytes = int(min(copy.bytes - start, Index(List::chunk)));
    inUnits(bits, [&](auto unit) {
      constexpr int size = decltype(unit)::value, batch = size == 8 ? 8 : 4;
      for (int at = int(threadIdx.x % 32) * size; at < bytes; at += batch * 32 * size) {
        device::Registers<size> values[batch];
#pragma unroll
        for (int turn = 0; turn < batch; ++turn)
          if (at + turn * 32 * size < bytes) values[turn].load(copy.from + offset + at + turn * 32 * size);
#pragma unroll
        for (int turn = 0; turn < batch; ++turn)
          if (at + turn * 32 * size < bytes)
            values[turn].template store<size>(copy.to + offset + at + turn * 32 * size, 0);
      }
    });
  }
}

} // namespace maps::fuse
