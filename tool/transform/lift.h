#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// Replaces the outermost of the `rolled` loops that holds all of the body's stores by a single iteration of it, the
/// one that the Iteration leaf `number` names. Fails, changing nothing, unless iterations pass each other only
/// counters. Whether they are independent through memory too is for the caller to check.
bool liftLoop(ir::Block &body, const std::set<int> &rolled, int number);

} // namespace mapsc::transform
