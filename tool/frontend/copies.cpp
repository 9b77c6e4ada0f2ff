#include "frontend/copies.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

constexpr unsigned kindArgument = 3;

bool isCopy(const FunctionDecl &function) {
  // The suffixes are those of --default-stream=per-thread.
  static constexpr StringRef names[] = {"cudaMemcpy", "cudaMemcpy_ptds", "cudaMemcpyAsync", "cudaMemcpyAsync_ptsz"};
  return function.getIdentifier() && function.isExternC() && llvm::is_contained(names, function.getName());
}

/// Another instantiation of the same text might call that one.
bool hasUsersOverload(const FunctionDecl &function) {
  const ASTContext &context = function.getASTContext();
  return llvm::any_of(context.getTranslationUnitDecl()->lookup(function.getDeclName()), [&](const Decl *each) {
    return !context.getSourceManager().isInSystemHeader(each->getCanonicalDecl()->getLocation());
  });
}

bool mayStayOnDevice(const Expr &kind, const ASTContext &context) {
  const EnumDecl *kinds = kind.getType()->getAsEnumDecl();
  Expr::EvalResult value;
  if (!kinds || !kind.EvaluateAsInt(value, context)) return true;
  return llvm::any_of(kinds->enumerators(), [&](const EnumConstantDecl *each) {
    return llvm::APSInt::isSameValue(each->getInitVal(), value.Val.getInt()) &&
           (each->getName() == "cudaMemcpyDeviceToDevice" || each->getName() == "cudaMemcpyDefault");
  });
}

} // namespace

std::optional<rewrite::Edit> copyEdit(const CallExpr &call, StringRef site, const rewrite::Edits &edits) {
  const auto *name = dyn_cast<DeclRefExpr>(call.getCallee()->IgnoreParenImpCasts());
  const FunctionDecl *callee = call.getDirectCallee();
  if (!name || !callee || !isCopy(*callee) || hasUsersOverload(*callee) ||
      !mayStayOnDevice(*call.getArg(kindArgument), callee->getASTContext()))
    return std::nullopt;
  std::optional<rewrite::Span> span = edits.tokens().span(name->getSourceRange());
  if (!span) return std::nullopt;
  rewrite::Edit edit{*span, rewrite::Edit::Layer::Operand, "::maps::queuedCopy(" + site.str() + ", ", ")"};
  return edits.allows(edit) ? std::optional(edit) : std::nullopt;
}

} // namespace mapsc::frontend
