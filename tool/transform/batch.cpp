#include "transform/batch.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;
using Kind = Stmt::Kind;

namespace {

/// The bytes that a batch loads, and the longest iteration that is worth it.
constexpr int batchBytes = 96, longestBatch = 16, mostExpressions = 120;

/// The one assignment that moves the loop's test on, if it needs nothing else from an iteration.
const Stmt *stepOf(const Stmt &loop, const Block &iteration) {
  const VariableSet changed = assignedIn(iteration);
  for (const Stmt &step : iteration) {
    auto needsOthers = [&](const Expr &part) {
      return part.op == Op::Load ||
             (part.variable && part.variable != step.variable && changed.contains(part.variable));
    };
    auto assigns = [&](const Stmt &stmt) { return assignedIn(stmt).contains(step.variable); };
    if (step.kind == Kind::Assign && llvm::count_if(iteration, assigns) == 1 && !anyExpr(step.value, needsOthers) &&
        !anyExpr(loop.value, needsOthers) && loop.value->op != Op::Constant)
      return &step;
  }
  return nullptr;
}

Block repeated(int times, Block body, Pool &pool) {
  VariableRef turn = &pool.addRegister("turn", Type::I32);
  return {assign(turn, zero(Type::I32)),
          {.kind = Kind::Loop,
           .value = make(Op::Less, Type::Bool, {read(turn), integer(Type::I32, times)}),
           .body = std::move(body),
           .other = {assign(turn, make(Op::Add, Type::I32, {read(turn), integer(Type::I32, 1)}))},
           .label = pool.newLabel(),
           .unroll = true}};
}

/// The loop that takes whole batches, and leaves the rest to `loop`.
std::optional<Stmt> batchesOf(const Stmt &loop, Pool &pool) {
  Block iteration = loop.body;
  llvm::append_range(iteration, loop.other);
  int bytes = 0, expressions = 0;
  bool plain = exitsFrom(iteration).empty();
  forEachStmt(iteration, [&](const Stmt &stmt) { plain &= stmt.kind != Kind::Loop && stmt.kind != Kind::Store; });
  forEachExpr(iteration, [&](const Expr &expr) {
    ++expressions;
    if (expr.op == Op::Load && rootOf(expr.operands[0]).pointer->op != Op::Address)
      bytes += std::max(sizeOf(expr.type), 4);
  });
  const Stmt *step = plain && bytes > 0 && 2 * bytes <= batchBytes && expressions <= mostExpressions
                         ? stepOf(loop, iteration)
                         : nullptr;
  if (!step) return std::nullopt;

  Variable copy = *step->variable;
  copy.name += "_ahead";
  VariableRef ahead = &pool.add(copy);
  Stmt batches{.kind = Kind::Loop, .value = integer(Type::Bool, 1), .label = pool.newLabel()};
  Block look = {branch(make(Op::Not, Type::Bool, {loop.value}), {exit(batches.label)}), assign(ahead, step->value)};
  rewrite(look, [&](const ExprRef &part) {
    return part->op == Op::Variable && part->variable == step->variable ? read(ahead) : part;
  });
  const int count = std::min(batchBytes / bytes, longestBatch);
  batches.body = {assign(ahead, read(step->variable))};
  llvm::append_range(batches.body, repeated(count, std::move(look), pool));
  llvm::append_range(batches.body, repeated(count, std::move(iteration), pool));
  return batches;
}

} // namespace

void batchLoops(Block &body, Pool &pool) {
  for (auto stmt = body.begin(); stmt != body.end(); ++stmt) {
    batchLoops(stmt->body, pool);
    batchLoops(stmt->other, pool);
    if (stmt->kind != Kind::Loop || stmt->unroll) continue;
    if (std::optional<Stmt> batches = batchesOf(*stmt, pool)) stmt = body.insert(stmt, std::move(*batches)) + 1;
  }
}

} // namespace mapsc::transform
