// The access-pattern attributes of one kernel, as the user wrote them.
#pragma once

#include <clang/AST/Decl.h>
#include <clang/AST/Expr.h>

#include <vector>

namespace mapsc::frontend {

enum class ClaimKind {
  Block,
  Permutation,
  Adjacency,
  Traversal,
  Reassociate,
  Window,
  Injective,
  Shape,
  Irregular,
  Scatter,
  Reductive,
  Append
};

struct Claim {
  ClaimKind kind;
  /// The attribute, from `maps` to its last token.
  clang::SourceRange range;
  /// Integer expressions, already instantiated. They refer to the parameters of the kernel's definition.
  std::vector<const clang::Expr *> arguments;
};

/// The claims on one pointer: a parameter, or a member of a struct passed by value.
struct PointerClaims {
  const clang::ParmVarDecl *parameter;
  /// Where the pointer lies in the parameter, in bytes.
  unsigned offset = 0;
  /// The parameter or the member that carries the attributes.
  const clang::ValueDecl *declaration;
  std::vector<Claim> claims;
};

struct KernelClaims {
  std::vector<PointerClaims> pointers;
  /// `shape` on the kernel itself.
  std::vector<Claim> defaults;
};

} // namespace mapsc::frontend
