// The grid of a kernel whose threads work together: its points are the launch's blocks.
#pragma once

#include "analysis/mapping.h"

namespace mapsc::analysis {

/// A thread's ids are like arguments in it, so any arithmetic on them is understood. The launcher tries every thread.
Mapping blocksAsPoints(Algebra &algebra);

/// Takes a loop that steps an int by `blockDim` never to overflow, as one that steps it by a constant. Only for
/// analysis.
ir::Block withSignedSteps(ir::Block body);

} // namespace mapsc::analysis
