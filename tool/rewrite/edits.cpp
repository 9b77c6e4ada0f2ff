#include "rewrite/edits.h"

#include <clang/Lex/Preprocessor.h>

using namespace clang;

namespace mapsc::rewrite {
namespace {

struct TokenChange {
  std::string before, after;
  bool removed = false;
};

using Changes = std::map<unsigned, TokenChange>;

Changes changesByToken(const std::set<Edit> &edits) {
  std::vector<Edit> outermostFirst(edits.begin(), edits.end());
  llvm::sort(outermostFirst, [](const Edit &a, const Edit &b) {
    return std::tie(a.span.first, b.span.last, a) < std::tie(b.span.first, a.span.last, b);
  });
  Changes changes;
  for (const Edit &edit : outermostFirst) {
    if (!edit.before.empty()) changes[edit.span.first].before += edit.before;
    if (!edit.after.empty()) changes[edit.span.last].after.insert(0, edit.after);
    if (edit.replaces)
      for (unsigned position = edit.span.first; position <= edit.span.last; ++position)
        changes[position].removed = true;
  }
  return changes;
}

/// A macro's expansion with the changes in it. Tokens from its arguments stay on their lines.
std::string writeOut(const TokenLog::Origin &macro, const Changes &changes, const TokenLog &tokens,
                     const SourceManager &sources) {
  std::string text;
  unsigned line = sources.getSpellingLineNumber(macro.text.getBegin());
  auto advanceTo = [&](SourceLocation where) {
    for (unsigned target = sources.getSpellingLineNumber(where); line < target; ++line) text += '\n';
  };
  for (unsigned position = macro.tokens.first; position <= macro.tokens.last; ++position) {
    advanceTo(sources.getFileLoc(tokens[position].getLocation()));
    std::string spaced = tokens.spacedText(position);
    StringRef spelling = StringRef(spaced).ltrim(' ');
    line += spelling.count('\n');
    auto change = changes.find(position);
    if (change == changes.end())
      text += spaced;
    else
      text += " " + change->second.before + (change->second.removed ? "" : spelling.str()) + change->second.after;
  }
  advanceTo(macro.text.getEnd());
  return text + " ";
}

} // namespace

bool canInline(FileID file, const SourceManager &sources) {
  if (file == sources.getMainFileID()) return true;
  SourceLocation include = sources.getIncludeLoc(file);
  return include.isValid() && !sources.isInSystemHeader(include) && sources.getFileEntryRefForID(file) &&
         canInline(sources.getFileID(sources.getExpansionLoc(include)), sources);
}

Edit Edits::prefixStatement(Span statement, std::string prefix) const {
  if (tokens_.pragmaBefore(statement.first) == TokenLog::Pragma::None)
    return {statement, Edit::Layer::Statement, std::move(prefix), ""};
  // As the widest edit that ends on the token before the pragma, this comes after all others there.
  return {{0, statement.first - 1}, Edit::Layer::Statement, "", " " + prefix};
}

bool Edits::canWriteOut(const TokenLog::Origin &macro) const {
  return tokens_.canWriteOut(macro) && !varies_(macro.text);
}

bool Edits::canChange(unsigned position, bool onEdge) const {
  const TokenLog::Origin &origin = tokens_.originOf(position);
  const SourceManager &sources = preprocessor_.getSourceManager();
  return canInline(sources.getFileID(origin.text.getBegin()), sources) &&
         (!origin.isMacro || onEdge || canWriteOut(origin));
}

bool Edits::allows(const Edit &edit) const {
  // A macro of the user's would expand in the new text.
  for (StringRef text : {StringRef(edit.before), StringRef(edit.after)})
    while (text.contains("maps::")) {
      text = text.split("maps::").second;
      StringRef name = text.take_while([](char c) { return isAsciiIdentifierContinue(c); });
      if (preprocessor_.getIdentifierInfo(name)->hadMacroDefinition()) return false;
    }
  auto [first, last] = edit.span;
  if (edit.replaces)
    return llvm::all_of(llvm::seq_inclusive(first, last), [&](unsigned p) { return canChange(p, false); });
  return (edit.before.empty() || canChange(first, first == tokens_.originOf(first).tokens.first)) &&
         (edit.after.empty() || canChange(last, last == tokens_.originOf(last).tokens.last));
}

Replacements Edits::replacements() const {
  const SourceManager &sources = preprocessor_.getSourceManager();
  Changes changes = changesByToken(edits_);
  Replacements result;
  for (auto next = changes.begin(); next != changes.end();) {
    const TokenLog::Origin &origin = tokens_.originOf(next->first);
    auto own = llvm::make_range(next, changes.upper_bound(origin.tokens.last));
    next = own.end();

    auto [file, begin] = sources.getDecomposedLoc(origin.text.getBegin());
    unsigned end = sources.getFileOffset(origin.text.getEnd()) +
                   Lexer::MeasureTokenLength(origin.text.getEnd(), sources, preprocessor_.getLangOpts());
    auto isInterior = [&](const Changes::value_type &entry) {
      const auto &[position, change] = entry;
      return change.removed || (!change.before.empty() && position != origin.tokens.first) ||
             (!change.after.empty() && position != origin.tokens.last);
    };
    if (origin.isMacro && llvm::any_of(own, isInterior)) {
      result[file].push_back({begin, end, writeOut(origin, changes, tokens_, sources)});
      continue;
    }
    for (const auto &[position, change] : own) {
      // `:` and `::` must not run together.
      bool afterColon = begin > 0 && sources.getBufferData(file)[begin - 1] == ':';
      if (!change.before.empty()) result[file].push_back({begin, begin, (afterColon ? " " : "") + change.before});
      if (change.removed) result[file].push_back({begin, end, ""});
      if (!change.after.empty()) result[file].push_back({end, end, change.after});
    }
  }
  return result;
}

} // namespace mapsc::rewrite
