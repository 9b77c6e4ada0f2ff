#pragma once

#include "staging/body.h"

namespace mapsc::staging {

/// Nothing unless the body's one sweep only adds up products of a row's floats and a column's, which no `accesses`
/// store to.
std::optional<Product> findProduct(const Body &body, llvm::ArrayRef<analysis::Access> accesses, int rank);

} // namespace mapsc::staging
