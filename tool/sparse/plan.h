// The passes from a kernel's body to its rows.
#pragma once

#include "analysis/totals.h"
#include "sparse/rows.h"

namespace mapsc::sparse {

struct Plan {
  std::optional<Rows> rows;
  /// Why a loop that reads a sparse structure stays in the source's threads.
  std::optional<ir::Refusal> obstacle;
  /// Or it stays there because neighbouring threads read neighbouring edges already.
  bool coalesces = false;
};

/// `reassociates` lets floating-point sums be reordered.
Plan plan(const ir::Block &body, const analysis::Mapping &mapping, const analysis::Totals &totals, bool reassociates,
          analysis::Algebra &algebra, ir::Pool &pool);

} // namespace mapsc::sparse
