#include "frontend/effects.h"

#include "frontend/user_code.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/StmtOpenMP.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/Support/Path.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

bool containsAny(StringRef text, std::initializer_list<StringRef> parts) {
  return llvm::any_of(parts, [&](StringRef part) { return text.contains(part); });
}

bool isFromSystem(const Decl &declaration) {
  SourceLocation where = declaration.getCanonicalDecl()->getLocation();
  return where.isInvalid() || declaration.getASTContext().getSourceManager().isInSystemHeader(where);
}

bool takesCallback(const FunctionDecl &function) {
  return llvm::any_of(function.parameters(),
                      [](auto *parameter) { return parameter->getType()->isFunctionPointerType(); });
}

/// A C function that computes, prints or reports an error.
bool isHarmlessCFunction(const FunctionDecl &function) {
  if (!function.getIdentifier() || takesCallback(function)) return false;
  StringRef name = function.getName();
  if (function.isImplicit() && function.getBuiltinID() && name.starts_with("__builtin_")) return true;
  if (!function.isExternC() || containsAny(name, {"exit", "Exit", "system"})) return false;
  static constexpr StringRef names[] = {"cudaGetLastError", "cudaPeekAtLastError", "cudaGetErrorString",
                                        "cudaGetErrorName"};
  static constexpr StringRef headers[] = {"assert.h",    "ctype.h",          "errno.h", "math.h",
                                          "mathcalls.h", "math_functions.h", "stdio.h", "stdlib.h",
                                          "string.h",    "time.h",           "wchar.h"};
  // Another library may have a header of the same name, in a folder of its own.
  static constexpr StringRef folders[] = {"include", "bits", "crt", "sys"};
  const SourceManager &sources = function.getASTContext().getSourceManager();
  return llvm::is_contained(names, name) || llvm::any_of(function.redecls(), [&](const FunctionDecl *declaration) {
           SourceLocation where = sources.getExpansionLoc(declaration->getLocation());
           StringRef path = sources.getFilename(where);
           return sources.isInSystemHeader(where) && llvm::is_contained(headers, llvm::sys::path::filename(path)) &&
                  llvm::is_contained(folders, llvm::sys::path::filename(llvm::sys::path::parent_path(path)));
         });
}

bool isInStandardLibrary(const Decl &declaration) {
  const DeclContext *scope = declaration.getDeclContext();
  while (scope && !scope->isStdNamespace()) scope = scope->getParent();
  return scope && isFromSystem(declaration);
}

/// `stream << x` for a standard x. Its virtual and indirect calls stay in the library.
bool isStandardOutput(const FunctionDecl &function) {
  const CXXRecordDecl *stream = function.getReturnType()->getPointeeCXXRecordDecl();
  if (!stream || stream->getName() != "basic_ostream" || !isInStandardLibrary(function)) return false;
  return llvm::all_of(function.parameters(), [](const ParmVarDecl *parameter) {
    const CXXRecordDecl *record = parameter->getType().getNonReferenceType()->getAsCXXRecordDecl();
    return !record || (isInStandardLibrary(*record) && containsAny(record->getName(), {"basic_", "_Set"}));
  });
}

/// For a function whose body is in a compiled library.
bool isHarmlessUnseen(const FunctionDecl &function) {
  if (function.isReplaceableGlobalAllocationFunction() || function.isReservedGlobalPlacementOperator()) return true;
  return isInStandardLibrary(function) && !takesCallback(function) &&
         !containsAny(function.getQualifiedNameAsString(),
                      {"thread", "condition_variable", "future", "atomic", "locker"});
}

/// Constant expressions run nothing, whatever they name, and a pause would make them constant no longer.
bool isConstant(const Stmt &node) {
  if (const auto *call = dyn_cast<CallExpr>(&node)) {
    const FunctionDecl *callee = call->getDirectCallee();
    return callee && callee->isConstexpr() && call->isCXX11ConstantExpr(callee->getASTContext());
  }
  const auto *declarations = dyn_cast<DeclStmt>(&node);
  return declarations && llvm::all_of(declarations->decls(), [](const Decl *declaration) {
           return isa<VarDecl>(declaration) && cast<VarDecl>(declaration)->isConstexpr();
         });
}

void addDestructor(Calls &calls, QualType type) {
  const CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (record && record->hasDefinition() && !record->hasTrivialDestructor() && record->getDestructor())
    calls.functions.push_back(record->getDestructor());
}

/// `stream << f` calls f, which may be the user's.
bool callsManipulator(const CallExpr &call, const FunctionDecl &callee) {
  if (!takesCallback(callee) || !isStandardOutput(callee)) return false;
  const auto *name = dyn_cast<DeclRefExpr>(call.getArg(call.getNumArgs() - 1)->IgnoreParenImpCasts());
  return !name || !isa<FunctionDecl>(name->getDecl()) || !isInStandardLibrary(*name->getDecl());
}

/// A thread's first use of such a variable runs the initialisers of all those in its file.
bool isInitialisedOnUse(const Stmt &node) {
  const auto *name = dyn_cast<DeclRefExpr>(&node);
  const auto *member = dyn_cast<MemberExpr>(&node);
  const auto *variable = dyn_cast_or_null<VarDecl>(name ? name->getDecl() : member ? member->getMemberDecl() : nullptr);
  if (!variable || variable->getTLSKind() != VarDecl::TLS_Dynamic || variable->isStaticLocal()) return false;
  const VarDecl *definition = variable->getDefinition();
  return !definition || (definition->hasInit() && !definition->hasConstantInitialization());
}

void addCallee(Calls &calls, const CallExpr &call) {
  const FunctionDecl *callee = call.getDirectCallee();
  if (const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee); method && method->isVirtual()) {
    const auto *member = dyn_cast<MemberExpr>(call.getCallee()->IgnoreParens());
    if (!member || !member->hasQualifier())
      callee = method->getDevirtualizedMethod(member ? member->getBase() : call.getArg(0), /*IsAppleKext=*/false);
  }
  if (callee && !isa<CUDAKernelCallExpr>(call) && !callsManipulator(call, *callee))
    calls.functions.push_back(callee);
  else
    calls.unknown = !isa<CXXPseudoDestructorExpr>(call.getCallee()->IgnoreParens());
}

void addVariable(Calls &calls, const VarDecl &variable) {
  addDestructor(calls, variable.getType());
  if (const auto *cleanup = variable.getAttr<CleanupAttr>()) calls.functions.push_back(cleanup->getFunctionDecl());
  if (const auto *decomposition = dyn_cast<DecompositionDecl>(&variable))
    for (const BindingDecl *binding : decomposition->bindings())
      if (const VarDecl *holder = binding->getHoldingVar()) calls.implied.push_back(holder->getInit());
  // A temporary bound to a reference lives as long as the variable does.
  forEachStatement(variable.getInit(), [&](const Stmt &node) {
    const auto *temporary = dyn_cast<MaterializeTemporaryExpr>(&node);
    if (temporary && temporary->getExtendingDecl())
      addDestructor(calls, temporary->getSubExpr()->skipRValueSubobjectAdjustments()->getType());
  });
}

} // namespace

Calls callsOf(const Stmt &node) {
  Calls calls;
  if (const auto *call = dyn_cast<CallExpr>(&node)) {
    addCallee(calls, *call);
  } else if (const auto *construction = dyn_cast<CXXConstructExpr>(&node)) {
    calls.functions.push_back(construction->getConstructor());
  } else if (const auto *inherited = dyn_cast<CXXInheritedCtorInitExpr>(&node)) {
    calls.functions.push_back(inherited->getConstructor());
  } else if (const auto *temporary = dyn_cast<CXXBindTemporaryExpr>(&node)) {
    addDestructor(calls, temporary->getType());
  } else if (const auto *allocation = dyn_cast<CXXNewExpr>(&node)) {
    calls.functions.push_back(allocation->getOperatorNew());
  } else if (const auto *deletion = dyn_cast<CXXDeleteExpr>(&node)) {
    addDestructor(calls, deletion->getDestroyedType());
    calls.unknown = !calls.functions.empty() && cast<CXXMethodDecl>(calls.functions[0])->isVirtual();
    calls.functions.push_back(deletion->getOperatorDelete());
  } else if (const auto *declarations = dyn_cast<DeclStmt>(&node)) {
    for (const Decl *declaration : declarations->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration)) addVariable(calls, *variable);
  } else if (const auto *handler = dyn_cast<CXXCatchStmt>(&node); handler && handler->getExceptionDecl()) {
    addVariable(calls, *handler->getExceptionDecl());
    calls.implied.push_back(handler->getExceptionDecl()->getInit());
  } else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(&node)) {
    calls.implied.push_back(argument->getExpr());
  } else if (const auto *initializer = dyn_cast<CXXDefaultInitExpr>(&node)) {
    calls.implied.push_back(initializer->getExpr());
  } else if (const auto *list = dyn_cast<InitListExpr>(&node)) {
    calls.implied.push_back(list->getArrayFiller());
  } else if (const auto *loop = dyn_cast<CXXForRangeStmt>(&node)) {
    calls.implied = {loop->getBeginStmt(), loop->getEndStmt(), loop->getCond(), loop->getInc(), loop->getLoopVarStmt()};
  } else if (const auto *comparison = dyn_cast<CXXRewrittenBinaryOperator>(&node)) {
    calls.implied.push_back(comparison->getSemanticForm());
  } else {
    calls.unknown = isa<AsmStmt, AtomicExpr, CoroutineBodyStmt, CoroutineSuspendExpr, OMPExecutableDirective>(node) ||
                    isInitialisedOnUse(node);
  }
  llvm::erase(calls.functions, nullptr);
  llvm::erase(calls.implied, nullptr);
  return calls;
}

SmallVector<const Stmt *> evaluatedChildren(const Stmt &node) {
  SmallVector<const Stmt *> children;
  if (const auto *lambda = dyn_cast<LambdaExpr>(&node))
    llvm::append_range(children, lambda->capture_inits());
  else if (const auto *loop = dyn_cast<CXXForRangeStmt>(&node))
    children = {loop->getInit(), loop->getRangeStmt(), loop->getBody()};
  else if (!isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr, ConstantExpr, CXXRewrittenBinaryOperator>(node))
    llvm::append_range(children, node.children());
  llvm::erase(children, nullptr);
  return children;
}

bool Effects::isHarmless(const FunctionDecl &function) { return settle(follow(function)); }

bool Effects::isHarmless(const Stmt &statement) { return settle(follow(statement)); }

bool Effects::settle(bool harmless) {
  // After a failure, some of what passed may have leant on a function that then failed.
  if (harmless)
    for (const FunctionDecl *function : assumed_) known_[function] = true;
  assumed_.clear();
  return harmless;
}

bool Effects::follow(const Stmt &node) {
  if (isConstant(node)) return true;
  Calls calls = callsOf(node);
  auto followNode = [&](const Stmt *other) { return follow(*other); };
  return !calls.unknown && llvm::all_of(calls.functions, [&](const FunctionDecl *callee) { return follow(*callee); }) &&
         llvm::all_of(calls.implied, followNode) && llvm::all_of(evaluatedChildren(node), followNode);
}

bool Effects::follow(const FunctionDecl &declaration) {
  const FunctionDecl &function = representative(declaration);
  if (auto found = known_.find(&function); found != known_.end()) return found->second;
  if (!assumed_.insert(&function).second) return true;
  bool harmless = function.isTrivial() || isHarmlessCFunction(function) || isStandardOutput(function) ||
                  (function.hasBody() ? followDefinition(function) : isHarmlessUnseen(function));
  if (!harmless) known_[&function] = false;
  return harmless;
}

bool Effects::followDefinition(const FunctionDecl &definition) {
  if (definition.isWeak() || dependence_.of(definition, Dependence::Pass::Host) || !definition.getBody()) return false;
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&definition))
    for (const CXXCtorInitializer *initializer : constructor->inits())
      if (!follow(*initializer->getInit())) return false;
  Calls members;
  if (const auto *destructor = dyn_cast<CXXDestructorDecl>(&definition)) {
    for (const FieldDecl *field : destructor->getParent()->fields()) addDestructor(members, field->getType());
    for (const CXXBaseSpecifier &base : destructor->getParent()->bases()) addDestructor(members, base.getType());
  }
  return llvm::all_of(members.functions, [&](const FunctionDecl *member) { return follow(*member); }) &&
         follow(*definition.getBody());
}

} // namespace mapsc::frontend
