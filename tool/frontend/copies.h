// Turns `cudaMemcpy(arguments)` into `maps::queuedCopy(site, cudaMemcpy)(arguments)`, which needs no pause around it.
#pragma once

#include "rewrite/edits.h"

#include <clang/AST/Expr.h>

namespace mapsc::frontend {

/// The edit for a call that may turn out to copy between device buffers; nothing for any other call.
std::optional<rewrite::Edit> copyEdit(const clang::CallExpr &call, llvm::StringRef site, const rewrite::Edits &edits);

} // namespace mapsc::frontend
