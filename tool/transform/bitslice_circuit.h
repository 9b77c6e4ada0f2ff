// A circuit of two-input gates, in which wires that compute the same function are one wire.
#pragma once

#include "ir/ir.h"
#include "transform/bitslice_functions.h"

namespace mapsc::transform::bitslice {

/// The output of a node, or its negation.
struct Wire {
  unsigned code = 0;

  unsigned node() const { return code / 2; }
  bool negated() const { return code & 1; }
  Wire operator~() const { return {code ^ 1}; }
  auto operator<=>(const Wire &) const = default;
};

inline constexpr Wire never{0}, always{1};

struct Node {
  enum class Kind : std::uint8_t { False, Cell, UniformBit, Unknown, Gate };
  Kind kind = Kind::False;
  /// The tap or load, the uniform value, or the expression whose value is not known. The last may be null.
  ir::ExprRef source;
  int bit = 0;
  Logic logic = Logic::And;
  Wire a, b;
  /// It is the same at every point.
  bool uniform = false;
};

class Circuit {
public:
  Wire input(Node::Kind kind, ir::ExprRef source, int bit = 0);

  Wire both(Wire a, Wire b) { return gate(Logic::And, a, b); }
  Wire either(Wire a, Wire b) { return ~both(~a, ~b); }
  Wire differ(Wire a, Wire b) { return gate(Logic::Xor, a, b); }
  Wire choose(Wire condition, Wire yes, Wire no);

  const Node &operator[](unsigned node) const { return nodes_[node]; }
  std::size_t size() const { return nodes_.size(); }
  /// The nodes that the wires depend on, each after its operands.
  std::vector<unsigned> cone(llvm::ArrayRef<Wire> wires) const;

private:
  Wire gate(Logic logic, Wire a, Wire b);
  Wire add(Node node, Functions::Function function);

  Functions functions_;
  std::vector<Node> nodes_{Node{.uniform = true}};
  std::vector<Functions::Function> functionOfNode_{0};
  llvm::DenseMap<Functions::Function, Wire> byFunction_{{0, never}, {1, always}};
  llvm::DenseMap<std::tuple<unsigned, unsigned, unsigned>, Wire> byOperands_;
};

} // namespace mapsc::transform::bitslice
