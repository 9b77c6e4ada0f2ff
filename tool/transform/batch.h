#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// Has each short loop that loads run several iterations for one test, for as long as that many remain. Their loads can
/// then be in flight together, which nvcc does not arrange for a loop with a run-time stride.
void batchLoops(ir::Block &body, ir::Pool &pool);

} // namespace mapsc::transform
