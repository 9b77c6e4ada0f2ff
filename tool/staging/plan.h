// The passes from a kernel's body to the versions of it that stage their loads.
#pragma once

#include "staging/body.h"

namespace mapsc::staging {

struct Request {
  bool sweeps = false, transposition = false;
  /// Sums may be taken in another order.
  bool reassociates = false;
};

struct Plan {
  /// The launcher takes the first that suits the launch. Empty where nothing is staged.
  std::vector<Body> bodies;
  /// Why what could be staged is not.
  std::optional<ir::Refusal> drawback;
};

Plan plan(const ir::Block &code, Request request, const analysis::Mapping &mapping, const analysis::Edges &edges,
          analysis::Algebra &algebra, ir::Pool &pool);

} // namespace mapsc::staging
