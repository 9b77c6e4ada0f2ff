// The kernel pipeline: one kernel's AST in, its generated CUDA out.
#pragma once

#include "frontend/claims.h"
#include "ir/kernel.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <optional>
#include <string>

namespace mapsc {

struct KernelOptions {
  /// Whether products and sums may be fused, as nvcc's --fmad says.
  bool contract = true;
  bool explain = false;
  /// Whether leaving the kernel as it is deserves a warning. Unannotated kernels get a remark under `explain`.
  bool annotated = true;
  /// Some `iterate` loop launches it.
  bool looped = false;
  /// Prints the IR after each pass on stderr.
  bool printIr = false;
  /// Makes each launch test the kernel's claims, and compare its results with the original's. Nothing is contracted
  /// then, since two compilers would not fuse the same products.
  bool check = false;
  /// Stages whatever loads can be, as if every array were claimed to be a block and a permutation.
  bool stagesAll = false;
  /// Looks for rows of edges, as if every array were claimed to be part of a sparse structure.
  bool findsRows = false;
};

/// Says whether nvcc's device pass may see a declaration differently from this parse, and where that is decided.
using CompilerDependence = llvm::function_ref<std::optional<clang::SourceLocation>(const clang::Decl &)>;

/// Fills `kernel`, or says why it must be left as it is.
std::optional<ir::Refusal> lowerKernel(const clang::FunctionDecl &function, const frontend::KernelClaims &claims,
                                       ir::Kernel &kernel, CompilerDependence dependsOnCompiler);

struct CompiledKernel {
  /// `namespace <name> { ... const maps::Kernel kernel ... }`, which belongs after all the user's code and after
  /// <maps/launcher.h>.
  std::string text;
  /// The namespace has a `Fusible`; and that has an interior, so that a pass can be built around it.
  bool fusible = false, resident = false;
};

/// Checks the claims of a kernel definition that is not dependent, and reports through its ASTContext's diagnostics.
/// Returns nothing where the kernel is left as it is or has an error.
std::optional<CompiledKernel> compileKernel(const clang::FunctionDecl &kernel, const frontend::KernelClaims &claims,
                                            llvm::StringRef name, const KernelOptions &options,
                                            CompilerDependence dependsOnCompiler);

} // namespace mapsc
