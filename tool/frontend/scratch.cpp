#include "frontend/scratch.h"

#include "frontend/argument_replay.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <llvm/ADT/StringExtras.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

/// Whether `function` is, or lies in, a lambda that keeps the local variable out.
bool cannotCapture(const DeclContext *function, const ValueDecl &variable) {
  for (; function != variable.getDeclContext() && isLambdaCallOperator(function);
       function = getLambdaAwareParentOfDeclContext(const_cast<DeclContext *>(function))) {
    const auto &closure = *cast<CXXRecordDecl>(function->getParent());
    auto isThisOne = [&](const LambdaCapture &capture) {
      return capture.capturesVariable() && capture.getCapturedVar() == &variable;
    };
    if (closure.getLambdaCaptureDefault() == LCD_None && llvm::none_of(closure.captures(), isThisOne)) return true;
  }
  return false;
}

void forEachLocal(const Expr &argument, llvm::function_ref<void(const DeclRefExpr &)> visit) {
  forEachStatement(&argument, [&](const Stmt &node) {
    const auto *name = dyn_cast<DeclRefExpr>(&node);
    if (!name || !name->getDecl()->getDeclContext()->isFunctionOrMethod()) return;
    const VarDecl *variable = name->getDecl()->getPotentiallyDecomposedVarDecl();
    if (variable && variable->hasLocalStorage() && !variable->isUsableInConstantExpressions(variable->getASTContext()))
      visit(*name);
  });
}

} // namespace

const Attribute *scratchOn(const Stmt &statement, const Attributes &attributes) {
  for (const Attribute *attribute : attributes.on(statement))
    if (attribute->kind->name == "scratch") return attribute;
  return nullptr;
}

void checkScratch(const LoopInstance &instance, const HostCode &host) {
  const Attribute *scratch = scratchOn(*instance.statement, host.attributes);
  if (!scratch) return;
  const ASTContext &context = instance.function->getASTContext();
  std::string subject = "an argument of " + scratch->quoted();
  for (const Expr *argument :
       replayedArguments(*scratch, *instance.statement, *instance.function).value_or(std::vector<Expr *>())) {
    QualType type = argument->IgnoreUnlessSpelledInSource()->getType();
    if (!type->isArrayType() && (!type->isPointerType() || type->isFunctionPointerType()))
      host.reporter.error(argument->getSourceRange(), subject + " has the type '" +
                                                          type.getAsString(context.getPrintingPolicy()) +
                                                          "'; give a pointer to the buffer");
    else if (argument->HasSideEffects(context, /*IncludePossibleEffects=*/false))
      host.reporter.error(argument->getSourceRange(), subject + " has a side effect; give a plain pointer");
    forEachLocal(*argument, [&](const DeclRefExpr &name) {
      if (cannotCapture(instance.function, *name.getDecl()))
        host.reporter.error(name.getSourceRange(), subject + " names '" + name.getDecl()->getName() +
                                                       "', which the lambda does not capture; capture it");
    });
  }
}

std::optional<std::string> discarder(ArrayRef<LoopInstance> instances, const HostCode &host) {
  const Attribute *scratch = scratchOn(*instances.front().statement, host.attributes);
  if (!scratch) return std::nullopt;
  const rewrite::TokenLog &tokens = host.edits.tokens();
  std::optional<rewrite::Span> span =
      tokens.span({scratch->arguments.front().getLocation(), scratch->arguments.back().getLocation()});
  bool readable = span && !host.dependence.of(scratch->range, Dependence::Pass::Host);
  // C++17 lets a lambda have a structured binding only under a name of its own.
  std::set<std::string> captures;
  for (const LoopInstance &instance : instances) {
    std::optional<std::vector<Expr *>> arguments = replayedArguments(*scratch, *instance.statement, *instance.function);
    readable &= arguments.has_value();
    for (const Expr *argument : arguments.value_or(std::vector<Expr *>()))
      forEachLocal(*argument, [&](const DeclRefExpr &name) {
        StringRef text = name.getDecl()->getName();
        if (isa<BindingDecl>(name.getDecl())) captures.insert((", &" + text + " = " + text).str());
      });
  }
  if (readable) return "[&" + llvm::join(captures, "") + "] { ::maps::discardEach(" + tokens.text(*span) + "); }";
  host.reporter.warning(scratch->range, scratch->quoted() + " is ignored: mapsc cannot read its arguments here as nvcc "
                                                            "would; give plain variables, in a plain function");
  return std::nullopt;
}

} // namespace mapsc::frontend
