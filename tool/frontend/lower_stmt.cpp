#include "frontend/lower_context.h"

#include <clang/AST/Attr.h>
#include <llvm/Support/SaveAndRestore.h>

namespace mapsc::frontend {

using namespace clang;
using ir::ExprRef;

ExprRef Lowering::bind(const ValueDecl *variable, const Expr *initialiser) {
  QualType type = variable->getType();
  llvm::StringRef name = variable->getIdentifier() ? variable->getName() : "";
  if (type->isReferenceType()) {
    ExprRef target = keepAddress(address(initialiser), name, type->getPointeeType());
    return frame().addresses[variable] = target;
  }
  ExprRef object = frame().addresses[variable] = allocate(name, type);
  if (initialiser) initialise(object, type, initialiser);
  return object;
}

void Lowering::declare(const VarDecl *variable, const Stmt *node) {
  if (variable->hasAttr<CUDASharedAttr>()) keepBlocks(node, "it has shared memory of its own");
  if (!variable->hasLocalStorage()) return;
  if (variable->getType().isDestructedType() || variable->getType()->isVariablyModifiedType()) {
    refuse(node, "its variable '" + variable->getName() + "' has a destructor or a variable size");
    return;
  }
  bind(variable, variable->getInit());
  if (const auto *parts = dyn_cast<DecompositionDecl>(variable))
    for (const BindingDecl *binding : parts->flat_bindings())
      if (const VarDecl *holder = binding->getHoldingVar()) declare(holder, node);
}

void Lowering::loop(const Stmt *node, const Expr *condition, llvm::function_ref<void()> body, const Expr *step,
                    bool testsFirst) {
  ir::Stmt loop{.kind = ir::Stmt::Kind::Loop,
                .value = ir::integer(ir::Type::Bool, 1),
                .label = kernel_.pool.newLabel(),
                .loopDepth = loopDepth_,
                .location = locate(node)};
  llvm::SaveAndRestore depth(loopDepth_, loopDepth_ + 1);
  llvm::SaveAndRestore breaks(frame().breakLabel, loop.label);
  llvm::SaveAndRestore continues(frame().continueLabel, kernel_.pool.newLabel());
  ExprRef holds = loop.value;
  ir::Block test = collect([&] {
    if (condition) holds = scalar(condition);
  });
  if (testsFirst && test.empty())
    loop.value = holds;
  else
    test.push_back(ir::branch(ir::make(ir::Op::Not, ir::Type::Bool, {holds}), {ir::exit(loop.label)}));
  (testsFirst ? loop.body : loop.other) = std::move(test);
  loop.body.push_back(ir::scope(frame().continueLabel, collect(body)));
  if (step) loop.other = collect([&] { discard(step); });
  emit(std::move(loop));
}

// Each case label ends a scope that holds everything before it, and the innermost scope picks the one to leave.
void Lowering::switchStatement(const SwitchStmt *stmt) {
  statement(stmt->getInit());
  statement(stmt->getConditionVariableDeclStmt());
  ExprRef value = keep(scalar(stmt->getCond()), "choice");
  llvm::SaveAndRestore breaks(frame().breakLabel, kernel_.pool.newLabel());
  const Stmt *body = stmt->getBody();
  std::vector<const Stmt *> parts = {body};
  if (const auto *compound = dyn_cast<CompoundStmt>(body)) parts.assign(compound->body_begin(), compound->body_end());

  ir::Block dispatch;
  int otherwise = frame().breakLabel;
  std::vector<std::pair<int, ir::Block>> sections;
  for (const Stmt *part : parts) {
    while (const auto *label = dyn_cast<SwitchCase>(part)) {
      int target = sections.emplace_back(kernel_.pool.newLabel(), ir::Block()).first;
      const auto *single = dyn_cast<CaseStmt>(label);
      if (!single)
        otherwise = target;
      else if (single->getRHS())
        refuse(label, "it has a range of cases");
      else
        dispatch.push_back(ir::branch(
            ir::make(ir::Op::Equal, ir::Type::Bool, {value, ir::cast(value->type, scalar(single->getLHS()))}),
            {ir::exit(target)}));
      part = label->getSubStmt();
    }
    ir::Block lowered = collect([&] { statement(part); });
    if (!sections.empty()) llvm::append_range(sections.back().second, lowered);
  }
  if (sections.size() > maxNesting) refuse(stmt, "it has a switch of more than " + llvm::Twine(maxNesting) + " cases");
  if (refusal_) return;
  dispatch.push_back(ir::exit(otherwise));
  for (auto &[label, section] : sections) {
    section.insert(section.begin(), ir::scope(label, std::move(dispatch)));
    dispatch = std::move(section);
  }
  emit(ir::scope(frame().breakLabel, std::move(dispatch)));
}

void Lowering::statement(const Stmt *stmt) {
  if (!stmt || refusal_) return;
  Descent descent(*this, stmt);
  if (const auto *expr = dyn_cast<Expr>(stmt)) return discard(expr);
  switch (stmt->getStmtClass()) {
  case Stmt::NullStmtClass: return;
  case Stmt::CompoundStmtClass:
    for (const Stmt *part : stmt->children()) statement(part);
    return;
  case Stmt::AttributedStmtClass: {
    const auto *attributed = cast<AttributedStmt>(stmt);
    std::size_t before = block_->size();
    statement(attributed->getSubStmt());
    for (const Attr *attribute : attributed->getAttrs())
      if (const auto *hint = dyn_cast<LoopHintAttr>(attribute); hint && block_->size() > before)
        block_->back().unroll = hint->getState() == LoopHintAttr::Enable || hint->getState() == LoopHintAttr::Full;
    return;
  }
  case Stmt::DeclStmtClass:
    for (const Decl *declaration : cast<DeclStmt>(stmt)->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration)) declare(variable, stmt);
    return;
  case Stmt::IfStmtClass: {
    const auto *choice = cast<IfStmt>(stmt);
    statement(choice->getInit());
    statement(choice->getConditionVariableDeclStmt());
    if (auto taken = choice->getNondiscardedCase(context_)) return statement(*taken);
    if (choice->isConsteval()) return statement(choice->isNegatedConsteval() ? choice->getThen() : choice->getElse());
    ExprRef condition = scalar(choice->getCond());
    ir::Block yes = collect([&] { statement(choice->getThen()); });
    return emit(ir::branch(condition, std::move(yes), collect([&] { statement(choice->getElse()); })));
  }
  case Stmt::ForStmtClass: {
    const auto *node = cast<ForStmt>(stmt);
    if (node->getConditionVariable()) break;
    statement(node->getInit());
    return loop(node, node->getCond(), [&] { statement(node->getBody()); }, node->getInc(), true);
  }
  case Stmt::CXXForRangeStmtClass: {
    const auto *node = cast<CXXForRangeStmt>(stmt);
    for (const Stmt *part : std::initializer_list<const Stmt *>{node->getInit(), node->getRangeStmt(),
                                                                node->getBeginStmt(), node->getEndStmt()})
      statement(part);
    auto body = [&] {
      statement(node->getLoopVarStmt());
      statement(node->getBody());
    };
    return loop(node, node->getCond(), body, node->getInc(), true);
  }
  case Stmt::WhileStmtClass: {
    const auto *node = cast<WhileStmt>(stmt);
    if (node->getConditionVariable()) break;
    return loop(node, node->getCond(), [&] { statement(node->getBody()); }, nullptr, true);
  }
  case Stmt::DoStmtClass: {
    const auto *node = cast<DoStmt>(stmt);
    return loop(node, node->getCond(), [&] { statement(node->getBody()); }, nullptr, false);
  }
  case Stmt::SwitchStmtClass: return switchStatement(cast<SwitchStmt>(stmt));
  case Stmt::BreakStmtClass: return emit(ir::exit(frame().breakLabel));
  case Stmt::ContinueStmtClass: return emit(ir::exit(frame().continueLabel));
  case Stmt::ReturnStmtClass:
    if (const Expr *value = cast<ReturnStmt>(stmt)->getRetValue()) {
      if (frame().result)
        initialise(frame().result, frame().function->getReturnType(), value);
      else
        discard(value);
    }
    return emit(ir::exit(frame().returnLabel));
  case Stmt::GCCAsmStmtClass: refuse(stmt, "it has inline assembly"); return;
  case Stmt::GotoStmtClass:
  case Stmt::LabelStmtClass: refuse(stmt, "it uses goto"); return;
  default: break;
  }
  refuse(stmt, llvm::Twine("mapsc does not handle this statement (") + stmt->getStmtClassName() + ")");
}

} // namespace mapsc::frontend
