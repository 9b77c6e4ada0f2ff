#include "rewrite/token_log.h"

#include "rewrite/raw_tokens.h"

using namespace clang;

namespace mapsc::rewrite {

void TokenLog::record(const Token &token) {
  if (token.isOneOf(tok::annot_pragma_openmp, tok::annot_pragma_openmp_end))
    inOpenMpPragma_ = token.is(tok::annot_pragma_openmp);
  if (inOpenMpPragma_ || token.isAnnotation() || token.is(tok::eof)) return;
  unsigned position = tokens_.size();
  SourceRange text = preprocessor_.getSourceManager().getExpansionRange(token.getLocation()).getAsRange();
  if (origins_.empty() || origins_.back().text.getBegin() != text.getBegin())
    origins_.push_back({{position, position}, text, token.getLocation().isMacroID()});
  Origin &origin = origins_.back();
  origin.tokens.last = position;
  // A macro may expand to the name of another, which takes its arguments from the file.
  origin.text.setEnd(std::max(origin.text.getEnd(), text.getEnd()));
  tokens_.push_back(token);
  positions_[token.getLocation()] = position;
  originIndex_.push_back(origins_.size() - 1);
}

std::optional<Span> TokenLog::span(SourceRange range) const {
  auto first = positions_.find(range.getBegin()), last = positions_.find(range.getEnd());
  if (first == positions_.end() || last == positions_.end() || first->second > last->second) return std::nullopt;
  return Span{first->second, last->second};
}

std::optional<Span> TokenLog::statementSpan(SourceRange range) const {
  std::optional<Span> result = span(range);
  if (!result) return std::nullopt;
  unsigned &first = result->first;
  while (first >= 2 && tokens_[first - 1].is(tok::r_square) && tokens_[first - 2].is(tok::r_square)) {
    int depth = 0;
    do {
      --first;
      depth += tokens_[first].is(tok::r_square) - tokens_[first].is(tok::l_square);
    } while (depth > 0 && first > 0);
  }
  return result;
}

bool TokenLog::canWriteOut(const Origin &macro) const {
  if (withEffects_.contains(macro.text.getBegin())) return false;
  for (const std::vector<Token> &line : rawLines(macro.text, preprocessor_))
    if (line.front().is(tok::hash)) return false;
  // The name of a macro in its own expansion would expand once more.
  for (unsigned position = macro.tokens.first; position <= macro.tokens.last; ++position) {
    const Token &token = tokens_[position];
    if (!token.isExpandDisabled()) continue;
    const MacroInfo *definition = preprocessor_.getMacroInfo(token.getIdentifierInfo());
    if (!definition || definition->isFunctionLike() || definition->getNumTokens() != 1) return false;
    if (definition->getReplacementToken(0).getIdentifierInfo() != token.getIdentifierInfo()) return false;
  }
  return true;
}

std::string TokenLog::spacedText(unsigned position) const {
  const Token &token = tokens_[position];
  auto standsApart = [](const Token &token) {
    return token.isOneOf(tok::l_paren, tok::r_paren, tok::l_square, tok::r_square, tok::comma, tok::semi);
  };
  bool wasAdjacent = position > 0 && tokens_[position - 1].getEndLoc() == token.getLocation() &&
                     originIndex_[position - 1] == originIndex_[position];
  bool joins = position > 0 && (wasAdjacent || standsApart(token) || standsApart(tokens_[position - 1]));
  return (joins && !token.hasLeadingSpace() ? "" : " ") + preprocessor_.getSpelling(token);
}

std::string TokenLog::text(Span span) const {
  std::string text = preprocessor_.getSpelling(tokens_[span.first]);
  for (unsigned position = span.first + 1; position <= span.last; ++position) text += spacedText(position);
  return text;
}

void TokenLog::PragmaDirective(SourceLocation where, PragmaIntroducerKind introducer) {
  if (!inUserFile_) return;
  Pragma &pragma = pragmas_[tokens_.size()];
  // The text of a _Pragma is not at hand, so it is taken for the worst.
  bool openMp = introducer != PIK_HashPragma || llvm::any_of(restOfLine(where, preprocessor_), [](const Token &token) {
                  return isWord(token, "omp") || isWord(token, "acc");
                });
  pragma = std::max(pragma, openMp ? Pragma::OpenMp : Pragma::Hint);
}

void TokenLog::MacroExpands(const Token &name, const MacroDefinition &, SourceRange, const MacroArgs *) {
  if (inUserFile_ && (name.getIdentifierInfo()->isStr("_Pragma") || name.getIdentifierInfo()->isStr("__COUNTER__")))
    withEffects_.insert(preprocessor_.getSourceManager().getExpansionLoc(name.getLocation()));
}

} // namespace mapsc::rewrite
