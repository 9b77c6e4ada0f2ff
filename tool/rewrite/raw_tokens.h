// The tokens of a file as it is written, with its directives and the branches that the preprocessor skipped.
#pragma once

#include <clang/Lex/Preprocessor.h>

#include <vector>

namespace mapsc::rewrite {

/// The logical lines that begin in `range`, which lies in one file. No line is empty.
inline std::vector<std::vector<clang::Token>> rawLines(clang::SourceRange range,
                                                       const clang::Preprocessor &preprocessor) {
  const clang::SourceManager &sources = preprocessor.getSourceManager();
  auto [file, offset] = sources.getDecomposedLoc(range.getBegin());
  llvm::StringRef text = sources.getBufferData(file);
  clang::Lexer lexer(sources.getLocForStartOfFile(file), preprocessor.getLangOpts(), text.begin(),
                     text.begin() + offset, text.end());
  std::vector<std::vector<clang::Token>> lines;
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    if (token.isAtStartOfLine() && range.getEnd() < token.getLocation()) break;
    if (token.isAtStartOfLine() || lines.empty()) lines.emplace_back();
    lines.back().push_back(token);
  }
  return lines;
}

/// The tokens from the one at `first` to the end of its logical line.
inline std::vector<clang::Token> restOfLine(clang::SourceLocation first, const clang::Preprocessor &preprocessor) {
  return rawLines(first, preprocessor).front();
}

inline bool isWord(const clang::Token &token, llvm::StringRef word) {
  return token.is(clang::tok::raw_identifier) && token.getRawIdentifier() == word;
}

} // namespace mapsc::rewrite
