// From a kernel's attributes to its claims.
#pragma once

#include "frontend/attributes.h"

#include <clang/Sema/Sema.h>

namespace mapsc::frontend {

struct Annotations {
  /// Whether the kernel, a parameter or a member of one has any attribute.
  bool any = false;
  KernelClaims claims;
  /// An attribute that keeps the kernel from being compiled, and why.
  const Attribute *obstacle = nullptr;
  std::string reason;
};

/// Reads and checks the attributes of a kernel, from all its declarations. The claims mean something only for a
/// definition that is not dependent; anything else is checked as far as it can be.
Annotations readClaims(const clang::FunctionDecl &kernel, const Attributes &attributes, clang::Sema &sema,
                       Reporter &reporter);

/// Checks the attributes on a struct's members, whether or not a kernel takes it.
void checkMembers(const clang::RecordDecl &record, const Attributes &attributes, clang::Sema &sema, Reporter &reporter);

} // namespace mapsc::frontend
