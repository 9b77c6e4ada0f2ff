#include "frontend/guards.h"

#include "frontend/copies.h"
#include "frontend/own_copies.h"
#include "frontend/waits.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <clang/AST/StmtOpenMP.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

using rewrite::Edit;
using rewrite::Span;

/// Whether an expression has text of its own, and keeps its meaning as the right side of a comma.
bool canFollowComma(const Expr &expression) {
  if (const auto *call = dyn_cast<CXXOperatorCallExpr>(&expression)) return call->getOperator() != OO_Arrow;
  if (const auto *call = dyn_cast<CXXMemberCallExpr>(&expression))
    return !isa_and_nonnull<CXXConversionDecl>(call->getMethodDecl());
  return isa<CallExpr, CXXTemporaryObjectExpr, CXXFunctionalCastExpr, CXXNewExpr, CXXDeleteExpr,
             CXXRewrittenBinaryOperator>(expression);
}

/// Whether `child` is a whole statement in `parent`, and not a condition or an initialiser.
bool isSubstatement(const Stmt &parent, const Stmt *child) {
  if (const auto *branch = dyn_cast<IfStmt>(&parent)) return child == branch->getThen() || child == branch->getElse();
  if (const auto *loop = dyn_cast<ForStmt>(&parent)) return child == loop->getBody();
  if (const auto *loop = dyn_cast<WhileStmt>(&parent)) return child == loop->getBody();
  if (const auto *loop = dyn_cast<DoStmt>(&parent)) return child == loop->getBody();
  if (const auto *loop = dyn_cast<CXXForRangeStmt>(&parent)) return child == loop->getBody();
  if (const auto *label = dyn_cast<SwitchCase>(&parent)) return child == label->getSubStmt();
  return isa<CompoundStmt, LabelStmt, AttributedStmt>(parent);
}

SourceRange rangeAfterPragmas(const Stmt &statement) {
  const auto *directive = dyn_cast<OMPExecutableDirective>(&statement);
  return directive && !directive->isStandaloneDirective() ? rangeAfterPragmas(*directive->getRawStmt())
                                                          : statement.getSourceRange();
}

/// Each hazard gets the smallest pause that the text allows: around its call, its statement, or one further out.
class Guard {
public:
  Guard(const HostCode &host, Effects &effects) : host_(host), tokens_(host.edits.tokens()), effects_(effects) {}

  Guards run(const Stmt &loop) {
    timed_ = readsClock(loop);
    result_.unguarded = guardParts(loop);
    // The list grows as each body is guarded.
    size_t done = 0;
    while (done < callees_.size()) {
      const FunctionDecl &function = *callees_[done++];
      llvm::append_range(result_.edits, *ownCopy(function, host_.edits, host_.tag));
      Mark mark = here();
      if (std::optional<Hazard> hazard = guard(*function.getBody(), false)) pause(mark, *hazard, *pauseBody(function));
    }
    llvm::DenseSet<const Stmt *> unsorted(result_.launches.begin(), result_.launches.end());
    result_.launches.clear();
    sortLaunches(loop, unsorted);
    return std::move(result_);
  }

private:
  struct Mark {
    size_t edits, launches, copies, paused, callees;
  };

  Mark here() const {
    return {result_.edits.size(), result_.launches.size(), result_.copies.size(), result_.paused.size(),
            callees_.size()};
  }

  /// Uses up `unsorted` and the list of callees.
  void sortLaunches(const Stmt &node, llvm::DenseSet<const Stmt *> &unsorted) {
    for (const Stmt *child : evaluatedChildren(node)) sortLaunches(*child, unsorted);
    if (unsorted.erase(&node)) result_.launches.push_back(cast<CUDAKernelCallExpr>(&node));
    for (const FunctionDecl *callee : callsOf(node).functions)
      if (callees_.remove(&representative(*callee))) sortLaunches(*callee->getBody(), unsorted);
  }

  /// Code under a pause needs none of what was found for it since the mark.
  void pause(const Mark &mark, const Hazard &hazard, Edit edit) {
    result_.edits.resize(mark.edits);
    result_.launches.resize(mark.launches);
    result_.copies.resize(mark.copies);
    result_.paused.resize(mark.paused);
    while (callees_.size() > mark.callees) callees_.pop_back();
    result_.edits.push_back(std::move(edit));
    result_.paused.push_back(hazard);
  }

  /// Returns the hazard that the code around `node` must cover, if one is left.
  std::optional<Hazard> guard(const Stmt &node, bool isStatement, const Stmt *parent = nullptr) {
    if (effects_.isHarmless(node)) return std::nullopt;
    Mark mark = here();
    std::optional<Span> span =
        isStatement ? tokens_.statementSpan(rangeAfterPragmas(node)) : tokens_.span(node.getSourceRange());
    // The threads of a parallel region have no queue of their own.
    bool parallel = isStatement && span && tokens_.pragmaBefore(span->first) == rewrite::TokenLog::Pragma::OpenMp;
    std::optional<Hazard> hazard = parallel ? Hazard{node.getSourceRange(), nullptr} : guardParts(node);
    if (!hazard || !span) return hazard;

    std::optional<Edit> edit;
    hazard->onlyWaits =
        !parallel && !timed_ && isWait(node) &&
        llvm::all_of(evaluatedChildren(node), [&](const Stmt *each) { return effects_.isHarmless(*each); });
    if (hazard->onlyWaits)
      edit = {*tokens_.span(node.getSourceRange()), Edit::Layer::Expression, "(::maps::Sync(), ", ")"};
    else if (const auto *expression = dyn_cast<Expr>(&node); expression && !isStatement && canFollowComma(*expression))
      edit = pauseExpression(*span);
    else if (isStatement)
      edit = pauseStatement(node, *span, isa<CompoundStmt>(parent), parallel);
    if (!edit || !host_.edits.allows(*edit)) return hazard;
    pause(mark, *hazard, *edit);
    return std::nullopt;
  }

  Edit pauseExpression(Span span) const {
    // An instantiated fold, `(a << ... << b)`, has lost its parentheses.
    int depth = 0;
    bool isFold = false;
    for (unsigned position = span.first; position < span.last; ++position) {
      const Token &token = tokens_[position];
      depth += token.is(tok::l_paren) - token.is(tok::r_paren);
      isFold |= depth == 0 && token.is(tok::ellipsis) && tokens_[position + 1].is(tokens_[position - 1].getKind()) &&
                tokens_[position + 1].isNot(tok::greater);
    }
    return {{span.first - isFold, span.last + isFold}, Edit::Layer::Expression, "(::maps::Pause(), ", ")"};
  }

  std::optional<Edit> pauseStatement(const Stmt &statement, Span span, bool inBlock, bool parallel) const {
    // Names are numbered by token, so that they differ in any one scope.
    std::string name = "mapsPause" + std::to_string(span.first);
    if (isa<DeclStmt>(statement)) {
      if (!inBlock) return std::nullopt;
      return Edit{span, Edit::Layer::Statement, "::maps::PauseAround " + name + "; ",
                  " ::maps::PauseAround::Gap " + name + "Gap(" + name + ");"};
    }
    if (isa<Expr>(statement) && !parallel) return pauseExpression(*tokens_.span(statement.getSourceRange()));
    // A declaration after a label belongs to the block around it.
    if (isa<LabelStmt, SwitchCase>(statement) || isJumpedInto(statement)) return std::nullopt;
    return host_.edits.prefixStatement(span, "if (::maps::Pause " + name + "; false) {} else ");
  }

  std::optional<Hazard> guardParts(const Stmt &node) {
    Calls calls = callsOf(node);
    if (const auto *call = dyn_cast<CallExpr>(&node); call && copyEdit(*call, "", host_.edits)) {
      result_.copies.push_back(call);
      calls.functions.clear();
    }
    const auto *launch = dyn_cast<CUDAKernelCallExpr>(&node);
    if (launch && !host_.launches.obstacle(*launch))
      result_.launches.push_back(launch);
    else if (calls.unknown ||
             !llvm::all_of(calls.implied, [&](const Stmt *each) { return effects_.isHarmless(*each); }))
      return Hazard{node.getSourceRange(), nullptr};
    for (const FunctionDecl *callee : calls.functions)
      if (!effects_.isHarmless(*callee) && !seeThrough(representative(*callee)))
        return Hazard{node.getSourceRange(), callee};

    SmallVector<const Stmt *> children = evaluatedChildren(node);
    // The call that Clang adds for <<< >>> goes away, and its arguments stay.
    if (launch) {
      llvm::erase(children, launch->getConfig());
      llvm::append_range(children, launch->getConfig()->arguments());
    }
    for (const Stmt *child : children)
      if (std::optional<Hazard> hazard = guard(*child, isSubstatement(node, child), &node)) return hazard;
    return std::nullopt;
  }

  /// Takes on the function's body, if it can be guarded from inside.
  bool seeThrough(const FunctionDecl &function) {
    if (callees_.contains(&function)) return true;
    // Constructors and destructors also run code that has no text in which to pause.
    if (!isa_and_nonnull<CompoundStmt>(function.getBody()) || isa<CXXConstructorDecl, CXXDestructorDecl>(function) ||
        function.isDefaulted() || function.isWeak() || runsOnDevice(function) ||
        (function.isConstexpr() && !isLambdaCallOperator(&function)) ||
        host_.dependence.of(function, Dependence::Pass::Host) || !pauseBody(function) ||
        !ownCopy(function, host_.edits, host_.tag))
      return false;
    callees_.insert(&function);
    return true;
  }

  /// The last resort in a function, which must be open before any of it is relied on.
  std::optional<Edit> pauseBody(const FunctionDecl &function) const {
    std::optional<Span> brace = tokens_.span(function.getBody()->getBeginLoc());
    if (!brace) return std::nullopt;
    Edit edit{*brace, Edit::Layer::Statement, "", " ::maps::Pause mapsPause;"};
    return host_.edits.allows(edit) ? std::optional(edit) : std::nullopt;
  }

  const HostCode &host_;
  const rewrite::TokenLog &tokens_;
  Effects &effects_;
  bool timed_ = false;
  Guards result_;
  llvm::SetVector<const FunctionDecl *> callees_;
};

} // namespace

Guards guardLoop(const Stmt &loop, const HostCode &host, Effects &effects) { return Guard(host, effects).run(loop); }

bool isJumpedInto(const Stmt &statement) {
  llvm::DenseSet<const Stmt *> ownCases, ownJumps;
  std::vector<const LabelDecl *> labels;
  bool foreignCase = false;
  forEachStatement(&statement, [&](const Stmt &node) {
    if (const auto *choice = dyn_cast<SwitchStmt>(&node))
      for (const SwitchCase *each = choice->getSwitchCaseList(); each; each = each->getNextSwitchCase())
        ownCases.insert(each);
    foreignCase |= isa<SwitchCase>(node) && !ownCases.contains(&node);
    if (isa<GotoStmt>(node)) ownJumps.insert(&node);
    if (const auto *label = dyn_cast<LabelStmt>(&node)) labels.push_back(label->getDecl());
  });
  bool foreignJump = false;
  if (!labels.empty())
    forEachStatement(Decl::castFromDeclContext(labels[0]->getDeclContext())->getBody(), [&](const Stmt &node) {
      if (const auto *jump = dyn_cast<GotoStmt>(&node); jump && !ownJumps.contains(jump))
        foreignJump |= llvm::is_contained(labels, jump->getLabel());
      foreignJump |= isa<IndirectGotoStmt>(node);
    });
  return foreignCase || foreignJump;
}

} // namespace mapsc::frontend
