#include "frontend/route_launches.h"

#include "frontend/names.h"
#include "frontend/own_copies.h"
#include "rewrite/raw_tokens.h"

#include <clang/AST/Attr.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

using KernelTest = llvm::function_ref<bool(const FunctionDecl *)>;

void leave(const HostCode &host, const CallExpr &launch, const FunctionDecl &kernel, const Twine &reason) {
  host.reporter.warning(launch.getSourceRange(), "this launch of " + quoted(kernel) + " is left as it is: " + reason);
}

void warnOfApiLaunches(const HostCode &host, KernelTest deservesWarning) {
  for (const FunctionDecl *function : host.code.functions)
    forEachStatement(function->getBody(), [&](const Stmt &node) {
      const auto *call = dyn_cast<CallExpr>(&node);
      const FunctionDecl *api = call ? call->getDirectCallee() : nullptr;
      if (!api || !api->getIdentifier() || !api->getName().starts_with("cudaLaunch")) return;
      forEachStatement(call, [&](const Stmt &part) {
        const auto *name = dyn_cast<DeclRefExpr>(&part);
        const auto *kernel = name ? dyn_cast<FunctionDecl>(name->getDecl()) : nullptr;
        if (kernel && deservesWarning(&representative(*kernel)))
          leave(host, *call, *kernel, "'" + api->getName() + "' runs the original kernel; use <<< >>>");
      });
    });
}

void warnOfLaunchesInSharedCode(const HostCode &host, KernelTest deservesWarning) {
  for (const FunctionDecl *function : host.code.functions)
    if (runsOnDevice(*function) && function->hasAttr<CUDAHostAttr>())
      forEachStatement(function->getBody(), [&](const Stmt &node) {
        if (const auto *call = dyn_cast<CUDAKernelCallExpr>(&node); call && deservesWarning(launchedKernel(*call)))
          leave(host, *call, *launchedKernel(*call), "its function is not for the host alone; move it to one that is");
      });
}

void warnOfUnseenCode(const HostCode &host, KernelTest deservesWarning) {
  ArrayRef<Token> tokens = host.dependence.unseenByHost();
  for (size_t index = 0; index + 2 < tokens.size(); ++index) {
    const Token &token = tokens[index], &next = tokens[index + 1];
    bool isAttribute = token.is(tok::l_square) && next.is(tok::l_square) && rewrite::isWord(tokens[index + 2], "maps");
    bool isLaunch =
        next.isOneOf(tok::lesslessless, tok::less) && llvm::any_of(host.code.kernels, [&](const FunctionDecl *kernel) {
          return kernel->getIdentifier() && rewrite::isWord(token, kernel->getName()) && deservesWarning(kernel);
        });
    if (isAttribute || isLaunch)
      host.reporter.warning(token.getLocation(),
                            Twine(isLaunch ? "this launch" : "this annotated code") +
                                " is left as it is: it is in a branch that depends on the compiler, which mapsc "
                                "does not see; test __CUDACC__ instead");
  }
}

} // namespace

void routeLaunches(const HostCode &host, const KernelSet &generated, const KernelSet &annotated) {
  auto mayBeGenerated = [&](const FunctionDecl *kernel) {
    return !kernel || generated.contains(kernel) || (!kernel->hasBody() && host.code.kernels.contains(kernel));
  };
  auto deservesWarning = [&](const FunctionDecl *kernel) {
    return annotated.contains(kernel) && mayBeGenerated(kernel);
  };

  for (const LaunchSite &site : host.launches.sites())
    for (auto [call, caller] : site.instances) {
      const FunctionDecl *kernel = launchedKernel(*call);
      if (!mayBeGenerated(kernel)) continue;
      if (const char *obstacle = host.launches.obstacle(*call)) {
        if (deservesWarning(kernel)) leave(host, *call, *kernel, obstacle);
        continue;
      }
      host.launches.rewrite(*call);
      // With another file's copy the launch would still be right, only plain.
      if (auto edits = ownCopy(*caller, host.edits, host.tag))
        for (const rewrite::Edit &edit : *edits) host.edits.add(edit);
    }
  warnOfApiLaunches(host, deservesWarning);
  warnOfLaunchesInSharedCode(host, deservesWarning);
  warnOfUnseenCode(host, deservesWarning);
}

} // namespace mapsc::frontend
