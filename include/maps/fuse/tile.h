// A block's place in a fused pass, and the moves of its windows between memory and shared memory.
#pragma once

#include "maps/device/memory.h"
#include "maps/fuse/program.h"

namespace maps::fuse {

/// A Cuboid on the first `Rank` axes.
template <int Rank> struct Region {
  int lo[Rank], hi[Rank];

  static MAPS_DEVICE Region of(const Cuboid &cuboid) {
    Region region;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) region.lo[axis] = cuboid.lo[axis], region.hi[axis] = cuboid.hi[axis];
    return region;
  }

  MAPS_DEVICE int first(int axis) const { return axis < Rank ? lo[axis < Rank ? axis : 0] : 0; }
  MAPS_DEVICE int extent(int axis) const { return axis < Rank ? hi[axis < Rank ? axis : 0] - first(axis) : 1; }
  MAPS_DEVICE bool empty() const { return extent(0) <= 0 || extent(1) <= 0 || extent(2) <= 0; }

  MAPS_DEVICE bool contains(const Region &other) const {
    bool all = true;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) all &= lo[axis] <= other.lo[axis] && other.hi[axis] <= hi[axis];
    return all;
  }

  MAPS_DEVICE Region operator&(Region other) const {
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      other.lo[axis] = max(lo[axis], other.lo[axis]), other.hi[axis] = min(hi[axis], other.hi[axis]);
    return other;
  }

  MAPS_DEVICE Region grown(const Margin &margin) const {
    Region region;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis)
      region.lo[axis] = lo[axis] - margin.lo[axis], region.hi[axis] = hi[axis] + margin.hi[axis];
    return region;
  }

  /// One of the 2 Rank disjoint slabs that make up what lies outside `hole`. Those of the slowest axis are whole.
  MAPS_DEVICE Region slab(Region hole, int number) const {
    hole = hole & *this;
    Region part = *this;
    if (hole.empty()) {
      if (number > 0) part.hi[0] = part.lo[0];
      return part;
    }
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      if (axis > number / 2) part.lo[axis] = hole.lo[axis], part.hi[axis] = hole.hi[axis];
      if (number == 2 * axis) part.hi[axis] = hole.lo[axis];
      if (number == 2 * axis + 1) part.lo[axis] = hole.hi[axis];
    }
    return part;
  }
};

template <class T> MAPS_DEVICE const T &entryOf(const Program &program, int table, int index) {
  return reinterpret_cast<const T *>(program.data + table)[index];
}

/// A lane holds X cells side by side.
template <int Rank, int X> struct Tile {
  using Cells = Region<Rank>;
  static constexpr int width = 32 * X;

  /// What the block stores, and that with the zones that it touches.
  Cells own, core;
  /// The window's first cell.
  int origin[Rank];

  static MAPS_DEVICE Tile of(const Program &program, unsigned block) {
    Tile tile;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      unsigned next = axis + 1 < Rank ? block / program.tiles[axis] : 0;
      int start = program.origin[axis] + int(block - next * program.tiles[axis]) * program.size[axis];
      block = next;
      tile.own.lo[axis] = max(start, program.part.lo[axis]);
      tile.own.hi[axis] = min(start + program.size[axis], program.part.hi[axis]);
      tile.core.lo[axis] = min(tile.own.lo[axis], program.frame.hi[axis] - program.zone[axis]);
      tile.core.hi[axis] = max(tile.own.hi[axis], program.frame.lo[axis] + program.zone[axis]);
      int back = max(start - tile.core.lo[axis], 0);
      tile.origin[axis] = start - (axis == 0 ? (back + X - 1) / X * X : back) - program.halo.lo[axis];
    }
    return tile;
  }

  /// The tile as the cells of one image of a periodic frame see it.
  MAPS_DEVICE Tile image(const Program &program, int number) const {
    Tile moved = *this;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      int period = program.period[axis];
      if (!period) continue;
      int shift = ((core.lo[axis] - program.halo.lo[axis] < program.frame.lo[axis]) - (number & 1)) * period;
      number >>= 1;
      moved.core.lo[axis] += shift, moved.core.hi[axis] += shift, moved.origin[axis] += shift;
    }
    return moved;
  }

  /// The number of a window's cell.
  static MAPS_DEVICE int indexOf(const Program &program, int x, int y, int z) {
    return x + (Rank == 1 ? 0 : Rank == 2 ? y : y + z * program.window[1]) * width;
  }

  /// Starts the loads of a slot; device::awaitCopies and a barrier end them.
  MAPS_DEVICE void load(const Program &program, const Slot &slot) const {
#pragma unroll 1
    for (int number = 0; number < program.images; ++number) {
      Tile seen = image(program, number);
      Cells needed = seen.core.grown(slot.margin), box = Cells::of(slot.box);
      // Whole lanes keep the accesses wide.
      needed.lo[0] -= (needed.lo[0] - seen.origin[0]) & (X - 1),
          needed.hi[0] += (seen.origin[0] - needed.hi[0]) & (X - 1);
      needed = needed & Cells::of(slot.cells);
      bool whole = slot.from == slot.rest || box.contains(needed);
#pragma unroll 1
      for (int part = -1; part < (whole ? 0 : 2 * Rank); ++part)
        if (char *source = part < 0 ? slot.from : slot.rest)
          seen.template move<Load>(program, slot,
                                   whole      ? needed
                                   : part < 0 ? needed & box
                                              : needed.slab(box, part),
                                   source);
    }
  }

  /// Starts to bring the tile's own cells into the L2 cache.
  MAPS_DEVICE void fetch(const Program &program) const {
#pragma unroll 1
    for (int number = 0; number < program.slotCount; ++number) {
      const Slot &slot = entryOf<Slot>(program, 0, number);
      Cells cells = own & Cells::of(slot.cells);
      if (!slot.from || cells.empty()) continue;
      const char *first =
          slot.from + Index(cells.lo[0]) * slot.cell + cells.first(1) * slot.row + cells.first(2) * slot.plane;
      int lanes = Rank == 1 ? blockDim.x : 4;
#pragma unroll 1
      for (int line = threadIdx.x / lanes; line < cells.extent(1) * cells.extent(2); line += blockDim.x / lanes)
#pragma unroll 1
        for (int at = threadIdx.x % lanes * device::cacheLine; at < cells.extent(0) * slot.cell;
             at += lanes * device::cacheLine)
          device::prefetch(
              first + at +
              (Rank == 3 ? line % cells.extent(1) * slot.row + line / cells.extent(1) * slot.plane : line * slot.row));
    }
  }

  MAPS_DEVICE void store(const Program &program, const Slot &slot) const {
    Cells box = Cells::of(slot.box), changing = own & Cells::of(slot.changing);
    if (slot.to) move<Store>(program, slot, own & box, slot.to);
    if (changing.empty() || box.contains(changing)) return;
#pragma unroll 1
    for (int part = 0; part < 2 * Rank; ++part) move<StoreChanges>(program, slot, changing.slab(box, part), slot.rest);
  }

private:
  // Each moves `Count` units of `Unit` bytes, `stride` apart, as far as `bytes` goes.
  struct Load {
    static constexpr int widest = 16;
    template <int Unit>
    static MAPS_DEVICE void line(const Slot &, char *shared, char *global, int start, int stride, int bytes) {
      if constexpr (Unit >= 4) {
        device::CopyTarget target(shared);
#pragma unroll 1
        for (int at = start; at < bytes; at += stride) target.copy<Unit>(at, global + at);
      } else {
        // These loads wait, so several go together.
        constexpr int batch = X < 4 ? 4 : X;
#pragma unroll 1
        for (int at = start; at < bytes; at += batch * stride) {
          char values[batch];
#pragma unroll
          for (int turn = 0; turn < batch; ++turn)
            values[turn] = at + turn * stride < bytes ? global[at + turn * stride] : 0;
#pragma unroll
          for (int turn = 0; turn < batch; ++turn)
            if (at + turn * stride < bytes) shared[at + turn * stride] = values[turn];
        }
      }
    }
  };

  struct Store {
    static constexpr int widest = 16;
    template <int Unit>
    static MAPS_DEVICE void line(const Slot &, char *shared, char *global, int start, int stride, int bytes) {
#pragma unroll 1
      for (int at = start; at < bytes; at += stride) {
        device::Registers<Unit> value;
        value.load(shared + at);
        value.template store<Unit>(global + at, 0);
      }
    }
  };

  /// A byte that has changed was written, and one written with its old value needs no store.
  struct StoreChanges {
    static constexpr int widest = 4;
    template <int Unit>
    static MAPS_DEVICE void line(const Slot &slot, char *shared, char *before, int start, int stride, int bytes) {
      char *home = slot.home + (before - slot.rest);
#pragma unroll 1
      for (int at = start; at < bytes; at += stride) {
        device::Registers<Unit> now, old;
        now.load(shared + at), old.load(before + at);
        uint32_t changes = now.words[0] ^ old.words[0];
#pragma unroll
        for (int byte = 0; byte < Unit; ++byte)
          if (changes >> 8 * byte & 0xff) now.template store<1>(home + at, byte);
      }
    }
  };

  template <class Way>
  MAPS_DEVICE void move(const Program &program, const Slot &slot, const Cells &cells, char *base) const {
    if (cells.empty()) return;
    char *global = base + Index(cells.lo[0]) * slot.cell + cells.first(1) * slot.row + cells.first(2) * slot.plane;
    int local[maxRank] = {}, bytes = cells.extent(0) * slot.cell;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) local[axis] = cells.lo[axis] - origin[axis];
    int shared = slot.shared + indexOf(program, local[0], local[1], local[2]) * slot.cell;
    auto lines = [&](auto unit) {
      constexpr int size = decltype(unit)::value;
      int lanes = Rank == 1 ? blockDim.x : 32, warps = Rank == 1 ? 1 : blockDim.x / 32;
      int lane = Rank == 1 ? threadIdx.x : threadIdx.x % 32, rows = cells.extent(1);
#pragma unroll 1
      for (int y = Rank == 1 ? 0 : threadIdx.x / 32, z = 0;; y += warps) {
        while (Rank == 3 && y >= rows) y -= rows, ++z;
        if (y >= rows || z >= cells.extent(2)) break;
        Way::template line<size>(slot, device::sharedMemory() + shared + indexOf(program, 0, y, z) * slot.cell,
                                 global + y * slot.row + z * slot.plane, lane * size, lanes * size, bytes);
      }
    };
    unsigned bits = unsigned(reinterpret_cast<uintptr_t>(global) | slot.row | slot.plane) | shared | bytes |
                    width * slot.cell | Way::widest;
    if (bits % 4)
      lines(std::integral_constant<int, 1>());
    else if (bits % 8)
      lines(std::integral_constant<int, 4>());
    else if (bits % 16)
      lines(std::integral_constant<int, 8>());
    else
      lines(std::integral_constant<int, 16>());
  }
};

/// Row `blockIdx.y` of the grid makes one copy. It is a template so that only files with fused loops hold it.
template <class List> __global__ void __launch_bounds__(List::threads) transfer(const __grid_constant__ List list) {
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
    auto units = [&](auto unit) {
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
    };
    if (bits % 4)
      units(std::integral_constant<int, 1>());
    else if (bits % 8)
      units(std::integral_constant<int, 4>());
    else if (bits % 16)
      units(std::integral_constant<int, 8>());
    else
      units(std::integral_constant<int, 16>());
  }
}

} // namespace maps::fuse
