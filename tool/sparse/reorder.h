// Whether a row's steps may run in any order.
#pragma once

#include "sparse/loop.h"
#include "sparse/rows.h"

namespace mapsc::sparse {

/// For a loop that does not end early, with `rows.state` set. Fills in how states merge, or returns what is in the way.
std::optional<ir::Refusal> reorder(const CountedLoop &loop, const ir::Location &location, bool reassociates,
                                   const Accesses &accesses, Rows &rows, ir::Pool &pool);

} // namespace mapsc::sparse
