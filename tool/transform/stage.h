#pragma once

#include "analysis/views.h"

namespace mapsc::transform {

/// The indices of the accesses that an evaluated body still makes.
std::set<std::size_t> liveAccesses(const ir::Block &code);

/// Turns the accesses that have a tap into Tap and Put. A schedule loads taps before the body runs and stores puts
/// after it, so an element that is read after it is stored passes through a register.
void stageAccesses(analysis::Evaluation &evaluation, const analysis::Views &views, int rank, ir::Pool &pool);

} // namespace mapsc::transform
