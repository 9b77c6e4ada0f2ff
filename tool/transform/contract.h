#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// Fuses each floating-point product with the sum that it is an operand of. It must run once, before the body is
/// copied: every other product and sum is printed in a form that nvcc never fuses, so all copies give the same bits.
void contract(ir::Block &body);

} // namespace mapsc::transform
