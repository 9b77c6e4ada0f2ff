#include "fuse/tiling.h"

#include "fuse/boxes.h"
#include "fuse/layout.h"
#include "quietly.h"

#include <cmath>
#include <cstdlib>

namespace maps::fuse {
namespace {

double knob(const char *name, double value) {
  const char *text = std::getenv(name);
  return text ? std::atof(text) : value;
}

// From an H100. Rates are for one multiprocessor.
constexpr double cyclesPerMicrosecond = 1755, memoryBytesPerMicrosecond = 21000, cacheBytesPerMicrosecond = 45000;
/// What a launch costs at least, and what it adds to the time of its work.
constexpr double launchMicroseconds = 3, startMicroseconds = 1.5;
/// A tile's set-up and the latency of its loads and stores; an op's barrier and set-up; and a rim's or a mark's points.
constexpr double tileCycles = 4000, opCycles = 200, pointCycles = 1000;
/// The share of the shorter of a pass's memory time and its arithmetic that the longer does not hide, by the blocks
/// that a multiprocessor holds.
constexpr double exposed[] = {0, 0.6, 0.4, 0.3, 0.3};
/// So that a pass with no spare copy wins a tie.
constexpr double spareMicroseconds = 0.3;

/// Under MAPS_SCHEDULE=tiled, any pass that fits is taken, with small tiles.
constexpr int testProcessors = 4, testSharedBytes = 64 << 10;
constexpr double testLaunchMicroseconds = 1e4;

int processorsOf(const Machine &machine) { return machine.gpu.processors ? machine.gpu.processors : testProcessors; }

double microsecondsToMove(double bytes, const Scene &scene, const Machine &machine) {
  double held = 0;
  for (const Layout &slot : scene.slots) held += static_cast<double>(slot.cells.points() * slot.cell());
  return bytes / processorsOf(machine) /
         (held < 0.6 * machine.gpu.cacheBytes ? cacheBytesPerMicrosecond : memoryBytesPerMicrosecond);
}

class Tiler {
public:
  Tiler(const Scene &scene, const Pass &pass, const Machine &machine)
      : scene_(scene), pass_(pass), machine_(machine), rank_(scene.fusion->rank), columns_(scene.fusion->columns),
        halo_(pass.halo) {
    halo_.lo[0] = static_cast<short>(ceilDiv(halo_.lo[0], columns_) * columns_);
    for (const Pass::Buffer &buffer : pass.buffers) cellBytes_ += scene.slots[buffer.slot].cell();
    for (int axis = 0; axis < maxRank; ++axis) {
      // The first tile may start up to a lane early.
      extent_[axis] = scene.frame.extent(axis) + (axis == 0 ? scene.frame.lo[0] - firstColumn(scene) : 0);
      most_[axis] = scene.period[axis] ? scene.period[axis] - 2 - across(halo_, axis) : INT32_MAX;
      least_[axis] = std::max(scene.zone[axis] + (axis == 0 ? columns_ : 0), 1);
      if (scene.period[axis] && 2 * std::max(halo_.lo[axis], halo_.hi[axis]) >= scene.period[axis]) most_[axis] = 0;
    }
  }

  std::optional<Tiling> best() {
    const bool tests = machine_.gpu.processors == 0;
    static const int forcedResidents = knob("MAPS_RES", 0), forcedThreads = knob("MAPS_THREADS", 0);
    for (int residents = 1; residents <= (tests ? 1 : 4); ++residents) {
      if (forcedResidents && residents != forcedResidents) continue;
      residents_ = residents;
      threads_ = tests           ? 128
                 : forcedThreads ? forcedThreads
                                 : std::min(maxThreads, machine_.threads / residents / 128 * 128);
      const Index bytes =
          std::min(tests ? testSharedBytes : machine_.sharedBytes, machine_.sharedBytesInAll / residents - 1024);
      const Index cells = (bytes - sharedOverhead(scene_, pass_)) / cellBytes_;
      if (threads_ == 0 || cells <= 0) continue;
      if (rank_ == 1)
        tryLengths(0, {1, 1, 1}, std::min<Index>(cells, 32000) / (32 * columns_) * 32 * columns_);
      else
        tryWidth(cells / (32 * columns_));
    }
    return best_;
  }

private:
  using Sizes = std::array<Index, maxRank>;

  /// The size, up to `most`, that cuts an axis into the fewest tiles, and into even ones; 0 if none is allowed.
  Index evenSize(int axis, Index most) const {
    const Index unit = axis == 0 ? columns_ : 1;
    most = std::min(most, most_[axis]) / unit;
    if (most * unit < least_[axis]) return 0;
    const Index units = ceilDiv(extent_[axis], unit);
    return std::max(ceilDiv(units, ceilDiv(units, most)), ceilDiv(least_[axis], unit)) * unit;
  }

  /// `lines` are the rows, in all planes, that fit.
  void tryWidth(Index lines) {
    const Index width = evenSize(0, 32 * columns_ - across(halo_, 0));
    if (!width) return;
    if (rank_ == 2) return tryLengths(1, {width, 1, 1}, lines);
    // The squarest window has the least halo, but the grid's own shape may favour another.
    const auto side = static_cast<Index>(std::sqrt(lines));
    for (const Index rows : {side - 3, side - 1, side, side + 2, side + 5, 2 * side})
      if (const Index height = evenSize(1, rows - across(halo_, 1)))
        tryLengths(2, {width, height, 1}, lines / (height + across(halo_, 1)));
  }

  /// Tries the longest tiles along the slowest axis, and those that fill the same number of waves.
  void tryLengths(int axis, Sizes size, Index window) {
    size[axis] = evenSize(axis, window - across(halo_, axis));
    if (!size[axis]) return;
    consider(size);
    const Index wave = Index{processorsOf(machine_)} * residents_,
                beside = tilesOf(size) / ceilDiv(extent_[axis], size[axis]);
    const Index along = ceilDiv(tilesOf(size), wave) * wave / beside;
    size[axis] = evenSize(axis, ceilDiv(extent_[axis], along) + (axis == 0 ? columns_ - 1 : 0));
    if (size[axis] && size[axis] + across(halo_, axis) <= window) consider(size);
  }

  Index tilesOf(const Sizes &size) const {
    return ceilDiv(extent_[0], size[0]) * ceilDiv(extent_[1], size[1]) * ceilDiv(extent_[2], size[2]);
  }

  /// The rows of a warp's width that cover a tile with this margin.
  double linesOf(const Sizes &size, const Margin &margin) const {
    if (rank_ == 1) return static_cast<double>(size[0] + across(margin, 0)) / (32 * columns_);
    return static_cast<double>(size[1] + across(margin, 1)) * static_cast<double>(size[2] + across(margin, 2));
  }

  double cyclesOf(const Role &role, const Margin &margin, const Sizes &size) const {
    const Outline &outline = role.entry->outline;
    if (role.form.aim == Aim::Marks) return opCycles + pointCycles / residents_;
    if (role.form.aim == Aim::Scan)
      return opCycles + (pointCycles + static_cast<double>(outline.domain.points()) / 32) / residents_;
    double bytes = 0, warmUp = 0;
    for (std::size_t slot = 0; slot < role.uses.size(); ++slot) {
      const Use &use = role.uses[slot];
      bytes += static_cast<double>(use.traffic * scene_.slots[slot].cell() * columns_ + 4 * across(use.reach, 0));
      warmUp = std::max<double>(warmUp, across(use.reach, 1));
    }
    // Shared memory gives 128 bytes a cycle, and four warps issue in each.
    const double line =
        std::max(bytes / 4, (columns_ * outline.operations + 4.0 * static_cast<double>(outline.views.size()) + 8) / 3);
    return (opCycles + (role.hasRim() ? pointCycles / 4 : 0)) / residents_ +
           line * (linesOf(size, margin) + threads_ / 64.0 * (1 + warmUp));
  }

  void consider(const Sizes &size) {
    const Index tiles = tilesOf(size);
    if (tiles > INT32_MAX) return;
    double cycles = tileCycles / residents_, bytes = 0;
    for (std::size_t op = 0; op < pass_.roles.size(); ++op)
      cycles += cyclesOf(*pass_.roles[op], pass_.margins[op], size);
    const auto own = static_cast<double>(size[0] * size[1] * size[2]);
    for (const Pass::Buffer &buffer : pass_.buffers) {
      const Layout &slot = scene_.slots[buffer.slot];
      double loaded = 1;
      for (int axis = 0; axis < rank_; ++axis) loaded *= static_cast<double>(size[axis] + across(buffer.margin, axis));
      const double compared =
          static_cast<double>(buffer.changing.points() - intersect(buffer.changing, buffer.box).points()) /
          static_cast<double>(scene_.frame.points());
      // The cache serves about half of what neighbours share.
      const double cells = (buffer.from == Place::Nowhere ? 0 : (own + loaded) / 2) +
                           own * ((buffer.to != Place::Nowhere) + 2 * compared);
      bytes += cells * static_cast<double>(slot.cell());
      cycles += cells * static_cast<double>(slot.cell()) / 64;
    }
    const Index waves = ceilDiv(tiles, Index{processorsOf(machine_)} * residents_);
    const double arithmetic =
        static_cast<double>(waves == 1 ? ceilDiv(tiles, processorsOf(machine_)) : waves * residents_) * cycles /
        cyclesPerMicrosecond;
    const double memory = microsecondsToMove(bytes * static_cast<double>(tiles), scene_, machine_);
    const double microseconds =
        startMicroseconds + std::max(arithmetic, memory) + exposed[residents_] * std::min(arithmetic, memory) +
        microsecondsFor(scene_, pass_.before, machine_) + spareMicroseconds * pass_.usesSpares();
    if (best_ && best_->microseconds <= microseconds) return;
    best_ = Tiling{.halo = halo_,
                   .threads = threads_,
                   .ahead = static_cast<int>(knob("MAPS_AHEAD", 0) * processorsOf(machine_) * residents_),
                   .microseconds = microseconds};
    for (int axis = 0; axis < rank_; ++axis) {
      best_->size[axis] = static_cast<int>(size[axis]);
      best_->window[axis] = best_->size[axis] + across(halo_, axis);
    }
    best_->window[0] = static_cast<int>(ceilDiv(best_->window[0], 32 * columns_) * 32 * columns_);
  }

  const Scene &scene_;
  const Pass &pass_;
  const Machine &machine_;
  int rank_, columns_, residents_ = 1, threads_ = 0;
  Margin halo_;
  Index cellBytes_ = 0;
  Sizes extent_{}, least_{}, most_{};
  std::optional<Tiling> best_;
};

} // namespace

Machine Machine::current(const Fusion &fusion) {
  Machine machine{host::currentGpu()};
  int device = 0, registers = 0;
  cudaFuncAttributes attributes{};
  if (!runtime::quietly([&] { return cudaFuncGetAttributes(&attributes, fusion.pass); })) return machine;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&machine.sharedBytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  cudaDeviceGetAttribute(&machine.sharedBytesInAll, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device);
  cudaDeviceGetAttribute(&registers, cudaDevAttrMaxRegistersPerMultiprocessor, device);
  machine.threads = registers / static_cast<int>(ceilDiv(attributes.numRegs, 8) * 8);
  return machine;
}

std::optional<Tiling> tile(const Scene &scene, const Pass &pass, const Machine &machine) {
  return fitsProgram(scene, pass) ? Tiler(scene, pass, machine).best() : std::nullopt;
}

double microsecondsAlone(const Scene &scene, const Role &role, const Machine &machine) {
  static const bool forced = knob("MAPS_STEPS", 0);
  if (machine.gpu.processors == 0 || forced) return testLaunchMicroseconds;
  const auto points = static_cast<double>(role.entry->outline.domain.points());
  double bytes = 0;
  for (std::size_t slot = 0; slot < role.uses.size(); ++slot)
    bytes += static_cast<double>((role.uses[slot].reads + !role.uses[slot].written.empty()) * scene.slots[slot].cell());
  const double arithmetic =
      points * (role.entry->outline.operations + 4) / 96 / processorsOf(machine) / cyclesPerMicrosecond;
  return std::max(launchMicroseconds,
                  startMicroseconds + std::max(arithmetic, microsecondsToMove(points * bytes, scene, machine)));
}

double microsecondsFor(const Scene &scene, std::span<const Move> moves, const Machine &machine) {
  double bytes = 0;
  for (const Move &move : moves) bytes += static_cast<double>(2 * move.cells.points() * scene.slots[move.slot].cell());
  return moves.empty() ? 0 : launchMicroseconds + microsecondsToMove(bytes, scene, machine);
}

} // namespace maps::fuse
