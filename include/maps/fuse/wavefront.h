// The kernel that runs any sequence of a loop's launches on a 3-D grid.
//
// Shared memory holds too few cells for a cube with deep halos. So a tile is a column, of which the windows hold a ring
// of a few planes. At each step one plane arrives, each op computes one plane some way behind it, and one leaves.
// Each of these has its own warps and its own planes, so a step has one barrier.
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
    if (cells.empty()) return;
    Strip strip = stripOf(tile, slot, cells, base);
    strip.firstPlane = cells.lo[2] - tile.origin[2], strip.planes = cells.extent(2), strip.changes = changes;
    *next++ = strip;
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
  MAPS_DEVICE unsigned withPieces() const {
    return opsWith([](const Turn &turn) { return !turn.scans && turn.control.has(Control::HasPoints); });
  }
  /// The probes, or those that may have points here once the probes have run.
  MAPS_DEVICE unsigned scanning(bool probes) const {
    return opsWith([&](const Turn &turn) {
      return turn.scans && turn.probes == probes &&
             (!turn.control.has(Control::MayHavePoints) || header().last[turn.probe] >= 0);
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

  /// Runs the rims and the marks of all ops. Their chunks go round the warps, from the first, which do not march.
  MAPS_DEVICE void runPieces(const Plane &newest) const {
    int chunk = warp_;
#pragma unroll 1
    for (int first = 0; first < program_.opCount << program_.groupBits; first += 32) {
      const int own = int(countAt(first + lane(), newest) + 31) / 32;
#pragma unroll 1
      for (unsigned left = __ballot_sync(~0u, own); left; left &= left - 1) {
        const int index = first + __ffs(left) - 1, op = index >> program_.groupBits;
        const int chunks = __shfl_sync(~0u, own, index % 32);
#pragma unroll 1
        for (; chunk < chunks; chunk += warps()) {
          const Plane plane = planeOf(op, newest);
          const auto pieceAt = [&](int number) { return pointsOf(program_, op)[number].in(inFrame(plane)); };
          run<false>(op, plane, pieceAt(index - (op << program_.groupBits)), chunk, pieceAt);
        }
        chunk -= chunks;
      }
    }
  }

  /// Few planes concern such an op, so it can afford a barrier. It then needs no plane of its own.
  MAPS_DEVICE void scan(int op, const Plane &newest) const {
    const Turn &turn = *turnsOf(program_, op);
    const Plane plane = planeOf(op, newest);
    int first = 0, last = turn.chunks - 1;
    if (turn.control.has(Control::MayHavePoints)) {
      if (plane.z < header().firstPlane[turn.probe] || plane.z > header().lastPlane[turn.probe]) return;
      first = header().first[turn.probe], last = header().last[turn.probe];
    }
    __syncthreads();
#pragma unroll 1
    for (int chunk = first + warp_; chunk <= last; chunk += warps())
      run<true>(op, plane, *pointsOf(program_, op), chunk, [](int) { return Points{}; });
  }

private:
  static MAPS_DEVICE int lane() { return int(threadIdx.x % 32); }
  static MAPS_DEVICE int warps() { return int(blockDim.x / 32); }

  template <class Test> MAPS_DEVICE unsigned opsWith(Test test) const {
    return __ballot_sync(~0u, lane() < program_.opCount && test(*turnsOf(program_, lane())));
  }

  MAPS_DEVICE Plane planeOf(int op, const Plane &newest) const {
    return newest.moved(-turnsOf(program_, op)->control.lag());
  }
  MAPS_DEVICE int inFrame(const Plane &plane) const {
    const int z = header().origin[2] + plane.z;
    return z < program_.frame.hi[2] ? z : z - program_.period[2];
  }

  /// The points of a piece in its op's plane. Each op has a group of indices.
  MAPS_DEVICE unsigned countAt(int index, const Plane &newest) const {
    const int op = index >> program_.groupBits, number = index - (op << program_.groupBits);
    if (op >= program_.opCount || number >= program_.pointsOfOp || turnsOf(program_, op)->scans) return 0;
    const Plane plane = planeOf(op, newest);
    return unsigned(plane.z) < unsigned(program_.window[2]) ? pointsOf(program_, op)[number].in(inFrame(plane)).count
                                                            : 0;
  }

  template <bool Scans, class PieceAt>
  MAPS_DEVICE void run(int op, const Plane &plane, const Points &points, int chunk, PieceAt pieceAt) const {
    runIfNew(points, 32 * chunk + lane(), pieceAt, [&](auto &point) {
      runPointOf<3, X, Scans, Members...>(program_, *turnsOf(program_, op), op, plane, point, chunk);
    });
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
  const unsigned marched = column.marched();
  const bool hasPieces = column.withPieces();
  unsigned scanning = 0;
#pragma unroll 1
  for (Plane newest{-planesAhead, 0, program.ring, program.window[1] * tile.width};
       newest.z < program.window[2] + program.storeLag; newest = newest.moved(1)) {
    // The probes run while the first plane loads.
    if (newest.z == -1 || newest.z == 0) scanning = column.scanning(newest.z < 0);
    if (loads.slots) movePlane<X, false>(program, loads, newest.moved(planesAhead));
    device::closeCopyGroup();
    if (stores.slots) movePlane<X, true>(program, stores, newest.moved(-program.storeLag));
    if (hasPieces) column.runPieces(newest);
#pragma unroll 1
    for (unsigned left = marched; left; left &= left - 1) column.march(__ffs(left) - 1, newest);
#pragma unroll 1
    for (unsigned left = scanning; left; left &= left - 1) column.scan(__ffs(left) - 1, newest);
    device::awaitCopyGroups<planesAhead - 1>(), __syncthreads();
  }
  if (threadIdx.x == 0 && program.findings && !program.recalls) findingsOf(program) = header();
}

} // namespace maps::fuse
