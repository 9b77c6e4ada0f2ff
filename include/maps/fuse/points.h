// Runs single points on a tile in shared memory: the rim of a launch, with the user's edge logic, and small launches
// such as boundary rules, sources and receivers. They compute addresses as the source does, and Memory redirects them.
#pragma once

#include "maps/fuse/packed.h"

namespace maps::fuse {

/// A block's tables in shared memory.
MAPS_DEVICE Header &header() { return at<Header>(device::sharedMemory()); }
MAPS_DEVICE Sight *sightsOf(const Program &program, int slot) {
  return &at<Sight>(device::sharedMemory() + sizeof(Header)) + slot * (program.images + 2);
}
MAPS_DEVICE Turn *turnsOf(const Program &program) { return &at<Turn>(device::sharedMemory() + program.turns); }
MAPS_DEVICE Points *pointsOf(const Program &program, int turn) {
  return &at<Points>(device::sharedMemory() + program.points) + turn * program.pointsOfTurn;
}

/// What one point sees. Outside the window it loads zeros and stores nothing; the host has made sure that no cell that
/// matters depends on those loads.
template <int Rank, int X> struct Memory {
  const Program &program;
  const Form &form;
  int image;
  /// It is of Aim::Scan; and it only finds out whether the point `matters` to this block.
  bool scans, probes;
  /// Of the blocks that run a point, one stores outside the slots: the one with the first cell that the point touches,
  /// else the first block.
  bool owns = blockIdx.x == 0;
  bool touched = false, matters = false;

  template <class T> MAPS_DEVICE T load(int array, const T *address) {
    int place = find<T>(array, address);
    if (place < 0) return place == inMemory ? *address : T{};
    if constexpr (X != packedColumns)
      return at<T>(device::sharedMemory() + place);
    else if constexpr (std::is_integral_v<T>)
      return T(wordOf(place)[0] >> place % 32 & 1);
    else
      return T{};
  }

  template <class T, class Value> MAPS_DEVICE void store(int array, T *address, Value value) {
    int place = find<T>(array, address);
    if (probes) return;
    if (place == inMemory && owns) *address = value;
    if (place < 0) return;
    if constexpr (X != packedColumns)
      at<T>(device::sharedMemory() + place) = value;
    else if constexpr (std::is_integral_v<T>)
      setBits(wordOf(place), 1u << place % 32, -uint32_t(T(value) != 0));
  }

private:
  static constexpr int nowhere = -1, inMemory = -2;

  static MAPS_DEVICE uint32_t *wordOf(int bit) { return &at<uint32_t>(device::sharedMemory()) + bit / 32; }

  template <class T> MAPS_DEVICE int placeIn(const Sight &sight, const void *address) const {
    uint64_t rest = static_cast<const char *>(address) - sight.corner;
    uint64_t z = Rank == 3 ? __umul64hi(rest, sight.planeInverse) : 0;
    rest -= z * sight.plane;
    uint64_t y = Rank > 1 ? __umul64hi(rest, sight.rowInverse) : 0;
    rest -= y * sight.row;
    unsigned line = (unsigned(y) + unsigned(z) * program.window[1]) * Tile<Rank, X>::width;
    bool seen = rest < sight.bytes && y < sight.rows && z < sight.planes;
    return seen ? int((sight.shared +
                       (X == packedColumns ? line + unsigned(rest / sizeof(T)) : line * sight.cell + unsigned(rest))) &
                      INT32_MAX)
                : nowhere;
  }

  /// Where an element is in shared memory.
  template <class T> MAPS_DEVICE int find(int array, const void *address) {
    const int slot = form.slotOfArray[array], images = program.images;
    if (slot < 0) return inMemory;
    int place = nowhere, number = 0;
    unsigned seen = 0;
    // A cell is in one image at most, and nearly always in the point's own.
#pragma unroll 1
    do {
      int here = placeIn<T>(sightsOf(program, slot)[number < images ? number ^ image : number], address);
      seen |= unsigned(here >= 0) << number;
      if (number < images) place = max(place, here);
    } while (++number < (scans ? images + 2 : place < 0 ? images : 0));
    if (!scans) return place;
    // An address that is no cell of the slot belongs to the first block.
    bool isCell = seen >> (images + 1);
    if (!touched && isCell) owns = seen >> images & 1;
    touched = true, matters |= isCell ? place >= 0 : blockIdx.x == 0;
    return isCell ? place : inMemory;
  }
};

/// Whether a point belongs to one of an op's marks before `mark`, in any image, and so runs there.
MAPS_DEVICE bool isTaken(const Program &program, int firstTurn, int mark, int x, int y, int z) {
  bool taken = false;
#pragma unroll 1
  for (int image = 0; image < program.images; ++image)
#pragma unroll 1
    for (int earlier = 0; earlier < mark; ++earlier) {
      const Points &points = pointsOf(program, firstTurn + image)[earlier];
      taken |= unsigned(x - points.lo[0]) < unsigned(points.width) &&
               unsigned(y - points.lo[1]) < unsigned(points.height) && z >= points.lo[2] &&
               Index(z - points.lo[2]) * points.width * points.height < points.count;
    }
  return taken;
}

/// Calls `run(memory, x, y, z)` for each point of Turn `number`. Only the warps after its marchers come here.
template <int Rank, int X, class Run>
MAPS_DEVICE void runPoints(const Program &program, const Turn &turn, int number, Run run) {
  const Form &form = entryOf<Form>(program, program.forms, turn.form);
  const int image = number & (program.images - 1), lanes = int(blockDim.x) - 32 * turn.marchers;
  const bool scans = turn.aim == Aim::Scan, probes = number < program.probes * program.images;
  int lane = int(threadIdx.x) - 32 * turn.marchers;
#pragma unroll 1
  for (int piece = 0; piece < program.pointsOfTurn; ++piece) {
    const Points points = pointsOf(program, number)[piece];
    int first = 0, end = points.count;
    if (scans && end && !probes && turn.probe != noProbe)
      first = header().first[turn.probe], end = header().last[turn.probe] + 1;
#pragma unroll 1
    for (int index = first + lane; index < end; index += lanes) {
      int line = points.width == 1 ? index : index < points.width ? 0 : int(unsigned(index) / unsigned(points.width));
      int plane = line < points.height ? 0 : int(unsigned(line) / unsigned(points.height));
      int x = points.lo[0] + index - line * points.width, y = points.lo[1] + line - plane * points.height,
          z = points.lo[2] + plane;
      if (turn.aim == Aim::Marks && isTaken(program, number - image, piece, x, y, z)) continue;
      Memory<Rank, X> memory{program, form, image, scans, probes};
      run(memory, x, y, z);
      if (probes && (memory.matters || (blockIdx.x == 0 && (!memory.touched || form.storesEarly))))
        atomicMin(&header().first[turn.probe], index), atomicMax(&header().last[turn.probe], index);
    }
    // The next piece starts at the first warp that this one has left idle.
    lane -= min((points.count + 31) & -32, lanes);
    if (lane < 0) lane += lanes;
  }
}

} // namespace maps::fuse
