// Keeps a rewritten inline function or template apart from the copies in other files, of which the linker keeps one.
#pragma once

#include "rewrite/edits.h"

#include <clang/AST/Decl.h>

namespace mapsc::frontend {

/// The edits that make calls from this file reach this file's body of the function: none if they do already, and
/// nothing if no edit can. `tag` must differ between the files of a program.
std::optional<std::vector<rewrite::Edit>> ownCopy(const clang::FunctionDecl &function, const rewrite::Edits &edits,
                                                  llvm::StringRef tag);

} // namespace mapsc::frontend
