// The kernel that runs any sequence of a loop's launches on a 3-D grid.
//
// Shared memory holds too few cells for a cube with deep halos. So a tile is a column, of which the windows hold a ring
// of a few planes. At each step one plane arrives, each op computes one plane some way behind it, and one leaves.
// They touch different planes, so warps share them out with no barrier in between.
#pragma once

#include "maps/fuse/pass.h"

namespace maps::fuse {

/// A slot's strips to load or to store, up to one with no rows.
MAPS_DEVICE Strip *stripsOf(const Program &program, int slot, bool stores) {
  return &at<Strip>(device::sharedMemory() + program.strips) + (2 * slot + stores) * program.stripsOfSlot;
}

/// Notes a tile's moves, so that each plane's need no working out.
template <int X> struct Lister {
  const Program &program;
  Strip *next;

  MAPS_DEVICE void load(const Tile<3, X> &tile, const Slot &slot, const Region<3> &cells, char *base,
                        bool changes = false) {
    // Ragged ends go apart, so that the rest of a long row moves in whole lanes.
    Region<3> whole = cells;
    if (cells.extent(0) > 16 * X && slot.row % (X * slot.cell) == 0)
      whole.lo[0] += (tile.origin[0] - cells.lo[0]) & (X - 1), whole.hi[0] -= (cells.hi[0] - tile.origin[0]) & (X - 1);
#pragma unroll 1
    for (int end = -1; end < 2 && !cells.empty(); ++end) {
      const Region<3> part = end < 0 ? whole : cells.slab(whole, end);
      if (part.empty()) continue;
      Strip strip = stripOf(tile, slot, part, base);
      strip.firstPlane = part.lo[2] - tile.origin[2], strip.planes = part.extent(2), strip.changes = changes;
      *next++ = strip;
    }
  }
  MAPS_DEVICE void store(const Tile<3, X> &tile, const Slot &slot, const Region<3> &cells, char *base) {
    load(tile, slot, cells, base);
  }
  MAPS_DEVICE void storeChanges(const Tile<3, X> &tile, const Slot &slot, const Region<3> &cells) {
    load(tile, slot, cells, slot.rest, true);
  }
};

template <int X> MAPS_DEVICE void listStrips(const Program &program, const Tile<3, X> &tile, int slot, bool stores) {
  Lister<X> lister{program, stripsOf(program, slot, stores)};
  if (stores)
    store(lister, tile, entryOf<Slot>(program, 0, slot));
  else
    load(lister, tile, entryOf<Slot>(program, 0, slot));
  *lister.next = {};
}

/// A warp's part in loading or storing one plane.
template <int X, bool Stores> MAPS_DEVICE void movePlane(const Program &program, Share share, const Plane &plane) {
  const Mover<3, X> mover{program, share};
#pragma unroll 1
  for (unsigned slots = share.slots; slots; slots &= slots - 1) {
    const Slot &slot = entryOf<Slot>(program, 0, __ffs(slots) - 1);
    const Strip *next = stripsOf(program, __ffs(slots) - 1, Stores);
#pragma unroll 1
    for (Strip strip = *next, after; strip.rows; strip = after) {
      after = *++next;
      if (unsigned(plane.z - strip.firstPlane) >= unsigned(strip.planes)) continue;
      strip.first += (plane.z - strip.firstPlane) * slot.plane, strip.shared += plane.cellOf(0) * slot.cell;
      if (!Stores)
        mover.load(slot, strip);
      else if (strip.changes)
        mover.storeChanges(slot, strip);
      else
        mover.store(slot, strip);
    }
  }
}

/// A block's ops. Masks have a bit for each.
template <int X, class... Members> class Column {
public:
  MAPS_DEVICE Column(const Program &program, int warp) : program_(program), warp_(warp) {}

  /// Those whose interiors this warp has a part in.
  MAPS_DEVICE unsigned marched() const {
    return opsWith([&](const Turn &turn) {
      return unsigned(warp_ - turn.control.firstMarcher()) < unsigned(turn.control.marchers());
    });
  }
  MAPS_DEVICE unsigned onGrids() const {
    return opsWith([](const Turn &turn) { return turn.control.marchers() > 0; });
  }
  /// The probes, or the others that have points here once the probes have run.
  MAPS_DEVICE unsigned withPoints(bool probes) const {
    return opsWith([&](const Turn &turn) {
      return turn.probes == probes && (turn.control.has(Control::HasPoints) ||
                                       (turn.control.has(Control::MayHavePoints) && header().last[turn.probe] >= 0));
    });
  }

  MAPS_DEVICE void march(int op, const Plane &newest) const {
#pragma unroll 1
    for (int image = 0; image < program_.turnsOfOp; ++image) {
      const Turn turn = turnsOf(program_, op)[image];
      const Plane plane = newest.moved(-turn.control.lag());
      if (plane.z >= turn.lo[2] && plane.z < turn.hi[2])
        runInterior<3, X, Members...>(program_, turn, plane, warp_ - turn.control.firstMarcher());
    }
  }

  /// Deals the chunks of these ops round the warps. One op alone may ask for a barrier before any.
  MAPS_DEVICE void runPoints(unsigned ops, bool waits, const Plane &newest) const {
    const int bits = program_.groupBits;
    int chunk = warp_;
#pragma unroll 1
    for (int base = __ffs(ops) - 1 << bits; base < 32 - __clz(ops) << bits; base += 32) {
      const int2 own = chunksAt(ops, base + lane(), newest);
      unsigned left = __ballot_sync(~0u, own.x < own.y);
      if (left && waits) __syncthreads();
#pragma unroll 1
      for (; left; left &= left - 1) {
        const int holder = __ffs(left) - 1, op = base + holder >> bits, end = __shfl_sync(~0u, own.y, holder);
#pragma unroll 1
        for (chunk += __shfl_sync(~0u, own.x, holder); chunk < end; chunk += int(blockDim.x / 32))
          runChunk(op, base + holder - (op << bits), chunk, newest);
        chunk -= end;
      }
    }
  }

private:
  static MAPS_DEVICE int lane() { return int(threadIdx.x % 32); }

  template <class Test> MAPS_DEVICE unsigned opsWith(Test test) const {
    return __ballot_sync(~0u, lane() < program_.opCount && test(*turnsOf(program_, lane())));
  }

  MAPS_DEVICE Points pointsIn(int op, int number, const Plane &plane) const {
    const int z = header().origin[2] + plane.z;
    const Points &points = pointsOf(program_, op)[number];
    return turnsOf(program_, op)->scans ? points : points.in(z < program_.frame.hi[2] ? z : z - program_.period[2]);
  }

  /// The first and the end of a piece's chunks in its op's plane. Each op has a group of indices.
  MAPS_DEVICE int2 chunksAt(unsigned ops, int index, const Plane &newest) const {
    const int op = index >> program_.groupBits, number = index - (op << program_.groupBits);
    if (op >= program_.opCount || !(ops >> op & 1) || number >= program_.pointsOfOp) return {};
    const Turn &turn = *turnsOf(program_, op);
    const Plane plane = newest.moved(-turn.control.lag());
    if (turn.control.has(Control::MayHavePoints)) {
      if (number > 0 || plane.z < header().firstPlane[turn.probe] || plane.z > header().lastPlane[turn.probe])
        return {};
      return {header().first[turn.probe], header().last[turn.probe] + 1};
    }
    if (!turn.probes && unsigned(plane.z) >= unsigned(program_.window[2])) return {};
    return {0, int(pointsIn(op, number, plane).count + 31) / 32};
  }

  MAPS_DEVICE void runChunk(int op, int number, int chunk, const Plane &newest) const {
    const Turn &turn = *turnsOf(program_, op);
    const Plane plane = newest.moved(-turn.control.lag());
    const auto pieceAt = [&](int each) { return pointsIn(op, each, plane); };
    runIfNew(pieceAt(number), 32 * chunk + lane(), pieceAt,
             [&](auto &point) { runPointOf<3, X, Members...>(program_, turn, op, plane, point, chunk); });
  }

  const Program &program_;
  int warp_;
};

template <int X, class... Members>
__global__ void __launch_bounds__(maxThreads, 1) wavefront(const __grid_constant__ Program program) {
  // The shuffle tells the compiler that a warp stays together.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0), lane = int(threadIdx.x % 32);
  const auto tile = Tile<3, X>::of(program);
  if (warp < program.tableWarps)
    fillTables(program, tile);
  else if (warp < program.tableWarps + 2 && lane < program.slotCount)
    listStrips(program, tile, lane, warp % 2);
  device::awaitEarlierKernel();
  if (threadIdx.x == 0) startFindings(program);
  __syncthreads();

  const Column<X, Members...> column(program, warp);
  const Share loads = program.loads[warp], stores = program.stores[warp];
  const unsigned marched = column.marched(), grids = column.onGrids();
  unsigned withPoints = 0;
#pragma unroll 1
  for (Plane newest{-planesAhead, 0, program.ring, program.window[1] * tile.width};
       newest.z < program.window[2] + program.storeLag; newest = newest.moved(1)) {
    // The probes run while the first plane loads.
    if (newest.z == -1 || newest.z == 0) withPoints = column.withPoints(newest.z < 0);
    if (loads.slots) movePlane<X, false>(program, loads, newest.moved(planesAhead));
    device::closeCopyGroup();
    if (stores.slots) movePlane<X, true>(program, stores, newest.moved(-program.storeLag));
#pragma unroll 1
    for (unsigned left = marched; left; left &= left - 1) column.march(__ffs(left) - 1, newest);
    // The rims run together. A small launch concerns few planes, so it can afford a barrier, and needs no lag for it.
#pragma unroll 1
    for (unsigned left = withPoints, ops = 0; left; left &= ~ops) {
      ops = left & grids ? left & grids : left & -left;
      column.runPoints(ops, !(ops & grids), newest);
    }
    device::awaitCopyGroups<planesAhead - 1>(), __syncthreads();
  }
  if (threadIdx.x == 0 && program.findings && !program.recalls) findingsOf(program) = header();
}

} // namespace maps::fuse
