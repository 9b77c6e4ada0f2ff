// Finds the calls that only wait for the GPU, which need not end a fused pass.
#pragma once

#include <clang/AST/Expr.h>

namespace mapsc::frontend {

/// cudaDeviceSynchronize or cudaStreamSynchronize.
bool isWait(const clang::Stmt &node);

/// Whether the statement, or code that it is seen to call, may read a clock. Its waits are then taken to time launches.
bool readsClock(const clang::Stmt &statement);

} // namespace mapsc::frontend
