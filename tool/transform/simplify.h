#pragma once

#include "transform/promote.h"

namespace mapsc::transform {

/// Moves objects to registers, replaces copies by what they copy, and drops what has no effect, until nothing changes.
void simplify(ir::Block &body, ir::Pool &pool, Parameters &parameters);

/// Drops the statements that no store to an array depends on, and the control flow around them.
void removeDeadCode(ir::Block &body);

} // namespace mapsc::transform
