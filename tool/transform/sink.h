#pragma once

#include "analysis/totals.h"

namespace mapsc::transform {

struct Sunk {
  ir::Block body;
  /// The totals that a thread updates even if its loop never does. Some point must then be sure to update each.
  std::set<int> needed;
};

/// Where a thread gathers a loop's values in registers and then passes them to scalar totals, has the loop pass each
/// value itself, so that its iterations become independent. Only for operations that no grouping changes.
std::optional<Sunk> sinkTotals(const ir::Block &body, llvm::ArrayRef<analysis::Total> totals);

} // namespace mapsc::transform
