#include "driver/plan_kernel.h"

#include "ir/print.h"
#include "transform/contract.h"
#include "transform/lift.h"
#include "transform/simplify.h"
#include "transform/stage.h"

#include <llvm/Support/raw_ostream.h>

namespace mapsc {

using namespace analysis;

namespace {

/// A run-time radius is specialised for the values whose taps, taken together, number no more than this.
constexpr int specialisedTaps = 600;
constexpr std::int64_t largestSpecialisedValue = 16;

/// A body, with the grid that its threads form.
struct Form {
  ir::Block body;
  Mapping mapping;
  Evaluation everywhere;
  Independence independence;
  bool lifted = false;
};

struct Version {
  emit::Interior interior;
  std::vector<Access> accesses, ordinary;
  std::optional<ir::Refusal> failure;
};

int loopDepthOf(const ir::Block &block) {
  int depth = 0;
  for (const ir::Stmt &stmt : block)
    depth = std::max(depth,
                     std::max(loopDepthOf(stmt.body), loopDepthOf(stmt.other)) + (stmt.kind == ir::Stmt::Kind::Loop));
  return depth;
}

class Planner {
public:
  Planner(ir::Kernel &kernel, Algebra &algebra, const KernelOptions &options)
      : kernel_(kernel), pool_(kernel.pool), algebra_(algebra), options_(options) {}

  KernelPlan run() {
    // Arguments must become the same registers in the body and in the attributes.
    transform::simplify(kernel_.body, pool_, parameters_);
    forEachArgument([&](ir::Argument &argument) { simplify(argument); });
    if (loopDepthOf(kernel_.body) > maxLoopDepth)
      return refuse("its loops nest more than " + std::to_string(maxLoopDepth) + " deep");
    // Before the body is copied, so that every copy rounds alike.
    if (options_.contract) transform::contract(kernel_.body);
    print("lowering", kernel_.body);

    std::optional<Form> form = chooseForm();
    if (!form) return refuse("its threads do not form a grid of one to three axes");
    print("lifting", form->body);

    KernelPlan plan;
    emit::Stage &stage = plan.stage;
    describe(*form, stage);
    std::vector<Poly> radii;
    for (const ir::Claims &claims : kernel_.claims)
      if (claims.window)
        for (const ir::Argument &argument : claims.window->arguments)
          radii.push_back(evaluate(argument, algebra_, pool_));
    Edges edges(form->everywhere.accesses, form->mapping, radii, algebra_);

    Version general = versionOf(*form, edges, {});
    plan.verdict = checkClaims(kernel_, form->everywhere.accesses, general.accesses, form->mapping, algebra_);
    plan.ordinary = general.ordinary;
    plan.everywhere = form->everywhere.accesses;
    plan.interior = general.accesses;
    plan.edges = edges;
    if (const Access *access = unorderable(form->everywhere.accesses, form->lifted)) {
      plan.untiled = {access->location, "this access is not to an array among its arguments, and must stay in order"};
    } else {
      specialise(*form, edges, general, stage.interiors);
      if (!general.failure) stage.interiors.push_back(std::move(general.interior));
      if (stage.interiors.empty()) plan.untiled = general.failure;
    }
    // Last, since every evaluation may add to both.
    requireFacts(stage);
    for (AtomRef array : algebra_.arrays())
      if (llvm::any_of(stage.footprint.touches, [&](const Touch &touch) { return touch.array == array; }))
        stage.arrays.push_back(array);
    return plan;
  }

private:
  KernelPlan refuse(std::string reason) const { return {.refusal = ir::Refusal{kernel_.location, std::move(reason)}}; }

  void print(llvm::StringRef pass, const ir::Block &body) const {
    if (options_.printIr)
      llvm::errs() << "// " << kernel_.name << ", after " << pass << "\n" << ir::Printer().block(body, 2);
  }

  void forEachArgument(llvm::function_ref<void(ir::Argument &)> visit) {
    for (ir::Claims &claims : kernel_.claims)
      for (std::optional<ir::Claim> *claim : {&claims.window, &claims.shape})
        if (*claim) llvm::for_each((*claim)->arguments, visit);
  }

  void simplify(ir::Argument &argument) {
    // A store keeps the value alive.
    argument.setup.push_back(ir::store(ir::zero(ir::Type::Pointer), argument.value, {}));
    transform::simplify(argument.setup, pool_, parameters_);
    argument.value = argument.setup.back().value;
    argument.setup.pop_back();
  }

  /// The extents that `shape` gives the first array that is written, if the host can compute them.
  std::vector<Poly> claimedShape() {
    std::vector<Poly> extents, ignored;
    for (const ir::Claims &claims : kernel_.claims)
      if (claims.injective && claims.shape && extents.empty())
        for (const ir::Argument &argument : claims.shape->arguments)
          extents.push_back(
              algebra_.assumeLikely(evaluate(argument, algebra_, pool_), [](AtomRef) { return true; }, ignored));
    return llvm::all_of(extents, isUniform) ? extents : std::vector<Poly>();
  }

  /// Makes axes of as many of the thread's loops as are independent.
  std::optional<Form> chooseForm() {
    std::optional<Form> best;
    ir::Block body = kernel_.body;
    for (int loops = 0;; ++loops) {
      Form form{
          .body = body, .mapping = findMapping(body, loops, claimedShape(), algebra_, pool_), .lifted = loops > 0};
      form.everywhere = evaluate(body, form.mapping, algebra_, pool_);
      bool more = loops < maxRank && transform::liftLoop(body, form.everywhere.rolled, loops);
      if (form.mapping.rank() >= 1 && form.mapping.rank() <= maxRank) {
        auto independence =
            form.lifted ? independenceOf(form.everywhere.accesses, form.mapping, algebra_) : Independence();
        if (independence) {
          form.independence = *independence;
          best = std::move(form);
        }
      }
      if (!more) return best;
    }
  }

  void describe(const Form &form, emit::Stage &stage) {
    stage.name = kernel_.name;
    stage.thread = kernel_.body;
    ir::forEachExpr(stage.thread, [&](const ir::Expr &expr) { stage.contracts |= expr.op == ir::Op::Fma; });
    stage.point = evaluate(form.body, form.mapping, algebra_, pool_, {.unroll = {.iterations = 0}}).code;
    transform::removeDeadCode(stage.point);
    stage.mapping = form.mapping;
    stage.footprint = footprintOf(form.everywhere.accesses, form.mapping, algebra_);
    stage.preconditions = form.independence.conditions;
    llvm::append_range(stage.preconditions, stage.footprint.preconditions);
    stage.cells = form.independence.cells;
    stage.ordered = orderedPairs(form.everywhere.accesses, form.lifted);
  }

  /// Has the launcher test that flat ids and the launch's size fit an int, if the analysis took them to.
  void requireFacts(emit::Stage &stage) const {
    auto facts = llvm::make_second_range(algebra_.facts());
    if (llvm::none_of(facts, [](const Algebra::Fact &fact) { return fact.used; })) return;
    auto isCurrent = [&](AtomRef atom) {
      return atom->uniform ||
             llvm::any_of(stage.mapping.axes, [&](const Axis &axis) { return axis.coordinate == atom; });
    };
    for (const Algebra::Fact &fact : facts)
      if (fact.provisional && isAffine(fact.value) && llvm::all_of(fact.value.atoms(), isCurrent) &&
          algebra_.range(fact.value).hi > fact.range.hi)
        stage.preconditions.push_back(static_cast<std::int64_t>(fact.range.hi) - fact.value);
  }

  Version versionOf(const Form &form, const Edges &edges, const std::map<ir::VariableRef, std::int64_t> &fixed) {
    Evaluation evaluation = evaluate(form.body, form.mapping, algebra_, pool_, {.interior = &edges, .fixed = fixed});
    ir::Block &code = evaluation.code;
    // Unrolling has made the indices of local arrays constant.
    transform::removeDeadCode(code);
    transform::promote(code, pool_, nullptr);
    transform::removeDeadCode(code);
    print("specialising the interior", code);

    std::set<std::size_t> live = transform::liveAccesses(code);
    Views views = findViews(evaluation.accesses, live, form.mapping, edges, algebra_);
    transform::stageAccesses(evaluation, views, form.mapping.rank(), pool_);
    transform::removeDeadCode(code);
    print("staging", code);

    Version version{.interior = {.fixed = fixed, .views = views.views}, .accesses = evaluation.accesses};
    emit::Interior &interior = version.interior;
    llvm::append_range(interior.bounds, llvm::concat<const Poly>(evaluation.assumed, views.preconditions));
    for (std::size_t index : live)
      if (!views.taps.contains(index)) version.ordinary.push_back(evaluation.accesses[index]);
    interior.speculable = transform::isSpeculable(code);
    schedule::Choice choice = schedule::choose(code, interior.views, form.mapping.rank(), !fixed.empty());
    interior.schedules = choice.schedules;
    interior.fewestPoints = choice.fewestPoints;
    interior.body = transform::jam(code, choice.lockstep);

    auto store = llvm::find_if(version.ordinary, [](const Access &access) { return access.stores; });
    if (llvm::none_of(interior.views, [](const View &view) { return view.output; }))
      version.failure = store == version.ordinary.end()
                            ? ir::Refusal{kernel_.location, "it stores nothing away from the grid's edges"}
                            : ir::Refusal{store->location,
                                          "the address of this store does not move with the point, one cell at a time"};
    else if (interior.schedules.empty())
      version.failure = {kernel_.location, "its window does not fit in shared memory"};
    return version;
  }

  /// Adds a version for each small value of the one argument that the tap loops' counts depend on.
  void specialise(const Form &form, const Edges &edges, const Version &general,
                  std::vector<emit::Interior> &interiors) {
    std::set<AtomRef> counts;
    PolyWalker inCount([&](const Poly &poly) {
      for (AtomRef atom : poly.atoms())
        if (atom->kind == Atom::Kind::Uniform) counts.insert(atom);
    });
    for (const Access &access : general.accesses)
      for (AtomRef atom : access.address.atoms())
        if (atom->kind == Atom::Kind::Counter && atom->bounded) inCount(atom->a);
    if (counts.size() != 1 || (*counts.begin())->op != ir::Op::Variable || !edges.isSmall({*counts.begin()})) return;
    AtomRef radius = *counts.begin();
    int taps = 0;
    for (std::int64_t value = 1; value <= largestSpecialisedValue; ++value) {
      Version version = versionOf(form, edges.with(radius, value, algebra_), {{radius->variable, value}});
      std::int64_t span = 1;
      for (const View &view : version.interior.views) {
        if (!view.hasFixedReach()) return;
        span = std::max({span, view.reach[0].size() / view.cell, view.reach[1].size(), view.reach[2].size()});
      }
      // Where the argument is a width and not a radius, only the odd ones from 3 are common.
      if (span <= value + 1 && (value == 1 || value % 2 == 0)) continue;
      for (const View &view : version.interior.views) taps += view.taps;
      if (version.failure || taps > specialisedTaps) return;
      interiors.push_back(std::move(version.interior));
    }
  }

  ir::Kernel &kernel_;
  ir::Pool &pool_;
  Algebra &algebra_;
  const KernelOptions &options_;
  transform::Parameters parameters_;
};

} // namespace

KernelPlan planKernel(ir::Kernel &kernel, Algebra &algebra, const KernelOptions &options) {
  return Planner(kernel, algebra, options).run();
}

} // namespace mapsc
