// --fix: puts suggested text into the user's files.
#pragma once

#include <clang/Basic/Diagnostic.h>
#include <llvm/Support/Error.h>

namespace mapsc::suggest {

/// Every other byte stays, and so do permissions and symbolic links. No file changes until all have been written.
llvm::Error applyInsertions(llvm::ArrayRef<clang::FixItHint> insertions, const clang::SourceManager &sources);

} // namespace mapsc::suggest
