// The tokens of the user's files, as the parser received them.
#pragma once

#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

#include <optional>
#include <vector>

namespace mapsc::rewrite {

/// The first and the last token of a construct, as positions in the log.
struct Span {
  unsigned first, last;
  auto operator<=>(const Span &) const = default;
};

class TokenLog : public clang::PPCallbacks {
public:
  /// The tokens that come from one stretch of a file: a plain token, or all that an outermost macro expands to.
  struct Origin {
    Span tokens;
    clang::SourceRange text;
    bool isMacro;
  };
  enum class Pragma { None, Hint, OpenMp };

  explicit TokenLog(const clang::Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

  bool inUserFile() const { return inUserFile_; }
  void record(const clang::Token &token);

  const clang::Token &operator[](unsigned position) const { return tokens_[position]; }
  /// Nothing where either end lies in a system header, or is half of a `>>`.
  std::optional<Span> span(clang::SourceRange range) const;
  /// The same, from the statement's first attribute on.
  std::optional<Span> statementSpan(clang::SourceRange range) const;
  const Origin &originOf(unsigned position) const { return origins_[originIndex_[position]]; }
  /// The #pragma that stands right before a token.
  Pragma pragmaBefore(unsigned position) const { return pragmas_.lookup(position); }
  /// Whether a macro's tokens may stand in its place, with the same meaning.
  bool canWriteOut(const Origin &macro) const;

  /// The token's text, with a space before it where it needs one or had one.
  std::string spacedText(unsigned position) const;
  std::string text(Span span) const;

  void FileChanged(clang::SourceLocation, FileChangeReason, clang::SrcMgr::CharacteristicKind kind,
                   clang::FileID) override {
    inUserFile_ = !clang::SrcMgr::isSystem(kind);
  }
  void PragmaDirective(clang::SourceLocation where, clang::PragmaIntroducerKind introducer) override;
  void MacroExpands(const clang::Token &name, const clang::MacroDefinition &, clang::SourceRange,
                    const clang::MacroArgs *) override;

private:
  const clang::Preprocessor &preprocessor_;
  bool inUserFile_ = true;
  bool inOpenMpPragma_ = false;
  std::vector<clang::Token> tokens_;
  llvm::DenseMap<clang::SourceLocation, unsigned> positions_;
  std::vector<Origin> origins_;
  std::vector<unsigned> originIndex_;
  llvm::DenseMap<unsigned, Pragma> pragmas_;
  /// Macro uses that do more than yield tokens.
  llvm::DenseSet<clang::SourceLocation> withEffects_;
};

} // namespace mapsc::rewrite
