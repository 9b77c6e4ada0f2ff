// Checks `adjacency` and `traversal` against what a body does. As for windows, only what is certain is an error.
#pragma once

#include "analysis/evaluate.h"

namespace mapsc::sparse {

std::vector<ir::Diagnostic> checkClaims(const ir::Kernel &kernel, llvm::ArrayRef<analysis::Access> accesses);

} // namespace mapsc::sparse
