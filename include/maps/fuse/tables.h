// Fills in a block's Sights, Points and Turns, so that an op can start as soon as the one before it has ended.
#pragma once

#include "maps/fuse/points.h"

namespace maps::fuse {

template <int Rank, int X>
MAPS_DEVICE Sight sightOf(const Program &program, const Tile<Rank, X> &tile, const Slot &slot, int number) {
  const Tile<Rank, X> seen = tile.image(program, number);
  const Region<Rank> all = Region<Rank>::of(slot.cells);
  const Region<Rank> cells = all & (number < program.images    ? seen.core.grown(program.halo)
                                    : number == program.images ? tile.own
                                                               : all);
  const unsigned index = number < program.images ? seen.indexOf(program, cells) : 0;
  return {slot.corner + (offsetOf(slot, cells) - offsetOf(slot, all)),
          int(X == packedColumns ? 8 * slot.shared + index : slot.shared + index * slot.cell),
          slot.cell,
          cells.empty() ? 0 : uint64_t(cells.extent(0)) * slot.cell,
          unsigned(cells.extent(1)),
          unsigned(cells.extent(2)),
          uint64_t(slot.row),
          slot.rowInverse,
          uint64_t(slot.plane),
          slot.planeInverse};
}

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
    if (!moves && (below > 0 || above < 0)) return {};
  }
  return points;
}

/// `seen` is the tile in this image.
template <int Rank, int X>
MAPS_DEVICE Points pieceOf(const Program &program, const Op &op, const Tile<Rank, X> &seen, int image, int piece) {
  const Form &form = entryOf<Form>(program, program.forms, op.form);
  const Region<Rank> needed = seen.core.grown(op.margin);
  Region<maxRank> points{};
  if (form.aim == Aim::Scan && image == 0 && piece == 0) {
    points = Region<maxRank>::of(form.domain);
  } else if (form.aim == Aim::Marks && piece < form.marks) {
    points = pointsIn(entryOf<Mark>(program, program.marks, form.firstMark + piece), needed);
  } else if (form.aim == Aim::Grid && piece < 2 * Rank) {
    Region<Rank> slab = (needed & Region<Rank>::of(form.domain)).slab(Region<Rank>::of(form.interior), piece);
#pragma unroll
    for (int axis = 0; axis < maxRank; ++axis)
      points.lo[axis] = slab.first(axis) - form.shift[axis], points.hi[axis] = points.lo[axis] + slab.extent(axis);
  }
  if (points.empty()) return {};
  return {{points.lo[0], points.lo[1], points.lo[2]},
          points.extent(0),
          points.extent(1),
          points.extent(0) * points.extent(1) * points.extent(2)};
}

template <int Rank, int X>
MAPS_DEVICE Turn turnOf(const Program &program, const Op &op, const Tile<Rank, X> &seen, const Points *pieces) {
  const Form &form = entryOf<Form>(program, program.forms, op.form);
  Turn turn{};
  turn.stage = op.stage, turn.member = form.member, turn.version = form.version;
  turn.form = op.form, turn.probe = op.probe, turn.aim = form.aim;
  int wanted = 0;
#pragma unroll 1
  for (int piece = 0; piece < program.pointsOfTurn; ++piece) wanted += (pieces[piece].count + 31) / 32;
  turn.hasPoints = wanted > 0;
  Region<Rank> needed = seen.core.grown(op.margin), interior = Region<Rank>::of(form.interior);
  if (form.aim != Aim::Grid || (needed & interior).empty()) return turn;

  // Whole lanes store with no masks.
  interior = interior & (form.speculable ? seen.inLanes(needed) : needed);
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    turn.lo[axis] = short(interior.lo[axis] - seen.origin[axis]),
    turn.hi[axis] = short(interior.hi[axis] - seen.origin[axis]);
    turn.origin[axis] = seen.origin[axis] - form.shift[axis];
  }
  // The rim is slow for a warp and quick for the multiprocessor, so it runs beside the interior.
  const int warps = int(blockDim.x / 32);
  const int lines =
      Rank == 1 ? (turn.hi[0] - 1) / (32 * X) - turn.lo[0] / (32 * X) + 1 : interior.extent(1) * interior.extent(2);
  turn.marchers = uint8_t(warps - min(wanted, warps / 2));
  turn.share = short((lines - 1) / turn.marchers + 1);
#pragma unroll
  for (int view = 0; view < maxViews; ++view)
    if (form.slotOfView[view] >= 0)
      turn.views[view] = uint16_t(entryOf<Slot>(program, 0, form.slotOfView[view]).shared / 16);
  return turn;
}

/// A barrier must follow.
template <int Rank, int X> MAPS_DEVICE void fillTables(const Program &program, const Tile<Rank, X> &tile) {
  const int turns = program.opCount * program.images, imageBits = __ffs(program.images) - 1;
  const auto opOf = [&](int turn) -> const Op & { return entryOf<Op>(program, program.ops, turn >> imageBits); };
  if (const int pieces = program.pointsOfTurn) {
#pragma unroll 1
    for (int index = int(threadIdx.x); index < turns * pieces; index += int(blockDim.x)) {
      const int turn = index / pieces, image = turn & (program.images - 1);
      pointsOf(program, 0)[index] = pieceOf(program, opOf(turn), tile.image(program, image), image, index % pieces);
    }
    // The last threads are the least busy.
#pragma unroll 1
    for (int index = int(blockDim.x - 1 - threadIdx.x), each = program.images + 2; index < program.slotCount * each;
         index += int(blockDim.x))
      sightsOf(program, 0)[index] = sightOf(program, tile, entryOf<Slot>(program, 0, index / each), index % each);
    if (threadIdx.x < maxProbes) header().first[threadIdx.x] = INT32_MAX / 2, header().last[threadIdx.x] = -1;
    __syncthreads();
  }
#pragma unroll 1
  for (int turn = int(threadIdx.x); turn < turns; turn += int(blockDim.x))
    turnsOf(program)[turn] =
        turnOf(program, opOf(turn), tile.image(program, turn & (program.images - 1)), pointsOf(program, turn));
}

} // namespace maps::fuse
