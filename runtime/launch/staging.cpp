#include "maps/launch/staging.h"

#include "maps/launch/domain.h"

#include <algorithm>
#include <cmath>

namespace maps {
namespace {

/// Blocks that share a sweep fill each multiprocessor with this many, and take at least this many steps each.
constexpr Index residents = 4, fewestSharedSteps = 256;
/// Adding up one more block's sums takes as long as this many steps.
constexpr Index stepsForShare = 16;
/// Beyond this, a Workspace would be cleared for each launch.
constexpr Index mostSumBytes = 8'000'000;

} // namespace

void StagedPlan::sweep(Index steps, Index fewest) {
  steps_ = std::max(steps_, steps);
  // Loads and stores that have left the loop take it to have a step.
  if (steps < (processors_ ? fewest : 1)) declined_ = "untiled, as its loop is short";
  if (steps > maxCoordinate) failure_ = "an index may overflow";
}

void StagedPlan::declineSmall(Index steps, Index work) {
  if (steps_ <= steps && interior_.points() < work * processors_ / steps_) declined_ = "untiled, as the grid is small";
}

void StagedPlan::declineLarge(Index points) {
  if (processors_ && interior_.points() > points * processors_) declined_ = "untiled, as its loads coalesce";
}

void StagedPlan::unguard(const void *array, std::initializer_list<Linear> ends, Index bytes) {
  if (interior_.empty() || declined_) return;
  const auto base = reinterpret_cast<Index>(array);
  Index first = INT64_MAX, last = INT64_MIN;
  for (const Linear &end : ends) {
    first = std::min(first, base + end.min(interior_));
    last = std::max(last, base + end.max(interior_));
  }
  const Allocation known = allocationOf(reinterpret_cast<const void *>(first));
  if (first % bytes != 0 || last + bytes > static_cast<Index>(known.end) || known.begin == known.end)
    failure_ = "a guarded load could leave its allocation";
}

Index StagedPlan::sharesOf(Index tiles, Index tileBytes) const {
  if (!processors_) return 3;
  const auto balanced = static_cast<Index>(std::sqrt(steps_ / stepsForShare));
  return std::min(
      {residents * processors_ / tiles, steps_ / fewestSharedSteps, balanced, mostSumBytes / tileBytes / tiles});
}

StagedPlan::Cut StagedPlan::cut(const TileShape &shape) const {
  const Index across = ceilDiv(interior_.extent(0), shape.width);
  const Index down = ceilDiv(interior_.extent(shape.axis), shape.height);
  const Index tiles = across * down * interior_.extent(maxRank - shape.axis);
  const Index wanted = sumBytes_ ? sharesOf(tiles, Index{shape.width} * shape.height * sumBytes_) : 1;
  const Index unit = std::min(shape.depth, 16), steps = ceilDiv(steps_, std::max<Index>(wanted, 1) * unit) * unit;
  return {across, down, tiles, ceilDiv(steps_, steps), steps};
}

int StagedPlan::choose(std::initializer_list<TileShape> shapes, const char *&untiled) const {
  if (declined_) untiled = declined_;
  if (failure_ || declined_ || interior_.empty()) return -1;
  int best = -1, number = -1;
  double least = 0;
  for (const TileShape &shape : shapes) {
    ++number;
    const Cut cut = this->cut(shape);
    const Index tiles = cut.tiles, turns = ceilDiv(tiles * cut.shares, std::max(processors_, 1));
    const double area = shape.width * shape.height;
    // Empty places cost nothing while multiprocessors are idle.
    if (processors_ && tiles > processors_ &&
        100 * static_cast<double>(interior_.points()) < shape.leastFilled * area * static_cast<double>(tiles))
      continue;
    const Index steps = ceilDiv(cut.steps, shape.depth) * shape.depth + (cut.shares - 1) * stepsForShare / turns;
    // A block that is alone on its multiprocessor has none to fill its pauses.
    const double time = area * std::max(static_cast<double>(turns), 1.08) * static_cast<double>(steps) / shape.speed;
    if (best < 0 || time < least) best = number, least = time;
  }
  if (best < 0) untiled = "untiled, as the grid is narrow";
  return best;
}

} // namespace maps
