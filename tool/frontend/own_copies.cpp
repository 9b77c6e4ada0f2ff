#include "frontend/own_copies.h"

#include "frontend/user_code.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/SourceManager.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

using rewrite::Edit;

/// Two copies of a function would not share its static variables.
bool hasState(const DeclContext &scope) {
  return llvm::any_of(scope.decls(), [](const Decl *member) {
    if (const auto *variable = dyn_cast<VarDecl>(member)) return variable->isStaticLocal() && !variable->isConstexpr();
    const auto *pattern = dyn_cast<TemplateDecl>(member);
    const auto *inner = dyn_cast_or_null<DeclContext>(pattern ? pattern->getTemplatedDecl() : member);
    return inner && hasState(*inner);
  });
}

/// Whether other files may link to an instantiation, under the name that it has now.
bool isExported(const FunctionDecl &pattern) {
  auto isExplicit = [](const auto *each) {
    return isTemplateExplicitInstantiationOrSpecialization(each->getTemplateSpecializationKind());
  };
  if (const FunctionTemplateDecl *function = pattern.getDescribedFunctionTemplate())
    if (llvm::any_of(function->specializations(), isExplicit)) return true;
  for (const DeclContext *scope = pattern.getParent(); scope->isRecord(); scope = scope->getParent())
    if (const ClassTemplateDecl *owner = cast<CXXRecordDecl>(scope)->getDescribedClassTemplate())
      if (llvm::any_of(owner->specializations(),
                       [](const auto *each) { return each->isExplicitInstantiationOrSpecialization(); }))
        return true;
  return false;
}

} // namespace

std::optional<std::vector<Edit>> ownCopy(const FunctionDecl &function, const rewrite::Edits &edits, StringRef tag) {
  const ASTContext &context = function.getASTContext();
  GVALinkage linkage = context.GetGVALinkageForFunction(&function);
  if (linkage == GVA_Internal || linkage == GVA_StrongExternal) return std::vector<Edit>();
  if (linkage == GVA_AvailableExternally) return std::nullopt;
  // The name of a lambda or a local class holds that of the function around it.
  if (const auto *outer = dyn_cast_or_null<FunctionDecl>(function.getParentFunctionOrMethod()))
    return ownCopy(*outer, edits, tag);

  const FunctionDecl *instantiatedFrom = function.getTemplateInstantiationPattern();
  const FunctionDecl &pattern = instantiatedFrom ? *instantiatedFrom : function;
  if (linkage == GVA_StrongODR || isExported(pattern)) {
    // Explicit instantiation is how a source file offers a template that others cannot see.
    const SourceManager &sources = context.getSourceManager();
    bool isPrivate = sources.isWrittenInMainFile(sources.getExpansionLoc(pattern.getLocation()));
    return isPrivate ? std::optional(std::vector<Edit>()) : std::nullopt;
  }

  const FunctionDecl &first = *pattern.getFirstDecl();
  const auto *method = dyn_cast<CXXMethodDecl>(&first);
  if (hasState(pattern) || isLambdaCallOperator(&first) || (method && method->isVirtual()) || first.isExternC() ||
      first.getFriendObjectKind() || first.isLocalExternDecl() || first.getStorageClass() == SC_Extern ||
      first.isFunctionTemplateSpecialization())
    return std::nullopt;
  std::optional<rewrite::Span> start = edits.tokens().span(first.getInnerLocStart());
  if (!start) return std::nullopt;
  // GCC drops a tag from a function template at file scope, and a member cannot be made static.
  Edit edit{*start, Edit::Layer::Declaration, method ? "__attribute__((abi_tag(\"" + tag.str() + "\"))) " : "static ",
            ""};
  return edits.allows(edit) ? std::optional(std::vector{edit}) : std::nullopt;
}

} // namespace mapsc::frontend
