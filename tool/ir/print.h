// The IR's text, which is CUDA: the same printer serves --print-ir and the generated code.
#pragma once

#include "ir/ir.h"

#include <llvm/ADT/StringRef.h>

namespace mapsc::ir {

const char *spell(Type type);
/// `atomicAdd`
const char *spell(Update::Kind kind);
/// The type in <maps/reduce/> that gathers such updates.
std::string operationOf(const Update &update, Type type);

/// Gives each variable its user's name, with a number after it where that is taken.
class Names {
public:
  Names();
  const std::string &of(VariableRef variable);
  /// A name like `wanted` that nothing else has.
  std::string fresh(llvm::StringRef wanted);

private:
  std::map<VariableRef, std::string> given_;
  std::set<std::string> taken_;
};

class Printer {
public:
  explicit Printer(Names names = {}) : names(std::move(names)) {}

  std::string expr(const ExprRef &expr);
  /// `float v[9]`, `const float *in`.
  std::string declaration(VariableRef variable);
  /// The statements, with a declaration for each variable of theirs that is not in `declared`. `leave` is the
  /// statement that skips the rest of them.
  std::string block(const Block &block, int indent, llvm::StringRef leave = "return");

  Names names;
  /// Variables that the caller declares, and among them those that are arrays with an element for each point `p`.
  VariableSet declared, perPoint;
  /// The names of the views that Tap and Put refer to.
  std::vector<std::string> views;
  /// For each total, the start of the call that takes its updates. Without these, updates go straight to memory.
  std::vector<std::string> totals;
  /// The accesses, by number, that go through a maps::fuse::Memory, with the numbers of their arrays.
  std::map<std::int64_t, int> redirected;

private:
  struct Text {
    std::string text;
    /// C++'s precedence of the outermost operator; higher binds tighter.
    int precedence;
    /// What a pointer points to; nothing for void.
    std::optional<Type> element = std::nullopt;
  };
  /// The statements that can stand for an Exit at some place, by label.
  using Jumps = std::map<int, std::string>;

  Text text(const ExprRef &expr);
  std::string operand(const ExprRef &expr, int precedence);
  Text pointer(const Expr &expr);
  Text arithmetic(const Expr &expr);
  std::string call(llvm::StringRef callee, llvm::ArrayRef<ExprRef> arguments);
  std::string element(Type type, const ExprRef &address);
  std::string tapArguments(const Expr &tap);
  std::string assignment(const Stmt &stmt);
  std::string atomic(const Stmt &stmt);

  void placeDeclarations(const Block &block);
  void statements(const Block &block, int indent, const Jumps &jumps, const std::string &leave, std::string &out);
  void loop(const Stmt &stmt, const Stmt *start, int indent, const Jumps &jumps, std::string &out);
  void landing(int label, int indent, std::string &out);

  /// The assignments that declare their variable, and the declarations that stand before a statement.
  std::set<const Stmt *> declaring_;
  std::map<const Stmt *, VariableSet> declaredBefore_;
  std::map<int, std::string> labels_;
};

} // namespace mapsc::ir
