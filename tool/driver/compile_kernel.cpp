#include "driver/compile_kernel.h"

#include "check/audit.h"
#include "driver/plan_kernel.h"
#include "frontend/lower.h"

#include <clang/AST/ASTContext.h>
#include <clang/Lex/Lexer.h>

namespace mapsc {

using Level = ir::Diagnostic::Level;

namespace {

class Reporter {
public:
  explicit Reporter(const clang::ASTContext &context) : context_(context) {}

  void report(const ir::Diagnostic &diagnostic) const {
    clang::DiagnosticsEngine &engine = context_.getDiagnostics();
    clang::SourceRange range = frontend::rangeOf(diagnostic.location);
    {
      clang::DiagnosticBuilder builder =
          engine.Report(range.getBegin(), engine.getCustomDiagID(levelOf(diagnostic.level), "%0"));
      builder << diagnostic.message << range;
      if (diagnostic.fix && !diagnostic.appends) builder << clang::FixItHint::CreateReplacement(range, *diagnostic.fix);
      if (diagnostic.fix && diagnostic.appends)
        builder << clang::FixItHint::CreateInsertion(
            clang::Lexer::getLocForEndOfToken(range.getEnd(), 0, context_.getSourceManager(), context_.getLangOpts()),
            *diagnostic.fix);
    }
    // The calls that led here, innermost first; the first few are enough to find the place.
    const ir::Location *call = diagnostic.location.caller.get();
    for (int shown = 0; call && shown < 8 && diagnostic.level != Level::Note; ++shown, call = call->caller.get())
      report({Level::Note, *call, "in the helper called here"});
  }

private:
  static clang::DiagnosticsEngine::Level levelOf(Level level) {
    switch (level) {
    case Level::Error: return clang::DiagnosticsEngine::Error;
    case Level::Warning: return clang::DiagnosticsEngine::Warning;
    case Level::Remark: return clang::DiagnosticsEngine::Remark;
    default: return clang::DiagnosticsEngine::Note;
    }
  }

  const clang::ASTContext &context_;
};

} // namespace

std::optional<ir::Refusal> lowerKernel(const clang::FunctionDecl &function, const frontend::KernelClaims &claims,
                                       ir::Kernel &kernel, CompilerDependence dependsOnCompiler) {
  frontend::UsedDeclarations used;
  if (auto refusal = frontend::lower(function, claims, kernel, used)) return refusal;
  for (const clang::Decl *declaration : used)
    if (auto test = dependsOnCompiler(*declaration))
      return {{frontend::locationOf(*test), "its code depends on the compiler or the architecture here"}};
  return std::nullopt;
}

std::optional<CompiledKernel> compileKernel(const clang::FunctionDecl &function, const frontend::KernelClaims &claims,
                                            llvm::StringRef name, const KernelOptions &options,
                                            CompilerDependence dependsOnCompiler) {
  Reporter reporter(function.getASTContext());
  ir::Kernel kernel;
  auto notDone = [&](const ir::Refusal &refusal, const char *outcome) {
    if (options.annotated || options.explain)
      reporter.report({options.annotated ? Level::Warning : Level::Remark, refusal.location,
                       "'" + kernel.name + "' " + outcome + ": " + refusal.reason});
  };

  std::optional<ir::Refusal> refusal = lowerKernel(function, claims, kernel, dependsOnCompiler);
  analysis::Algebra algebra;
  KernelPlan plan = refusal ? KernelPlan{.refusal = refusal} : planKernel(kernel, algebra, options);
  if (plan.refusal) {
    notDone(*plan.refusal, "is left as it is");
    return std::nullopt;
  }
  for (const ir::Diagnostic &error : plan.verdict.errors) reporter.report(error);
  if (!plan.verdict.errors.empty()) return std::nullopt;
  if (const auto &shortfall = plan.stage.totals.shortfall)
    notDone(*shortfall, "keeps its atomics as they are");
  else if (plan.untiled)
    notDone(*plan.untiled, "is not tiled");
  if (plan.shortfall) notDone(*plan.shortfall, "tiles only its stores");
  if (options.explain)
    for (const ir::Diagnostic &remark : explain(kernel, plan)) reporter.report(remark);
  if (options.check) {
    std::optional<ir::Refusal> obstacle = check::obstacle(plan);
    if (!obstacle)
      return {{check::toAuditedCuda(kernel, plan, algebra, function.getASTContext().getSourceManager(), name)}};
    reporter.report({Level::Warning, obstacle->location, "'" + kernel.name + "' is not checked: " + obstacle->reason});
  }
  return {{emit::toCuda(plan.stage, name), plan.stage.member.has_value(), plan.stage.resident() != nullptr}};
}

} // namespace mapsc
