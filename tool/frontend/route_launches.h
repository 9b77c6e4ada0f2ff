// Sends the launches of kernels with generated code to the runtime.
#pragma once

#include "frontend/iterate.h"

namespace mapsc::frontend {

using KernelSet = llvm::DenseSet<const clang::FunctionDecl *>;

/// Rewrites each launch that may reach generated code, in this file or another. Warns where an annotated kernel is
/// launched in a way that cannot.
void routeLaunches(const HostCode &host, const KernelSet &generated, const KernelSet &annotated);

} // namespace mapsc::frontend
