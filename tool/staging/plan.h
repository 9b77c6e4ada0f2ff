// The passes from a kernel's body to the versions of it that stage their loads.
#pragma once

#include "staging/body.h"

namespace mapsc::staging {

struct Request {
  bool sweeps = false, transposition = false;
};

/// The launcher takes the first that suits the launch. Empty where nothing can be staged.
std::vector<Body> plan(const ir::Block &code, Request request, const analysis::Mapping &mapping,
                       const analysis::Edges &edges, analysis::Algebra &algebra, ir::Pool &pool);

} // namespace mapsc::staging
