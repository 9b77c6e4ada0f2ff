#include "frontend/user_code.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/Basic/SourceManager.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

struct Collector : DynamicRecursiveASTVisitor {
  explicit Collector(const SourceManager &sources) : sources(sources) {
    ShouldVisitTemplateInstantiations = true;
    ShouldWalkTypesOfTypeLocs = false;
  }

  bool TraverseDecl(Decl *declaration) override {
    if (declaration && sources.isInSystemHeader(declaration->getLocation())) return true;
    return DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitFunctionDecl(FunctionDecl *function) override {
    if (function->isInvalidDecl()) return true;
    if (function->doesThisDeclarationHaveABody()) code.functions.insert(function);
    // Overload resolution leaves behind instantiations that nothing uses.
    bool unused = function->isTemplateInstantiation() && !function->isUsed() && !function->hasBody();
    if (function->hasAttr<CUDAGlobalAttr>() && !unused) code.kernels.insert(&representative(*function));
    return true;
  }

  bool VisitLambdaExpr(LambdaExpr *lambda) override {
    code.functions.insert(lambda->getCallOperator());
    if (FunctionTemplateDecl *generic = lambda->getDependentCallOperator())
      for (FunctionDecl *instantiation : generic->specializations()) TraverseDecl(instantiation);
    return true;
  }

  bool VisitRecordDecl(RecordDecl *record) override {
    if (record->isCompleteDefinition() && !record->isInvalidDecl()) code.records.insert(record);
    return true;
  }

  const SourceManager &sources;
  UserCode code;
};

} // namespace

UserCode collectUserCode(ASTContext &context) {
  Collector collector(context.getSourceManager());
  collector.TraverseAST(context);
  return std::move(collector.code);
}

const FunctionDecl &representative(const FunctionDecl &function) {
  const FunctionDecl *definition = nullptr;
  return function.hasBody(definition) ? *definition : *function.getMostRecentDecl();
}

bool runsOnDevice(const FunctionDecl &function) {
  // Clang also marks lambdas and constexpr functions as device code, where nvcc does not.
  const auto *device = function.getAttr<CUDADeviceAttr>();
  if (function.hasAttr<CUDAGlobalAttr>() || (device && !device->isImplicit())) return true;
  if (!isLambdaCallOperator(&function)) return false;
  const auto *outer = dyn_cast_or_null<FunctionDecl>(function.getParentFunctionOrMethod());
  return outer && runsOnDevice(*outer);
}

void forEachStatement(const Stmt *root, llvm::function_ref<void(const Stmt &)> visit) {
  if (!root) return;
  visit(*root);
  if (const auto *region = dyn_cast<CapturedStmt>(root)) forEachStatement(region->getCapturedStmt(), visit);
  const auto *lambda = dyn_cast<LambdaExpr>(root);
  for (const Stmt *child : root->children())
    if (!lambda || child != lambda->getBody()) forEachStatement(child, visit);
}

} // namespace mapsc::frontend
