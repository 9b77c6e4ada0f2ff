#include "frontend/names.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/QualTypeNames.h>
#include <llvm/ADT/StringExtras.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

PrintingPolicy sourcePolicy(const ASTContext &context) {
  PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  return policy;
}

/// The declarations that `Scope::name` finds, where `scope` is the nearest one around the declaration with a name.
SmallVector<const NamedDecl *> qualifiedLookup(const DeclContext &scope, DeclarationName name) {
  SmallVector<const NamedDecl *> found(scope.lookup(name).begin(), scope.lookup(name).end());
  if (found.empty())
    for (const UsingDirectiveDecl *directive : scope.using_directives())
      if (directive->getNominatedNamespace()->isAnonymousNamespace())
        found.append(qualifiedLookup(*directive->getNominatedNamespace(), name));
  return found;
}

const DeclContext &namedScope(const Decl &declaration) {
  const DeclContext *scope = declaration.getDeclContext()->getRedeclContext();
  while (scope->isNamespace() && cast<NamespaceDecl>(scope)->isAnonymousNamespace())
    scope = scope->getParent()->getRedeclContext();
  return *scope;
}

bool isNameable(const TemplateArgument &argument);

bool isNameable(const NamedDecl &declaration) {
  if (declaration.getAccess() == AS_private || declaration.getAccess() == AS_protected) return false;
  const auto *tag = dyn_cast<TagDecl>(&declaration);
  if (tag && !tag->hasNameForLinkage()) return false;
  const auto *specialization = dyn_cast<ClassTemplateSpecializationDecl>(&declaration);
  if (specialization && !llvm::all_of(specialization->getTemplateArgs().asArray(),
                                      [](const TemplateArgument &argument) { return isNameable(argument); }))
    return false;
  const DeclContext &scope = namedScope(declaration);
  if (scope.isFunctionOrMethod()) return false;
  // A name in an anonymous namespace is hidden by the same name outside it.
  if (&scope != declaration.getDeclContext()->getRedeclContext() && !scope.lookup(declaration.getDeclName()).empty())
    return false;
  return scope.isTranslationUnit() || isNameable(cast<NamedDecl>(*Decl::castFromDeclContext(&scope)));
}

bool isNameable(QualType type) {
  type = type.getCanonicalType();
  if (const TagDecl *tag = type->getAsTagDecl()) return isNameable(*tag);
  if (const auto *function = type->getAs<FunctionProtoType>())
    return isNameable(function->getReturnType()) &&
           llvm::all_of(function->param_types(), [](QualType parameter) { return isNameable(parameter); });
  if (const auto *member = type->getAs<MemberPointerType>();
      member && !isNameable(*member->getMostRecentCXXRecordDecl()))
    return false;
  if (const ArrayType *array = type->getAsArrayTypeUnsafe()) return isNameable(array->getElementType());
  return type->getPointeeType().isNull() ? !type->isDependentType() : isNameable(type->getPointeeType());
}

bool isNameable(const TemplateArgument &argument) {
  switch (argument.getKind()) {
  case TemplateArgument::Type: return isNameable(argument.getAsType());
  case TemplateArgument::Integral: return isNameable(argument.getIntegralType());
  case TemplateArgument::Declaration: return isNameable(*argument.getAsDecl());
  case TemplateArgument::Template: return isNameable(*argument.getAsTemplate().getAsTemplateDecl());
  case TemplateArgument::Pack:
    return llvm::all_of(argument.pack_elements(), [](const TemplateArgument &element) { return isNameable(element); });
  default: return true;
  }
}

void appendArguments(std::vector<std::string> &texts, ArrayRef<TemplateArgument> arguments, const ASTContext &context) {
  for (const TemplateArgument &argument : arguments) {
    if (argument.getKind() == TemplateArgument::Pack) {
      appendArguments(texts, argument.getPackAsArray(), context);
    } else if (argument.getKind() == TemplateArgument::Type) {
      texts.push_back(globalName(argument.getAsType(), context).value_or(""));
    } else {
      llvm::raw_string_ostream text(texts.emplace_back());
      argument.print(sourcePolicy(context), text, /*IncludeType=*/true);
    }
  }
}

} // namespace

std::optional<std::string> globalName(QualType type, const ASTContext &context) {
  if (!isNameable(type)) return std::nullopt;
  return TypeName::getFullyQualifiedName(type.getCanonicalType(), context, sourcePolicy(context),
                                         /*WithGlobalNsPrefix=*/true);
}

std::optional<std::string> globalName(const NamedDecl &declaration) {
  if (!isNameable(declaration)) return std::nullopt;
  std::string name = "::";
  llvm::raw_string_ostream text(name);
  declaration.printQualifiedName(text, sourcePolicy(declaration.getASTContext()));
  return name;
}

std::optional<std::string> addressOf(const FunctionDecl &kernel) {
  const ASTContext &context = kernel.getASTContext();
  std::optional<std::string> name = globalName(kernel);
  if (!name) return std::nullopt;
  bool ambiguous = qualifiedLookup(namedScope(kernel), kernel.getDeclName()).size() > 1;
  if (const TemplateArgumentList *list = kernel.getTemplateSpecializationArgs()) {
    std::vector<std::string> texts;
    for (const TemplateArgument &argument : list->asArray()) {
      if (!isNameable(argument)) return std::nullopt;
      ambiguous |= argument.getKind() == TemplateArgument::Pack;
    }
    appendArguments(texts, list->asArray(), context);
    *name += "<" + llvm::join(texts, ", ") + ">";
  }
  if (!ambiguous) return "&" + *name;
  std::optional<std::string> type = globalName(context.getPointerType(kernel.getType()), context);
  return type ? std::optional("static_cast<" + *type + ">(&" + *name + ")") : std::nullopt;
}

std::string quoted(const NamedDecl &declaration) {
  std::string name = "'";
  llvm::raw_string_ostream text(name);
  declaration.getNameForDiagnostic(text, declaration.getASTContext().getPrintingPolicy(), /*Qualified=*/false);
  return name + "'";
}

} // namespace mapsc::frontend
