// Runs single points on a tile in shared memory: the rim of a launch, with the user's edge logic, and small launches
// such as boundary rules, sources and receivers. They compute addresses as the source does, and Memory redirects them.
#pragma once

#include "maps/fuse/tile.h"

namespace maps::fuse {

MAPS_DEVICE Header &header() { return at<Header>(device::sharedMemory()); }

/// The image of `place` that is nearest to `anchor`.
template <class T> MAPS_DEVICE T nearest(T place, T anchor, T period) {
  return place + (2 * (anchor - place) > period ? period : 2 * (place - anchor) > period ? -period : 0);
}

/// What one point sees. Outside the window it loads anything and stores nothing; the host has made sure that no cell
/// that matters depends on those loads.
template <int Rank, int X> struct Memory {
  const Program &program;
  const Form &form;
  const Tile<Rank, X> &tile;
  /// A cell near all that the point uses, in the frame.
  int anchor[Rank];
  /// It only finds out whether the point `hits` the window.
  bool probes;
  /// Of the blocks that run a point, one stores to sinks: the one with the first cell that it touches, else the first.
  bool owns = blockIdx.x == 0;
  bool touched = false, hits = false;

  template <class T> MAPS_DEVICE T load(int array, const T *address) { return at<T>(place(array, address, false)); }
  template <class T, class Value> MAPS_DEVICE void store(int array, T *address, Value value) {
    at<T>(place(array, address, true)) = value;
  }

private:
  MAPS_DEVICE const void *place(int array, const void *address, bool stores) {
    int number = form.slotOfArray[array];
    const void *nowhere = header().nowhere, *direct = !stores || (owns && !probes) ? address : nowhere;
    if (number < 0) return direct;
    const Slot &slot = entryOf<Slot>(program, 0, number);
    uint64_t offset = static_cast<const char *>(address) - slot.corner, rest = offset;
    uint64_t z = Rank == 3 ? __umul64hi(rest, slot.planeInverse) : 0;
    rest -= z * slot.plane;
    uint64_t y = Rank > 1 ? __umul64hi(rest, slot.rowInverse) : 0;
    rest -= y * slot.row;
    const Cuboid &cells = slot.cells;
    if (form.aim == Aim::Scan &&
        (rest >= uint64_t(cells.hi[0] - cells.lo[0]) * slot.cell || y >= unsigned(cells.hi[1] - cells.lo[1]) ||
         z >= unsigned(cells.hi[2] - cells.lo[2]))) {
      touched = true;
      return direct;
    }
    // Along x these count bytes, which saves a division.
    using Distance = std::conditional_t<Rank == 1, Index, int>;
    Distance place[maxRank] = {Distance(rest), Distance(y), Distance(z)};
    bool inWindow = true, inOwn = true;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      Distance unit = axis == 0 ? slot.cell : 1, at = place[axis] + cells.lo[axis] * unit;
      inOwn &= at >= tile.own.lo[axis] * unit && at < tile.own.hi[axis] * unit;
      place[axis] = nearest(at, anchor[axis] * unit, program.period[axis] * unit) - tile.origin[axis] * unit;
      inWindow &= place[axis] >= 0 && place[axis] < program.window[axis] * unit;
    }
    if (!touched) owns = inOwn;
    touched = true, hits |= inWindow;
    if (!inWindow || probes) return nowhere;
    return device::sharedMemory() + slot.shared + int(place[0]) +
           Tile<Rank, X>::indexOf(program, 0, int(place[1]), int(place[2])) * slot.cell;
  }
};

/// The points of a mark whose stores land in `cells`.
template <int Rank> MAPS_DEVICE Region<maxRank> pointsIn(const Mark &mark, const Region<Rank> &cells) {
  auto points = Region<maxRank>::of(mark.points);
#pragma unroll
  for (int along = 0; along < Rank; ++along) {
    int below = cells.lo[along] - mark.first[along], above = cells.hi[along] - 1 - mark.first[along];
    bool moves = false;
#pragma unroll
    for (int axis = 0; axis < maxRank; ++axis) {
      int step = mark.step[axis], size = abs(step);
      if (!step || mark.axis[axis] != along) continue;
      int least = max(step > 0 ? below : -above, 0), most = step > 0 ? above : -below, start = points.lo[axis];
      points.hi[axis] = most < 0 ? start : start + min(points.hi[axis] - start, (size == 1 ? most : most / size) + 1);
      points.lo[axis] += size == 1 ? least : (least + size - 1) / size;
      moves = true;
    }
    if (!moves && (below > 0 || above < 0)) points.hi[0] = INT32_MIN / 2;
  }
  return points;
}

/// The points of one piece of an op, in the kernel's own coordinates. `tile` is one image.
template <int Rank, int X>
MAPS_DEVICE Region<maxRank> pieceOf(const Program &program, const Op &op, const Form &form, const Tile<Rank, X> &tile,
                                    int piece) {
  Region<Rank> needed = tile.core.grown(op.margin);
  if (form.aim == Aim::Scan) return Region<maxRank>::of(form.domain);
  if (form.aim == Aim::Marks) return pointsIn(entryOf<Mark>(program, program.marks, form.firstMark + piece), needed);
  Region<Rank> slab = (needed & Region<Rank>::of(form.domain)).slab(Region<Rank>::of(form.interior), piece);
  Region<maxRank> points{{0, 0, 0}, {1, 1, 1}};
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis)
    points.lo[axis] = slab.lo[axis] - form.shift[axis], points.hi[axis] = slab.hi[axis] - form.shift[axis];
  return points;
}

/// Whether a point belongs to one of the marks before `piece`, in any image, and so runs there.
template <int Rank, int X>
MAPS_DEVICE bool isTaken(const Program &program, const Op &op, const Form &form, const Tile<Rank, X> &tile,
                         const Turn *turns, int piece, const Region<maxRank> &point) {
#pragma unroll 1
  for (int image = 0; image < program.images; ++image)
#pragma unroll 1
    for (unsigned earlier = turns[image].pieces & ((1u << piece) - 1); earlier; earlier &= earlier - 1)
      if (pieceOf(program, op, form, tile.image(program, image), __ffs(earlier) - 1).contains(point)) return true;
  return false;
}

/// Shares the pieces of one image out among the warps, and calls `run(memory, x, y, z)` for each of their points.
/// `turns` are those of op `number`.
template <int Rank, int X, class Run>
MAPS_DEVICE void runPoints(const Program &program, const Tile<Rank, X> &tile, int number, const Turn *turns, int image,
                           Run run) {
  const Op &op = entryOf<Op>(program, program.ops, number);
  const Form &form = entryOf<Form>(program, program.forms, op.form);
  Tile<Rank, X> seen = tile.image(program, image);
  unsigned pieces = turns[image].pieces;
  int count = __popc(pieces), warps = int(blockDim.x / 32), shareBits = max(__clz(count - 1) - __clz(warps - 1), 0);
  bool probes = number < program.probes;
#pragma unroll 1
  for (int job = int(threadIdx.x / 32); job < count << shareBits; job += warps) {
    unsigned rest = pieces;
    for (int skipped = 0; skipped < job >> shareBits; ++skipped) rest &= rest - 1;
    int piece = __ffs(rest) - 1;
    Region<maxRank> points = pieceOf(program, op, form, seen, piece);
    int first = 0, end = points.extent(0) * points.extent(1) * points.extent(2);
    // The first block also has the points that touch no window.
    if (form.aim == Aim::Scan && !probes && blockIdx.x > 0 && op.probe != noProbe)
      first = header().first[op.probe], end = header().last[op.probe] + 1;
#pragma unroll 1
    for (int index = first + (job & ((1 << shareBits) - 1)) * 32 + int(threadIdx.x % 32); index < end;
         index += 32 << shareBits) {
      int line = unsigned(index) / unsigned(points.extent(0)),
          plane = line < points.extent(1) ? 0 : line / points.extent(1);
      int point[maxRank] = {points.lo[0] + index - line * points.extent(0),
                            points.lo[1] + line - plane * points.extent(1), points.lo[2] + plane};
      if (form.aim == Aim::Marks &&
          isTaken(program, op, form, tile, turns, piece,
                  {{point[0], point[1], point[2]}, {point[0] + 1, point[1] + 1, point[2] + 1}}))
        continue;
      Memory<Rank, X> memory{program, form, seen, {}, probes};
#pragma unroll
      for (int axis = 0; axis < Rank; ++axis) {
        int middle = seen.core.lo[axis] + (seen.core.extent(axis) - program.halo.lo[axis] + program.halo.hi[axis]) / 2;
        memory.anchor[axis] = form.aim == Aim::Grid ? point[axis] + form.shift[axis] : middle;
      }
      run(memory, point[0], point[1], point[2]);
      if (probes && memory.hits) atomicMin(&header().first[number], index), atomicMax(&header().last[number], index);
    }
  }
}

} // namespace maps::fuse
