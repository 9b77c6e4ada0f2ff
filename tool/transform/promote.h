#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// The scalars that struct and scalar arguments have been taken apart into, by argument and offset.
using Parameters = std::map<std::pair<int, std::int64_t>, ir::VariableRef>;

/// Moves each object that is only ever accessed at constant offsets out of memory, a register for each scalar.
/// Arguments stay where they are unless `parameters` is given. Returns whether it moved any.
bool promote(ir::Block &body, ir::Pool &pool, Parameters *parameters);

/// Declares each object left in memory as an array of the one type that it is accessed as, where there is one.
void typeArrays(ir::Block &body, ir::Pool &pool);

} // namespace mapsc::transform
