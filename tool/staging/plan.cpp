#include "staging/plan.h"

#include "staging/roots.h"
#include "staging/schedule.h"
#include "transform/simplify.h"

namespace mapsc::staging {

using namespace analysis;
using ir::Op;

namespace {

/// A loop of this many steps is over a point's fields or dimensions, unless there is no other to sweep.
constexpr std::array unrolledSteps = {32, 4};

/// `flag ? a[i] : a[j]` becomes one load, whose strides the flag chooses.
ir::Block withChoicesInAddresses(ir::Block code) {
  auto isArgument = [](const ir::ExprRef &test) {
    return !ir::anyExpr(test, [](const ir::Expr &part) {
      return part.op == Op::Load || (part.operands.empty() && part.op != Op::Constant &&
                                     (!part.variable || part.variable->storage != ir::Storage::Parameter));
    });
  };
  ir::rewrite(code, [&](const ir::ExprRef &expr) {
    if (expr->op != Op::Select) return expr;
    const ir::ExprRef &test = expr->operands[0], &yes = expr->operands[1], &no = expr->operands[2];
    if (yes->op != Op::Load || no->op != Op::Load || !isArgument(test)) return expr;
    return ir::rebuild(yes, {ir::make(Op::Select, ir::Type::Pointer, {test, yes->operands[0], no->operands[0]})});
  });
  return code;
}

} // namespace

std::vector<Body> plan(const ir::Block &code, Request request, const Mapping &mapping, const Edges &edges,
                       Algebra &algebra, ir::Pool &pool) {
  if (mapping.isOnePoint() || ir::firstAtomic(code) || (!request.sweeps && !request.transposition)) return {};
  ir::Block plainer = withChoicesInAddresses(code);
  Edges swept = edges;
  swept.sweeps = request.sweeps;
  auto interior = [&](int steps) {
    Evaluation evaluation =
        evaluate(plainer, mapping, algebra, pool, {.unroll = {.iterations = steps}, .interior = &swept});
    transform::removeDeadCode(evaluation.code);
    transform::promote(evaluation.code, pool, nullptr);
    transform::removeDeadCode(evaluation.code);
    return evaluation;
  };
  std::optional<Body> body;
  for (int steps : unrolledSteps)
    if (request.sweeps && !body) body = findSweeps(interior(steps), mapping, algebra, pool);
  if (request.transposition && !body) body = findTransposition(interior(unrolledSteps[0]), mapping, algebra, pool);
  if (!body) return {};
  chooseSchedules(*body);
  if (body->schedules.empty()) return {};

  Body quicker = *body;
  shortenRoots(quicker);
  if (quicker.conditions.empty()) return {quicker};
  return {quicker, *body};
}

} // namespace mapsc::staging
