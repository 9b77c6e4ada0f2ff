#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// Takes branches out of a staged body, which a fused pass has too few warps to hide. Taps are read before the branches
/// that use them. && and || evaluate both sides where the second is cheap and cannot fault. A division by a value that
/// all points share is left to the tile, which may use a reciprocal.
void straighten(ir::Block &body, ir::Pool &pool);

} // namespace mapsc::transform
