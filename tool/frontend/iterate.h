// Puts each `iterate` loop under a maps::Loop, and all that could notice its queued launches under a maps::Pause.
#pragma once

#include "frontend/attributes.h"
#include "frontend/dependence.h"
#include "frontend/launches.h"

namespace mapsc::frontend {

/// What the passes over host code share.
struct HostCode {
  const UserCode &code;
  const Attributes &attributes;
  const Dependence &dependence;
  Launches &launches;
  rewrite::Edits &edits;
  rewrite::Output &output;
  Reporter &reporter;
  /// Tells this file's copies of inline functions from those of others.
  std::string tag;
  bool explain;
};

/// A loop or a block, in one instantiation of the function around it.
struct LoopInstance {
  const clang::Stmt *statement;
  const clang::FunctionDecl *function;
};

/// The launches that `iterate` would queue on a loop that lacks it; none where it would leave the loop as it is.
std::vector<const clang::CUDAKernelCallExpr *> queueableLaunches(const HostCode &host,
                                                                 llvm::ArrayRef<LoopInstance> instances);

/// Handles every attribute on a statement. Returns the launches that may be queued, which it has rewritten.
std::vector<const clang::CUDAKernelCallExpr *> rewriteLoops(const HostCode &host);

} // namespace mapsc::frontend
