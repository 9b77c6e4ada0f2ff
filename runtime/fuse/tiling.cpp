#include "fuse/tiling.h"

#include "fuse/boxes.h"
#include "fuse/layout.h"

namespace maps::fuse {
namespace {

/// So that a pass with no spare copy wins a tie.
constexpr double spareMicroseconds = 0.3;
constexpr int fewestThreads = 256, testThreads = 128, testSharedBytes = 64 << 10;
/// What CUDA keeps of a multiprocessor's shared memory for each block.
constexpr int reservedBytes = 1024;
/// A block counts a window's cells along an axis in a short.
constexpr Index longestWindow = 32000;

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
    const int threads = packs() ? machine_.packedThreads : machine_.threads;
    for (residents_ = 1; residents_ <= (machine_.isForTests() ? threads > 0 : threads / fewestThreads); ++residents_) {
      threads_ = machine_.isForTests() ? testThreads : std::min(maxThreads, threads / residents_ / 128 * 128);
      const Index bytes = std::min(machine_.isForTests() ? testSharedBytes : machine_.sharedBytes,
                                   machine_.sharedBytesInAll / residents_ - reservedBytes);
      const Index cells = 8 * (bytes - sharedOverhead(scene_, pass_, columns_)) / cellBits_ / pass_.wavefront.ring;
      if (cells <= 0) continue;
      if (rank_ == 1)
        tryLengths(0, {1, 1, 1}, std::min(cells, longestWindow) / (32 * columns_) * 32 * columns_);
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

  /// A plane of the window may have this many rows.
  void tryWidth(Index rows) {
    const Index width = evenSize(0, 32 * columns_ - across(halo_, 0));
    if (!width) return;
    if (rank_ == 2) return tryLengths(1, {width, 1, 1}, rows);
    // The tallest plane has the least halo, but a lower one may fill the GPU or its warps' bands better.
    const Index tallest = evenSize(1, rows - across(halo_, 1));
    for (Index height = tallest; 3 * height > tallest; height = evenSize(1, height - 1 - height / 16))
      tryDepths({width, height, 1});
  }

  /// Tries the columns that fill a few waves.
  void tryDepths(Sizes size) {
    const Index beside = ceilDiv(extent_[0], size[0]) * ceilDiv(extent_[1], size[1]);
    for (const Index waves : {1, 2, 3, 5, 8}) {
      const Index along = std::max<Index>(waves * machine_.processors() * residents_ / beside, 1);
      size[2] = evenSize(2, std::clamp(ceilDiv(extent_[2], along), least_[2], longestWindow - across(halo_, 2)));
      if (size[2]) consider(size);
    }
  }

  /// Tries the longest tiles along the slowest axis, and those that fill the same number of waves.
  void tryLengths(int axis, Sizes size, Index window) {
    size[axis] = evenSize(axis, window - across(halo_, axis));
    if (!size[axis]) return;
    consider(size);
    const Index wave = Index{machine_.processors()} * residents_,
                beside = tilesOf(size) / ceilDiv(extent_[axis], size[axis]);
    const Index along = ceilDiv(tilesOf(size), wave) * wave / beside;
    size[axis] = evenSize(axis, ceilDiv(extent_[axis], along) + (axis == 0 ? columns_ - 1 : 0));
    if (size[axis] && size[axis] + across(halo_, axis) <= window) consider(size);
  }

  Index tilesOf(const Sizes &size) const {
    return ceilDiv(extent_[0], size[0]) * ceilDiv(extent_[1], size[1]) * ceilDiv(extent_[2], size[2]);
  }

  void consider(const Sizes &size) {
    Cut cut{columns_, size, {}, threads_, residents_};
    for (int axis = 0; axis < maxRank; ++axis) cut.tiles[axis] = ceilDiv(extent_[axis], size[axis]);
    // The most blocks of a launch along y and z.
    if (std::max(cut.tiles[1], cut.tiles[2]) > UINT16_MAX) return;
    const double microseconds = microsecondsFor(scene_, pass_, cut, machine_);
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

std::optional<Tilings> tile(const Scene &scene, const Pass &pass, const Machine &machine) {
  const std::optional<Tiling> plain =
      fitsProgram(scene, pass) ? Tiler(scene, pass, machine, scene.fusion->columns).best() : std::nullopt;
  if (!plain) return std::nullopt;
  Tilings tilings{*plain, mayPack(scene, pass) ? Tiler(scene, pass, machine, packedColumns).best() : std::nullopt,
                  plain->microseconds};
  // The plain pass is launched too, and ends at once.
  if (tilings.packed &&
      (tilings.packed->microseconds + launchMicroseconds < plain->microseconds || machine.isForTests()))
    tilings.microseconds = tilings.packed->microseconds + launchMicroseconds;
  else
    tilings.packed.reset();
  tilings.microseconds += microsecondsFor(scene, pass.before, machine) + spareMicroseconds * pass.usesSpares() +
                          launchMicroseconds * (pass.replaysInOrder ? pass.records : pass.records > 0);
  return tilings;
}

} // namespace maps::fuse
