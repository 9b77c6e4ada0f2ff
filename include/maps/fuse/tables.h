// Fills in a block's Turns and Points, so that an op can start as soon as the one before it has ended.
#pragma once

#include "maps/fuse/points.h"

namespace maps::fuse {

/// The points p of [lo, hi) whose cell, `step` (p - lo) after `first`, is in a tile's [from, to) on this axis.
template <int Rank>
MAPS_DEVICE Span spanOf(const Program &program, const Region<Rank> &needed, int axis, int lo, int hi, int first,
                        int step) {
  const int period = program.period[axis], size = abs(step);
  // Of the window's two images, the one that the points reach later comes first, and the span wraps round to the other.
  const int shift = needed.first(axis) < program.frame.lo[axis] ? period : 0;
  Span span{lo, 0, hi, hi - lo};
#pragma unroll 1
  for (int image = 0; image < (period ? 2 : 1); ++image) {
    const int below = needed.first(axis) + shift - (image ^ (period && step < 0)) * period - first,
              above = below + needed.extent(axis) - 1;
    const int least = max(step < 0 ? -above : below, 0), most = step < 0 ? -below : above;
    const int start = size > 1 ? (least + size - 1) / size : size == 1 || least == 0 ? least : hi - lo;
    const int end = most < 0 ? 0 : size == 0 ? hi - lo : min(hi - lo, (size == 1 ? most : most / size) + 1);
    if (start < end && span.count == 0) span.start = lo + start;
    span.count += max(end - start, 0);
  }
  return span;
}

template <int Rank>
MAPS_DEVICE Points pieceOf(const Program &program, const Form &form, const Region<Rank> &needed, int piece) {
  Points points{};
  const bool marks = form.aim == Aim::Marks && piece < form.marks, slab = form.aim == Aim::Grid && piece < 2 * Rank;
  if (!marks && !slab && (form.aim != Aim::Scan || piece > 0)) return points;
  const Mark &mark = entryOf<Mark>(program, program.marks, marks ? form.firstMark + piece : 0);
  if (marks && (needed & Region<Rank>::of(mark.cells)).empty()) return points;
  auto box = Region<maxRank>::of(marks ? mark.points : form.domain);
  if (slab) box = box.slab(Region<maxRank>::of(form.interior), piece);
  if (box.empty()) return points;
#pragma unroll
  for (int axis = 0; axis < maxRank; ++axis) {
    const int lo = box.lo[axis] - form.shift[axis];
    points.spans[axis] = {lo, box.extent(axis), lo + box.extent(axis), box.extent(axis)};
  }
  bool reaches = true;
#pragma unroll
  for (int along = 0; along < Rank && (marks || slab); ++along) {
    // The axis of the points that moves along this one of the frame, if any does.
    const int axis = slab ? along : mark.axis[along], step = slab ? 1 : mark.step[along];
    const Span all = axis == 0   ? points.spans[0]
                     : axis == 1 ? points.spans[1]
                     : axis == 2 ? points.spans[2]
                                 : Span{0, 1, 1, 1};
    const Span span =
        spanOf(program, needed, along, all.start, all.end, slab ? box.lo[along] : mark.first[along], step);
    reaches &= span.count > 0;
#pragma unroll
    for (int each = 0; each < maxRank; ++each)
      if (axis == each) points.spans[each] = span;
  }
  if (!reaches) return {};
  points.axis = -1;
  if (Rank == 3 && (marks || slab)) {
    points.axis = slab ? 2 : mark.axis[2], points.step = slab ? 1 : mark.step[2];
    points.plane = slab ? form.shift[2] : mark.first[2];
  }
  int counts[maxRank];
#pragma unroll
  for (int axis = 0; axis < maxRank; ++axis) {
    counts[axis] = axis == points.axis ? 1 : points.spans[axis].count;
    if (marks && axis == points.axis) points.plane -= points.step * mark.points.lo[axis];
  }
  points.count = counts[0] * counts[1] * counts[2];
  points.inverses[0] = points.count > unsigned(counts[0]) ? ~0u / counts[0] + 1 : 0;
  points.inverses[1] = counts[2] > 1 ? ~0u / counts[1] + 1 : 0;
  return points;
}

template <int Rank, int X>
MAPS_DEVICE Turn turnOf(const Program &program, const Tile<Rank, X> &tile, int number, int image, int chunks) {
  const Op &op = entryOf<Op>(program, program.ops, number);
  const Form &form = entryOf<Form>(program, program.forms, op.form);
  Turn turn{};
  turn.stage = op.stage, turn.form = op.form, turn.probe = op.probe, turn.chunks = chunks;
  turn.scans = form.aim == Aim::Scan, turn.probes = number < program.probes;
  // The rim is slow for a warp and quick for the multiprocessor, so it runs beside the interior.
  const int warps = int(blockDim.x / 32), marchers = Rank == 3               ? op.marchers
                                                     : form.aim == Aim::Grid ? warps - min(chunks, warps / 2)
                                                                             : 0;
  uint32_t &flags = (turn.control = Control::of(form, op, marchers)).bits;
  if (image == 0 && chunks) flags |= op.probe == noProbe || turn.probes ? Control::HasPoints : Control::MayHavePoints;
  if (image == 0 && (chunks || marchers)) flags |= Control::Works;
  if (image == 0 && number >= program.probes && op.waits)
    flags |= number > program.probes ? Control::Waits : Control::AwaitsLoads;
  const Tile<Rank, X> seen = tile.image(program, image);
  Region<Rank> needed = seen.core.grown(op.margin), interior = Region<Rank>::of(form.interior);
  if (form.aim != Aim::Grid || (form.seamless && image > 0) || (needed & interior).empty()) return turn;

  flags |= Control::HasInterior;
  // Whole lanes store with no masks.
  interior = interior & (form.speculable ? seen.inLanes(needed) : needed);
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    turn.lo[axis] = short(interior.lo[axis] - seen.origin[axis]),
    turn.hi[axis] = short(interior.hi[axis] - seen.origin[axis]);
    turn.origin[axis] = seen.origin[axis] - form.shift[axis];
  }
  const int lines = Rank == 1 ? (turn.hi[0] - 1) / (32 * X) - turn.lo[0] / (32 * X) + 1 : interior.extent(1);
  turn.share = short((lines - 1) / marchers + 1);
#pragma unroll
  for (int view = 0; view < maxViews; ++view) turn.views[view] = form.views[view];
  return turn;
}

/// For the first Program::tableWarps warps. Each op has a group of lanes, with a lane for each piece and each image.
template <int Rank, int X> MAPS_DEVICE void fillTables(const Program &program, const Tile<Rank, X> &tile) {
  const int group = 1 << program.groupBits, number = int(threadIdx.x) & (group - 1), lane = int(threadIdx.x % 32);
#pragma unroll 1
  for (int index = int(threadIdx.x); index - lane < program.opCount << program.groupBits;
       index += 32 * program.tableWarps) {
    const int op = min(index >> program.groupBits, program.opCount - 1);
    const bool exists = op == index >> program.groupBits;
    const Op &entry = entryOf<Op>(program, program.ops, op);
    const Form &form = entryOf<Form>(program, program.forms, entry.form);
    const Region<Rank> needed = tile.core.grown(entry.margin);
    int chunks = 0;
    if (program.pointsOfOp) {
      const bool quiet = form.aim == Aim::Grid && Region<Rank>::of(form.interior).contains(needed);
      Points points = quiet ? Points{} : pieceOf(program, form, needed, number);
      const unsigned others = __ballot_sync(~0u, points.count > 0) >> (lane - number);
      const int own = int(points.count + 31) / 32;
      chunks = own;
#pragma unroll 1
      for (int distance = 1; distance < group; distance *= 2)
        if (int before = __shfl_up_sync(~0u, chunks, distance); number >= distance) chunks += before;
      points.firstChunk = chunks - own, points.endChunk = chunks;
      points.earlier = form.aim == Aim::Marks ? others & ((1u << number) - 1) : 0;
      if (exists && number < program.pointsOfOp) pointsOf(program, op)[number] = points;
      chunks = __shfl_sync(~0u, chunks, lane | (group - 1));
    }
    if (exists && number < program.turnsOfOp) turnsOf(program, op)[number] = turnOf(program, tile, op, number, chunks);
  }
  if (threadIdx.x > 0) return;
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) {
    header().origin[axis] = tile.origin[axis] + (tile.origin[axis] < program.frame.lo[axis] ? program.period[axis] : 0);
    header().own.lo[axis] = tile.own.lo[axis] - tile.origin[axis],
    header().own.hi[axis] = tile.own.hi[axis] - tile.origin[axis];
  }
}

MAPS_DEVICE Findings &findingsOf(const Program &program) {
  return program.findings[blockIdx.x + gridDim.x * (blockIdx.y + size_t(gridDim.y) * blockIdx.z)];
}

/// For one thread. What is recalled arrives with the slots.
MAPS_DEVICE void startFindings(const Program &program) {
  if (program.recalls) {
    const device::CopyTarget target(reinterpret_cast<char *>(static_cast<Findings *>(&header())));
#pragma unroll
    for (int byte = 0; byte < int(sizeof(Findings)); byte += 16)
      target.copy<16>(byte, reinterpret_cast<const char *>(&findingsOf(program)) + byte);
    return;
  }
#pragma unroll
  for (int probe = 0; probe < maxProbes; ++probe) {
    header().first[probe] = header().firstPlane[probe] = INT32_MAX / 2;
    header().last[probe] = header().lastPlane[probe] = -1;
  }
}

} // namespace maps::fuse
