// The user's files as one text that compiles from any folder.
#pragma once

#include "rewrite/edits.h"

#include <clang/Basic/FileEntry.h>

namespace mapsc::rewrite {

/// One #include in the user's files that the preprocessor acted on.
struct Inclusion {
  clang::SourceLocation hash;
  clang::FileEntryRef file;
  /// Whether another file of that name could be found from the output's folder, or none.
  bool isQuoted;
  bool isSystem;
  /// Invalid where a guard or `#pragma once` kept the file out.
  clang::FileID entered;
};

class Includes : public clang::PPCallbacks {
public:
  explicit Includes(clang::Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

  /// The main file with the replacements made. Headers that have any are copied in, and quoted includes get absolute
  /// paths. #line directives keep every line's number and file name.
  std::string flatten(Replacements replacements) const;

  void InclusionDirective(clang::SourceLocation hash, const clang::Token &, llvm::StringRef, bool isAngled,
                          clang::CharSourceRange, clang::OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef,
                          const clang::Module *, bool, clang::SrcMgr::CharacteristicKind kind) override;
  void LexedFileChanged(clang::FileID file, LexedFileChangeReason reason, clang::SrcMgr::CharacteristicKind,
                        clang::FileID, clang::SourceLocation) override;

private:
  clang::Preprocessor &preprocessor_;
  std::vector<Inclusion> inclusions_;
};

/// A C++ string literal for any text.
std::string stringLiteral(llvm::StringRef text);

} // namespace mapsc::rewrite
