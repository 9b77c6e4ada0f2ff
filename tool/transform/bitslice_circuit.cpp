#include "transform/bitslice_circuit.h"

#include <llvm/ADT/BitVector.h>

namespace mapsc::transform::bitslice {

Wire Circuit::input(Node::Kind kind, ir::ExprRef source, int bit) {
  // Where cells choose among the bits of a mask, the diagram is small only if it tests the cells first.
  bool uniform = kind == Node::Kind::UniformBit;
  return add({.kind = kind, .source = std::move(source), .bit = bit, .uniform = uniform}, functions_.variable(uniform));
}

Wire Circuit::choose(Wire condition, Wire yes, Wire no) {
  if (yes == no) return yes;
  if (yes == ~no) return differ(condition, no);
  if (yes == always) return either(condition, no);
  if (no == always) return either(~condition, yes);
  return either(both(condition, yes), both(~condition, no));
}

std::vector<unsigned> Circuit::cone(llvm::ArrayRef<Wire> wires) const {
  llvm::BitVector needed(nodes_.size());
  for (Wire wire : wires) needed.set(wire.node());
  for (int index = needed.find_last(); index > 0; index = needed.find_prev(index))
    if (const Node &node = nodes_[index]; node.kind == Node::Kind::Gate) needed.set(node.a.node()).set(node.b.node());
  std::vector<unsigned> nodes;
  for (unsigned index : needed.set_bits()) nodes.push_back(index);
  return nodes;
}

Wire Circuit::gate(Logic logic, Wire a, Wire b) {
  if (std::optional<unsigned> code = trivial(logic, a.code, b.code)) return {*code};
  if (logic == Logic::Xor && a.negated()) return ~gate(logic, ~a, b);
  if (logic == Logic::Xor && b.negated()) return ~gate(logic, a, ~b);
  if (b < a) std::swap(a, b);
  auto [entry, isNew] = byOperands_.try_emplace({static_cast<unsigned>(logic), a.code, b.code});
  if (!isNew) return entry->second;

  auto functionOf = [&](Wire wire) { return functionOfNode_[wire.node()] ^ wire.negated(); };
  std::optional<Functions::Function> function = functions_.combine(logic, functionOf(a), functionOf(b));
  if (function && byFunction_.contains(*function)) return entry->second = byFunction_.at(*function);
  // A gate that is too hard to follow counts as a new variable, so fewer wires are seen to be equal.
  bool uniform = nodes_[a.node()].uniform && nodes_[b.node()].uniform;
  return entry->second = add({.kind = Node::Kind::Gate, .logic = logic, .a = a, .b = b, .uniform = uniform},
                             function ? *function : functions_.variable(uniform));
}

Wire Circuit::add(Node node, Functions::Function function) {
  Wire wire{static_cast<unsigned>(2 * nodes_.size())};
  nodes_.push_back(std::move(node));
  functionOfNode_.push_back(function);
  byFunction_[function] = wire;
  byFunction_[function ^ 1] = ~wire;
  return wire;
}

} // namespace mapsc::transform::bitslice
