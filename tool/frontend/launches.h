// Turns `kernel<<<config>>>(arguments)` into `maps::launch(site, kernel, config)(arguments)`.
#pragma once

#include "frontend/user_code.h"
#include "rewrite/edits.h"
#include "rewrite/output.h"

#include <clang/AST/ExprCXX.h>

namespace mapsc::frontend {

/// One launch in the text of host code. In a template, it stands for a launch in each instantiation.
struct LaunchSite {
  struct Instance {
    const clang::CUDAKernelCallExpr *call;
    const clang::FunctionDecl *caller;
  };
  std::vector<Instance> instances;
};

class Launches {
public:
  Launches(const UserCode &code, rewrite::Edits &edits, rewrite::Output &output);

  auto sites() const { return llvm::make_second_range(sites_); }

  /// Why the site of this launch cannot be rewritten; null if it can.
  const char *obstacle(const clang::CUDAKernelCallExpr &call) const;
  /// There must be no obstacle.
  void rewrite(const clang::CUDAKernelCallExpr &call);

private:
  struct Plan {
    std::vector<rewrite::Edit> edits;
    const char *obstacle = nullptr;
  };
  Plan plan(const clang::CUDAKernelCallExpr &call, llvm::StringRef siteName) const;

  rewrite::Edits &edits_;
  rewrite::Output &output_;
  /// By the place of their `>>>`.
  llvm::MapVector<clang::SourceLocation, LaunchSite> sites_;
};

/// The kernel that a launch names, or null where it goes through a pointer.
const clang::FunctionDecl *launchedKernel(const clang::CUDAKernelCallExpr &call);

} // namespace mapsc::frontend
