// Puts each `iterate` loop and `fuse` block under a maps::Loop, and all that could notice its queued launches under a
// maps::Pause.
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

/// A statement that runs under a maps::Loop, in one instantiation.
struct QueuedStatement {
  /// Where the statement begins, which is also the key of its maps::Site.
  clang::SourceLocation location;
  /// A `fuse` block, and not an `iterate` loop.
  bool isBlock;
  /// Each launch that it may queue, those of nested statements included, in the order of the text. A function's
  /// launches stand in the place of its first call.
  std::vector<const clang::CUDAKernelCallExpr *> launches;
};

/// Handles every attribute on a statement. Returns the statements that it has rewritten, with their launches.
std::vector<QueuedStatement> rewriteLoops(const HostCode &host);

} // namespace mapsc::frontend
