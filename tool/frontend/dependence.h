// The parts of the user's code that nvcc may see differently from this parse.
#pragma once

#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/DenseMap.h>

#include <optional>
#include <vector>

namespace mapsc::frontend {

/// Follows conditionals that test the compiler or the device pass, and the macros that they define.
class Dependence : public clang::PPCallbacks {
public:
  /// Which of nvcc's passes is asked about. This parse and its host pass agree on __CUDA_ARCH__.
  enum class Pass { Host, Device };

  explicit Dependence(clang::Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

  /// Takes every token of the user's files.
  void scan(const clang::Token &token);

  /// The directive that makes the code in `range` differ in that pass, if one does: the range holds a conditional,
  /// lies in one, or uses a macro from one.
  std::optional<clang::SourceLocation> of(clang::SourceRange range, Pass pass) const;
  /// The same for a declaration, which an overload or a specialisation in a skipped branch may also displace.
  std::optional<clang::SourceLocation> of(const clang::Decl &declaration, Pass pass) const;

  /// Tokens that this parse skipped, and nvcc's host pass may not.
  llvm::ArrayRef<clang::Token> unseenByHost() const { return unseen_; }

  /// The macros that such conditionals define or undefine, in any branch.
  std::vector<llvm::StringRef> macros() const;

  void If(clang::SourceLocation where, clang::SourceRange, ConditionValueKind) override { open(where); }
  void Ifdef(clang::SourceLocation where, const clang::Token &, const clang::MacroDefinition &) override {
    open(where);
  }
  void Ifndef(clang::SourceLocation where, const clang::Token &, const clang::MacroDefinition &) override {
    open(where);
  }
  void Elif(clang::SourceLocation where, clang::SourceRange, ConditionValueKind value, clang::SourceLocation) override {
    if (value != CVK_NotEvaluated) test(where);
  }
  using PPCallbacks::Elifdef, PPCallbacks::Elifndef;
  void Elifdef(clang::SourceLocation where, const clang::Token &, const clang::MacroDefinition &) override {
    test(where);
  }
  void Elifndef(clang::SourceLocation where, const clang::Token &, const clang::MacroDefinition &) override {
    test(where);
  }
  void Endif(clang::SourceLocation where, clang::SourceLocation) override;
  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation) override;
  void MacroDefined(const clang::Token &name, const clang::MacroDirective *) override { taint(name); }
  void MacroUndefined(const clang::Token &name, const clang::MacroDefinition &,
                      const clang::MacroDirective *) override {
    taint(name);
  }
  void MacroExpands(const clang::Token &name, const clang::MacroDefinition &, clang::SourceRange,
                    const clang::MacroArgs *) override;

private:
  struct Cause {
    clang::SourceLocation where;
    /// The first pass that differs. What differs for the host differs for the device too.
    Pass pass;
  };
  using MaybeCause = std::optional<Cause>;
  struct Region {
    clang::SourceRange range;
    Cause cause;
  };

  static void widen(MaybeCause &cause, const MaybeCause &other);
  void open(clang::SourceLocation where);
  void test(clang::SourceLocation where);
  void taint(const clang::Token &name);
  MaybeCause causeOf(const clang::IdentifierInfo &name, clang::SourceLocation use) const;
  MaybeCause enclosingCause() const;

  clang::Preprocessor &preprocessor_;
  /// The conditionals that are open, each with the place of its #if.
  std::vector<std::pair<clang::SourceLocation, MaybeCause>> open_;
  /// Clang reports an #endif before the skipped text that it ends.
  std::pair<clang::SourceLocation, MaybeCause> lastClosed_;
  llvm::DenseMap<const clang::IdentifierInfo *, MaybeCause> tainted_;
  llvm::DenseMap<llvm::StringRef, MaybeCause> declaredUnseen_;
  std::vector<Region> regions_;
  std::vector<clang::Token> unseen_;
};

} // namespace mapsc::frontend
