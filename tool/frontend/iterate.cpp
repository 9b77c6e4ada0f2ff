#include "frontend/iterate.h"

#include "frontend/copies.h"
#include "frontend/guards.h"
#include "frontend/names.h"
#include "frontend/own_copies.h"
#include "frontend/scratch.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/Attr.h>
#include <llvm/ADT/StringExtras.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

std::string describe(const Hazard &hazard) {
  return hazard.callee ? "mapsc cannot see through " + quoted(*hazard.callee) : "mapsc cannot see what this does";
}

StringRef nounFor(const Stmt &statement) { return isa<CompoundStmt>(statement) ? "block" : "loop"; }

bool endsWithBlock(const Stmt &loop) {
  return isa<CompoundStmt>(loop) || llvm::any_of(loop.children(), [&](const Stmt *part) {
           return isa_and_nonnull<CompoundStmt>(part) && part->getEndLoc() == loop.getEndLoc();
         });
}

class LoopRewriter {
public:
  explicit LoopRewriter(const HostCode &host) : host_(host), effects_(host.dependence) {}

  /// The instances share their text, so each has its guards or none has.
  std::vector<Guards> plan(ArrayRef<LoopInstance> instances) {
    std::vector<Guards> plans;
    for (const LoopInstance &instance : instances) {
      if (!isSuitable(instance)) return {};
      Guards &guards = plans.emplace_back(guardLoop(*instance.statement, host_, effects_));
      if (guards.unguarded) {
        leave(instance, "its launches would have to stop for the whole " + nounFor(*instance.statement) +
                            "; move the statement in the way before it");
        note(instance, guards.unguarded->where, describe(*guards.unguarded));
        return {};
      }
    }
    if (llvm::any_of(plans, [](const Guards &guards) { return !guards.launches.empty(); })) return plans;
    leave(instances.front(), "mapsc sees no launch in it that it can queue");
    for (const Hazard &hazard : plans.front().paused) note(instances.front(), hazard.where, describe(hazard));
    return {};
  }

  void rewrite(ArrayRef<LoopInstance> instances) {
    for (const LoopInstance &instance : instances) checkScratch(instance, host_);
    std::vector<Guards> plans = plan(instances);
    if (plans.empty()) return;
    const LoopInstance &first = instances.front();
    std::string site = host_.output.site(first.statement->getBeginLoc());
    std::optional<rewrite::Edit> edit = loopEdit(*first.statement, site, discarder(instances, host_));
    host_.edits.add(edit ? *edit : *loopEdit(*first.statement, site));
    for (auto [instance, guards] : llvm::zip(instances, plans)) {
      for (const rewrite::Edit &edit : guards.edits) host_.edits.add(edit);
      // With another file's copy the loop would still be right, only plain.
      if (auto edits = ownCopy(*instance.function, host_.edits, host_.tag))
        for (const rewrite::Edit &edit : *edits) host_.edits.add(edit);
      for (const CUDAKernelCallExpr *launch : guards.launches) host_.launches.rewrite(*launch);
      for (const CallExpr *copy : guards.copies)
        host_.edits.add(*copyEdit(*copy, host_.output.site(copy->getRParenLoc()), host_.edits));
      queued.push_back({instance.statement->getBeginLoc(), isa<CompoundStmt>(instance.statement), guards.launches});
      if (host_.explain) explain(*instance.statement, guards);
    }
  }

  std::vector<QueuedStatement> queued;

private:
  std::optional<rewrite::Edit> loopEdit(const Stmt &loop, const std::string &site,
                                        const std::optional<std::string> &discarder = std::nullopt) const {
    const rewrite::TokenLog &tokens = host_.edits.tokens();
    std::optional<rewrite::Span> span = tokens.statementSpan(loop.getSourceRange());
    if (!span) return std::nullopt;
    SmallVector<std::string, 2> declarations = {"::maps::Loop " + site + "Loop(" + site + "); "};
    if (discarder) declarations.push_back("::maps::Scratch " + site + "Scratch(" + *discarder + "); ");
    rewrite::Edit block{*span, rewrite::Edit::Layer::Statement, "{ " + llvm::join(declarations, ""), " }"};
    if (endsWithBlock(loop) && tokens.pragmaBefore(span->first) == rewrite::TokenLog::Pragma::None &&
        host_.edits.allows(block))
      return block;
    // A prefix needs no end, which may be a semicolon from outside the loop's macro.
    std::string conditions;
    for (const std::string &declaration : declarations) conditions += "if (" + declaration + "false) {} else ";
    rewrite::Edit prefix = host_.edits.prefixStatement(*span, conditions);
    return host_.edits.allows(prefix) ? std::optional(prefix) : std::nullopt;
  }

  bool isSuitable(const LoopInstance &instance) {
    const auto &[statement, function] = instance;
    for (const Attribute *attribute : host_.attributes.on(*statement)) {
      if (runsOnDevice(*function) && !function->hasAttr<CUDAHostAttr>()) {
        host_.reporter.error(attribute->range,
                             attribute->quoted() +
                                 " is in device code; put it on the host statement that launches kernels");
        return false;
      }
    }
    if (runsOnDevice(*function) || (function->isConstexpr() && !isLambdaCallOperator(function)))
      return leave(instance,
                   "its function is not for the host alone; move the " + nounFor(*statement) + " to one that is");
    if (std::optional<SourceLocation> test = host_.dependence.of(statement->getSourceRange(), Dependence::Pass::Host)) {
      leave(instance, "nvcc may see other code in it than mapsc does; move that code into a function");
      note(instance, *test, "the compilers part here");
      return false;
    }
    bool suspends = false;
    forEachStatement(statement, [&](const Stmt &node) { suspends |= isa<CoroutineSuspendExpr>(node); });
    if (suspends) return leave(instance, "it suspends its coroutine");
    if (isJumpedInto(*statement)) return leave(instance, "a goto or a switch jumps into it");
    if (!loopEdit(*statement, ""))
      return leave(instance, "it is in a macro or a header that mapsc cannot edit; write the " + nounFor(*statement) +
                                 " out in the source");
    if (host_.edits.tokens().pragmaBefore(host_.edits.tokens().statementSpan(statement->getSourceRange())->first) ==
        rewrite::TokenLog::Pragma::OpenMp)
      return leave(instance, "the pragma before it may run it on several threads");
    return true;
  }

  bool isAnnotated(const LoopInstance &instance) const { return !host_.attributes.on(*instance.statement).empty(); }

  void note(const LoopInstance &instance, SourceRange where, const Twine &message) {
    if (isAnnotated(instance)) host_.reporter.note(where, message);
  }

  bool leave(const LoopInstance &instance, const Twine &reason) {
    if (!isAnnotated(instance)) return false;
    host_.reporter.warning(host_.attributes.on(*instance.statement).front()->range,
                           "this " + nounFor(*instance.statement) + " is left as it is: " + reason);
    return false;
  }

  void explain(const Stmt &loop, const Guards &guards) {
    size_t sites = guards.launches.size();
    host_.reporter.remark(host_.attributes.on(loop).front()->range, "this " + nounFor(loop) +
                                                                        " queues the launches of " + Twine(sites) +
                                                                        (sites == 1 ? " site" : " sites"));
    for (const CallExpr *copy : guards.copies)
      host_.reporter.remark(copy->getSourceRange(), "this copy is queued too, if it stays on the device");
    for (const Hazard &hazard : guards.paused)
      host_.reporter.remark(
          hazard.where, hazard.onlyWaits ? "launches that the host cannot observe stay queued during this wait"
                                         : "queued launches run and buffers are gathered first: " + describe(hazard));
  }

  const HostCode &host_;
  Effects effects_;
};

} // namespace

std::vector<const CUDAKernelCallExpr *> queueableLaunches(const HostCode &host, ArrayRef<LoopInstance> instances) {
  std::vector<const CUDAKernelCallExpr *> launches;
  for (const Guards &guards : LoopRewriter(host).plan(instances)) llvm::append_range(launches, guards.launches);
  return launches;
}

std::vector<QueuedStatement> rewriteLoops(const HostCode &host) {
  llvm::MapVector<SourceLocation, std::vector<LoopInstance>> statements;
  for (const FunctionDecl *function : host.code.functions)
    if (!function->isDependentContext())
      forEachStatement(function->getBody(), [&](const Stmt &node) {
        if (!host.attributes.on(node).empty()) statements[node.getBeginLoc()].push_back({&node, function});
      });
  LoopRewriter rewriter(host);
  for (const auto &entry : statements) rewriter.rewrite(entry.second);
  return std::move(rewriter.queued);
}

} // namespace mapsc::frontend
