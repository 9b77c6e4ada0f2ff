#include "frontend/attributes.h"

#include <clang/AST/Attr.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/ParsedAttrInfo.h>
#include <clang/Sema/ParsedAttr.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

using namespace clang;

namespace mapsc::frontend {
namespace {

using enum AttributeKind::Place;

constexpr AttributeKind kinds[] = {
    {"window", Pointer, 0, 3, ClaimKind::Window},
    {"injective", Pointer, 0, 0, ClaimKind::Injective},
    {"shape", Pointer | Kernel, 1, AttributeKind::many, ClaimKind::Shape},
    {"irregular", Pointer, 0, 0, ClaimKind::Irregular},
    {"scatter", Pointer, 0, 0, ClaimKind::Scatter},
    {"block", Pointer, 0, 0, ClaimKind::Block},
    {"adjacency", Pointer, 0, 0, ClaimKind::Adjacency},
    {"permutation", Pointer, 0, 0, ClaimKind::Permutation},
    {"traversal", Pointer, 0, 0, ClaimKind::Traversal},
    {"reductive", Pointer, 0, 1, ClaimKind::Reductive},
    {"append", Pointer, 0, 0, ClaimKind::Append},
    {"reassociate", Kernel, 0, 0, ClaimKind::Reassociate},
    {"iterate", Loop},
    {"fuse", Block},
    {"scratch", Loop | Block, 1, AttributeKind::many},
};

/// The most edits that still make a name a misspelling of ours.
constexpr unsigned typoDistance = 3;

thread_local Attributes *currentTable = nullptr;

/// Attaches nothing to the AST, so that the plugin does not change the code that Clang generates.
struct Registration : ParsedAttrInfo {
  Registration() {
    IsStmt = 1;
    instance = this;
    // With only the scoped spelling, Clang skips the arguments.
    for (const AttributeKind &kind : kinds) accept("maps::" + kind.name.str());
  }

  void accept(StringRef fullName) {
    auto [name, isNew] = names.insert(fullName);
    if (isNew) spellings.push_back({AttributeCommonInfo::AS_CXX11, name->getKeyData()});
    Spellings = spellings;
  }

  AttrHandling handleDeclAttribute(Sema &, Decl *declaration, const ParsedAttr &parsed) const override {
    if (currentTable) currentTable->attach(parsed.getLoc(), declaration, nullptr);
    return AttributeApplied;
  }
  AttrHandling handleStmtAttribute(Sema &, Stmt *statement, const ParsedAttr &parsed, Attr *&) const override {
    if (currentTable) currentTable->attach(parsed.getLoc(), nullptr, statement);
    return AttributeApplied;
  }

  static inline Registration *instance = nullptr;
  llvm::StringSet<> names;
  std::vector<Spelling> spellings;
};

const ParsedAttrInfoRegistry::Add<Registration> registration("maps", "the access-pattern attributes of mapsc");

bool isName(const Token &token) { return !token.isAnnotation() && token.getIdentifierInfo(); }

StringRef nameOf(const Token &token) { return token.getIdentifierInfo()->getName(); }

bool isKernel(const Decl *declaration) {
  return isa_and_nonnull<FunctionDecl>(declaration) && declaration->hasAttr<CUDAGlobalAttr>();
}

unsigned placeOf(const Stmt &statement) {
  if (isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement)) return Loop;
  return isa<CompoundStmt>(statement) ? +Block : 0;
}

unsigned placeOf(const Decl &declaration) {
  if (isKernel(&declaration)) return Kernel;
  if (isa<FieldDecl>(declaration)) return Pointer;
  const auto *owner = dyn_cast<FunctionDecl>(declaration.getDeclContext());
  return isKernel(owner) && llvm::is_contained(owner->parameters(), &declaration) ? +Pointer : 0;
}

std::string misplaced(const Attribute &attribute) {
  SmallVector<StringRef> places;
  if (attribute.kind->places & Pointer) places.push_back("on a kernel's pointer parameter or a pointer member");
  if (attribute.kind->places & Kernel) places.push_back("on a kernel, before '__global__'");
  if (attribute.kind->places & Loop) places.push_back("on a loop in host code");
  if (attribute.kind->places & Block) places.push_back("on a { } block in host code");
  return attribute.quoted() + " does not belong here; put it " + llvm::join(places, ", or ");
}

} // namespace

Attributes::Attributes(Reporter &reporter) : reporter_(reporter) { currentTable = this; }

Attributes::~Attributes() { currentTable = nullptr; }

void Attributes::scan(const Token &token) {
  if (undecided_ && token.isNot(tok::coloncolon)) recognise(*std::exchange(undecided_, std::nullopt));
  switch (state_) {
  case State::Outside:
    if (token.is(tok::l_square)) state_ = State::OneBracket;
    return;
  case State::OneBracket:
    state_ = token.is(tok::l_square) ? State::BeforeName : State::Outside;
    usingScope_ = false;
    return;
  case State::Using:
    if (isName(token))
      scope_ = token;
    else
      state_ = token.is(tok::colon) ? State::BeforeName : State::Outside;
    return;
  case State::BeforeName:
    open_ = nullptr;
    if (!usingScope_) scope_.reset();
    if (token.is(tok::kw_using)) {
      usingScope_ = true;
      state_ = State::Using;
    } else if (isName(token)) {
      undecided_ = token;
      state_ = State::AfterName;
    } else if (token.isNot(tok::comma)) {
      state_ = State::Outside;
    }
    return;
  case State::AfterScope:
    state_ = isName(token) ? State::AfterName : State::Outside;
    if (isName(token)) recognise(token);
    return;
  case State::AfterName:
    depth_ = 1;
    if (undecided_) {
      scope_ = std::exchange(undecided_, std::nullopt);
      state_ = State::AfterScope;
    } else if (token.is(tok::l_paren)) {
      state_ = State::Arguments;
    } else {
      state_ = token.is(tok::comma) ? State::BeforeName : State::Outside;
    }
    return;
  case State::Arguments:
    if (token.isOneOf(tok::l_paren, tok::r_paren)) depth_ += token.is(tok::l_paren) ? 1 : -1;
    if (depth_ == 0) state_ = State::AfterName;
    if (!open_ || token.isAnnotation() || token.is(tok::eof)) return;
    open_->range.setEnd(token.getLocation());
    if (depth_ > 0) open_->arguments.push_back(token);
    return;
  }
}

void Attributes::recognise(const Token &name) {
  StringRef scope = scope_ ? nameOf(*scope_) : "";
  std::string fullName = (scope + (scope_ ? "::" : "") + nameOf(name)).str();
  SourceRange range((scope_ && !usingScope_ ? *scope_ : name).getLocation(), name.getLocation());
  auto distance = [&](const AttributeKind &kind) {
    return StringRef(fullName).edit_distance_insensitive("maps::" + kind.name.str());
  };
  const AttributeKind *nearest = llvm::min_element(kinds, [&](auto &a, auto &b) { return distance(a) < distance(b); });
  const AttributeKind *exact = llvm::find_if(kinds, [&](auto &kind) { return kind.name == nameOf(name); });

  if (exact != std::end(kinds) && scope == "maps") {
    open_ = &written_.emplace_back(Attribute{exact, name.getLocation(), range, {}});
    byName_[name.getLocation()] = byName_[range.getBegin()] = open_;
    return;
  }
  bool scopeForgotten = !scope_ && exact != std::end(kinds);
  if (scopeForgotten) nearest = exact;
  std::string unknown = "unknown attribute '" + fullName + "'; ";
  if (scopeForgotten || distance(*nearest) <= typoDistance) {
    std::string right = "maps::" + nearest->name.str();
    FixItHint fix = FixItHint::CreateReplacement(range, right);
    if (usingScope_ && scope_)
      fix = scope == "maps" ? FixItHint::CreateReplacement(range, nearest->name)
                            : FixItHint::CreateReplacement(SourceRange(scope_->getLocation()), "maps");
    reporter_.error(range, unknown + "did you mean '" + right + "'?", fix);
  } else if (scope == "maps" || StringRef("maps").starts_with(fullName)) {
    auto names = llvm::map_range(kinds, [](const AttributeKind &kind) { return kind.name; });
    reporter_.error(range, unknown + "the attributes of mapsc are " + llvm::join(names, ", "));
  } else {
    return;
  }
  // Clang would repeat the error as a warning.
  if (scope_ && !getAttributePluginInstances().empty()) Registration::instance->accept(fullName);
}

void Attributes::attach(SourceLocation name, const Decl *declaration, const Stmt *statement) {
  const Attribute *attribute = byName_.lookup(name);
  if (!attribute) return;
  while (const auto *hinted = dyn_cast_or_null<AttributedStmt>(statement)) statement = hinted->getSubStmt();
  auto &neighbours = statement ? byStatement_[statement->getBeginLoc()] : byDeclaration_[declaration->getLocation()];
  if (llvm::is_contained(neighbours, attribute)) return;
  if (llvm::any_of(neighbours, [&](const Attribute *other) { return other->kind == attribute->kind; }))
    reporter_.error(attribute->range, attribute->quoted() + " is given twice; remove one");
  neighbours.push_back(attribute);
  placements_.push_back({attribute, declaration, statement});
}

ArrayRef<const Attribute *> Attributes::on(const Decl &declaration) const {
  auto found = byDeclaration_.find(declaration.getLocation());
  return found == byDeclaration_.end() ? ArrayRef<const Attribute *>() : found->second;
}

ArrayRef<const Attribute *> Attributes::on(const Stmt &statement) const {
  auto found = placeOf(statement) ? byStatement_.find(statement.getBeginLoc()) : byStatement_.end();
  return found == byStatement_.end() ? ArrayRef<const Attribute *>() : found->second;
}

void Attributes::checkPlaces() {
  llvm::DenseSet<const Attribute *> placed;
  for (const Placement &placement : placements_) {
    placed.insert(placement.attribute);
    checkPlace(placement);
  }
  // Where Clang has rejected the code around an attribute, it has said enough.
  if (reporter_.failed()) return;
  for (const Attribute &attribute : written_)
    if (!placed.contains(&attribute)) reporter_.error(attribute.range, misplaced(attribute));
}

void Attributes::checkPlace(const Placement &placement) {
  const auto &[attribute, declaration, statement] = placement;
  if (declaration && (declaration->isInvalidDecl() || cast<Decl>(declaration->getDeclContext())->isInvalidDecl()))
    return;
  if (isa_and_nonnull<ParmVarDecl>(declaration) && !isa<FunctionDecl>(declaration->getDeclContext()) &&
      reporter_.failed())
    return; // its function did not parse
  if (!(attribute->kind->places & (statement ? placeOf(*statement) : placeOf(*declaration)))) {
    reporter_.error(attribute->range, misplaced(*attribute));
    return;
  }
  // Commas alone do not give the count, which is checked again once the arguments are parsed.
  checkArgumentCount(*attribute, attribute->arguments.empty() ? 0 : 1, reporter_);
  if (attribute->kind->name == "scratch" && statement && on(*statement).size() == 1)
    reporter_.error(attribute->range, "'maps::scratch' stands alone; put it beside 'maps::iterate' or 'maps::fuse'");
}

bool checkArgumentCount(const Attribute &attribute, unsigned count, Reporter &reporter) {
  unsigned most = attribute.kind->mostArguments;
  if (count < attribute.kind->leastArguments)
    reporter.error(attribute.range, attribute.quoted() + " needs at least one argument");
  else if (count > most && most == 0)
    reporter.error(attribute.range, attribute.quoted() + " takes no arguments; remove them");
  else if (count > most)
    reporter.error(attribute.range,
                   attribute.quoted() + " takes at most " + Twine(most) + (most == 1 ? " argument" : " arguments"));
  else
    return true;
  return false;
}

} // namespace mapsc::frontend
