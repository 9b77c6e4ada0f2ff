#pragma once

#include "analysis/totals.h"

namespace mapsc::transform {

/// The part of evaluated code that finds how many slots a point takes. It stores nothing, so the point can still run
/// afterwards. Nothing where the amounts depend on a slot, or on memory that the code changes.
std::optional<ir::Block> tallyOf(ir::Block code, llvm::ArrayRef<analysis::Access> accesses,
                                 llvm::ArrayRef<analysis::Total> totals);

} // namespace mapsc::transform
