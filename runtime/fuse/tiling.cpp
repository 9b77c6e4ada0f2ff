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
constexpr double cyclesPerMicrosecond = 1950, memoryBytesPerMicrosecond = 21000, cacheBytesPerMicrosecond = 45000;
/// What a launch costs at least, and what it adds to the time of its work.
constexpr double launchMicroseconds = 3, startMicroseconds = 1.5;
/// A tile's set-up and the latency of its loads and stores; an op's barrier and set-up; and a rim's or a mark's points.
constexpr double tileCycles = 6000, opCycles = 600, pointCycles = 1500;
/// How near its peak an op runs, and what an operation on narrow elements costs.
constexpr double busyShare = 0.85, narrowCost = 1.3;
/// The rate of a tile's loads and stores, and the cycles to pack or unpack a cell.
constexpr double movedBytesPerCycle = 100, packCycles = 0.1;
/// The share of the shorter of a pass's memory time and its arithmetic that the longer does not hide, by the blocks
/// that a multiprocessor holds.
constexpr double exposed[] = {0, 0.5, 0.25, 0.25, 0.25};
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

/// Whether the pass keeps cells of 0 and 1 that way, and can be run again where some are not.
bool mayPack(const Scene &scene, const Pass &pass) {
  const Index cell = scene.fusion->packedCell;
  const auto suits = [&](const Role *role) {
    const Outline &outline = role->entry->outline;
    return outline.keepsBits && role->form.aim != Aim::Scan && (role->form.aim != Aim::Grid || outline.gates >= 0) &&
           std::ranges::all_of(role->ranges, [](const Allocation &range) { return range.begin >= range.end; }) &&
           std::ranges::all_of(outline.pieces, [&](const Piece &piece) { return piece.bytes == cell; });
  };
  return cell && std::ranges::all_of(pass.roles, suits) &&
         std::ranges::all_of(pass.buffers, [&](const Pass::Buffer &buffer) {
           return scene.slots[buffer.slot].cell() == cell && (buffer.from != Place::Home || buffer.to != Place::Home);
         });
}

class Tiler {
public:
  Tiler(const Scene &scene, const Pass &pass, const Machine &machine, int columns)
      : scene_(scene), pass_(pass), machine_(machine), rank_(scene.fusion->rank), columns_(columns), halo_(pass.halo) {
    halo_.lo[0] = static_cast<short>(ceilDiv(halo_.lo[0], columns_) * columns_);
    for (const Pass::Buffer &buffer : pass.buffers) cellBits_ += bitsOf(scene.slots[buffer.slot], columns);
    for (int axis = 0; axis < maxRank; ++axis) {
      // The first tile may start up to a lane early.
      extent_[axis] = scene.frame.extent(axis) + (axis == 0 ? scene.frame.lo[0] - firstColumn(scene, columns) : 0);
      most_[axis] = scene.period[axis] ? scene.period[axis] - across(halo_, axis) : INT32_MAX;
      least_[axis] = std::max(scene.zone[axis] + (axis == 0 ? columns_ : 0), 1);
    }
  }

  std::optional<Tiling> best() {
    const bool tests = machine_.gpu.processors == 0;
    static const int forcedResidents = knob("MAPS_RES", 0), forcedThreads = knob("MAPS_THREADS", 0);
    for (int residents = 1; residents <= (tests ? 1 : 4); ++residents) {
      if (forcedResidents && residents != forcedResidents) continue;
      residents_ = residents;
      threads_ =
          tests ? 128
          : forcedThreads
              ? forcedThreads
              : std::min(maxThreads, (packs() ? machine_.packedThreads : machine_.threads) / residents / 128 * 128);
      const Index bytes =
          std::min(tests ? testSharedBytes : machine_.sharedBytes, machine_.sharedBytesInAll / residents - 1024);
      const Index cells = 8 * (bytes - sharedOverhead(scene_, pass_, columns_)) / cellBits_;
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

  bool packs() const { return columns_ == packedColumns; }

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

  /// The cycles for which an op keeps the multiprocessor busy, and those for which its block only waits.
  std::pair<double, double> cyclesOf(const Role &role, const Margin &margin, const Sizes &size) const {
    const Outline &outline = role.entry->outline;
    // Only some tiles have points to run, but in one wave the slowest decides.
    const double share = tilesOf(size) > 4 * Index{processorsOf(machine_)} ? 0.2 : 1;
    const bool seams = !role.form.seamless && std::ranges::any_of(scene_.period, std::identity());
    if (role.form.aim != Aim::Grid)
      return {role.slotted ? 0 : static_cast<double>(outline.domain.points()), pointCycles * share};
    double bytes = 0, warmUp = 0, operations = outline.operations;
    for (std::size_t slot = 0; slot < role.uses.size(); ++slot) {
      const Use &use = role.uses[slot];
      const Index cell = scene_.slots[slot].cell();
      bytes += static_cast<double>(use.traffic * bitsOf(scene_.slots[slot], columns_) * columns_) / 8 +
               4 * across(use.reach, 0);
      warmUp = std::max<double>(warmUp, across(use.reach, 1));
      // Narrow elements must be taken out of their words, at the integer units' lower rate.
      if (use.traffic && cell < 4) operations = narrowCost * outline.operations;
    }
    // Shared memory gives 128 bytes a cycle, and four warps issue in each.
    const double issued =
        (packs() ? 1.5 * outline.gates : columns_ * operations) + 2.0 * static_cast<double>(outline.views.size()) + 4;
    const double line = std::max(bytes / 4, issued / 4) / busyShare;
    return {line * (linesOf(size, margin) + threads_ / 64.0 * (2 + warmUp)),
            opCycles + (role.hasRim() ? pointCycles * share : 0) + (seams ? 3 * pointCycles * share : 0)};
  }

  void consider(const Sizes &size) {
    const Index tiles = tilesOf(size);
    if (std::max(ceilDiv(extent_[1], size[1]), ceilDiv(extent_[2], size[2])) > UINT16_MAX) return;
    double busy = 0, waiting = tileCycles, bytes = 0;
    for (std::size_t op = 0; op < pass_.roles.size(); ++op) {
      const auto [work, wait] = cyclesOf(*pass_.roles[op], pass_.margins[op], size);
      busy += work, waiting += wait;
    }
    const auto own = static_cast<double>(size[0] * size[1] * size[2]);
    for (const Pass::Buffer &buffer : pass_.buffers) {
      const auto cell = static_cast<double>(scene_.slots[buffer.slot].cell());
      double loaded = buffer.from != Place::Nowhere;
      for (int axis = 0; axis < rank_; ++axis) loaded *= static_cast<double>(size[axis] + across(buffer.margin, axis));
      const Index compared = buffer.changing.points() - intersect(buffer.changing, buffer.box).points();
      const double stored = own * ((buffer.to != Place::Nowhere) +
                                   3 * static_cast<double>(compared) / static_cast<double>(scene_.frame.points()));
      // The cache serves about half of what neighbours share.
      bytes += ((loaded + std::min(loaded, own)) / 2 + stored) * cell;
      busy += (loaded + stored) * (packs() ? packCycles : cell / movedBytesPerCycle);
    }
    const Index each = ceilDiv(tiles, processorsOf(machine_)), together = std::min<Index>(each, residents_);
    // Few warps cannot keep it busy.
    busy *= std::max(1.0, static_cast<double>(maxThreads) / static_cast<double>(threads_ * together));
    const double arithmetic = static_cast<double>(ceilDiv(each, together)) *
                              (static_cast<double>(together) * busy + waiting / static_cast<double>(together)) /
                              cyclesPerMicrosecond;
    const double memory = microsecondsToMove(bytes * static_cast<double>(tiles), scene_, machine_);
    const double microseconds =
        startMicroseconds + std::max(arithmetic, memory) + exposed[together] * std::min(arithmetic, memory);
    if (best_ && best_->microseconds <= microseconds) return;
    best_ = Tiling{.columns = columns_, .halo = halo_, .threads = threads_, .microseconds = microseconds};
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
  Index cellBits_ = 0;
  Sizes extent_{}, least_{}, most_{};
  std::optional<Tiling> best_;
};

} // namespace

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

std::optional<Tilings> tile(const Scene &scene, const Pass &pass, const Machine &machine) {
  const std::optional<Tiling> plain =
      fitsProgram(scene, pass) ? Tiler(scene, pass, machine, scene.fusion->columns).best() : std::nullopt;
  if (!plain) return std::nullopt;
  Tilings tilings{*plain, mayPack(scene, pass) ? Tiler(scene, pass, machine, packedColumns).best() : std::nullopt,
                  plain->microseconds};
  // The plain pass is launched too, and ends at once.
  if (tilings.packed &&
      (tilings.packed->microseconds + launchMicroseconds < plain->microseconds || machine.gpu.processors == 0))
    tilings.microseconds = tilings.packed->microseconds + launchMicroseconds;
  else
    tilings.packed.reset();
  tilings.microseconds += microsecondsFor(scene, pass.before, machine) + spareMicroseconds * pass.usesSpares();
  return tilings;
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
