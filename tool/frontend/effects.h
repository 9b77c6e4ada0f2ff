// Whether host code could notice that launches are queued.
#pragma once

#include "frontend/dependence.h"

#include <clang/AST/ExprCXX.h>

namespace mapsc::frontend {

/// What one node of the AST does itself, apart from its children.
struct Calls {
  /// The functions that it is known to call.
  llvm::SmallVector<const clang::FunctionDecl *, 2> functions;
  /// Code that it runs, and that is written elsewhere or nowhere: default arguments, for one.
  llvm::SmallVector<const clang::Stmt *, 1> implied;
  /// It does something that cannot be followed: an indirect call, a launch, assembly, or a signal to another thread.
  bool unknown = false;
};

Calls callsOf(const clang::Stmt &node);

/// The children of a node that run when it does.
llvm::SmallVector<const clang::Stmt *> evaluatedChildren(const clang::Stmt &node);

/// Code is harmless if it cannot reach CUDA, other than to ask for the last error, nor tell another thread to.
class Effects {
public:
  explicit Effects(const Dependence &dependence) : dependence_(dependence) {}

  bool isHarmless(const clang::FunctionDecl &function);
  bool isHarmless(const clang::Stmt &statement);

private:
  bool follow(const clang::FunctionDecl &function);
  bool follow(const clang::Stmt &node);
  bool followDefinition(const clang::FunctionDecl &definition);
  bool settle(bool harmless);

  const Dependence &dependence_;
  llvm::DenseMap<const clang::FunctionDecl *, bool> known_;
  /// The functions met in this search. They are taken as harmless meanwhile, which ends recursion.
  llvm::DenseSet<const clang::FunctionDecl *> assumed_;
};

} // namespace mapsc::frontend
