#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// Replaces code that keeps a minimum or a maximum in memory by the one atomic that it amounts to: a loop of
/// compare-and-swaps on floats, or an atomic that a look at the value guards. `body` has been simplified.
void recogniseExtremes(ir::Block &body);

} // namespace mapsc::transform
