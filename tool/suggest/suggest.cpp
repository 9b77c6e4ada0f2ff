#include "suggest/suggest.h"

#include "frontend/lower.h"
#include "frontend/member_paths.h"
#include "frontend/names.h"
#include "suggest/infer.h"

#include <clang/Lex/Lexer.h>

using namespace clang;

namespace mapsc::suggest {
namespace {

using namespace frontend;

/// The parameter or member that declares each of a kernel's pointers, by argument and offset in it.
using Carriers = std::map<std::pair<int, std::int64_t>, const DeclaratorDecl *>;

void findCarriers(const DeclaratorDecl &carrier, QualType type, int argument, std::int64_t offset, Carriers &found) {
  const ASTContext &context = carrier.getASTContext();
  if (type->isPointerType()) {
    found[{argument, offset}] = &carrier;
  } else if (const ConstantArrayType *array = context.getAsConstantArrayType(type)) {
    std::int64_t stride = context.getTypeSizeInChars(array->getElementType()).getQuantity();
    for (std::int64_t index = 0; index < array->getSExtSize(); ++index)
      findCarriers(carrier, array->getElementType(), argument, offset + index * stride, found);
  } else if (const CXXRecordDecl *record = type->getAsCXXRecordDecl(); record && record->hasDefinition()) {
    for (const CXXBaseSpecifier &base : record->bases())
      if (!base.isVirtual())
        findCarriers(carrier, base.getType(), argument, offset + offsetOf(base.getType(), record), found);
    for (const FieldDecl *field : record->fields())
      findCarriers(*field, field->getType(), argument, offset + offsetOf(field), found);
  }
}

Carriers carriersOf(const FunctionDecl &kernel) {
  Carriers found;
  for (const ParmVarDecl *parameter : kernel.parameters())
    findCarriers(*parameter, parameter->getType(), static_cast<int>(parameter->getFunctionScopeIndex()), 0, found);
  return found;
}

/// Where text can go before the token at `where`; invalid inside a macro or a library's header.
SourceLocation placeBefore(SourceLocation where, const ASTContext &context) {
  const SourceManager &sources = context.getSourceManager();
  bool inArgument = where.isMacroID() && sources.isMacroArgExpansion(where);
  if (where.isMacroID() && !inArgument) Lexer::isAtStartOfMacroExpansion(where, sources, context.getLangOpts(), &where);
  return where.isMacroID() || sources.isInSystemHeader(where) ? SourceLocation() : where;
}

/// Null where the declaration cannot be edited.
FixItHint insertion(const DeclaratorDecl &carrier, const std::string &text) {
  const ASTContext &context = carrier.getASTContext();
  const auto *field = dyn_cast<FieldDecl>(&carrier);
  bool sharesType = field && llvm::any_of(field->getParent()->fields(), [&](const FieldDecl *other) {
                      return other != field && other->getBeginLoc() == field->getBeginLoc();
                    });
  SourceLocation place = placeBefore(sharesType ? carrier.getLocation() : carrier.getBeginLoc(), context);
  if (place.isInvalid()) return {};
  if (!sharesType) return FixItHint::CreateInsertion(place, text + " ");
  return FixItHint::CreateInsertion(
      Lexer::getLocForEndOfToken(place, 0, context.getSourceManager(), context.getLangOpts()), " " + text);
}

bool isLoop(const Stmt &statement) { return isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement); }

bool takesCallable(const FunctionDecl &function) {
  return function.isTemplateInstantiation() && llvm::any_of(function.parameters(), [](const ParmVarDecl *parameter) {
           const CXXRecordDecl *record = parameter->getType().getNonReferenceType()->getAsCXXRecordDecl();
           return record && record->hasDefinition() && llvm::any_of(record->decls(), [](const Decl *member) {
                    return member->getAsFunction() && member->getAsFunction()->getOverloadedOperator() == OO_Call;
                  });
         });
}

class Suggester {
public:
  Suggester(const HostCode &host, KernelSet annotated) : host_(host), worthwhile_(std::move(annotated)) {}

  std::vector<FixItHint> run() {
    std::vector<const FunctionDecl *> candidates;
    for (const FunctionDecl *kernel : host_.code.kernels)
      if (!kernel->isDependentContext() && kernel->hasBody() && study(*kernel)) candidates.push_back(kernel);
    for (const FunctionDecl *kernel : candidates) annotate(*kernel);
    remarkOnUnusedTemplates();
    annotateLoops();
    return std::move(fixes_);
  }

private:
  /// One declaration in the text. Every instantiation, and every kernel that takes its struct, has a say.
  struct Declaration {
    Wanted wanted;
    bool vetoed = false, suggested = false;
  };

  void decline(SourceRange where, const FunctionDecl &kernel, const Twine &reason) {
    host_.reporter.remark(where, "no attributes are suggested for '" + kernel.getNameAsString() + "': " + reason);
  }

  void suggest(SourceRange where, const Twine &message, const FixItHint &fix) {
    host_.reporter.remark(where, message, fix);
    fixes_.push_back(fix);
  }

  /// Returns whether the kernel should have attributes that it lacks.
  bool study(const FunctionDecl &kernel) {
    Inference inference;
    bool suitable = !worthwhile_.contains(&kernel);
    if (suitable && !addressOf(kernel))
      inference.refusal = {locationOf(kernel.getLocation()), "it cannot be named at the end of the file"};
    else if (suitable)
      inference = infer(kernel, [&](const Decl &used) { return host_.dependence.of(used, Dependence::Pass::Device); });
    if (inference.refusal) decline(rangeOf(inference.refusal->location), kernel, inference.refusal->reason);
    suitable &= !inference.refusal;

    for (auto [place, carrier] : carriersOf(kernel)) {
      Declaration &declaration = declarations_[carrier->getLocation()];
      auto use = inference.pointers.find(place);
      declaration.vetoed |= !suitable || (use != inference.pointers.end() && !use->second.any());
      if (use != inference.pointers.end()) declaration.wanted.widen(use->second);
    }
    return suitable;
  }

  void annotate(const FunctionDecl &kernel) {
    const char *reason = "its pointers are also those of a kernel or an instantiation that uses them otherwise";
    for (auto [place, carrier] : carriersOf(kernel)) {
      Declaration &declaration = declarations_[carrier->getLocation()];
      if (declaration.vetoed || !declaration.wanted.any()) continue;
      std::string text = declaration.wanted.text();
      FixItHint fix = insertion(*carrier, text);
      if (fix.isNull()) {
        reason = "its pointers are declared in a macro or a library's header";
        host_.reporter.remark(carrier->getLocation(), "add " + text + " to " + quoted(*carrier) + " by hand");
        continue;
      }
      worthwhile_.insert(&kernel);
      if (!std::exchange(declaration.suggested, true))
        suggest(carrier->getLocation(), "add " + text + " to " + quoted(*carrier), fix);
    }
    if (!worthwhile_.contains(&kernel)) decline(kernel.getLocation(), kernel, reason);
  }

  void remarkOnUnusedTemplates() {
    for (const FunctionDecl *kernel : host_.code.kernels)
      if (kernel->isDependentContext() && !worthwhile_.contains(kernel) &&
          llvm::none_of(host_.code.kernels,
                        [&](const FunctionDecl *other) { return other->getTemplateInstantiationPattern() == kernel; }))
        decline(kernel->getLocation(), *kernel, "this file does not instantiate it");
  }

  /// The outermost loops are best, since buffers stay split for as long as one runs.
  void annotateLoops() {
    llvm::MapVector<SourceLocation, std::vector<LoopInstance>> loops;
    llvm::DenseSet<const Stmt *> settled;
    auto settle = [&](const Stmt *root) { forEachStatement(root, [&](const Stmt &node) { settled.insert(&node); }); };
    for (const FunctionDecl *function : host_.code.functions)
      if (!function->isDependentContext())
        forEachStatement(function->getBody(), [&](const Stmt &node) {
          if (!host_.attributes.on(node).empty()) settle(&node);
          if (isLoop(node)) loops[node.getBeginLoc()].push_back({&node, function});
        });

    for (const auto &[begin, instances] : loops) {
      const Stmt *loop = instances.front().statement;
      bool chosenAlready = false, launchesItself = false;
      forEachStatement(loop, [&](const Stmt &node) {
        chosenAlready |= settled.contains(&node);
        launchesItself |= isa<CUDAKernelCallExpr>(node);
      });
      // A template that runs whatever it is given, such as a timer, has callers that launch nothing.
      if (!launchesItself && takesCallable(*instances.front().function)) continue;
      SourceLocation place = placeBefore(begin, instances.front().function->getASTContext());
      if (chosenAlready || place.isInvalid() ||
          llvm::none_of(queueableLaunches(host_, instances),
                        [&](const auto *launch) { return worthwhile_.contains(launchedKernel(*launch)); }))
        continue;
      suggest(begin, "add [[maps::iterate]] to this loop", FixItHint::CreateInsertion(place, "[[maps::iterate]] "));
      settle(loop);
    }
  }

  const HostCode &host_;
  /// The kernels that have attributes, or will.
  KernelSet worthwhile_;
  std::map<SourceLocation, Declaration> declarations_;
  std::vector<FixItHint> fixes_;
};

} // namespace

std::vector<FixItHint> suggestAttributes(const HostCode &host, const KernelSet &annotated) {
  return Suggester(host, annotated).run();
}

} // namespace mapsc::suggest
