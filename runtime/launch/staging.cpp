#include "maps/launch/staging.h"

#include "maps/launch/domain.h"

#include <algorithm>

namespace maps {
namespace {

Index timesIn(Index whole, Index part) { return (whole + part - 1) / part; }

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

StagedPlan::Cut StagedPlan::cut(const TileShape &shape) const {
  const Index across = timesIn(interior_.extent(0), shape.width);
  const Index down = timesIn(interior_.extent(shape.axis), shape.height);
  return {across, down, across * down * interior_.extent(maxRank - shape.axis)};
}

int StagedPlan::choose(std::initializer_list<TileShape> shapes, const char *&untiled) const {
  if (declined_) untiled = declined_;
  if (failure_ || declined_ || interior_.empty()) return -1;
  int best = -1, number = -1;
  double least = 0;
  for (const TileShape &shape : shapes) {
    ++number;
    const Index tiles = cut(shape).tiles, turns = timesIn(tiles, std::max(processors_, 1));
    const double area = shape.width * shape.height;
    // Empty places cost nothing while multiprocessors are idle.
    if (processors_ && turns > 1 &&
        100 * static_cast<double>(interior_.points()) < shape.leastFilled * area * static_cast<double>(tiles))
      continue;
    // A block that is alone on its multiprocessor has none to fill its pauses.
    const double time = area * std::max(static_cast<double>(turns), 1.08) *
                        static_cast<double>(timesIn(steps_, shape.depth) * shape.depth) / shape.speed;
    if (best < 0 || time < least) best = number, least = time;
  }
  if (best < 0) untiled = "untiled, as the grid is narrow";
  return best;
}

} // namespace maps
