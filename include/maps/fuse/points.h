// Runs single points on a tile in shared memory: the rim of a launch, with the user's edge logic, and small launches
// such as boundary rules, sources and receivers. They compute addresses as the source does, and Memory redirects them.
//
// The whole block waits for these few warps, and a lone warp takes several cycles over each dependent instruction. So
// nothing here branches for an access.
#pragma once

#include "maps/fuse/packed.h"

namespace maps::fuse {

/// Calls `visit(item)` with a null pointer to the type of this number.
template <class... Items, class Visit> MAPS_DEVICE void choose(List<Items...>, int number, Visit visit) {
  [[maybe_unused]] int index = 0;
  (void)((number == index++ && (visit(static_cast<Items *>(nullptr)), true)) || ...);
}

/// A block's tables in shared memory.
MAPS_DEVICE Header &header() { return at<Header>(device::sharedMemory()); }
MAPS_DEVICE Turn *turnsOf(const Program &program, int op) {
  return &at<Turn>(device::sharedMemory() + sizeof(Header)) + op * program.turnsOfOp;
}
MAPS_DEVICE Points *pointsOf(const Program &program, int op) {
  return &at<Points>(device::sharedMemory() + program.points) + op * program.pointsOfOp;
}

MAPS_DEVICE bool isFirstBlock(const Program &program) {
  return program.leads && (blockIdx.x | blockIdx.y | blockIdx.z) == 0;
}

/// The places of one point's loads in a record.
class Samples {
public:
  Samples() = default;
  MAPS_DEVICE Samples(const Program &program, int record, int point)
      : next_(program.samples + Index(record) * program.recordSize + point), width_(program.recordWidth) {}

  MAPS_DEVICE std::uint64_t *next() { return (next_ += width_) - width_; }

private:
  std::uint64_t *next_ = nullptr;
  int width_ = 0;
};

/// What one point sees. Outside the window it loads anything and stores nothing; the host has made sure that no cell
/// that matters depends on those loads. Unless it `Scans`, each address in a slot is that of a cell.
template <int Rank, int X, bool Scans, int Planes> struct Memory {
  const Program &program;
  const Form &form;
  /// As in Header.
  int origin[Rank];
  /// In 3-D, a small launch's point runs for each plane that it concerns, and stores only there.
  Plane plane;
  /// It only finds out whether the point `matters` to this block, and to which planes.
  bool probes = false;
  int firstPlane = INT32_MAX, lastPlane = -1;
  /// Of the blocks that run a point, one stores outside the slots: the one with the first cell that the point touches,
  /// else the first block.
  bool owns = leads();
  bool touched = false, matters = false;
  /// The point only samples the slots, as in replay.h.
  bool records = false;
  Samples samples = {};

  template <class T> MAPS_DEVICE T load(int array, const T *address) {
    Spot place = find<T>(array, address);
    if constexpr (X != packedColumns) {
      // A sink may be on another device.
      if (records && form.slotOfArray[array] == Form::sink) place.inMemory = false;
      const T value =
          *(place.inMemory ? address : &at<const T>(device::sharedMemory() + (place.inWindow ? place.shared : 0)));
      if (records && form.slotOfArray[array] >= 0)
        if (std::uint64_t *sample = samples.next(); place.isOwn && !probes) at<T>(sample) = value;
      return value;
    } else if constexpr (std::is_integral_v<T>) {
      return T(*wordOf(place.inWindow ? place.shared : 0) >> place.shared % 32 & 1);
    } else {
      return T{};
    }
  }

  template <class T, class Value> MAPS_DEVICE void store(int array, T *address, Value value) {
    Spot place = find<T>(array, address);
    if constexpr (X != packedColumns) {
      if (Scans && place.inMemory && storesInMemory(array)) *address = value;
      if (place.takesStores && !probes) at<T>(device::sharedMemory() + place.shared) = value;
    } else if constexpr (std::is_integral_v<T>) {
      setBits(wordOf(place.shared), uint32_t(place.inWindow) << place.shared % 32, -uint32_t(T(value) != 0));
    }
  }

  /// As atomicAdd does in global memory, where it flushes subnormal floats to zero.
  template <class T, class Value> MAPS_DEVICE void add(int array, T *address, Value value) {
    using Bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    const auto flushed = [](T x) { return sizeof(T) == 4 && fabs(x) < T(0x1p-126) ? copysign(T(0), x) : x; };
    const Spot place = find<T>(array, address);
    if (Scans && place.inMemory && storesInMemory(array)) atomicAdd(address, T(value));
    if (!place.takesStores || probes) return;
    Bits *cell = &at<Bits>(device::sharedMemory() + place.shared);
    for (Bits seen = 0, old = 1; old != seen;) {
      old = seen;
      T sum;
      memcpy(&sum, &old, sizeof sum);
      sum = flushed(flushed(sum) + flushed(T(value)));
      Bits next;
      memcpy(&next, &sum, sizeof sum);
      seen = atomicCAS(cell, old, next);
    }
  }

  /// The point does something that belongs to no cell.
  MAPS_DEVICE void concernFirstBlock() {
    if (isFirstBlock(program)) concern(header().own.lo[2]);
  }

private:
  MAPS_DEVICE bool leads() const { return isFirstBlock(program) && (Rank < 3 || plane.z == header().own.lo[2]); }
  MAPS_DEVICE void concern(int z) { matters = true, firstPlane = min(firstPlane, z), lastPlane = max(lastPlane, z); }

  /// An address in a slot that is no cell of it belongs to the first block.
  MAPS_DEVICE bool storesInMemory(int array) const {
    return !probes && !records && (form.slotOfArray[array] < 0 ? owns : leads());
  }

  struct Spot {
    /// In bytes or, for packed cells, bits.
    unsigned shared;
    bool inWindow, takesStores, inMemory, isOwn;
  };

  static MAPS_DEVICE uint32_t *wordOf(unsigned bit) { return &at<uint32_t>(device::sharedMemory()) + bit / 32; }

  template <class T> MAPS_DEVICE Spot find(int array, const void *address) {
    const int first = form.slotOfArray[array];
    int number = first;
#pragma unroll
    for (int later = 1; later < Planes; ++later)
      number +=
          (later < form.planesOfArray[array]) & (address >= entryOf<Slot>(program, 0, max(first, 0) + later).corner);
    const Slot &slot = entryOf<Slot>(program, 0, max(number, 0));
    uint64_t rest = static_cast<const char *>(address) - slot.corner;
    const uint64_t z = Rank == 3 ? __umul64hi(rest, slot.planeInverse) : 0;
    rest -= z * slot.plane;
    const uint64_t y = Rank > 1 ? __umul64hi(rest, slot.rowInverse) : 0;
    rest -= y * slot.row;
    // Along x these count bytes, which saves a division.
    using Distance = std::conditional_t<Rank == 1, Index, int>;
    const uint64_t inSlot[maxRank] = {rest, y, z};
    unsigned local[maxRank] = {};
    bool isCell = number >= 0, inWindow = true, inOwn = true;
#pragma unroll
    for (int axis = 0; axis < Rank; ++axis) {
      const Distance unit = axis > 0 ? 1 : X == packedColumns ? int(sizeof(T)) : slot.cell;
      if (Scans) isCell &= inSlot[axis] < uint64_t((slot.cells.hi[axis] - slot.cells.lo[axis]) * unit);
      Distance place = Distance(inSlot[axis] + (slot.cells.lo[axis] - origin[axis]) * unit);
      if (place < 0) place += program.period[axis] * unit;
      inWindow &= std::make_unsigned_t<Distance>(place) < unsigned(program.window[axis] * unit);
      if (Scans) inOwn &= (place >= header().own.lo[axis] * unit) & (place < header().own.hi[axis] * unit);
      local[axis] = unsigned(place);
    }
    const int dz = Rank == 3 ? int(local[2]) - plane.z : 0;
    inOwn &= dz == 0;
    if (Scans && number >= 0) {
      if (!touched && isCell) owns = inOwn;
      if (!isCell) concernFirstBlock();
      if (isCell && inWindow) concern(int(local[2]));
      touched = true;
    }
    inWindow &= isCell && abs(dz) < plane.ring;
    const unsigned line = local[1] * Tile<Rank, X>::width + (Rank == 3 ? plane.moved(dz).cellOf(0) : 0);
    return {X == packedColumns ? 8 * slot.shared + line + local[0] / unsigned(sizeof(T))
                               : slot.shared + line * slot.cell + local[0],
            inWindow, inWindow && (dz == 0 || form.aim == Aim::Grid), !isCell, isCell ? inOwn : leads()};
  }
};

/// Calls `run(point)` for the point of this number, unless there is none, or it belongs to an earlier mark and so runs
/// there. `pieceAt` gives those marks' Points.
template <class PieceAt, class Run>
MAPS_DEVICE void runIfNew(const Points &points, unsigned index, PieceAt pieceAt, Run run) {
  const auto &[x, y, z] = points.spans;
  const unsigned line = x.count == 1 ? index : __umulhi(index, points.inverses[0]),
                 plane = y.count == 1 ? line : __umulhi(line, points.inverses[1]);
  const int point[maxRank] = {x.at(int(index - line * x.count)), y.at(int(line - plane * y.count)), z.at(int(plane))};
  bool isNew = index < points.count;
#pragma unroll 1
  for (unsigned earlier = points.earlier; earlier; earlier &= earlier - 1) {
    const Points other = pieceAt(__ffs(earlier) - 1);
    bool taken = other.count > 0;
#pragma unroll
    for (int axis = 0; axis < maxRank; ++axis) taken &= other.spans[axis].contains(point[axis]);
    isNew &= !taken;
  }
  if (isNew) run(point);
}

/// Calls `run(point, chunk)` for each of an op's points. Only the warps after its marchers come here.
template <class Run>
MAPS_DEVICE void forEachPoint(const Program &program, const Turn &turn, int op, int warp, Run run) {
  const Points *pieces = pointsOf(program, op);
  const int lane = int(threadIdx.x % 32), end = lane < program.pointsOfOp ? pieces[lane].endChunk : INT32_MAX;
  int first = 0, last = turn.chunks - 1;
  if (turn.control.has(Control::MayHavePoints)) first = header().first[turn.probe], last = header().last[turn.probe];
#pragma unroll 1
  for (int chunk = first + warp - turn.control.marchers(); chunk <= last;
       chunk += int(blockDim.x / 32) - turn.control.marchers()) {
    const Points points = pieces[__popc(__ballot_sync(~0u, end <= chunk))];
    runIfNew(
        points, 32 * (chunk - points.firstChunk) + lane, [&](int number) { return pieces[number]; },
        [&](auto &point) { run(point, chunk); });
  }
}

/// A kernel that covers a grid in 2-D or 3-D never scans, and so needs no code for it.
template <int Rank, class Member>
inline constexpr bool mayScan = Rank == 1 || Member::rank != Rank || Member::Versions::size == 0;
template <int Rank, class Member> inline constexpr bool mayReplay = mayScan<Rank, Member> && Member::onlyLoadsSome;

template <int Rank, int X, bool Scans, int Planes, class Member>
MAPS_DEVICE void runPoint(const Program &program, const Turn &turn, int op, const Plane &plane,
                          const int (&point)[maxRank], int chunk) {
  const Form &form = entryOf<Form>(program, program.forms, turn.form);
  Memory<Rank, X, Scans, Planes> memory{program, form, {}, plane};
#pragma unroll
  for (int axis = 0; axis < Rank; ++axis) memory.origin[axis] = header().origin[axis];
  const Member &member = at<const Member>(program.data + turn.stage);
  if constexpr (Scans && mayReplay<Rank, Member>) {
    memory.records = form.samples;
    if (form.samples)
      memory.samples = {program, entryOf<Op>(program, program.ops, op).record, 32 * chunk + int(threadIdx.x % 32)};
  }
  // It may store to a sink before it touches a slot, so a dry run first finds the block that owns it.
  if constexpr (Scans && Member::stores > 1)
    if (form.sinks && !turn.probes) memory.probes = true, member.point(memory, point[0], point[1], point[2]);
  memory.probes = Scans && turn.probes;
  member.point(memory, point[0], point[1], point[2]);
  if (!memory.touched) memory.concernFirstBlock();
  if (!memory.probes || !memory.matters) return;
  atomicMin(&header().first[turn.probe], chunk), atomicMax(&header().last[turn.probe], chunk);
  if constexpr (Rank == 3)
    atomicMin(&header().firstPlane[turn.probe], memory.firstPlane),
        atomicMax(&header().lastPlane[turn.probe], memory.lastPlane);
}

} // namespace maps::fuse
