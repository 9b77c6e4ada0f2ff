// The declarations outside system headers.
#pragma once

#include <clang/AST/Decl.h>
#include <llvm/ADT/SetVector.h>

namespace mapsc::frontend {

/// Each list holds templates as written and their instantiations, in the order of the source.
struct UserCode {
  /// A kernel's definition, or one of its prototypes where there is none.
  llvm::SetVector<const clang::FunctionDecl *> kernels;
  /// Every definition, those of kernels and lambdas included.
  llvm::SetVector<const clang::FunctionDecl *> functions;
  llvm::SetVector<const clang::RecordDecl *> records;
};

UserCode collectUserCode(clang::ASTContext &context);

/// The one declaration that stands for a function: its definition if there is one.
const clang::FunctionDecl &representative(const clang::FunctionDecl &function);

/// Whether the function's body is compiled for the device, alone or as well as for the host.
bool runsOnDevice(const clang::FunctionDecl &function);

/// Calls `visit` on each statement and expression that belongs to the function itself, and not to a lambda in it.
void forEachStatement(const clang::Stmt *root, llvm::function_ref<void(const clang::Stmt &)> visit);

} // namespace mapsc::frontend
