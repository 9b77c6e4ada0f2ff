#include "driver/compile_kernel.h"

#include <clang/AST/ASTContext.h>

namespace mapsc {

std::optional<std::string> compileKernel(const clang::FunctionDecl &kernel, const frontend::KernelClaims &,
                                         llvm::StringRef, const KernelOptions &options, CompilerDependence) {
  clang::DiagnosticsEngine &diagnostics = kernel.getASTContext().getDiagnostics();
  if (options.annotated)
    diagnostics.Report(kernel.getLocation(),
                       diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Warning, "%0 is left as it is: %1"))
        << &kernel << "mapsc has no schedule for it";
  return std::nullopt;
}

} // namespace mapsc
