#include "frontend/launches.h"

#include "frontend/names.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <llvm/ADT/StringExtras.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

using rewrite::Edit;
using rewrite::Span;
using rewrite::TokenLog;

/// Ways to write one thing, best first.
using Spellings = std::vector<std::string>;

/// Keeps the spellings that also suit another instantiation.
void narrow(std::map<unsigned, Spellings> &choices, unsigned key, const Spellings &spellings) {
  Spellings &kept = choices.try_emplace(key, spellings).first->second;
  llvm::erase_if(kept, [&](const std::string &each) { return !llvm::is_contained(spellings, each); });
}

/// The best spelling of each, with commas between; nothing where one has none left.
std::optional<std::string> joinBest(const std::map<unsigned, Spellings> &choices) {
  Spellings best;
  for (const Spellings &spellings : llvm::make_second_range(choices)) {
    if (spellings.empty()) return std::nullopt;
    best.push_back(spellings.front());
  }
  return llvm::join(best, ", ");
}

SourceLocation closingChevrons(const CUDAKernelCallExpr &call) { return call.getConfig()->getRParenLoc(); }

bool takesReference(const LaunchSite::Instance &launch) {
  const auto *type = launch.call->getCallee()->getType()->getPointeeType()->getAs<FunctionProtoType>();
  return !type || llvm::any_of(type->param_types(), [](QualType parameter) { return parameter->isReferenceType(); });
}

/// Whether the callee's text means one kernel without the help of the arguments.
bool namesOneKernel(const CUDAKernelCallExpr &call) {
  const auto *name = dyn_cast<DeclRefExpr>(call.getCallee()->IgnoreParenImpCasts());
  const FunctionDecl *kernel = launchedKernel(call);
  if (!name || !kernel) return true;
  const FunctionTemplateDecl *pattern = kernel->getPrimaryTemplate();
  return !name->hadMultipleCandidates() &&
         (!pattern || (name->getNumTemplateArgs() == pattern->getTemplateParameters()->size() &&
                       !pattern->getTemplateParameters()->hasParameterPack()));
}

/// Whether a type that a launch in a template uses is declared before that template.
bool isKnownBeforeInstantiation(const FunctionDecl &kernel, unsigned index) {
  QualType type = kernel.getParamDecl(index)->getType();
  while (type->isPointerType()) type = type->getPointeeType();
  const FunctionDecl *pattern = kernel.getTemplateInstantiationPattern();
  return type->isBuiltinType() || !pattern ||
         (pattern->getNumParams() == kernel.getNumParams() &&
          !pattern->getParamDecl(index)->getType()->isDependentType());
}

/// The parameter's type in terms of its argument, which is how a template comes by it.
Spellings deducedSpellings(QualType parameter, const Expr &argument, Span span, const TokenLog &tokens,
                           ASTContext &context) {
  const Expr *written = argument.IgnoreUnlessSpelledInSource();
  bool hasLambda = false;
  forEachStatement(written, [&](const Stmt &node) { hasLambda |= isa<LambdaExpr>(node); });
  if (hasLambda || tokens[span.first].is(tok::l_brace)) return {};
  QualType type = context.getSignatureParameterType(written->getType());
  std::string tail = "(" + tokens.text(span) + "))" + (tokens[span.last + 1].is(tok::ellipsis) ? "..." : "");
  Spellings spellings;
  if (context.hasSameType(parameter, type)) spellings.push_back("decltype(::maps::asValue" + tail);
  if (type->isPointerType() &&
      context.hasSameType(parameter, context.getPointerType(type->getPointeeType().withConst())))
    spellings.push_back("decltype(::maps::asConstPointer" + tail);
  return spellings;
}

/// The kernel's parameter types, in a form that holds in every instantiation of the site.
std::optional<std::string> parameterList(const LaunchSite &site, const TokenLog &tokens) {
  // The key is the argument's first token, so the elements of a pack share one; defaults come last.
  std::map<unsigned, Spellings> choices;
  for (auto [call, caller] : site.instances) {
    const FunctionDecl *kernel = launchedKernel(*call);
    if (!kernel) return std::nullopt;
    ASTContext &context = kernel->getASTContext();
    for (unsigned index = 0; index < call->getNumArgs(); ++index) {
      QualType type = context.getSignatureParameterType(kernel->getParamDecl(index)->getType());
      std::optional<Span> span = tokens.span(call->getArg(index)->getSourceRange());
      bool isPack = span && tokens[span->last + 1].is(tok::ellipsis);
      if (!span && !call->getArg(index)->isDefaultArgument()) return std::nullopt;
      Spellings spellings;
      std::optional<std::string> name = globalName(type, context);
      if (name && !isPack && (!caller->isTemplateInstantiation() || isKnownBeforeInstantiation(*kernel, index)))
        spellings.push_back(*name);
      // A parameter that is left to its default may share its type with any of the arguments.
      for (const Expr *argument : call->arguments())
        if (std::optional<Span> from = tokens.span(argument->getSourceRange()); from && (!span || from == span))
          llvm::append_range(spellings, deducedSpellings(type, *argument, *from, tokens, context));
      narrow(choices, span ? span->first : std::numeric_limits<int>::max() + index, spellings);
    }
  }
  return joinBest(choices);
}

/// Prints an expression so that it means the same in any scope, if it can.
struct GlobalPrinter : PrinterHelper {
  explicit GlobalPrinter(const ASTContext &context) : context(context) {}

  bool handledStmt(Stmt *node, raw_ostream &stream) override {
    failed |= isa<LambdaExpr, SourceLocExpr>(node);
    if (const auto *cast = dyn_cast<ExplicitCastExpr>(node)) failed |= !globalName(cast->getType(), context);
    const auto *name = dyn_cast<DeclRefExpr>(node);
    if (!name) return false;
    std::optional<std::string> global = globalName(*name->getDecl());
    failed |= !global || name->hasExplicitTemplateArgs();
    stream << global.value_or("");
    return true;
  }

  const ASTContext &context;
  bool failed = false;
};

Spellings defaultSpellings(const CXXDefaultArgExpr &argument) {
  const ASTContext &context = argument.getParam()->getASTContext();
  const Expr &value = *argument.getExpr();
  PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = policy.FullyQualifiedName = policy.PrintAsCanonical = true;
  Spellings spellings(1);
  llvm::raw_string_ostream stream(spellings[0]);
  GlobalPrinter printer(context);
  value.printPretty(stream, &printer, policy);
  if (printer.failed) spellings.clear();
  // `T(1)` reads differently in each instantiation, yet has one value.
  if (Expr::EvalResult result;
      value.getType()->isRealType() && !value.getType()->isEnumeralType() && value.EvaluateAsRValue(result, context)) {
    SmallString<32> number;
    if (result.Val.isInt()) result.Val.getInt().toString(number);
    if (result.Val.isFloat() && result.Val.getFloat().isInteger()) result.Val.getFloat().toString(number, 0, 9);
    if (!number.empty() && number.size() < 9 && number != "-0") spellings.emplace_back(number);
  }
  return spellings;
}

/// The arguments that the launch leaves out, since a pointer to a kernel has no defaults.
std::optional<std::string> defaultArguments(const LaunchSite &site) {
  std::map<unsigned, Spellings> choices;
  std::set<unsigned> counts;
  for (auto [call, caller] : site.instances) {
    unsigned count = 0;
    for (const Expr *argument : call->arguments())
      if (const auto *omitted = dyn_cast<CXXDefaultArgExpr>(argument))
        narrow(choices, count++, defaultSpellings(*omitted));
    counts.insert(count);
  }
  return counts.size() == 1 ? joinBest(choices) : std::nullopt;
}

} // namespace

const FunctionDecl *launchedKernel(const CUDAKernelCallExpr &call) {
  return call.getDirectCallee() ? &representative(*call.getDirectCallee()) : nullptr;
}

Launches::Launches(const UserCode &code, rewrite::Edits &edits, rewrite::Output &output)
    : edits_(edits), output_(output) {
  for (const FunctionDecl *function : code.functions) {
    if (function->isDependentContext() || runsOnDevice(*function)) continue;
    forEachStatement(function->getBody(), [&](const Stmt &node) {
      if (const auto *call = dyn_cast<CUDAKernelCallExpr>(&node))
        sites_[closingChevrons(*call)].instances.push_back({call, function});
    });
  }
}

Launches::Plan Launches::plan(const CUDAKernelCallExpr &call, StringRef siteName) const {
  const char *outOfReach = "it is in a macro or a header that mapsc cannot edit; write the launch out in the source";
  const TokenLog &tokens = edits_.tokens();
  const auto *found = sites_.find(closingChevrons(call));
  std::optional<Span> whole = tokens.span({call.getCallee()->getBeginLoc(), call.getRParenLoc()});
  std::optional<Span> config = tokens.span({call.getConfig()->getCallee()->getBeginLoc(), closingChevrons(call)});
  if (found == sites_.end() || !whole || !config) return {{}, outOfReach};
  const LaunchSite &site = found->second;
  Span callee{whole->first, config->first - 1};
  if (llvm::any_of(site.instances, takesReference))
    return {{}, "its kernel takes a reference; pass a pointer or a value"};

  Plan plan;
  plan.edits.push_back({*whole, Edit::Layer::Operand, "::maps::launch(" + siteName.str() + ", ", ""});
  plan.edits.push_back({{config->first, config->first}, Edit::Layer::Operand, ", ", "", /*replaces=*/true});
  plan.edits.push_back({{config->last, config->last}, Edit::Layer::Operand, ")", "", /*replaces=*/true});

  if (!llvm::all_of(site.instances, [](const LaunchSite::Instance &each) { return namesOneKernel(*each.call); })) {
    std::optional<std::string> parameters = parameterList(site, tokens);
    if (!parameters)
      return {{}, "its kernel cannot be named apart from its arguments; write out the template arguments"};
    plan.edits.push_back({callee, Edit::Layer::Operand, "static_cast<void (*)(" + *parameters + ")>(", ")"});
  }

  std::optional<std::string> defaults = defaultArguments(site);
  if (!defaults) return {{}, "a default argument cannot be written here; pass it"};
  if (!defaults->empty()) {
    bool isFirst = whole->last == config->last + 2;
    plan.edits.push_back({{whole->last, whole->last}, Edit::Layer::Operand, (isFirst ? "" : ", ") + *defaults, ""});
  }
  if (!llvm::all_of(plan.edits, [&](const Edit &edit) { return edits_.allows(edit); })) return {{}, outOfReach};
  return plan;
}

const char *Launches::obstacle(const CUDAKernelCallExpr &call) const { return plan(call, "").obstacle; }

void Launches::rewrite(const CUDAKernelCallExpr &call) {
  for (Edit &edit : plan(call, output_.site(closingChevrons(call))).edits) edits_.add(std::move(edit));
}

} // namespace mapsc::frontend
