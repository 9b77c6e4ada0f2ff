// --check: copies of a kernel's body that test each access, beside its generated code.
#pragma once

#include "driver/plan_kernel.h"

namespace mapsc::check {

/// Why the kernel cannot run on copies of its buffers, if it cannot.
std::optional<ir::Refusal> obstacle(const KernelPlan &plan);

/// In place of emit::toCuda, for a kernel with no obstacle.
std::string toAuditedCuda(ir::Kernel &kernel, const KernelPlan &plan, analysis::Algebra &algebra,
                          const clang::SourceManager &sources, llvm::StringRef space);

} // namespace mapsc::check
