#include "suggest/infer.h"

#include "driver/plan_kernel.h"

#include <llvm/ADT/StringExtras.h>

namespace mapsc::suggest {

using namespace analysis;

namespace {

/// Whether an instantiation that this file does not have could reach further.
bool takesTemplateValues(const clang::FunctionDecl &kernel) {
  const clang::TemplateArgumentList *arguments = kernel.getTemplateSpecializationArgs();
  return arguments && !llvm::all_of(arguments->asArray(), [](const clang::TemplateArgument &argument) {
           return argument.getKind() == clang::TemplateArgument::Type && argument.getAsType()->isArithmeticType();
         });
}

bool updates(const Access &access, AtomRef array) {
  return access.update.isAtomic() && rootsOf(access.address).contains(array);
}

Wanted wantedFor(AtomRef array, const KernelPlan &plan, bool isTemplate) {
  Wanted wanted;
  for (const Total &total : plan.stage.totals.all) {
    if (total.array != array) continue;
    (total.shape == Total::Shape::Counter     ? wanted.append
     : total.shape == Total::Shape::Scattered ? wanted.scatter
                                              : wanted.reductive) = true;
    if (total.proved && total.count && array->variable->element == total.type && !isTemplate)
      wanted.bins = std::max(wanted.bins, total.count->constantTerm());
  }
  wanted.append |= llvm::is_contained(plan.stage.totals.lists, array);
  wanted.scatter |=
      !wanted.any() && llvm::any_of(plan.everywhere, [&](const Access &access) { return updates(access, array); });
  if (wanted.any()) return wanted;

  bool fixed = true, oneCell = true;
  for (const emit::Interior &interior : plan.stage.interiors)
    for (const View &view : interior.views)
      if (view.address.array == array) {
        (view.output ? wanted.injective : wanted.window) = true;
        fixed &= view.output || (view.hasFixedReach() && interior.fixed.empty());
        oneCell &= view.reach[0].size() <= view.cell && view.reach[1].size() <= 1 && view.reach[2].size() <= 1;
      }
  auto stores = [&](const Access &access) { return access.stores && rootsOf(access.address).contains(array); };
  if (llvm::any_of(wanted.injective ? plan.ordinary : plan.everywhere, stores)) return {};

  auto found = plan.verdict.reaches.find(array);
  Reach reach = found == plan.verdict.reaches.end() ? Reach() : found->second;
  for (int axis = 0; axis < plan.stage.mapping.rank(); ++axis)
    wanted.radii.push_back(std::max(reach.below[axis], reach.above[axis]));
  bool pointwise = !reach.varies && *llvm::max_element(wanted.radii) == 0;
  if (wanted.injective) wanted.window = !pointwise;
  // Between grids of different sizes, a point may read several cells and still have no radius.
  if (reach.varies || !(pointwise ? oneCell : fixed) || isTemplate) wanted.radii.clear();
  return wanted;
}

/// Whether a point reads only its own cell of each array that has a view.
bool isPointwise(const KernelPlan &plan) {
  return llvm::all_of(plan.stage.interiors, [](const emit::Interior &interior) {
    return interior.fixed.empty() && llvm::all_of(interior.views, [](const View &view) {
             return view.hasFixedReach() && view.reach[0].size() <= view.cell && view.reach[1].size() <= 1 &&
                    view.reach[2].size() <= 1;
           });
  });
}

/// The arrays that a block of threads could stage, by place, each with the one claim that says so.
std::map<std::pair<int, std::int64_t>, Wanted> stagedArrays(const clang::FunctionDecl &function,
                                                            CompilerDependence dependsOnCompiler) {
  ir::Kernel kernel;
  Algebra algebra;
  lowerKernel(function, {}, kernel, dependsOnCompiler);
  std::map<std::pair<int, std::int64_t>, Wanted> arrays;
  for (KernelPlan plan = planKernel(kernel, algebra, {.stagesAll = true}); const auto &body : plan.stage.staged)
    for (const staging::Strand &strand : body.strands)
      arrays[placeOf(strand.address.array)] = {.block = !body.transposes(), .permutation = body.transposes()};
  return arrays;
}

/// The same for the arrays of a sparse structure.
std::map<std::pair<int, std::int64_t>, Wanted> sparseArrays(const clang::FunctionDecl &function,
                                                            CompilerDependence dependsOnCompiler) {
  ir::Kernel kernel;
  Algebra algebra;
  lowerKernel(function, {}, kernel, dependsOnCompiler);
  std::map<std::pair<int, std::int64_t>, Wanted> arrays;
  const KernelPlan plan = planKernel(kernel, algebra, {.findsRows = true});
  if (!plan.stage.rows) return arrays;
  for (AtomRef array : llvm::make_first_range(plan.stage.rows->roles)) {
    const bool walks = plan.stage.rows->followsFrontier;
    const bool stored = llvm::any_of(plan.everywhere, [&](const Access &access) {
      return access.stores && rootsOf(access.address).contains(array);
    });
    arrays[placeOf(array)] = {.adjacency = !walks, .traversal = walks, .scatter = stored};
  }
  return arrays;
}

/// The first error that the kernel would have with these claims, such as a race.
std::optional<ir::Refusal> objection(const clang::FunctionDecl &function, CompilerDependence dependsOnCompiler,
                                     std::vector<ir::Claims> claims) {
  ir::Kernel kernel;
  Algebra algebra;
  lowerKernel(function, {}, kernel, dependsOnCompiler);
  kernel.claims = std::move(claims);
  KernelPlan plan = planKernel(kernel, algebra, {});
  if (!plan.verdict.errors.empty())
    return {{plan.verdict.errors.front().location, plan.verdict.errors.front().message}};
  return plan.untiled;
}

ir::Claims claimsOf(AtomRef array, const Wanted &wanted) {
  ir::Claims claims{.name = nameOf(array)};
  std::tie(claims.argument, claims.argumentOffset) = placeOf(array);
  if (wanted.injective) claims.injective.emplace();
  if (wanted.block) claims.block.emplace();
  if (wanted.permutation) claims.permutation.emplace();
  if (wanted.adjacency) claims.adjacency.emplace();
  if (wanted.traversal) claims.traversal.emplace();
  if (wanted.reductive) claims.reductive.emplace();
  if (wanted.append) claims.append.emplace();
  if (wanted.scatter) claims.scatter.emplace();
  if (!wanted.window) return claims;
  claims.window.emplace();
  for (std::int64_t radius : wanted.radii)
    claims.window->arguments.push_back({.value = ir::integer(ir::Type::I64, radius)});
  return claims;
}

/// Claims under which each array's atomics are gathered if they can be. Exact sums in many bins are slow, so floats get
/// no such trial.
std::vector<ir::Claims> trialsForAtomics(ir::Kernel &kernel) {
  std::vector<ir::Claims> claims;
  if (!ir::firstAtomic(kernel.body)) return claims;
  Algebra algebra;
  KernelPlan plan = planKernel(kernel, algebra, {});
  for (AtomRef array : plan.stage.arrays) {
    auto atomic = llvm::find_if(plan.everywhere, [&](const Access &access) { return updates(access, array); });
    if (atomic == plan.everywhere.end() || plan.stage.totals.holds(array)) continue;
    bool byData = hasKind(atomic->address, Atom::Kind::Opaque) && ir::isInteger(atomic->type);
    claims.push_back(claimsOf(array, {.reductive = byData, .scatter = true}));
  }
  return claims;
}

} // namespace

void Wanted::widen(const Wanted &other) {
  if (other.window && !window) radii = other.radii;
  if (other.window && radii.size() != other.radii.size()) radii.clear();
  if (other.window)
    for (auto [radius, otherRadius] : llvm::zip(radii, other.radii)) radius = std::max(radius, otherRadius);
  window |= other.window;
  injective |= other.injective;
  block |= other.block;
  permutation |= other.permutation;
  adjacency |= other.adjacency;
  traversal |= other.traversal;
  if (other.reductive) bins = !reductive || (bins && other.bins) ? std::max(bins, other.bins) : 0;
  reductive |= other.reductive;
  append |= other.append;
  scatter |= other.scatter;
}

std::string Wanted::text() const {
  std::vector<std::string> numbers, attributes;
  for (std::int64_t radius : radii) numbers.push_back(std::to_string(radius));
  if (!numbers.empty() && llvm::all_equal(numbers)) numbers.resize(1);
  if (window) attributes.push_back("maps::window" + (numbers.empty() ? "" : "(" + llvm::join(numbers, ", ") + ")"));
  if (block) attributes.emplace_back("maps::block");
  if (permutation) attributes.emplace_back("maps::permutation");
  if (adjacency) attributes.emplace_back("maps::adjacency");
  if (traversal) attributes.emplace_back("maps::traversal");
  if (injective) attributes.emplace_back("maps::injective");
  if (reductive) attributes.push_back("maps::reductive" + (bins ? "(" + std::to_string(bins) + ")" : ""));
  if (append) attributes.emplace_back("maps::append");
  if (scatter) attributes.emplace_back("maps::scatter");
  return "[[" + llvm::join(attributes, ", ") + "]]";
}

Inference infer(const clang::FunctionDecl &function, CompilerDependence dependsOnCompiler) {
  ir::Kernel trial, kernel;
  Algebra algebra;
  if (auto refusal = lowerKernel(function, {}, trial, dependsOnCompiler)) return {refusal};
  lowerKernel(function, {}, kernel, dependsOnCompiler);
  kernel.claims = trialsForAtomics(trial);
  KernelPlan plan = planKernel(kernel, algebra, {});
  const auto sparse = sparseArrays(function, dependsOnCompiler);
  if (plan.refusal || (plan.untiled && sparse.empty())) return {plan.refusal ? plan.refusal : plan.untiled};

  Inference inference;
  std::vector<ir::Claims> claims;
  // The weights of a window are swept too, but its own schedules serve it better.
  auto staged = sparse.empty() && isPointwise(plan) ? stagedArrays(function, dependsOnCompiler) : sparse;
  for (AtomRef array : plan.stage.arrays) {
    Wanted &wanted = inference.pointers[placeOf(array)] = wantedFor(array, plan, takesTemplateValues(function));
    if (auto found = staged.find(placeOf(array)); found != staged.end() && !wanted.reductive && !wanted.append) {
      found->second.injective = wanted.injective;
      wanted = found->second;
    }
    if (wanted.any()) claims.push_back(claimsOf(array, wanted));
  }
  inference.refusal = objection(function, dependsOnCompiler, std::move(claims));
  return inference;
}

} // namespace mapsc::suggest
