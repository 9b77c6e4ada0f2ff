// Puts a loop in the form "for each step below a count that is known before it starts".
#pragma once

#include "sparse/code.h"

namespace mapsc::sparse {

struct CountedLoop {
  ir::VariableRef step;
  /// It has `count` steps, at least one, if `runs`. Both use only what the code before the loop has assigned.
  ir::ExprRef runs, count;
  /// Such a loop is `before`, `iteration` for each step, and `after`. An exit to `label` ends the steps early.
  ir::Block before, iteration, after;
  int label;
  /// The addresses at step 0 of the accesses that move by a constant at each step, and those constants.
  std::map<std::int64_t, std::pair<ir::ExprRef, std::int64_t>> linear;
};

/// `step` is the loop's counter from its evaluation, and `rest` the code that follows it. Nothing where its test gives
/// no count.
std::optional<CountedLoop> countLoop(const ir::Stmt &loop, ir::VariableRef step, const ir::Block &rest,
                                     const Accesses &accesses, ir::Pool &pool);

} // namespace mapsc::sparse
