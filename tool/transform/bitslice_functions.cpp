#include "transform/bitslice_functions.h"

#include <algorithm>

namespace mapsc::transform::bitslice {
namespace {

/// The steps that one combination may take: many until the table of results is full, and then few.
constexpr int manySteps = 1 << 14, fewSteps = 1 << 5;
constexpr unsigned mostResults = 1 << 20, firstLateLevel = 1 << 30;

} // namespace

std::optional<unsigned> trivial(Logic logic, unsigned a, unsigned b) {
  if (a > b) std::swap(a, b);
  if (a > 1 && a / 2 != b / 2) return std::nullopt;
  if (logic == Logic::Xor) return a ^ b;
  return a == 1 || a == b ? b : 0;
}

Functions::Function Functions::variable(bool late) { return node(variables_++ + (late ? firstLateLevel : 0), 0, 1); }

std::optional<Functions::Function> Functions::combine(Logic logic, Function a, Function b) {
  stepsLeft_ = results_.size() < mostResults ? manySteps : fewSteps;
  return apply(logic, a, b);
}

std::optional<Functions::Function> Functions::apply(Logic logic, Function a, Function b) {
  if (std::optional<Function> result = trivial(logic, a, b)) return result;
  std::tuple key(static_cast<unsigned>(logic), std::min(a, b), std::max(a, b));
  if (auto found = results_.find(key); found != results_.end()) return found->second;
  if (--stepsLeft_ < 0) return std::nullopt;
  unsigned level = std::min(nodes_[a / 2].level, nodes_[b / 2].level);
  auto side = [&](bool value) { return apply(logic, restricted(a, level, value), restricted(b, level, value)); };
  std::optional<Function> low = side(false), high = low ? side(true) : std::nullopt;
  if (!high) return std::nullopt;
  return results_[key] = node(level, *low, *high);
}

Functions::Function Functions::node(unsigned level, Function low, Function high) {
  if (low == high) return low;
  // A function and its negation share the node whose low side is not negated.
  Function negated = low & 1;
  auto [entry, isNew] = unique_.try_emplace({level, low ^ negated, high ^ negated}, 2 * nodes_.size());
  if (isNew) nodes_.push_back({level, low ^ negated, high ^ negated});
  return entry->second ^ negated;
}

Functions::Function Functions::restricted(Function function, unsigned level, bool value) const {
  const Node &top = nodes_[function / 2];
  return top.level == level ? (value ? top.high : top.low) ^ (function & 1) : function;
}

} // namespace mapsc::transform::bitslice
