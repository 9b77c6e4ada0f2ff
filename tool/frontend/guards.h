// Finds what must change so that code can run while launches are queued.
#pragma once

#include "frontend/effects.h"
#include "frontend/iterate.h"

namespace mapsc::frontend {

/// Code that could notice the queue.
struct Hazard {
  clang::SourceRange where;
  /// The function to blame, if there is one.
  const clang::FunctionDecl *callee;
  /// It is a wait for the GPU, under which launches may stay queued.
  bool onlyWaits = false;
};

/// The changes for one loop or block and the functions that it reaches.
struct Guards {
  std::vector<rewrite::Edit> edits;
  /// The launches to queue, each once, in the order of the text with each function in the place of its first call.
  std::vector<const clang::CUDAKernelCallExpr *> launches;
  /// The copies that may join them.
  std::vector<const clang::CallExpr *> copies;
  std::vector<Hazard> paused;
  /// What only a pause around the whole loop would cover. If there is one, the rest means nothing.
  std::optional<Hazard> unguarded;
};

Guards guardLoop(const clang::Stmt &loop, const HostCode &host, Effects &effects);

/// Whether a goto or a switch outside the statement leads into it, past anything declared before it.
bool isJumpedInto(const clang::Stmt &statement);

} // namespace mapsc::frontend
