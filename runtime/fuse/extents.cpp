#include "fuse/extents.h"

#include <algorithm>

namespace maps::fuse {

/// A loop that pauses at each step would gain nothing, and would wait for the GPU each time.
constexpr int launchesFirst = 4;

bool Extents::reads(const runtime::Launch &launch) const {
  const auto known = std::ranges::find(kernels_, launch.target->generated, &Known::kernel);
  return known != kernels_.end() && known->launches == launchesFirst - 1;
}

const char *Extents::give(const runtime::Launch &launch, bool mayWait) {
  const auto [values, count] = launch.task->extents();
  if (count == 0) return nullptr;
  auto known = std::ranges::find(kernels_, launch.target->generated, &Known::kernel);
  if (known == kernels_.end()) known = kernels_.insert(known, {launch.target->generated, 0, {}, {}});
  known->launches = std::min(known->launches, launchesFirst) + 1;
  if (known->launches == launchesFirst && mayWait && launch.task->readExtents())
    known->values.assign(values, values + count);
  std::ranges::copy(known->values, values);
  return known->values.empty() ? "its extents are in the GPU's memory" : nullptr;
}

void Extents::follow(const Entry &entry) {
  std::erase_if(kernels_, [&](Known &known) {
    if (known.values.empty()) return false;
    if (known.kernel == entry.fusion->members[entry.member].kernel) known.variables = entry.variables;
    return std::ranges::any_of(entry.outline.pieces, [&](const Piece &piece) {
      return piece.writes() && std::ranges::any_of(known.variables, [&](const Allocation &variable) {
               return variable.overlaps(entry.allocations[piece.array]);
             });
    });
  });
}

} // namespace maps::fuse
