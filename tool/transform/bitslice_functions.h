// Boolean functions as ordered decision diagrams, so that two are equal exactly if their numbers are.
#pragma once

#include <llvm/ADT/DenseMap.h>

#include <optional>
#include <tuple>
#include <vector>

namespace mapsc::transform::bitslice {

enum class Logic : std::uint8_t { And, Xor };

class Functions {
public:
  /// 0 is false and 1 is true. The lowest bit negates.
  using Function = unsigned;

  /// A new variable. A diagram tests the `late` ones after all others.
  Function variable(bool late);
  /// Nothing where the diagram would take too long to build.
  std::optional<Function> combine(Logic logic, Function a, Function b);

private:
  struct Node {
    unsigned level;
    Function low, high;
  };

  std::optional<Function> apply(Logic logic, Function a, Function b);
  Function node(unsigned level, Function low, Function high);
  Function restricted(Function function, unsigned level, bool value) const;

  std::vector<Node> nodes_{{~0U, 0, 0}};
  llvm::DenseMap<std::tuple<unsigned, Function, Function>, Function> unique_, results_;
  unsigned variables_ = 0;
  int stepsLeft_ = 0;
};

/// `a & b` or `a ^ b` where a constant or a repeated operand decides it, for any numbering like that of Function.
std::optional<unsigned> trivial(Logic logic, unsigned a, unsigned b);

} // namespace mapsc::transform::bitslice
