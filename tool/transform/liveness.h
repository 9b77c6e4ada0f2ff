#pragma once

#include "ir/ir.h"

namespace mapsc::transform {

/// The registers whose values before `block` matter to its stores, its control flow, or the values of `after` at its
/// end.
ir::VariableSet liveBefore(const ir::Block &block, const ir::VariableSet &after = {});

/// Drops the assignments whose values reach nothing that matters. Returns whether there were any.
bool removeDeadAssignments(ir::Block &body);

} // namespace mapsc::transform
