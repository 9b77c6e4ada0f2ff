// Clang's AST of a kernel to the IR.
#pragma once

#include "frontend/claims.h"
#include "ir/kernel.h"

#include <llvm/ADT/SetVector.h>

namespace mapsc::frontend {

/// The user's declarations that a kernel's meaning depends on.
using UsedDeclarations = llvm::SetVector<const clang::Decl *>;

/// Fills `kernel`, with every helper inlined and every variable still in memory; or says why that cannot be done.
std::optional<ir::Refusal> lower(const clang::FunctionDecl &function, const KernelClaims &claims, ir::Kernel &kernel,
                                 UsedDeclarations &used);

ir::Location locationOf(clang::SourceRange range);
clang::SourceRange rangeOf(const ir::Location &location);

} // namespace mapsc::frontend
