#include "transform/lift.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;
using Kind = Stmt::Kind;

namespace {

bool storesToArray(llvm::ArrayRef<Stmt> block) {
  bool stores = false;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (stmt.kind != Kind::Store) return;
    const Expr *root = rootOf(stmt.address).pointer;
    stores |= root->op != Op::Address || root->variable->storage != Storage::Local;
  });
  return stores;
}

const ExprRef &withoutCasts(const ExprRef &expr) {
  bool keepsBits = expr->op == Op::Cast && isInteger(expr->operands[0]->type) && sizeOf(expr->operands[0]->type) >= 4 &&
                   isInteger(expr->type) && sizeOf(expr->type) >= 4;
  return keepsBits ? withoutCasts(expr->operands[0]) : expr;
}

/// For `v = v + step`, the statement that adds `count` steps at once; the steps must not depend on `changed`.
std::optional<Stmt> advanced(const Stmt &stmt, const VariableSet &changed, const ExprRef &count) {
  const ExprRef &sum = withoutCasts(stmt.value);
  bool moves = sum->op == Op::Offset;
  if (!moves &&
      (!isInteger(sum->type) || sizeOf(stmt.variable->type) < 4 || (sum->op != Op::Add && sum->op != Op::Sub)))
    return std::nullopt;
  const ExprRef &start = sum->operands[0], &step = sum->operands[1];
  if (withoutCasts(start)->op != Op::Variable || withoutCasts(start)->variable != stmt.variable ||
      anyExpr(step, [&](const Expr &part) { return part.variable && changed.contains(part.variable); }) ||
      anyExpr(step, [](const Expr &part) {
        const Expr *root = part.op == Op::Load ? rootOf(part.operands[0]).pointer : nullptr;
        return root && (root->op != Op::Address || root->variable->storage == Storage::Local);
      }))
    return std::nullopt;
  // A pointer's steps can add up to more than an int holds.
  Type type = moves ? Type::I64 : sum->type;
  ExprRef steps = make(Op::Mul, type, {cast(type, count), cast(type, step)});
  return assign(stmt.variable, cast(stmt.variable->type, rebuild(sum, {start, steps})));
}

/// A test that `step` moves the counter towards the bound in `condition`, so that the condition holds for one unbroken
/// run of iterations. Null where the condition does not compare this counter, and nothing else that changes, with a
/// bound.
ExprRef approaches(const ExprRef &condition, const Stmt &step, const VariableSet &changed) {
  if (condition->op < Op::Less || condition->op > Op::GreaterEqual) return nullptr;
  auto varies = [&](const ExprRef &side) {
    return anyExpr(side, [&](const Expr &part) { return part.variable && changed.contains(part.variable); });
  };
  bool onLeft = varies(condition->operands[0]);
  ExprRef counter = withoutCasts(condition->operands[onLeft ? 0 : 1]);
  while ((counter->op == Op::Add || counter->op == Op::Sub) && !varies(counter->operands[1]))
    counter = withoutCasts(counter->operands[0]);
  if (counter->op != Op::Variable || counter->variable != step.variable || varies(condition->operands[onLeft ? 1 : 0]))
    return nullptr;
  const ExprRef &sum = withoutCasts(step.value);
  bool rises = (condition->op <= Op::LessEqual) == onLeft;
  ExprRef amount = cast(Type::I64, sum->operands[1]);
  return make(rises != (sum->op == Op::Sub) ? Op::Greater : Op::Less, Type::Bool, {amount, zero(Type::I64)});
}

bool lift(Block &block, Block::iterator loop, int depth) {
  Block iteration = loop->body;
  llvm::append_range(iteration, loop->other);
  if (!exitsFrom(iteration).empty()) return false;
  VariableSet changed = assignedIn(iteration);
  std::map<VariableRef, int> assignments;
  bool carriesMemory = false;
  forEachStmt(iteration, [&](const Stmt &stmt) {
    ++assignments[stmt.variable];
    if (stmt.kind != Kind::Store) return;
    const Expr *root = rootOf(stmt.address).pointer;
    carriesMemory |=
        root->op == Op::Address && root->variable->storage == Storage::Local && root->variable->loopDepth <= depth;
  });
  // A store through a pointer could reach any object that outlives an iteration and has had its address kept.
  for (VariableRef variable : mentionedIn(block))
    if (variable->storage == Storage::Local && variable->loopDepth <= depth)
      forEachStmt(block, [&](const Stmt &stmt) {
        carriesMemory |=
            stmt.value && stmt.value->type == Type::Pointer && rootOf(stmt.value).pointer->variable == variable;
      });
  if (carriesMemory) return false;

  Block start;
  ExprRef ends;
  for (VariableRef variable : changed) {
    if (variable->loopDepth > depth) continue;
    auto update = llvm::find_if(iteration, [&](const Stmt &stmt) { return stmt.variable == variable; });
    if (update == iteration.end()) return false;
    // Declared before the loop, as in old C, but set afresh by each iteration before it is read.
    Block earlier(iteration.begin(), update);
    earlier.push_back(branch(update->value, {}));
    earlier.push_back(branch(loop->value, {}));
    if (!mentionedIn(earlier).contains(variable)) continue;
    auto jump = advanced(*update, changed, leaf(Op::Iteration, Type::I32, depth));
    if (assignments[variable] != 1 || !jump) return false;
    start.push_back(*jump);
    if (!ends) ends = approaches(loop->value, *update, changed);
  }
  if (!ends) return false;
  start.push_back(branch(make(Op::And, Type::Bool, {ends, loop->value}), std::move(iteration)));
  block.insert(block.erase(loop), start.begin(), start.end());
  return true;
}

} // namespace

bool liftLoop(Block &body, const std::set<int> &rolled, int number) {
  auto stores = [](const Stmt &stmt) { return storesToArray(stmt); };
  auto holder = llvm::find_if(body, stores);
  if (holder == body.end() || std::any_of(std::next(holder), body.end(), stores)) return false;
  if (holder->kind == Kind::Loop) return rolled.contains(holder->label) && lift(body, holder, number);
  if (holder->kind == Kind::Store || (storesToArray(holder->body) && storesToArray(holder->other))) return false;
  return liftLoop(storesToArray(holder->body) ? holder->body : holder->other, rolled, number);
}

} // namespace mapsc::transform
