#include "frontend/argument_replay.h"

#include <clang/AST/DeclTemplate.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

/// Appends `static_assert(sizeof(static_cast<char (*)(...)>(nullptr)(arguments)));`.
void appendAssertion(std::vector<Token> &tokens, const Attribute &attribute, ArrayRef<Token> arguments,
                     Preprocessor &preprocessor) {
  auto append = [&](SourceLocation location, std::initializer_list<tok::TokenKind> kinds) {
    for (tok::TokenKind kind : kinds) {
      Token &token = tokens.emplace_back();
      token.startToken();
      token.setKind(kind);
      token.setLocation(location);
      if (const char *keyword = tok::getKeywordSpelling(kind))
        token.setIdentifierInfo(preprocessor.getIdentifierInfo(keyword));
    }
  };
  using namespace tok;
  append(attribute.nameLocation,
         {kw_static_assert, l_paren, kw_sizeof, l_paren, kw_static_cast, less, kw_char, l_paren, star, r_paren, l_paren,
          ellipsis, r_paren, greater, l_paren, kw_nullptr, r_paren, l_paren});
  llvm::append_range(tokens, arguments);
  append(attribute.range.getEnd(), {r_paren, r_paren, r_paren, semi});
}

bool hasExpressions(const Attribute &attribute) {
  return !attribute.arguments.empty() && attribute.kind->mostArguments > 0 &&
         attribute.kind->places & AttributeKind::Pointer;
}

std::vector<const IdentifierInfo *> parameterNames(const FunctionDecl &kernel) {
  std::vector<const IdentifierInfo *> names;
  for (const ParmVarDecl *parameter : kernel.parameters()) names.push_back(parameter->getIdentifier());
  if (const FunctionTemplateDecl *pattern = kernel.getDescribedFunctionTemplate())
    for (const NamedDecl *parameter : *pattern->getTemplateParameters()) names.push_back(parameter->getIdentifier());
  return names;
}

/// A prototype may name its parameters differently. Fails where no name in the definition means the same.
bool renameParameters(std::vector<Token> &tokens, const FunctionDecl &prototype, const FunctionDecl &definition) {
  std::vector from = parameterNames(prototype), to = parameterNames(definition);
  for (auto [index, token] : llvm::enumerate(tokens)) {
    if (token.isNot(tok::identifier)) continue;
    if (index > 0 && tokens[index - 1].isOneOf(tok::period, tok::arrow, tok::coloncolon)) continue;
    size_t position = llvm::find(from, token.getIdentifierInfo()) - from.begin();
    if (position == from.size()) {
      if (llvm::is_contained(to, token.getIdentifierInfo())) return false;
    } else if (position < to.size() && to[position]) {
      token.setIdentifierInfo(const_cast<IdentifierInfo *>(to[position]));
    } else {
      return false;
    }
  }
  return true;
}

std::vector<Token> assertionsFor(const FunctionDecl &kernel, const Attributes &attributes, Preprocessor &preprocessor) {
  auto written = attributesOfKernel(attributes, kernel, std::nullopt);
  for (unsigned index = 0; index < kernel.getNumParams(); ++index)
    written.append(attributesOfKernel(attributes, kernel, index));
  std::vector<Token> tokens;
  for (auto [attribute, declaration] : written) {
    std::vector<Token> arguments = attribute->arguments;
    if (hasExpressions(*attribute) && renameParameters(arguments, *declaration, kernel))
      appendAssertion(tokens, *attribute, arguments, preprocessor);
  }
  return tokens;
}

std::vector<Token> assertionsFor(const RecordDecl &record, const Attributes &attributes, Preprocessor &preprocessor) {
  std::vector<Token> tokens;
  for (const Decl *member : record.noload_decls())
    if (isa<FieldDecl>(member))
      for (const Attribute *attribute : attributes.on(*member))
        if (hasExpressions(*attribute)) appendAssertion(tokens, *attribute, attribute->arguments, preprocessor);
  return tokens;
}

void insertBefore(Token &next, std::vector<Token> tokens, Preprocessor &preprocessor) {
  // A tentative parse has already cached `next`.
  if (tokens.empty() || next.is(tok::eof) || preprocessor.isBacktrackEnabled()) return;
  tokens.push_back(std::exchange(next, tokens.front()));
  auto rest = std::make_unique<Token[]>(tokens.size() - 1);
  std::copy(tokens.begin() + 1, tokens.end(), rest.get());
  preprocessor.EnterTokenStream(std::move(rest), tokens.size() - 1, /*DisableMacroExpansion=*/true,
                                /*IsReinject=*/true);
}

/// These must come first in their block.
bool isFloatingPointPragma(const Token &token) {
  return token.isOneOf(tok::annot_pragma_fp, tok::annot_pragma_fp_contract, tok::annot_pragma_float_control,
                       tok::annot_pragma_fenv_access, tok::annot_pragma_fenv_round);
}

} // namespace

void ArgumentReplay::watch(Token &token, Sema &sema) {
  if (isFloatingPointPragma(token)) return;
  // The parser reads one token ahead, so it has entered a body by the time it asks for the token after the brace.
  bool opensBody = std::exchange(afterBrace_, token.is(tok::l_brace));
  int depth = depth_;
  depth_ += token.is(tok::l_brace) - token.is(tok::r_brace);
  Preprocessor &preprocessor = sema.getPreprocessor();

  if (const auto *kernel = dyn_cast_or_null<FunctionDecl>(sema.CurContext)) {
    if (opensBody && kernel->hasAttr<CUDAGlobalAttr>() && bodyDepth_.try_emplace(kernel, depth).second)
      insertBefore(token, assertionsFor(*kernel, attributes_, preprocessor), preprocessor);
  } else if (const auto *record = dyn_cast_or_null<RecordDecl>(sema.CurContext)) {
    if (opensBody) bodyDepth_.try_emplace(record, depth);
    if (token.is(tok::r_brace) && bodyDepth_.lookup(record) == depth)
      insertBefore(token, assertionsFor(*record, attributes_, preprocessor), preprocessor);
  }
}

SmallVector<std::pair<const Attribute *, const FunctionDecl *>>
attributesOfKernel(const Attributes &attributes, const FunctionDecl &kernel, std::optional<unsigned> index) {
  SmallVector<std::pair<const Attribute *, const FunctionDecl *>> found;
  for (const FunctionDecl *declaration : kernel.redecls()) {
    if (index && *index >= declaration->getNumParams()) continue;
    // An explicit specialisation redeclares an implicit one, which lies where the template does.
    if (declaration != &kernel && declaration->getPrimaryTemplate() &&
        llvm::any_of(declaration->getPrimaryTemplate()->redecls(),
                     [&](const Decl *pattern) { return pattern->getLocation() == declaration->getLocation(); }))
      continue;
    const Decl *carrier = index ? static_cast<const Decl *>(declaration->getParamDecl(*index)) : declaration;
    for (const Attribute *attribute : attributes.on(*carrier))
      if (llvm::none_of(found, [&](auto &other) { return other.first->kind == attribute->kind; }))
        found.emplace_back(attribute, declaration);
  }
  return found;
}

std::optional<std::vector<Expr *>> replayedArguments(const Attribute &attribute, const DeclContext &owner) {
  if (attribute.arguments.empty()) return std::vector<Expr *>();
  for (Decl *member : owner.decls()) {
    auto *assertion = dyn_cast<StaticAssertDecl>(member);
    if (!assertion || assertion->getLocation() != attribute.nameLocation || assertion->isFailed()) continue;
    auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(assertion->getAssertExpr()->IgnoreParenImpCasts());
    if (auto *call = size ? dyn_cast<CallExpr>(size->getArgumentExpr()->IgnoreParens()->IgnoreImplicit()) : nullptr)
      return std::vector<Expr *>(call->getArgs(), call->getArgs() + call->getNumArgs());
  }
  return std::nullopt;
}

} // namespace mapsc::frontend
