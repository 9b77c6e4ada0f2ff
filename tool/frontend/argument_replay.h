// Has Clang parse the arguments of attributes where the names in them are in scope.
//
// Where an attribute stands, later parameters and members are not yet declared. So its tokens are fed to the parser
// again, inside a static_assert at the start of the kernel's body or at the end of the struct. Clang then checks the
// arguments, reports errors at their own columns, and instantiates them with the template. Those of a
// statement's attribute go into a `clang::annotate` beside it, so they see nothing that the statement declares.
#pragma once

#include "frontend/attributes.h"

#include <clang/Sema/Sema.h>

namespace mapsc::frontend {

class ArgumentReplay {
public:
  explicit ArgumentReplay(const Attributes &attributes) : attributes_(attributes) {}

  /// Takes every token on its way to the parser, and may put others before it.
  void watch(clang::Token &token, clang::Sema &sema);

private:
  void watchStatement(clang::Token &token, clang::Preprocessor &preprocessor);

  const Attributes &attributes_;
  bool afterBrace_ = false;
  /// A statement's attribute in the current `[[ ]]`, and how many of those brackets have closed since.
  const Attribute *pending_ = nullptr;
  int closed_ = 0;
  /// How many braces are open, and how many were when each struct that is still open began.
  int depth_ = 0;
  llvm::DenseMap<const clang::DeclContext *, int> bodyDepth_;
};

/// The attributes on parameter `index` of a kernel as written, or on the kernel itself where there is no index.
/// Where declarations repeat an attribute, the definition's counts, and then the latest.
llvm::SmallVector<std::pair<const Attribute *, const clang::FunctionDecl *>>
attributesOfKernel(const Attributes &attributes, const clang::FunctionDecl &kernel, std::optional<unsigned> index);

/// The arguments of `attribute` in a kernel's definition or a struct, or nothing where they could not be replayed.
std::optional<std::vector<clang::Expr *>> replayedArguments(const Attribute &attribute,
                                                            const clang::DeclContext &owner);
/// The same for an attribute on a statement of `function`.
std::optional<std::vector<clang::Expr *>> replayedArguments(const Attribute &attribute, const clang::Stmt &statement,
                                                            const clang::FunctionDecl &function);

} // namespace mapsc::frontend
