// Changes to the user's code, stated on tokens.
//
// An edit may fall inside a macro. That one use of the macro is then replaced by its expansion, with the edit in it,
// so pasting, stringising and the macro's other uses stay as they were.
#pragma once

#include "rewrite/token_log.h"

#include <functional>
#include <map>
#include <set>
#include <string>

namespace mapsc::rewrite {

/// Puts `text` in place of the bytes [begin, end) of a file.
struct Replacement {
  unsigned begin, end;
  std::string text;
};

/// A file that is included twice has two FileIDs, each with its own replacements.
using Replacements = std::map<clang::FileID, std::vector<Replacement>>;

/// Text to put around a construct. Edits nest as their spans do.
struct Edit {
  /// Of two edits on one span, the earlier layer lies outside.
  enum class Layer { Declaration, Statement, Expression, Operand };

  Span span;
  Layer layer;
  std::string before, after;
  /// Whether the span's own tokens go.
  bool replaces = false;

  auto operator<=>(const Edit &) const = default;
};

class Edits {
public:
  /// Says whether a range may mean something else to nvcc, so that its macros must stay macros.
  using Varies = std::function<bool(clang::SourceRange)>;

  Edits(const TokenLog &tokens, const clang::Preprocessor &preprocessor, Varies varies)
      : tokens_(tokens), preprocessor_(preprocessor), varies_(std::move(varies)) {}

  const TokenLog &tokens() const { return tokens_; }

  /// Puts `prefix` before a statement, its attributes and its pragmas.
  Edit prefixStatement(Span statement, std::string prefix) const;

  bool allows(const Edit &edit) const;
  /// The edit must be allowed. Adding it again, as each instantiation of a template does, changes nothing.
  void add(Edit edit) { edits_.insert(std::move(edit)); }

  /// No replacement changes the number of lines.
  Replacements replacements() const;

private:
  bool canChange(unsigned position, bool onEdge) const;
  bool canWriteOut(const TokenLog::Origin &macro) const;

  const TokenLog &tokens_;
  const clang::Preprocessor &preprocessor_;
  Varies varies_;
  std::set<Edit> edits_;
};

/// Whether the output can hold its own copy of the file: each #include that leads to it is in the user's files.
bool canInline(clang::FileID file, const clang::SourceManager &sources);

} // namespace mapsc::rewrite
