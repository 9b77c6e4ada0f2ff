#include "driver/plan_kernel.h"

#include "sparse/explain.h"
#include "staging/explain.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc {

using namespace analysis;
using llvm::formatv;

namespace {

std::string reachText(const Reach &reach, int rank) {
  std::vector<std::string> axes;
  for (int axis = 0; axis < rank; ++axis)
    if (reach.below[axis] || reach.above[axis])
      axes.push_back(formatv("{0}..{1} along {2}", -reach.below[axis], reach.above[axis], "xyz"[axis]));
  if (reach.varies) axes.emplace_back("at distances known only at run time");
  return axes.empty() ? "at the point computed"
                      : (reach.varies && axes.size() == 1 ? "" : "at ") + llvm::join(axes, ", ");
}

std::string partInPass(const emit::Stage &stage) {
  const emit::Interior *resident = stage.resident();
  if (!resident) {
    const char *obstacle = stage.interiors.empty() ? nullptr : stage.interiors.back().residence.obstacle;
    return "a small launch of it can join a fused pass" +
           (obstacle ? std::string("; a large one cannot, as ") + obstacle : "");
  }
  return std::string("it can share a fused pass, on tiles in shared memory") +
         (resident->residence.packed && stage.member->keepsBits ? "; cells of 0 and 1 then take a bit each" : "");
}

std::string resultOf(const Total &total) {
  static constexpr std::array names = {"sum", "minimum", "maximum", "bitwise and", "bitwise or", "bitwise xor"};
  return (total.isExactSum() ? "an exact " : "a ") + std::string(names[static_cast<int>(total.update.kind) - 1]);
}

std::vector<std::string> totalsIn(AtomRef array, const emit::Stage &stage) {
  if (llvm::is_contained(stage.totals.lists, array)) return {"is a list"};
  std::vector<std::string> uses;
  for (const Total &total : stage.totals.all) {
    if (total.array != array) continue;
    auto count = total.count.value_or(0).constant();
    if (total.shape == Total::Shape::Counter)
      uses.push_back(std::string("counts slots, with one atomic for each ") +
                     (!stage.interiors.empty() && stage.interiors.back().tally ? "block" : "warp"));
    else if (total.shape == Total::Shape::Scattered)
      uses.push_back("holds " + resultOf(total) + " anywhere, so each device needs partial results for all of it");
    else if (stage.mapping.ofBlocks)
      uses.push_back("holds " + resultOf(total));
    else if (total.shape == Total::Shape::Scalar)
      uses.push_back("holds " + resultOf(total) + ", gathered in registers");
    else
      uses.push_back(formatv("holds {0} in each of {1} bins, gathered in shared memory", resultOf(total),
                             count > 0 ? std::to_string(*count) : "its"));
  }
  return uses;
}

} // namespace

std::vector<ir::Diagnostic> explain(const ir::Kernel &kernel, const KernelPlan &plan) {
  std::vector<ir::Diagnostic> remarks;
  auto remark = [&](const ir::Location &location, std::string message) {
    remarks.push_back({.location = location, .message = std::move(message)});
  };
  const emit::Stage &stage = plan.stage;
  int rank = stage.mapping.rank();
  bool lifted = llvm::any_of(stage.mapping.axes, [](const Axis &axis) { return axis.sequential; });
  if (stage.mapping.ofBlocks)
    remark(kernel.location, "'" + kernel.name + "' keeps its own blocks");
  else if (stage.mapping.isOnePoint())
    remark(kernel.location, "'" + kernel.name + "' computes one point");
  else
    remark(kernel.location, formatv("'{0}' computes a {1}-D grid{2}", kernel.name, rank,
                                    lifted ? "; its loop is an axis of the grid" : ""));

  for (AtomRef array : stage.arrays) {
    const ir::Claims *claims = claimsOn(array, kernel);
    ir::Location location = kernel.location;
    for (auto claim : {&ir::Claims::reductive, &ir::Claims::append, &ir::Claims::scatter, &ir::Claims::irregular,
                       &ir::Claims::injective, &ir::Claims::window, &ir::Claims::permutation, &ir::Claims::block,
                       &ir::Claims::adjacency, &ir::Claims::traversal})
      if (const std::optional<ir::Claim> &made = claims ? claims->*claim : std::nullopt) location = made->location;
    auto touched = [&](bool writes, bool anywhere) {
      return llvm::any_of(stage.footprint.touches, [&](const Touch &touch) {
        return touch.array == array && (touch.kind != Touch::Kind::Read) == writes &&
               (!anywhere || (!touch.address && !touch.unlikely));
      });
    };
    auto viewed = [&](bool output) {
      return llvm::any_of(stage.interiors, [&](const emit::Interior &interior) {
        return llvm::any_of(interior.views,
                            [&](const View &view) { return view.address.array == array && view.output == output; });
      });
    };
    std::vector<std::string> uses;
    auto reach = plan.verdict.reaches.find(array);
    const std::string role = stage.rows ? sparse::useOf(array, *stage.rows) : "";
    if (std::string staged = role + staging::useOf(array, stage.staged); !staged.empty())
      uses.push_back(staged);
    else if (viewed(false) && reach != plan.verdict.reaches.end())
      uses.push_back("is a window, read " + reachText(reach->second, rank));
    else if (touched(false, false) && !touched(false, true))
      uses.emplace_back("is read through the cache");
    if (touched(false, true) && role.empty()) uses.emplace_back("may be read anywhere, so each device needs all of it");
    if (touched(true, false))
      uses.emplace_back(viewed(true) || ((!stage.staged.empty() || stage.rows) && claims && claims->injective)
                            ? "is injective"
                            : "is written in program order");
    if (touched(true, true)) uses.emplace_back("may be written anywhere");
    if (auto totals = totalsIn(array, stage); !totals.empty()) uses = totals;
    remark(location, "'" + (claims ? claims->name : nameOf(array)) + "' " + llvm::join(uses, ", and "));
  }
  std::set<std::uint64_t> seen;
  for (const Access &access : plan.ordinary) {
    std::set<AtomRef> roots = rootsOf(access.address);
    AtomRef root = *roots.begin();
    const ir::Claims *claims = root && root->kind == Atom::Kind::Array ? claimsOn(root, kernel) : nullptr;
    if (access.update.isUnordered()) continue;
    if (isClaimed(access, kernel, access.stores ? &ir::Claims::scatter : &ir::Claims::irregular)) continue;
    if (claims && (access.stores || !claims->isReadAfar()) && !stage.interiors.empty() &&
        seen.insert(access.location.begin).second)
      remark(access.location,
             formatv("this {0} of '{1}' is not tiled: its address does not move with the point, one cell at a time",
                     access.stores ? "store" : "load", claims->name));
  }

  std::map<ir::VariableRef, std::vector<std::string>, ir::ByNumber> values;
  for (const emit::Interior &interior : stage.interiors)
    for (const auto &[variable, value] : interior.fixed) values[variable].push_back(std::to_string(value));
  for (const auto &[variable, texts] : values)
    remark(kernel.location, "specialised for '" + variable->name + "' = " + llvm::join(texts, ", "));
  if (!stage.interiors.empty()) {
    std::vector<std::string> schedules;
    for (const schedule::Schedule &choice : stage.interiors.back().schedules)
      schedules.push_back(schedule::describe(choice, rank));
    remark(kernel.location, "schedule: " + llvm::join(schedules, "; where rows are not aligned, "));
  }
  for (std::string &text : staging::describe(stage.staged)) remark(kernel.location, std::move(text));
  if (stage.rows)
    llvm::append_range(remarks, sparse::describe(*stage.rows, kernel.location));
  else if (plan.coalesces)
    remark(kernel.location, "schedule: the source's threads, whose loads of the edges coalesce");
  else if (stage.interiors.empty() && !stage.totals.all.empty())
    remark(kernel.location, "schedule: the source's threads");
  if (plan.unfused) remark(plan.unfused->location, "its launches are not fused: " + plan.unfused->reason);
  if (stage.member) remark(kernel.location, partInPass(stage));
  if (!stage.interiors.empty()) {
    const auto &[fused, obstacle] = stage.interiors.back().fusion;
    if (!fused.empty())
      remark(kernel.location, "where a loop only repeats it and swaps two buffers, its steps are fused in registers");
    if (obstacle) remark(kernel.location, std::string("its steps are not fused in registers: ") + obstacle);
  }
  if (!stage.loaded.empty())
    remark(kernel.location,
           "stays on one device: its extents are in device memory, where other kernels can change them");
  else if (stage.footprint.stray)
    remark(*stage.footprint.stray, "stays on one device: this access is not to an array among its arguments");
  else if (stage.footprint.usesAddresses)
    remark(kernel.location, "stays on one device: it stores or compares the addresses of its arrays");
  else if (stage.totals.hasCounters() && !stage.tally)
    remark(kernel.location, "stays on one device: its slots cannot be counted beforehand");
  else if (stage.mapping.ofBlocks)
    remark(kernel.location, "splits over devices by whole blocks");
  else if (!stage.mapping.isOnePoint())
    remark(kernel.location, formatv("splits over devices along {0}", "xyz"[rank - 1]));
  return remarks;
}

} // namespace mapsc
