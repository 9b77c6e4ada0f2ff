// Bounds on integers that come from data, by their types and the operations on them.
#pragma once

#include "analysis/poly.h"

namespace mapsc::analysis {

/// It ignores the order of statements and their guards.
class Bounds {
public:
  explicit Bounds(const ir::Block &body);

  Range of(const ir::ExprRef &integer, int depth = 0) const;
  /// The bytes from the parameter `array` to `pointer`.
  Range distance(const ir::ExprRef &pointer, ir::VariableRef array, int depth = 0) const;

private:
  Range unclipped(const ir::Expr &expr, int depth) const;
  /// What covers `range` of each value that a register is given.
  Range overValues(ir::VariableRef variable, int depth, llvm::function_ref<Range(const ir::ExprRef &)> range) const;

  /// Null for the result of an atomic.
  std::multimap<ir::VariableRef, ir::ExprRef> values_;
};

} // namespace mapsc::analysis
