// The passes between a lowered kernel and its text.
#pragma once

#include "analysis/claims.h"
#include "driver/compile_kernel.h"
#include "emit/stage.h"

namespace mapsc {

struct KernelPlan {
  /// Why no code can be generated. Nothing else is set then.
  std::optional<ir::Refusal> refusal;
  /// Why the stage has no interior.
  std::optional<ir::Refusal> untiled;
  /// Why an interior falls short of what the attributes ask for.
  std::optional<ir::Refusal> shortfall;
  /// Why its launches share no pass with others, where a loop launches it.
  std::optional<ir::Refusal> unfused;
  /// Its threads read a sparse structure in step, and need no schedule.
  bool coalesces = false;
  analysis::Verdict verdict;
  /// Refers to the kernel's variables and the algebra's atoms.
  emit::Stage stage;
  /// The interior's accesses that stay ordinary loads and stores.
  std::vector<analysis::Access> ordinary;
  /// The accesses of any point, and of one far from these edges.
  std::vector<analysis::Access> everywhere, interior;
  std::optional<analysis::Edges> edges;
};

KernelPlan planKernel(ir::Kernel &kernel, analysis::Algebra &algebra, const KernelOptions &options);

/// The remarks of --explain.
std::vector<ir::Diagnostic> explain(const ir::Kernel &kernel, const KernelPlan &plan);

} // namespace mapsc
