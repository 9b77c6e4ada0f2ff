#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// For each value of 0 or 1 that comes from a parity, as in `2 * i + (y + colour) % 2`, the body with the Parity leaf
/// in its place, behind a test that the two agree. Run for both values of the leaf, it stores what `body` does.
std::vector<ir::Block> guessParities(const ir::Block &body, ir::Pool &pool);

} // namespace mapsc::transform
