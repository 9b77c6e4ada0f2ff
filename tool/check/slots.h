// Whether the slots that counters give decide only where a list's elements go.
#pragma once

#include "ir/ir.h"

namespace mapsc::check {

/// Passes each comparison of a slot, such as a test of the capacity, through the watcher. Returns false if an atomic's
/// result has any other use than those and the address of a store to a list.
bool watchSlots(ir::Block &body);

} // namespace mapsc::check
