// Rules on cells that only ever hold 0 or 1, computed for 32 cells at once.
#pragma once

#include "analysis/views.h"

namespace mapsc::transform {

struct BitSliced {
  /// Assignments, and then one Put for each output. Each Tap and Put is a U32 whose bit k is the cell k further along
  /// x. They are combined by &, |, ^ and ~ alone, with each other and with uniform masks of all ones or all zeros.
  ir::Block body;
  /// The two-input gates that depend on a tap.
  int gates = 0;
  /// Why there is no body.
  std::optional<ir::Refusal> refusal;
};

/// `staged` is an interior's body after stageAccesses and removeDeadCode. The result does the same provided that every
/// tap is 0 or 1, in which case every put is proved to be.
BitSliced bitSlice(const ir::Block &staged, llvm::ArrayRef<analysis::View> views, ir::Pool &pool, int mostGates = 1024);

/// Whether an unstaged body stores only integers of `cellBytes` that are 0 or 1, provided that each element of that
/// size is one where it loads through these pointer arguments. Stores to the thread's own memory do not count.
bool storesOnlyBits(const ir::Block &body, const ir::VariableSet &bitArrays, int cellBytes);

} // namespace mapsc::transform
