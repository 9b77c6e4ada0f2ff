// What the runtime tells a fused kernel: the buffers of a pass, and the launches to run on each tile of them.
//
// All coordinates here are those of the *frame*, the one grid in which every buffer of the pass has its cells.
#pragma once

#include "maps/box.h"

namespace maps::fuse {

inline constexpr int maxArrays = 16, maxViews = 12, maxProbes = 4, noProbe = maxProbes, maxThreads = 512,
                     replayThreads = 64;

/// A lane holds this many cells where each is packed into a bit.
inline constexpr int packedColumns = 32;
/// In 3-D, how many planes are on their way to a window.
inline constexpr int planesAhead = 2;
/// The most rows that a warp computes at a time.
inline constexpr int tallestBand = 4;

/// A Box in 32 bits.
struct Cuboid {
  int lo[maxRank] = {0, 0, 0}, hi[maxRank] = {0, 0, 0};
};

/// How far a region extends beyond a tile's own cells, on each side.
struct Margin {
  short lo[maxRank] = {0, 0, 0}, hi[maxRank] = {0, 0, 0};
};

/// A buffer, of which each block keeps a window in shared memory. Its addresses are those of the cell (0, 0, 0).
struct Slot {
  /// Where the cells of `box` come from and go to. Either may be null.
  char *from, *to;
  /// Where the other cells come from, or null. Those in `changing` go to `home` if they then differ.
  char *rest, *home;
  /// What the kernels' own pointers take for the first of `cells`.
  const char *corner;
  Index row, plane;
  /// 2^64 over each of those, rounded up.
  std::uint64_t rowInverse, planeInverse;
  Cuboid cells, box, changing;
  Margin margin;
  int cell, shared;
  /// Every store to it is of whole words.
  bool inWords;
};

/// Where the points of a small launch store. On each axis of the frame, the first does so at `first`, and each step
/// along the points' `axis` moves that by `step`. Where no axis does, these are -1 and 0.
struct Mark {
  Cuboid points;
  /// Around all those cells and, in a periodic frame, their images.
  Cuboid cells;
  int first[maxRank];
  short axis[maxRank], step[maxRank];
};

/// How a block finds the points of a launch that concern its tile.
enum class Aim : std::uint8_t {
  Grid,  ///< each point is a cell of the frame
  Marks, ///< its stores are affine in the point
  Scan,  ///< it tries every point
};

/// A kernel with its pointers and its geometry.
struct Form {
  /// An array that is no slot is only read, or else a sink.
  static constexpr std::int8_t direct = -1, sink = -2;

  /// For Aim::Grid these are in the frame, where a point lies `shift` from its own coordinates.
  Cuboid domain, interior;
  int shift[maxRank];
  std::uint8_t member, version, firstMark, marks;
  Aim aim;
  /// Its interior may run on cells that hold anything.
  bool speculable;
  /// Its interior runs across the seams of a periodic frame, once for all images.
  bool seamless;
  /// It stores to a sink during the pass; or it only `samples` the slots there, and does the rest afterwards.
  bool sinks, samples;
  /// An array with several planes has a slot for each, from this one on.
  std::int8_t slotOfArray[maxArrays];
  std::uint8_t planesOfArray[maxArrays];
  /// As in Turn.
  std::uint16_t views[maxViews];
};

/// One launch.
struct Op {
  /// Later ones need its results this far out.
  Margin margin;
  /// Where its arguments are in Program::data.
  std::uint16_t stage;
  std::uint8_t form;
  /// For Aim::Scan, the op that finds which of its points matter, or noProbe.
  std::uint8_t probe;
  /// It must wait for the ops before it. Otherwise it shares no written slot with any since the last that must.
  bool waits;
  /// Counts the ops that sample; -1 for the others.
  std::int8_t record = -1;
  /// In 3-D, how many planes behind the newest it works, and the warps that take its interior.
  std::uint8_t lag = 0, firstMarcher = 0, marchers = 0;
};

// A block works its Header, Turns and Points out while its loads are in flight. They start its shared memory.

/// All that a warp needs to find its way to an op's code, in one word.
struct Control {
  enum Flag : std::uint32_t {
    AwaitsLoads = 1,
    /// It has points; or only if its probe has found any.
    HasPoints = 2,
    MayHavePoints = 4,
    HasInterior = 8,
    /// As in Op.
    Waits = 16,
    /// Some warp has work to do for the op, in some image.
    Works = 32,
  };
  std::uint32_t bits;

  static constexpr int versions = 4, lags = 64;
  static MAPS_HOST_DEVICE Control of(const Form &form, const Op &op, int marchers) {
    return {std::uint32_t(form.version << 6 | form.member << 8 | op.lag << 16 | op.firstMarcher << 22 |
                          unsigned(marchers) << 27)};
  }
  MAPS_HOST_DEVICE bool has(std::uint32_t flags) const { return bits & flags; }
  MAPS_HOST_DEVICE int version() const { return int((bits >> 6) % versions); }
  MAPS_HOST_DEVICE int member() const { return int(bits >> 8 & 0xff); }
  MAPS_HOST_DEVICE int lag() const { return int((bits >> 16) % lags); }
  MAPS_HOST_DEVICE int firstMarcher() const { return int(bits >> 22 & 31); }
  MAPS_HOST_DEVICE int marchers() const { return int(bits >> 27); }
};

/// An op, in one image of a periodic frame. Coordinates count from the window's first cell.
struct alignas(16) Turn {
  short lo[maxRank], hi[maxRank];
  /// The rows of the interior that each marcher takes.
  short share;
  std::uint16_t stage;
  /// The point at the window's first cell.
  int origin[maxRank];
  /// The op's points, in runs of up to 32.
  int chunks;
  Control control;
  std::uint8_t form, probe;
  bool scans, probes;
  /// Where each view's slot is, in units of 16 bytes.
  alignas(8) std::uint16_t views[maxViews];
};

/// `count` coordinates from `start`. In a periodic frame they may reach `end`, and go on from `length` before it.
struct Span {
  int start, count, end, length;

  MAPS_HOST_DEVICE int at(int index) const { return start + index - (start + index < end ? 0 : length); }
  MAPS_HOST_DEVICE bool contains(int coordinate) const {
    return coordinate < end && coordinate >= end - length &&
           coordinate - start + (coordinate < start ? length : 0) < count;
  }
};

/// The points that an op runs one by one for a slab of its rim, or for a mark, in the kernel's own coordinates.
struct alignas(16) Points {
  Span spans[maxRank];
  /// 2^32 over the counts of the first two spans, rounded up; 0 where nothing needs dividing.
  unsigned inverses[2], count;
  /// A bit for each earlier mark that has points.
  unsigned earlier;
  int firstChunk, endChunk;
  /// In 3-D, those at c on `axis` concern the frame's plane `plane + step c`, and the counts above are for one c. Where
  /// no axis moves along z, these are -1 and 0.
  int plane;
  short axis, step;

  /// Those that concern one plane of the frame.
  MAPS_HOST_DEVICE Points in(int z) const {
    Points points = *this;
    const int coordinate = step == 1 ? z - plane : step == 0 ? 0 : (z - plane) / step;
    bool any = plane + step * coordinate == z;
    for (int each = 0; each < maxRank; ++each)
      if (each == axis)
        any &= spans[each].contains(coordinate), points.spans[each] = {coordinate, 1, coordinate + 1, 1};
    points.count = any ? count : 0;
    return points;
  }
};

/// Rows of cells, to be moved between memory and a window.
struct alignas(16) Strip {
  /// From Slot::corner. A pointer that came from shared memory would not be known to be global.
  Index first;
  int shared, bytes, rows;
  /// In 3-D, the planes of the window that have such rows. `first` is in the first of them.
  int firstPlane, planes;
  /// `first` is in a snapshot, and only what differs from that is stored.
  bool changes;
};

/// The first and the last chunk that each probe found to matter to a tile and, in 3-D, the planes of its window.
struct alignas(16) Findings {
  int first[maxProbes], last[maxProbes], firstPlane[maxProbes], lastPlane[maxProbes];
};

struct alignas(16) Header : Findings {
  /// The window's first cell, as the image that starts in the frame sees it; and the tile's own cells, from there.
  int origin[maxRank];
  Cuboid own;
};

/// A warp's part in loading or storing the slots: of those with a bit set, it takes every `parts`-th row from `part`.
struct Share {
  std::uint16_t slots;
  std::uint8_t part, parts;
};

/// Windows are loaded with no test, so this much must lie before the first slot, and a band more after the last.
inline constexpr int slotPadding = 512;

struct Program {
  /// The pass stores the cells of `part`.
  Cuboid frame, part;
  /// The frame's extent along each axis that wraps, else 0. A window shows at most two images of such an axis.
  int period[maxRank], images;
  /// A tile works on at least this many cells inwards from each edge, so that boundary rules need no halo.
  int zone[maxRank];
  Margin halo;
  /// The first tile's first cell, a tile's own cells, and a window's cells.
  int origin[maxRank], size[maxRank], window[maxRank];
  int slotCount, opCount;
  /// The first ops store nothing; they run while the slots load.
  int probes;
  /// Where each block leaves its Findings or, if it `recalls` them, gets them; or null.
  Findings *findings;
  bool recalls;
  /// The part has the frame's first cell.
  bool leads;
  /// The Turns of each op: `images`, or 1 where no op needs more.
  std::uint8_t turnsOfOp;
  /// Where the Points start in shared memory, and how many each op has.
  int points, pointsOfOp;
  /// In 3-D, the same for the Strips that a slot loads, and stores. A window holds only a ring of its planes, and the
  /// one that is stored lies some way behind the newest.
  int strips;
  std::uint8_t stripsOfSlot, ring, storeLag;
  /// The first warps fill in the tables, with 2^groupBits lanes for each op.
  int tableWarps, groupBits;
  Share loads[maxThreads / 32], stores[maxThreads / 32];
  /// Not 0 for a pass that is tried on packed cells, and then run again if any cell was not 0 or 1. It only ever grows.
  std::uint64_t attempt;
  /// What the ops have sampled: a set for each device, of `records` records. Each has `recordSize` values, which are a
  /// row of `recordWidth` points for each of their loads in turn.
  std::uint64_t *samples;
  int recordSize, recordWidth;
  std::int16_t sampleSets, records, firstRecord;
  /// Where the tables start in `data`. The slots come first.
  int forms, marks, ops;
  alignas(16) unsigned char data[3696];
};
static_assert(sizeof(Program) <= 4096, "larger parameters cost more to launch");

/// Copies of boxes of cells between buffers of one layout.
struct Transfers {
  struct Copy {
    char *to;
    const char *from;
    Index row, plane, bytes;
    int rows, planes;
  };
  static constexpr int capacity = 32, threads = 256;
  /// What a warp moves at a time.
  static constexpr int chunk = 2048;
  Copy copies[capacity];
};

} // namespace maps::fuse
