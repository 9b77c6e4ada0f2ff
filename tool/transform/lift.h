#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// Replaces the outermost loop that holds all of the body's stores by a single iteration of it, the one that the
/// Iteration leaf `number` names. Counters jump to their values there, and what the last few iterations would have left
/// in registers is computed again. Fails, changing nothing, if iterations pass each other more than that.
///
/// The caller must check that the tests marked `endsLoop` bound the iterations, and that these are independent through
/// memory. It must also see that a test marked `sparesFirst` holds in each first iteration that stores.
bool liftLoop(ir::Block &body, int number, ir::Pool &pool);

} // namespace mapsc::transform
