#include "fuse/cost.h"

#include "fuse/boxes.h"
#include "fuse/crews.h"
#include "quietly.h"

#include <cmath>

namespace maps::fuse {
namespace {

// From an H100. Rates are for one multiprocessor.
constexpr double cyclesPerMicrosecond = 1950, memoryBytesPerMicrosecond = 21000, cacheBytesPerMicrosecond = 45000;
/// What a launch adds to the time of its work.
constexpr double startMicroseconds = 1.5;
/// The cycles for which a block only waits: for its set-up and its first loads, and between two ops.
constexpr double tileCycles = 6000, opCycles = 400;
/// In 3-D, those of a step's barrier and of each instruction of the warp that it waits for; and the instructions that
/// all warps issue in a cycle.
constexpr double stepCycles = 150, loneInstructionCycles = 5.3, issuedInStep = 2.2;
/// What one warp takes over a run of points, and over each of their accesses.
constexpr double pointCycles = 600, accessCycles = 150;
/// A tile scans from the first to the last point that concerns it. More than these are not trusted to be in order.
constexpr double orderlyPoints = 2048;
/// Shared memory's bytes, and the warps' instructions, in a cycle of a pass; and the instructions for a kernel by
/// itself.
constexpr double sharedBytesPerCycle = 120, issuedInPass = 2.7, issuedAlone = 3.4;
/// Narrow elements must be taken out of their words, at the integer units' lower rate.
constexpr double narrowCost = 1.5, gateCost = 1.2;
/// The rate of a tile's loads and stores, and the cycles to pack or unpack a cell.
constexpr double movedBytesPerCycle = 100, packCycles = 0.1;

double real(Index value) { return static_cast<double>(value); }

double microsecondsToMove(double bytes, const Scene &scene, const Machine &machine) {
  double held = 0;
  for (const Layout &slot : scene.slots) held += real(slot.cells.points() * slot.cell());
  return bytes / machine.processors() /
         (held < 0.6 * machine.gpu.cacheBytes ? cacheBytesPerMicrosecond : memoryBytesPerMicrosecond);
}

double operationsOf(const Scene &scene, const Role &role) {
  const bool narrow =
      std::ranges::any_of(role.slotOfView, [&](int slot) { return slot >= 0 && scene.slots[slot].cell() < 4; });
  return role.entry->outline.operations * (narrow ? narrowCost : 1);
}

/// The cycles of one tile.
class TileCost {
public:
  TileCost(const Scene &scene, const Pass &pass, const Cut &cut)
      : scene_(scene), cut_(cut), rank_(scene.fusion->rank), packs_(cut.columns == packedColumns) {
    for (std::size_t op = 0; op < pass.roles.size(); ++op) add(*pass.roles[op], pass.margins[op]);
    for (const Pass::Buffer &buffer : pass.buffers) add(buffer);
    if (rank_ == 3) addSteps(pass);
  }

  /// The multiprocessor is busy with it; it waits; and it waits longer where it has a rim or a small launch's points.
  double busy = 0, waiting = 0, atEdges = 0;
  double bytes = 0;

private:
  /// In one plane.
  double cellsWith(const Margin &margin, int skipped = -1) const {
    double cells = 1;
    for (int axis = 0; axis < std::min(rank_, 2); ++axis)
      cells *= axis == skipped ? 1 : real(cut_.size[axis] + across(margin, axis));
    return cells;
  }
  double planesWith(const Margin &margin) const { return real(cut_.size[2] + across(margin, 2)); }

  /// For this many points at once, shared among some warps.
  static double cyclesForPoints(const Role &role, double points, int warps) {
    return std::ceil(points / 32 / warps) * (pointCycles + accessCycles * role.entry->outline.accesses);
  }

  double cyclesForRow(const Role &role) const {
    double bytes = 0;
    for (std::size_t slot = 0; slot < role.uses.size(); ++slot) {
      const Use &use = role.uses[slot];
      const double own = packs_ ? 4 : real(scene_.slots[slot].cell() * cut_.columns);
      // Single elements meet each other in the banks: a store that skips cells, and in 1-D a load from the next lane.
      const bool scatters = !use.written.empty() && use.dense.empty();
      bytes += own * (use.traffic + scatters) + (rank_ == 1 ? own : 4) * across(use.reach, 0);
    }
    return std::max(32 * bytes / sharedBytesPerCycle, instructionsForRow(scene_, role, cut_.columns) / issuedInPass);
  }

  void addSmall(const Role &role, const Margin &margin) {
    const int warps = cut_.threads / 32;
    const double points = real(role.entry->outline.domain.points());
    if (std::ranges::any_of(role.marks, [](const Mark &mark) { return mark.step[2] != 0; }))
      atEdges += planesWith(margin) * cyclesForPoints(role, cellsWith(margin, 1), warps);
    // Where it touches no slot, one block has all its points.
    atEdges += cyclesForPoints(role, role.slotted ? std::min(points, cellsWith(margin, rank_ - 1)) : points, warps);
    if (role.form.aim == Aim::Scan) waiting += cyclesForPoints(role, std::max(points - orderlyPoints, 0.0), warps);
  }

  void add(const Role &role, const Margin &margin) {
    if (role.form.aim != Aim::Grid) return addSmall(role, margin);
    const int warps = cut_.threads / 32;
    double warmUp = 0, rim = 0;
    for (const Use &use : role.uses) warmUp = std::max<double>(warmUp, across(use.reach, 1));
    const double rows = rank_ == 1 ? cellsWith(margin) / (32 * cut_.columns) : cellsWith(margin, 0);
    const double own = planesWith(margin) * cyclesForRow(role) * (rows + (rank_ == 3 ? 2 : warps) * (1 + warmUp / 3));
    busy += own;
    for (int axis = 0; axis < rank_; ++axis) {
      const auto &[domain, interior] = std::tie(role.form.domain, role.form.interior);
      const int thickness = std::max({interior.lo[axis] - domain.lo[axis], domain.hi[axis] - interior.hi[axis], 0});
      const double points = thickness * (scene_.period[axis] ? 2 : 1) * std::max(cellsWith(margin, axis), 32.0);
      if (axis == 2) atEdges += cyclesForPoints(role, points, warps);
      if (axis < 2) rim += points;
      if (axis < 2 && scene_.period[axis] && !role.form.seamless) atEdges += own;
    }
    if (rank_ < 3) waiting += opCycles, atEdges += cyclesForPoints(role, rim, warps / 2);
    if (rim > 0) inEachPlane_ += rim, rimRole_ = &role;
  }

  /// A step ends with its busiest warp. The rims of all its ops run at once, on warps that have other work too.
  void addSteps(const Pass &pass) {
    const Crews crews = crewsOf(scene_, pass, cut_.size[1], cut_.threads / 32);
    const double steps = planesWith(pass.halo) + pass.wavefront.storeLag;
    busy = std::max(busy, planesWith(pass.halo) * crews.total / issuedInStep);
    waiting +=
        steps * stepCycles + std::max(steps * crews.longest * loneInstructionCycles - cut_.residents * busy, 0.0);
    if (rimRole_) atEdges += 2 * steps * cyclesForPoints(*rimRole_, inEachPlane_, cut_.threads / 32);
  }

  void add(const Pass::Buffer &buffer) {
    const double cell = real(scene_.slots[buffer.slot].cell()), own = cellsWith({}) * planesWith({});
    const double loaded = buffer.from == Place::Nowhere ? 0 : cellsWith(buffer.margin) * planesWith(buffer.margin);
    const double compared =
        real(buffer.changing.points() - intersect(buffer.changing, buffer.box).points()) / real(scene_.frame.points());
    const double stored = own * ((buffer.to != Place::Nowhere) + 2 * compared);
    // The cache serves about half of what neighbours share.
    bytes += ((loaded + std::min(loaded, own)) / 2 + stored) * cell;
    busy += (loaded + stored + 3 * own * compared) * (packs_ ? packCycles : cell / movedBytesPerCycle);
  }

  const Scene &scene_;
  const Cut &cut_;
  int rank_;
  bool packs_;
  /// The points of rims that a tile at an edge has in most planes, and a role that has some of them.
  double inEachPlane_ = 0;
  const Role *rimRole_ = nullptr;
};

} // namespace

double instructionsForRow(const Scene &scene, const Role &role, int columns) {
  const Outline &outline = role.entry->outline;
  return (columns == packedColumns ? gateCost * outline.gates : columns * operationsOf(scene, role)) +
         2 * real(std::ssize(outline.views)) + 4;
}

Machine Machine::current(const Fusion &fusion) {
  Machine machine{host::currentGpu()};
  int device = 0, registers = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&machine.sharedBytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  cudaDeviceGetAttribute(&machine.sharedBytesInAll, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device);
  cudaDeviceGetAttribute(&registers, cudaDevAttrMaxRegistersPerMultiprocessor, device);
  const auto threadsOf = [&](const void *kernel) {
    cudaFuncAttributes attributes{};
    const bool loads = kernel && runtime::quietly([&] { return cudaFuncGetAttributes(&attributes, kernel); });
    return loads ? registers / static_cast<int>(ceilDiv(attributes.numRegs, 8) * 8) : 0;
  };
  machine.threads = threadsOf(fusion.pass), machine.packedThreads = threadsOf(fusion.packedPass);
  return machine;
}

double microsecondsFor(const Scene &scene, const Pass &pass, const Cut &cut, const Machine &machine) {
  const TileCost tile(scene, pass, cut);
  const Index tiles = cut.tiles[0] * cut.tiles[1] * cut.tiles[2], each = ceilDiv(tiles, machine.processors());
  const double together = real(std::min<Index>(each, cut.residents)), waves = real(ceilDiv(each, cut.residents));
  double inner = 1;
  for (int axis = 0; axis < std::min(scene.fusion->rank, 2); ++axis)
    inner *= std::max(1 - 2 / real(cut.tiles[axis]), 0.0);
  // Blocks hide a little of each other's waits, and only once they are out of step, and few warps cannot keep a
  // multiprocessor busy.
  const bool streams = scene.fusion->rank == 3;
  const double overlap = waves > 1 && !streams ? std::pow(together, 0.25) : 1,
               slowdown = std::max(1.0, maxThreads / (cut.threads * together));
  const double cycles = waves * (together * slowdown * tile.busy + (tileCycles + tile.waiting) / overlap) +
                        std::max(waves * (1 - inner), 1.0) * tile.atEdges;
  const double arithmetic = cycles / cyclesPerMicrosecond,
               memory = microsecondsToMove(tile.bytes * real(tiles), scene, machine);
  const double exposed = streams ? 0.15 : waves == 1 ? 0.8 : 0.4 / together;
  return startMicroseconds + std::max(arithmetic, memory) + exposed * std::min(arithmetic, memory);
}

double microsecondsFor(const Scene &scene, std::span<const Move> moves, const Machine &machine) {
  double bytes = 0;
  for (const Move &move : moves) bytes += real(2 * move.cells.points() * scene.slots[move.slot].cell());
  return moves.empty() ? 0 : launchMicroseconds + microsecondsToMove(bytes, scene, machine);
}

double microsecondsAlone(const Scene &scene, const Role &role, const Machine &machine) {
  if (machine.isForTests()) return 1e6;
  const double points = real(role.entry->outline.domain.points());
  double bytes = 0;
  for (std::size_t slot = 0; slot < role.uses.size(); ++slot)
    bytes += real((role.uses[slot].reads + !role.uses[slot].written.empty()) * scene.slots[slot].cell());
  const double arithmetic =
      points / 32 * (operationsOf(scene, role) + 2) / issuedAlone / machine.processors() / cyclesPerMicrosecond;
  return std::max(launchMicroseconds,
                  startMicroseconds + std::max(arithmetic, microsecondsToMove(points * bytes, scene, machine)));
}

} // namespace maps::fuse
