#include "staging/plan.h"

#include "staging/product.h"
#include "staging/roots.h"
#include "staging/schedule.h"
#include "staging/sums.h"
#include "transform/simplify.h"

namespace mapsc::staging {

using namespace analysis;
using ir::Op;

namespace {

/// A loop of this many steps is over a point's fields or dimensions, unless there is no other to sweep.
constexpr std::array unrolledSteps = {32, 4};
constexpr int mostChoices = 2;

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

class Planner {
public:
  Planner(const ir::Block &code, Request request, const Mapping &mapping, Algebra &algebra, ir::Pool &pool)
      : code_(withChoicesInAddresses(code)), request_(request), mapping_(mapping), algebra_(algebra), pool_(pool) {}

  /// Adds a version for each way in which the arguments can choose between loads in loops.
  void addVersions(const Edges &edges, int choices = 0) {
    Evaluation evaluation = interior(edges, unrolledSteps[0]);
    Cond choice = choices < mostChoices && request_.sweeps ? choiceIn(evaluation) : nullptr;
    if (!choice) return addVersion(edges, evaluation, choices);
    for (Cond side : {choice, algebra_.negate(choice)}) {
      Edges narrower = edges;
      narrower.given.push_back(side);
      addVersions(narrower, choices + 1);
    }
  }

  Plan plan;

private:
  Evaluation interior(const Edges &edges, int steps) {
    Evaluation evaluation =
        evaluate(code_, mapping_, algebra_, pool_, {.unroll = {.iterations = steps}, .interior = &edges});
    transform::removeDeadCode(evaluation.code);
    transform::promote(evaluation.code, pool_, nullptr);
    transform::removeDeadCode(evaluation.code);
    return evaluation;
  }

  static Cond choiceIn(const Evaluation &evaluation) {
    for (const Access &access : evaluation.accesses)
      for (Cond guard : access.path)
        if (guard->uniform && !access.stores && hasKind(access.address, Atom::Kind::Counter)) return guard;
    return nullptr;
  }

  void addVersion(const Edges &edges, const Evaluation &evaluation, int choices) {
    std::optional<Body> body;
    if (request_.sweeps) body = findSweeps(evaluation, mapping_, algebra_, pool_);
    if (request_.sweeps && !body) body = findSweeps(interior(edges, unrolledSteps[1]), mapping_, algebra_, pool_);
    if (request_.transposition && !body) body = findTransposition(evaluation, mapping_, algebra_, pool_);
    if (!body) return;
    if (body->drawback) {
      plan.drawback = body->drawback;
      return;
    }
    if (request_.reassociates) {
      body->product = findProduct(*body, evaluation.accesses, mapping_.rank());
      body->sums = findSums(*body);
    }
    chooseSchedules(*body);
    if (body->schedules.empty()) return;
    // Each schedule takes nvcc about a second.
    if (choices > 1 && body->schedules.size() > 2) body->schedules.erase(body->schedules.begin() + 1);
    shortenRoots(plan.bodies.emplace_back(*body));
    if (!plan.bodies.back().conditions.empty()) plan.bodies.push_back(*body);
  }

  ir::Block code_;
  Request request_;
  const Mapping &mapping_;
  Algebra &algebra_;
  ir::Pool &pool_;
};

} // namespace

Plan plan(const ir::Block &code, Request request, const Mapping &mapping, const Edges &edges, Algebra &algebra,
          ir::Pool &pool) {
  if (mapping.isOnePoint() || ir::firstAtomic(code) || (!request.sweeps && !request.transposition)) return {};
  Edges swept = edges;
  swept.sweeps = request.sweeps;
  Planner planner(code, request, mapping, algebra, pool);
  planner.addVersions(swept);
  return std::move(planner.plan);
}

} // namespace mapsc::staging
