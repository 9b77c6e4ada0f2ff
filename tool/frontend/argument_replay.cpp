#include "frontend/argument_replay.h"

#include "frontend/user_code.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

void append(std::vector<Token> &tokens, SourceLocation location, std::initializer_list<tok::TokenKind> kinds,
            Preprocessor &preprocessor) {
  for (tok::TokenKind kind : kinds) {
    Token &token = tokens.emplace_back();
    token.startToken();
    token.setKind(kind);
    token.setLocation(location);
    if (const char *keyword = tok::getKeywordSpelling(kind))
      token.setIdentifierInfo(preprocessor.getIdentifierInfo(keyword));
  }
}

/// Appends `sizeof(static_cast<char (*)(...)>(nullptr)(arguments))`.
void appendSize(std::vector<Token> &tokens, const Attribute &attribute, ArrayRef<Token> arguments,
                Preprocessor &preprocessor) {
  using namespace tok;
  append(tokens, attribute.nameLocation,
         {kw_sizeof, l_paren, kw_static_cast, less, kw_char, l_paren, star, r_paren, l_paren, ellipsis, r_paren,
          greater, l_paren, kw_nullptr, r_paren, l_paren},
         preprocessor);
  llvm::append_range(tokens, arguments);
  append(tokens, attribute.range.getEnd(), {r_paren, r_paren}, preprocessor);
}

std::optional<std::vector<Expr *>> argumentsInSize(Expr &expression) {
  auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(expression.IgnoreParenImpCasts());
  auto *call = size ? dyn_cast<CallExpr>(size->getArgumentExpr()->IgnoreParens()->IgnoreImplicit()) : nullptr;
  if (!call) return std::nullopt;
  return std::vector<Expr *>(call->getArgs(), call->getArgs() + call->getNumArgs());
}

/// Appends `static_assert(sizeof(...));`.
void appendAssertion(std::vector<Token> &tokens, const Attribute &attribute, ArrayRef<Token> arguments,
                     Preprocessor &preprocessor) {
  append(tokens, attribute.nameLocation, {tok::kw_static_assert, tok::l_paren}, preprocessor);
  appendSize(tokens, attribute, arguments, preprocessor);
  append(tokens, attribute.range.getEnd(), {tok::r_paren, tok::semi}, preprocessor);
}

/// `[[clang::annotate("", sizeof(...))]]`, for which Clang generates no code on a statement.
std::vector<Token> annotationFor(const Attribute &attribute, Preprocessor &preprocessor) {
  using namespace tok;
  std::vector<Token> tokens;
  append(tokens, attribute.nameLocation, {l_square, l_square, identifier}, preprocessor);
  tokens.back().setIdentifierInfo(preprocessor.getIdentifierInfo("clang"));
  append(tokens, attribute.nameLocation, {coloncolon, identifier}, preprocessor);
  tokens.back().setIdentifierInfo(preprocessor.getIdentifierInfo("annotate"));
  append(tokens, attribute.nameLocation, {l_paren, string_literal}, preprocessor);
  preprocessor.CreateString("\"\"", tokens.back());
  append(tokens, attribute.nameLocation, {comma}, preprocessor);
  appendSize(tokens, attribute, attribute.arguments, preprocessor);
  append(tokens, attribute.range.getEnd(), {r_paren, r_square, r_square}, preprocessor);
  return tokens;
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

void ArgumentReplay::watchStatement(Token &token, Preprocessor &preprocessor) {
  if (pending_ && closed_ == 2) {
    const Attribute &attribute = *std::exchange(pending_, nullptr);
    // Before anything else the attribute is misplaced, and Clang would add errors of its own.
    if (!attribute.arguments.empty() &&
        token.isOneOf(tok::l_brace, tok::kw_for, tok::kw_while, tok::kw_do, tok::l_square, tok::annot_pragma_loop_hint))
      insertBefore(token, annotationFor(attribute, preprocessor), preprocessor);
  } else if (const Attribute *attribute = attributes_.reading()) {
    if (attribute->kind->mostArguments > 0 && attribute->kind->places & AttributeKind::Loop) pending_ = attribute;
    closed_ = 0;
  } else if (pending_) {
    closed_ += token.is(tok::r_square);
  }
}

void ArgumentReplay::watch(Token &token, Sema &sema) {
  if (isFloatingPointPragma(token)) return;
  // The parser reads one token ahead, so it has entered a body by the time it asks for the token after the brace.
  bool opensBody = std::exchange(afterBrace_, token.is(tok::l_brace));
  int depth = depth_;
  depth_ += token.is(tok::l_brace) - token.is(tok::r_brace);
  Preprocessor &preprocessor = sema.getPreprocessor();
  watchStatement(token, preprocessor);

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
    if (auto arguments = argumentsInSize(*assertion->getAssertExpr())) return arguments;
  }
  return std::nullopt;
}

std::optional<std::vector<Expr *>> replayedArguments(const Attribute &attribute, const Stmt &statement,
                                                     const FunctionDecl &function) {
  std::optional<std::vector<Expr *>> arguments;
  forEachStatement(function.getBody(), [&](const Stmt &node) {
    const auto *attributed = dyn_cast<AttributedStmt>(&node);
    if (!attributed || attributed->getEndLoc() != statement.getEndLoc()) return;
    for (const Attr *each : attributed->getAttrs())
      if (const auto *annotation = dyn_cast<AnnotateAttr>(each);
          annotation && annotation->getLocation() == attribute.nameLocation && annotation->args_size() == 1)
        arguments = argumentsInSize(**annotation->args_begin());
  });
  return arguments;
}

} // namespace mapsc::frontend
