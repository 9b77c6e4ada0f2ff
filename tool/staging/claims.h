// Checks `block` and `permutation` against what a body does. As for windows, only what is certain is an error.
#pragma once

#include "analysis/evaluate.h"

namespace mapsc::staging {

/// `interior` are the accesses of a point far from every edge.
std::vector<ir::Diagnostic> checkClaims(const ir::Kernel &kernel, llvm::ArrayRef<analysis::Access> interior,
                                        const analysis::Mapping &mapping);

/// For a kernel of which nothing is staged: the first load of a block in a loop, and why.
std::optional<ir::Refusal> missedSweep(const ir::Kernel &kernel, llvm::ArrayRef<analysis::Access> interior);

/// A load of a permutation that leaps along x, among those that stay `ordinary`.
std::optional<ir::Refusal> missedTransposition(const ir::Kernel &kernel, llvm::ArrayRef<analysis::Access> ordinary,
                                               const analysis::Mapping &mapping);

} // namespace mapsc::staging
