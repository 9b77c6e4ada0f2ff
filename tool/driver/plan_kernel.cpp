#include "driver/plan_kernel.h"

#include "analysis/hand_tiled.h"
#include "ir/print.h"
#include "sparse/claims.h"
#include "sparse/plan.h"
#include "staging/claims.h"
#include "staging/plan.h"
#include "transform/batch.h"
#include "transform/contract.h"
#include "transform/extremes.h"
#include "transform/lift.h"
#include "transform/parity.h"
#include "transform/simplify.h"
#include "transform/sink.h"
#include "transform/stage.h"
#include "transform/straighten.h"
#include "transform/tally.h"

#include <llvm/Support/raw_ostream.h>

namespace mapsc {

using namespace analysis;

namespace {

/// A run-time radius is specialised for the values whose taps, taken together, number no more than this.
constexpr int specialisedTaps = 600;
constexpr std::int64_t largestSpecialisedValue = 16, mostChannels = 4;
constexpr int maxLiftedLoops = 3, shortLoop = 8;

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
  /// All that were evaluated, those that the code still makes, and those of them that have no tap.
  std::vector<Access> accesses, live, ordinary;
  std::optional<ir::Refusal> failure;
  /// It fails only by stores that are claimed to go anywhere, or has totals and nothing else to tile.
  bool scatters = false;
};

int loopDepthOf(const ir::Block &block) {
  int depth = 0;
  for (const ir::Stmt &stmt : block)
    depth = std::max(depth,
                     std::max(loopDepthOf(stmt.body), loopDepthOf(stmt.other)) + (stmt.kind == ir::Stmt::Kind::Loop));
  return depth;
}

/// Generated code keeps one copy of the arguments for all threads, apart from those that have moved to registers.
const Access *storeToArgument(const Form &form) {
  bool escapes = false;
  ir::forEachStmt(form.body, [&](const ir::Stmt &stmt) {
    if (!stmt.value || stmt.value->type != ir::Type::Pointer) return;
    const ir::Expr *root = ir::rootOf(stmt.value).pointer;
    escapes |= root->op != ir::Op::Load && ir::anyExpr(stmt.value, [](const ir::Expr &part) {
                 return part.op == ir::Op::Address && part.variable->storage == ir::Storage::ParameterMemory;
               });
  });
  auto found = llvm::find_if(form.everywhere.accesses, [&](const Access &access) {
    return access.stores && llvm::any_of(rootsOf(access.address), [&](AtomRef root) {
             return root ? root->kind == Atom::Kind::Object && root->variable->storage == ir::Storage::ParameterMemory
                         : escapes;
           });
  });
  return found == form.everywhere.accesses.end() ? nullptr : &*found;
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
    transform::recogniseExtremes(kernel_.body);
    print("lowering", kernel_.body);
    totals_ = findTotals(kernel_, algebra_);
    if (!totals_.errors.empty()) return {.verdict = {.errors = totals_.errors}};

    if (kernel_.handTiled) return wholeBlocks();

    KernelPlan plan = attempt();
    // An integer in device memory is more often data than an extent, so it is taken for one only where that tiles more.
    // --check needs each launch's points for certain, and the host's copy of such an extent may be stale.
    if (options_.check || !plan.verdict.errors.empty() || untiledAccesses(plan) == 0) return plan;
    std::vector<Access> accesses = accessesOf(kernel_.body, algebra_, pool_);
    algebra_.takeAsSteady(steadyRoots(accesses));
    auto isLoaded = [&](const Access &access) {
      AtomRef root = *rootsOf(access.address).begin();
      return root && ir::isInteger(access.type) && algebra_.loaded(access.type, root, access.address - Poly(root));
    };
    if (llvm::none_of(accesses, isLoaded)) return plan;
    KernelPlan second = attempt();
    return untiledAccesses(second) < untiledAccesses(plan) ? second : plan;
  }

private:
  /// How many accesses to windows and injective arrays have no tap; the most where tiling has failed.
  std::ptrdiff_t untiledAccesses(const KernelPlan &plan) const {
    if (plan.refusal || plan.untiled) return PTRDIFF_MAX;
    if (plan.stage.interiors.empty()) return 0;
    return llvm::count_if(plan.ordinary, [&](const Access &access) {
      return isClaimed(access, kernel_, access.stores ? &ir::Claims::injective : &ir::Claims::window);
    });
  }

  KernelPlan attempt() {
    std::optional<Form> form = sunkForm();
    if (!form) form = chooseForm(kernel_.body);
    if (!form || followsParity(*form))
      if (std::optional<Form> guessed = guessedForm()) form = std::move(guessed);
    if (!form) return refuse("its threads do not form a grid of one to three axes");
    print("lifting", form->body);
    if (const Access *store = storeToArgument(*form))
      return {.refusal = ir::Refusal{store->location, "it changes an argument through a pointer or an index"}};

    KernelPlan plan;
    emit::Stage &stage = plan.stage;
    describe(*form, plan);
    std::vector<Poly> radii;
    for (const ir::Claims &claims : kernel_.claims)
      if (claims.window)
        for (const ir::Argument &argument : claims.window->arguments)
          radii.push_back(evaluate(argument, algebra_, pool_));
    Edges edges(form->everywhere.accesses, form->mapping, radii, algebra_);

    std::vector<Version> versions = versionsForLayouts(*form, edges);
    const Version &general = versions.back();
    plan.verdict =
        checkClaims(kernel_, form->everywhere.accesses, general.live, general.interior.bounds, form->mapping, algebra_);
    llvm::append_range(plan.verdict.errors, staging::checkClaims(kernel_, general.live, form->mapping));
    llvm::append_range(plan.verdict.errors, sparse::checkClaims(kernel_, form->everywhere.accesses));
    plan.ordinary = general.ordinary;
    plan.everywhere = form->everywhere.accesses;
    plan.interior = general.accesses;
    plan.edges = edges;
    // Under --check, the read itself is reported.
    if (!options_.check)
      stage.windows = windowConditions(kernel_, general.interior.views, form->mapping.rank(), algebra_);
    if (const Access *access = unorderable(form->everywhere.accesses, form->lifted)) {
      plan.untiled = {access->location, "this access is not to an array among its arguments, and must stay in order"};
    } else if (!cutRows(*form, plan) && !stageLoads(*form, edges, general, plan)) {
      if (versions.size() == 1) specialiseRadius(*form, edges, general, stage.interiors);
      for (const Version &version : versions)
        if (!version.failure) stage.interiors.push_back(version.interior);
      if (!stage.interiors.empty())
        plan.shortfall = shortfallOf(general, stage.interiors);
      else if (!general.scatters)
        plan.untiled = general.failure;
      if (!stage.interiors.empty() && !plan.shortfall)
        plan.shortfall = staging::missedTransposition(kernel_, general.ordinary, form->mapping);
    }
    if (stage.member) admitVersions(*form, stage.interiors);
    if (form->mapping.isOnePoint()) plan.untiled.reset();
    // Last, since every evaluation may add to both.
    requireFacts(stage);
    listArrays(plan);
    stage.loaded = algebra_.loadedValues();
    return plan;
  }

  /// Plans a kernel with a sparse structure. Returns false where no loop reads one.
  bool cutRows(const Form &form, KernelPlan &plan) {
    auto isSparse = [](const ir::Claims &claims) { return claims.adjacency || claims.traversal; };
    if (!options_.findsRows && llvm::none_of(kernel_.claims, isSparse)) return false;
    // --check compares bits.
    sparse::Plan found =
        sparse::plan(form.body, form.mapping, totals_, kernel_.reassociates && !options_.check, algebra_, pool_);
    if (!found.rows && !found.obstacle && !found.coalesces) return false;
    plan.stage.rows = std::move(found.rows);
    plan.untiled = found.obstacle, plan.coalesces = found.coalesces;
    if (options_.looped) plan.unfused = {kernel_.location, "it follows the edges of a sparse structure"};
    plan.stage.member.reset();
    return true;
  }

  /// A kernel that is tiled by hand only gets a copy that can run some of its blocks.
  KernelPlan wholeBlocks() {
    Form form{.body = withSignedSteps(kernel_.body), .mapping = blocksAsPoints(algebra_)};
    form.everywhere = evaluate(form.body, form.mapping, algebra_, pool_);
    KernelPlan plan{.untiled = kernel_.handTiled, .everywhere = form.everywhere.accesses};
    plan.untiled->reason += "; it is only split over devices, by whole blocks";
    plan.verdict = checkClaims(kernel_, plan.everywhere, {}, {}, form.mapping, algebra_);
    emit::Stage &stage = plan.stage;
    describeThreads(form, stage);
    if (stage.footprint.stray || stage.footprint.usesAddresses || totals_.hasCounters())
      return {.refusal = kernel_.handTiled};
    llvm::append_range(stage.preconditions,
                       llvm::concat<const Poly>(stage.footprint.preconditions, form.everywhere.assumed));
    listArrays(plan);
    return plan;
  }

  void listArrays(KernelPlan &plan) const {
    for (AtomRef array : algebra_.arrays()) {
      if (llvm::none_of(plan.stage.footprint.touches, [&](const Touch &touch) { return touch.array == array; }))
        continue;
      plan.stage.arrays.push_back(array);
      if (llvm::all_of(plan.everywhere, [&](const Access &access) {
            return !rootsOf(access.address).contains(array) ||
                   (access.stores && !access.update.isAtomic() && !access.update.listed &&
                    isClaimed(access, kernel_, &ir::Claims::scatter));
          }))
        plan.stage.scattered.push_back(array);
    }
  }

  /// Plans a kernel with blocks or permutations. Returns false where it is better tiled like any other.
  bool stageLoads(const Form &form, const Edges &edges, const Version &general, KernelPlan &plan) {
    auto isClaimed = [&](auto claim) {
      return options_.stagesAll ||
             llvm::any_of(kernel_.claims, [&](const ir::Claims &claims) { return (claims.*claim).has_value(); });
    };
    staging::Request request{isClaimed(&ir::Claims::block), isClaimed(&ir::Claims::permutation)};
    // --check compares bits.
    request.reassociates = kernel_.reassociates && !options_.check;
    staging::Plan staged = staging::plan(form.body, request, form.mapping, edges, algebra_, pool_);
    plan.stage.staged = std::move(staged.bodies);
    if (plan.stage.staged.empty()) {
      // A version for one value of an argument may have unrolled the loop.
      const std::vector<Access> &accesses = general.interior.fixed.empty() ? general.live : form.everywhere.accesses;
      plan.untiled = staged.drawback ? staged.drawback : staging::missedSweep(kernel_, accesses);
      return plan.untiled.has_value();
    }
    // A fused pass would run its loops unstaged.
    if (options_.looped) plan.unfused = {kernel_.location, "a block of its threads stages its loads"};
    plan.stage.member.reset();
    return true;
  }

  KernelPlan refuse(std::string reason) const { return {.refusal = ir::Refusal{kernel_.location, std::move(reason)}}; }

  void print(llvm::StringRef pass, const ir::Block &body) const {
    if (options_.printIr)
      llvm::errs() << "// " << kernel_.name << ", after " << pass << "\n" << ir::Printer().block(body, 2);
  }

  void forEachArgument(llvm::function_ref<void(ir::Argument &)> visit) {
    for (ir::Claims &claims : kernel_.claims)
      for (std::optional<ir::Claim> *claim : {&claims.window, &claims.shape, &claims.reductive})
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
    std::vector<Poly> extents;
    for (const ir::Claims &claims : kernel_.claims)
      if (claims.injective && claims.shape && extents.empty())
        for (const ir::Argument &argument : claims.shape->arguments)
          extents.push_back(algebra_.sensible(evaluate(argument, algebra_, pool_)));
    return llvm::all_of(extents, isUniform) ? extents : std::vector<Poly>();
  }

  /// Whether the axes that a form's loops have become are worth tiling along.
  static bool suitsTiles(const Form &form) {
    bool hasMemory = llvm::any_of(ir::mentionedIn(form.body),
                                  [](ir::VariableRef variable) { return variable->storage == ir::Storage::Local; });
    for (const Axis &axis : form.mapping.axes) {
      if (!axis.sequential || !axis.extent) continue;
      // A short loop is better unrolled, the more so where that turns a local array into registers.
      if (auto count = axis.extent->constant();
          count && *count <= (hasMemory ? UnrollLimits().plainIterations : shortLoop))
        return false;
    }
    // Where nothing moves along the fastest of three axes, its loop is over a pixel's channels.
    const Axis &fastest = form.mapping.axes[0];
    if (form.mapping.rank() < maxRank || !fastest.sequential || !fastest.extent ||
        anyAtom(*fastest.extent, [](AtomRef atom) { return atom->op == ir::Op::GridDim; }))
      return true;
    return llvm::any_of(form.everywhere.accesses, [&](const Access &access) {
      Poly others = access.address.substitute(fastest.coordinate, 0);
      return others.constantTerm() != 0 || anyAtom(others, [&](AtomRef atom) { return atom == fastest.coordinate; });
    });
  }

  /// Whether each point would repeat a long loop that its thread runs once, before the `loops` that became axes.
  bool repeatsLoop(const Form &form, int loops) {
    auto hasEarlierLoop = [&](const ir::Block &code) {
      bool found = false;
      ir::forEachStmt(
          code, [&](const ir::Stmt &stmt) { found |= stmt.kind == ir::Stmt::Kind::Loop && stmt.loopDepth < loops; });
      return found;
    };
    return hasEarlierLoop(form.body) &&
           hasEarlierLoop(
               evaluate(form.body, form.mapping, algebra_, pool_, {.unroll = {.iterations = 2 * shortLoop}}).code);
  }

  /// Makes axes of as many of the thread's loops as are independent.
  std::optional<Form> chooseForm(ir::Block body) {
    std::optional<Form> best;
    for (int loops = 0;; ++loops) {
      Form form{
          .body = body, .mapping = findMapping(body, loops, claimedShape(), algebra_, pool_), .lifted = loops > 0};
      if (form.mapping.rank() >= 1 && form.mapping.rank() <= maxRank) {
        form.everywhere = evaluate(body, form.mapping, algebra_, pool_);
        auto independence =
            form.lifted ? independenceOf(form.everywhere.accesses, form.mapping, algebra_) : Independence();
        if (independence && suitsTiles(form) && !repeatsLoop(form, loops)) {
          form.independence = *independence;
          best = std::move(form);
        }
      }
      if (loops == maxLiftedLoops || !lift(body, loops)) return best;
    }
  }

  /// Whether a parity may decide some address.
  bool followsParity(const Form &form) {
    const auto isHalf = [](AtomRef atom) {
      return atom->kind == Atom::Kind::Quotient && !atom->uniform && atom->b == 2;
    };
    return form.mapping.unfolds || llvm::any_of(form.everywhere.accesses, [&](const Access &access) {
             Poly address = algebra_.sensible(access.address);
             return anyAtom(address, isHalf) || (access.stores && !affineAddress(address, form.mapping));
           });
  }

  /// A form in which none does, because points try both values of one.
  std::optional<Form> guessedForm() {
    for (ir::Block &body : transform::guessParities(kernel_.body, pool_))
      if (std::optional<Form> form = chooseForm(std::move(body)); form && !followsParity(*form)) return form;
    return std::nullopt;
  }

  /// The form in which a loop that gathers totals in registers is an axis, if there is one.
  std::optional<Form> sunkForm() {
    std::optional<transform::Sunk> sunk = transform::sinkTotals(kernel_.body, totals_.all);
    std::optional<Form> form = sunk ? chooseForm(sunk->body) : std::nullopt;
    if (!form || !form->lifted) return std::nullopt;
    for (Access access : form->everywhere.accesses) {
      int total = std::exchange(access.update, {}).total;
      if (!sunk->needed.contains(total)) continue;
      // The launcher tests that every point makes this update, and runs the source's threads if there is no point.
      std::vector<Touch> pieces = piecesOf(access, form->mapping, algebra_);
      if (pieces.size() != 1 || pieces[0].kind != Touch::Kind::Write) continue;
      llvm::append_range(form->independence.conditions, pieces[0].where);
      sunk->needed.erase(total);
    }
    return sunk->needed.empty() ? form : std::nullopt;
  }

  bool lift(ir::Block &body, int number) {
    if (transform::liftLoop(body, number, pool_)) return true;
    // A queue in a local array moves to registers once the loops that shift it are unrolled.
    ir::Block plainer = unrolled(body, pool_);
    if (!transform::promote(plainer, pool_, nullptr)) return false;
    transform::removeDeadCode(plainer);
    if (!transform::liftLoop(plainer, number, pool_)) return false;
    body = std::move(plainer);
    return true;
  }

  void describeThreads(const Form &form, emit::Stage &stage) {
    stage.name = kernel_.name;
    stage.thread = kernel_.body;
    ir::forEachExpr(stage.thread, [&](const ir::Expr &expr) { stage.contracts |= expr.op == ir::Op::Fma; });
    stage.totals = totals_;
    stage.mapping = form.mapping;
    stage.footprint = footprintOf(form.everywhere.accesses, form.mapping, algebra_);
    stage.footprint.usesAddresses = form.everywhere.usesAddresses;
  }

  void describe(const Form &form, KernelPlan &plan) {
    emit::Stage &stage = plan.stage;
    Evaluation point = evaluate(form.body, form.mapping, algebra_, pool_, {.unroll = {.iterations = 0}});
    transform::removeDeadCode(point.code);
    stage.point = point.code;
    describeThreads(form, stage);
    if (!totals_.all.empty() && !form.lifted) {
      transform::batchLoops(stage.thread, pool_);
      transform::batchLoops(stage.point, pool_);
    }
    if (totals_.hasCounters()) stage.tally = transform::tallyOf(point.code, point.accesses, totals_.all);
    llvm::append_range(stage.preconditions,
                       llvm::concat<const Poly>(form.independence.conditions, form.mapping.conditions,
                                                stage.footprint.preconditions, form.everywhere.assumed, point.assumed));
    stage.cells = form.independence.cells;
    stage.ordered = orderedPairs(form.everywhere.accesses, form.lifted);
    if (!options_.looped) return;
    auto member = fuse::memberOf(kernel_, form.everywhere, point, form.mapping, algebra_);
    if (auto *refusal = std::get_if<ir::Refusal>(&member))
      plan.unfused = *refusal;
    else
      stage.member = std::get<fuse::Member>(std::move(member));
  }

  /// Picks the versions that a pass gets, and finds what their rims touch, which a run-time radius would leave open.
  void admitVersions(const Form &form, std::vector<emit::Interior> &interiors) {
    // Each version is compiled into the pass, so the rarer values of a radius are left out.
    constexpr int mostVersions = 4;
    for (int admitted = 0; emit::Interior &interior : interiors) {
      if (!interior.residence.obstacle && admitted++ >= mostVersions)
        interior.residence.obstacle = "a pass has only its first four versions";
      if (!interior.residence.obstacle && !interior.fixed.empty())
        interior.pieces = fuse::piecesOfVersion(
            evaluate(form.body, form.mapping, algebra_, pool_, {.fixed = interior.fixed}), form.mapping, algebra_);
    }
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

  Version versionOf(const Form &form, const Edges &edges, const FixedArguments &fixed) {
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
    for (std::size_t index : live) {
      version.live.push_back(evaluation.accesses[index]);
      if (!views.taps.contains(index)) version.ordinary.push_back(evaluation.accesses[index]);
    }
    interior.speculable = transform::isSpeculable(code);
    schedule::Choice choice =
        totals_.all.empty() ? schedule::choose(code, interior.views, form.mapping.rank(), !fixed.empty())
                            : schedule::chooseGather(code, interior.views, form.mapping.rank(), totals_.heldByPoint());
    if (totals_.hasCounters())
      if (auto tally = transform::tallyOf(code, evaluation.accesses, totals_.all))
        interior.tally = transform::jam(*tally, false);
    interior.schedules = choice.schedules;
    interior.fewestPoints = choice.fewestPoints;
    if (options_.looped && !interior.views.empty())
      interior.fusion = schedule::fuseSteps(code, interior.views, form.mapping.rank());
    if (options_.looped) {
      interior.residence = fuse::residenceOf(code, interior.views, version.ordinary, form.mapping.rank(), pool_);
      transform::straighten(code, pool_);
    }
    interior.body = transform::jam(code, choice.lockstep);

    findFailure(version);
    return version;
  }

  void findFailure(Version &version) const {
    bool hasOutput = llvm::any_of(version.interior.views, [](const View &view) { return view.output; });
    std::vector<Access> stores;
    std::ranges::copy_if(version.ordinary, std::back_inserter(stores), [&](const Access &access) {
      return access.stores && !access.update.isUnordered() && (access.inLoop || !hasOutput);
    });
    auto blame = [&](const Access &access) {
      return std::pair(!isClaimed(access, kernel_, &ir::Claims::scatter), access.inLoop);
    };
    if (auto store = std::ranges::max_element(stores, {}, blame); store != stores.end()) {
      version.scatters = !blame(*store).first;
      version.failure = {store->location,
                         store->inLoop ? "the loop around this store cannot become an axis of the grid"
                                       : "the address of this store does not move with the point, one cell at a time"};
    } else if (!totals_.all.empty()) {
      if (!version.interior.schedules.empty()) return;
      version.scatters = !hasOutput;
      version.failure = {kernel_.location, "beside atomics, a window must have a fixed size"};
    } else if (!hasOutput) {
      version.failure = {kernel_.location, "it stores nothing away from the grid's edges"};
    } else if (version.interior.schedules.empty()) {
      version.failure = {kernel_.location, "its window does not fit in shared memory"};
    }
  }

  /// Where arguments decide which array is which, or how large a cell is, a version for each likely answer. Otherwise,
  /// or if none of those can be tiled, the one general version.
  std::vector<Version> versionsForLayouts(const Form &form, const Edges &edges) {
    Version general = versionOf(form, edges, {});
    std::vector<Version> versions;
    Cond choice = nullptr;
    // For each argument in a stride along x, the value that makes elements adjacent.
    std::map<int, std::pair<AtomRef, std::int64_t>> units;
    for (const Access &access : general.ordinary) {
      for (AtomRef atom : access.address.atoms())
        if (atom->type == ir::Type::Pointer && atom->condition && atom->condition->uniform) choice = atom->condition;
      // On one axis and with no loop over channels, a stride is more likely the pitch of a column.
      if (form.mapping.rank() == 1 && !access.inLoop) continue;
      Poly stride = access.address.coefficientOf(form.mapping.axes[0].coordinate);
      std::vector<AtomRef> atoms = stride.atoms();
      if (atoms.size() != 1 || atoms[0]->kind != Atom::Kind::Uniform || atoms[0]->op != ir::Op::Variable) continue;
      if (auto bytes = divideExactly(stride, Poly(atoms[0])).value_or(0).constant(); bytes > 0)
        units[atoms[0]->number] = {atoms[0], std::max<std::int64_t>(ir::sizeOf(access.type) / *bytes, 1)};
    }
    for (Cond side : choice ? std::vector{choice, algebra_.negate(choice)} : std::vector<Cond>()) {
      Edges narrower = edges;
      narrower.given.push_back(side);
      versions.push_back(versionOf(form, narrower, {}));
    }
    std::int64_t counts = choice || !general.failure || units.empty() ? 0 : units.size() == 1 ? mostChannels : 1;
    for (std::int64_t count = 1; count <= counts; ++count) {
      Edges narrower = edges;
      FixedArguments fixed;
      for (auto [argument, unit] : llvm::make_second_range(units))
        narrower = narrower.with(argument, fixed[argument->variable] = count * unit, algebra_);
      versions.push_back(versionOf(form, narrower, fixed));
    }
    llvm::erase_if(versions, [](const Version &version) { return version.failure.has_value(); });
    if (versions.empty()) versions.push_back(std::move(general));
    return versions;
  }

  std::optional<ir::Refusal> shortfallOf(const Version &general, llvm::ArrayRef<emit::Interior> interiors) const {
    auto isWindow = [&](AtomRef root) {
      const ir::Claims *claims = root && root->kind == Atom::Kind::Array ? claimsOn(root, kernel_) : nullptr;
      return claims && claims->window;
    };
    for (const emit::Interior &interior : interiors)
      if (llvm::any_of(interior.views, [&](const View &view) { return !view.output && isWindow(view.address.array); }))
        return std::nullopt;
    for (const Access &access : general.ordinary)
      if (!access.stores && llvm::any_of(rootsOf(access.address), isWindow))
        return {{access.location, "the address of this load does not move with the point, one cell at a time"}};
    return std::nullopt;
  }

  /// Adds a version for each small value of the one argument that the tap loops' counts depend on.
  void specialiseRadius(const Form &form, const Edges &edges, const Version &general,
                        std::vector<emit::Interior> &interiors) {
    if (llvm::all_of(general.interior.views, std::mem_fn(&View::hasFixedReach))) return;
    std::set<AtomRef> counts;
    PolyWalker inCount([&](const Poly &poly) {
      for (AtomRef atom : poly.atoms())
        if (atom->kind == Atom::Kind::Uniform) counts.insert(atom);
    });
    for (const Access &access : general.accesses)
      for (AtomRef atom : access.address.atoms())
        if (atom->kind == Atom::Kind::Counter && atom->bounded) inCount(atom->a);
    if (!general.interior.fixed.empty() || counts.size() != 1 || (*counts.begin())->op != ir::Op::Variable ||
        !edges.isSmall({*counts.begin()}))
      return;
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
  Totals totals_;
};

} // namespace

KernelPlan planKernel(ir::Kernel &kernel, Algebra &algebra, const KernelOptions &options) {
  return Planner(kernel, algebra, options).run();
}

} // namespace mapsc
