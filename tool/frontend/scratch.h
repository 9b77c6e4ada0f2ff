// The arguments of `scratch`.
#pragma once

#include "frontend/iterate.h"

namespace mapsc::frontend {

/// The `scratch` on a statement, or null.
const Attribute *scratchOn(const clang::Stmt &statement, const Attributes &attributes);

/// Reports each argument that is no pointer, or that cannot be evaluated where the statement ends.
void checkScratch(const LoopInstance &instance, const HostCode &host);

/// The text of a lambda that discards the statement's scratch buffers. There is none without the attribute, and none,
/// with a warning, where its arguments cannot be copied.
std::optional<std::string> discarder(llvm::ArrayRef<LoopInstance> instances, const HostCode &host);

} // namespace mapsc::frontend
