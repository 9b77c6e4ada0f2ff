// The maps:: attributes of a translation unit: where each is written, and what it stands on.
#pragma once

#include "frontend/claims.h"
#include "frontend/reporter.h"

#include <clang/Lex/Token.h>

#include <deque>
#include <limits>

namespace mapsc::frontend {

/// One attribute of the language.
struct AttributeKind {
  enum Place : unsigned { Pointer = 1, Kernel = 2, Loop = 4, Block = 8 };
  static constexpr unsigned many = std::numeric_limits<unsigned>::max();

  llvm::StringRef name;
  unsigned places;
  unsigned leastArguments = 0, mostArguments = 0;
  /// What the kernel pipeline makes of it, if anything.
  std::optional<ClaimKind> claim = std::nullopt;
};

/// One attribute in the source.
struct Attribute {
  const AttributeKind *kind;
  clang::SourceLocation nameLocation;
  clang::SourceRange range;
  /// The tokens between its parentheses.
  std::vector<clang::Token> arguments;

  std::string quoted() const { return "'maps::" + kind->name.str() + "'"; }
};

/// Clang skips the arguments of these attributes, and says only what each stands on. The rest comes from the tokens.
/// While a table lives, it receives the attributes that Clang meets on its thread.
class Attributes {
public:
  explicit Attributes(Reporter &reporter);
  Attributes(const Attributes &) = delete;
  Attributes &operator=(const Attributes &) = delete;
  ~Attributes();

  /// Takes every token of the translation unit.
  void scan(const clang::Token &token);
  /// The attribute, if any, in whose arguments the last token lay.
  const Attribute *reading() const { return state_ == State::Arguments ? open_ : nullptr; }
  /// Records that the attribute named at `name` stands on a declaration or a statement.
  void attach(clang::SourceLocation name, const clang::Decl *declaration, const clang::Stmt *statement);
  /// Reports each attribute in a wrong place. Needs the whole translation unit.
  void checkPlaces();

  /// These two also answer for instantiations, which keep their pattern's locations.
  llvm::ArrayRef<const Attribute *> on(const clang::Decl &declaration) const;
  llvm::ArrayRef<const Attribute *> on(const clang::Stmt &statement) const;

private:
  enum class State { Outside, OneBracket, Using, BeforeName, AfterName, AfterScope, Arguments };
  struct Placement {
    const Attribute *attribute;
    const clang::Decl *declaration;
    const clang::Stmt *statement;
  };
  using Index = llvm::DenseMap<clang::SourceLocation, llvm::SmallVector<const Attribute *, 2>>;

  void recognise(const clang::Token &name);
  void checkPlace(const Placement &placement);

  Reporter &reporter_;
  std::deque<Attribute> written_;
  llvm::DenseMap<clang::SourceLocation, const Attribute *> byName_;
  std::vector<Placement> placements_;
  Index byDeclaration_, byStatement_;

  State state_ = State::Outside;
  /// The namespace in force, and whether `using` gave it.
  std::optional<clang::Token> scope_;
  bool usingScope_ = false;
  /// A name that may yet turn out to be a namespace.
  std::optional<clang::Token> undecided_;
  Attribute *open_ = nullptr;
  int depth_ = 0;
};

/// Reports a count of arguments that the attribute does not take.
bool checkArgumentCount(const Attribute &attribute, unsigned count, Reporter &reporter);

} // namespace mapsc::frontend
