#pragma once

#include "sparse/code.h"
#include "sparse/rows.h"

namespace mapsc::sparse {

/// Slices out of a point's code what finds the reads that data directs. Nothing if that needs what the point stores.
std::optional<Survey> surveyOf(ir::Block code, const Accesses &accesses, ir::Pool &pool);

} // namespace mapsc::sparse
