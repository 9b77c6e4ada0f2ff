#include "frontend/dependence.h"

#include "rewrite/raw_tokens.h"

#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/SetVector.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

using Pass = Dependence::Pass;
using rewrite::isWord;

/// The first pass of nvcc in which a predefined macro differs from this parse's.
std::optional<Pass> predefinedDifference(StringRef name) {
  static constexpr StringRef ofCompiler[] = {
      "__NVCC",    "__CUDACC_", "__clang",       "__CUDA__",      "__CUDA_ARCH_LIST__", "__llvm__",
      "__NVPTX__", "__GNUC",    "__has_feature", "__has_builtin", "__has_extension",    "__has_attribute"};
  static constexpr StringRef ofDevice[] = {"__CUDA_ARCH", "NV_IF_TARGET", "NV_IF_ELSE_TARGET", "NV_DISPATCH_TARGET",
                                           "CUB_PTX_ARCH"};
  auto begins = [&](StringRef prefix) { return name.starts_with(prefix); };
  if (llvm::any_of(ofCompiler, begins)) return Pass::Host;
  if (llvm::any_of(ofDevice, begins)) return Pass::Device;
  return std::nullopt;
}

/// Whether `__CUDACC__` alone settles a condition, as in `defined(__CUDACC__) || defined(__NVCC__)`.
bool settledByCudacc(ArrayRef<Token> condition) {
  bool onlyAlternatives = llvm::all_of(condition, [](const Token &token) {
    return token.isOneOf(tok::raw_identifier, tok::l_paren, tok::r_paren, tok::pipepipe);
  });
  return onlyAlternatives && llvm::any_of(condition, [](const Token &token) { return isWord(token, "__CUDACC__"); });
}

/// Whether `line[index]` is only asked whether it is defined.
bool isOperandOfDefined(ArrayRef<Token> line, size_t index) {
  const Token &before = line[index - (line[index - 1].is(tok::l_paren) ? 2 : 1)];
  return isWord(before, "defined") || isWord(before, "ifdef") || isWord(before, "ifndef");
}

bool isDirective(ArrayRef<Token> line) { return line.front().is(tok::hash); }

bool declaresFunction(const Token &before, const Token &name, const Token &after) {
  bool followsType = before.is(tok::raw_identifier) && !isWord(before, "return") && !isWord(before, "else");
  return followsType && name.is(tok::raw_identifier) && after.isOneOf(tok::l_paren, tok::less);
}

} // namespace

void Dependence::widen(MaybeCause &cause, const MaybeCause &other) {
  if (other && (!cause || other->pass < cause->pass)) cause = other;
}

Dependence::MaybeCause Dependence::causeOf(const IdentifierInfo &name, SourceLocation use) const {
  // The prelude defines it as nvcc does.
  if (name.isStr("__NVCC__") && name.hasMacroDefinition()) return std::nullopt;
  if (std::optional<Pass> pass = predefinedDifference(name.getName())) return Cause{use, *pass};
  return tainted_.lookup(&name);
}

Dependence::MaybeCause Dependence::enclosingCause() const {
  MaybeCause cause;
  for (const auto &conditional : open_) widen(cause, conditional.second);
  return cause;
}

void Dependence::open(SourceLocation where) {
  open_.emplace_back(where, std::nullopt);
  test(where);
}

void Dependence::test(SourceLocation where) {
  if (open_.empty() || preprocessor_.getSourceManager().isInSystemHeader(where)) return;
  std::vector<Token> line = rewrite::restOfLine(where, preprocessor_);
  if (settledByCudacc(line)) return;
  llvm::SetVector<const IdentifierInfo *> names;
  for (size_t index = 1; index < line.size(); ++index) {
    if (line[index].isNot(tok::raw_identifier)) continue;
    // Both compilers define it, with different values.
    if (isWord(line[index], "__GNUC__") && (line.size() == 2 || isOperandOfDefined(line, index))) continue;
    names.insert(preprocessor_.getIdentifierInfo(line[index].getRawIdentifier()));
  }
  // The list grows by the names in each macro's body.
  for (size_t index = 0; index < names.size(); ++index) {
    widen(open_.back().second, causeOf(*names[index], where));
    if (const MacroInfo *macro = preprocessor_.getMacroInfo(names[index]))
      for (const Token &token : macro->tokens())
        if (token.is(tok::identifier)) names.insert(token.getIdentifierInfo());
  }
}

void Dependence::Endif(SourceLocation where, SourceLocation) {
  if (open_.empty()) return;
  auto [begin, cause] = open_.back();
  open_.pop_back();
  lastClosed_ = {where, cause};
  if (!cause) return;
  // Macros are followed to their uses, and hints change no result.
  auto matters = [](const std::vector<Token> &line) {
    return !isDirective(line) || (line.size() > 2 && (isWord(line[1], "include") || isWord(line[2], "pack")));
  };
  if (llvm::any_of(llvm::drop_begin(rewrite::rawLines({begin, where}, preprocessor_)), matters))
    regions_.push_back({{begin, where}, *cause});
}

void Dependence::SourceRangeSkipped(SourceRange range, SourceLocation lastDirective) {
  if (preprocessor_.getSourceManager().isInSystemHeader(range.getBegin())) return;
  MaybeCause cause = enclosingCause();
  if (lastClosed_.first == lastDirective) widen(cause, lastClosed_.second);
  if (!cause) return;
  for (const std::vector<Token> &line : rewrite::rawLines(range, preprocessor_)) {
    bool namesMacro = isDirective(line) && line.size() > 2 && line[2].is(tok::raw_identifier) &&
                      (isWord(line[1], "define") || isWord(line[1], "undef"));
    if (namesMacro) widen(tainted_[preprocessor_.getIdentifierInfo(line[2].getRawIdentifier())], cause);
    if (cause->pass == Pass::Host) llvm::append_range(unseen_, line);
    for (size_t index = 1; index + 1 < line.size(); ++index)
      if (!isDirective(line) && declaresFunction(line[index - 1], line[index], line[index + 1]))
        widen(declaredUnseen_[line[index].getRawIdentifier()], cause);
  }
}

void Dependence::taint(const Token &name) {
  if (preprocessor_.getSourceManager().isInSystemHeader(name.getLocation())) return;
  if (MaybeCause cause = enclosingCause()) widen(tainted_[name.getIdentifierInfo()], cause);
}

void Dependence::MacroExpands(const Token &name, const MacroDefinition &, SourceRange, const MacroArgs *) {
  if (!preprocessor_.isParsingIfOrElifDirective() &&
      !preprocessor_.getSourceManager().isInSystemHeader(name.getLocation()))
    scan(name);
}

void Dependence::scan(const Token &token) {
  if (token.isNot(tok::identifier)) return;
  SourceLocation use = preprocessor_.getSourceManager().getExpansionLoc(token.getLocation());
  if (MaybeCause cause = causeOf(*token.getIdentifierInfo(), use)) regions_.push_back({use, *cause});
}

std::optional<SourceLocation> Dependence::of(SourceRange range, Pass pass) const {
  if (range.isInvalid()) return std::nullopt;
  const SourceManager &sources = preprocessor_.getSourceManager();
  range = sources.getExpansionRange(range).getAsRange();
  // A library gives the same results under either compiler, wherever it was included.
  if (sources.isInSystemHeader(range.getBegin())) return std::nullopt;
  for (const Region &region : regions_)
    if (region.cause.pass <= pass && !sources.isBeforeInTranslationUnit(range.getEnd(), region.range.getBegin()) &&
        !sources.isBeforeInTranslationUnit(region.range.getEnd(), range.getBegin()))
      return region.cause.where;
  return std::nullopt;
}

std::optional<SourceLocation> Dependence::of(const Decl &declaration, Pass pass) const {
  const auto *function = dyn_cast<FunctionDecl>(&declaration);
  if (function && function->getIdentifier() &&
      !preprocessor_.getSourceManager().isInSystemHeader(function->getLocation()))
    if (MaybeCause cause = declaredUnseen_.lookup(function->getName()); cause && cause->pass <= pass)
      return cause->where;
  return of(declaration.getSourceRange(), pass);
}

std::vector<StringRef> Dependence::macros() const {
  std::vector<StringRef> names;
  for (const auto &entry : tainted_) names.push_back(entry.first->getName());
  return names;
}

} // namespace mapsc::frontend
