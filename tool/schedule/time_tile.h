// Decides whether, and how deep, a kernel's launches can be fused when a loop swaps its input and output.
#pragma once

#include "analysis/views.h"

namespace mapsc::schedule {

struct Fusion {
  /// The templates in <maps/device/> that take several steps; each pass uses the first that suits it.
  std::vector<std::string> schedules;
  /// Why there are none.
  const char *obstacle = nullptr;
};

/// `code` has been staged, and has an output view.
Fusion fuseSteps(const ir::Block &code, llvm::ArrayRef<analysis::View> views, int rank);

} // namespace mapsc::schedule
