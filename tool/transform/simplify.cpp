#include "transform/simplify.h"

#include "transform/liveness.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;
using Kind = Stmt::Kind;

namespace {

/// Replaces each register that only ever holds a constant, another such register or an object's address.
class Propagation {
public:
  explicit Propagation(const Block &body) {
    forEachStmt(body, [&](const Stmt &stmt) { ++assignments_[stmt.variable]; });
    forEachExpr(body, [&](const Expr &expr) { ++reads_[expr.variable]; });
  }

  bool run(Block &block, int loopDepth = 0) {
    for (Stmt &stmt : block) {
      for (ExprRef *expr : {&stmt.value, &stmt.address})
        if (*expr) *expr = rewrite(*expr, [&](const ExprRef &part) { return replacement(part); });
      // Assigned deeper in a loop than it is declared, a register could keep its value past the others' iteration.
      if (stmt.kind == Kind::Assign && assignments_[stmt.variable] == 1 && stmt.variable->loopDepth >= loopDepth) {
        settled_.insert(stmt.variable);
        if (isCopy(stmt.value) || (reads_[stmt.variable] == 1 && isProduct(stmt.value)))
          values_[stmt.variable] = stmt.value;
      }
      if (stmt.kind == Kind::Store && stmt.variable && assignments_[stmt.variable] == 1) settled_.insert(stmt.variable);
      run(stmt.body, loopDepth + (stmt.kind == Kind::Loop));
      run(stmt.other, loopDepth + (stmt.kind == Kind::Loop));
    }
    return changed_;
  }

private:
  ExprRef replacement(const ExprRef &expr) {
    auto found = expr->op == Op::Variable ? values_.find(expr->variable) : values_.end();
    if (found == values_.end()) return expr;
    changed_ = true;
    return found->second;
  }

  bool isCopy(const ExprRef &expr) const {
    switch (expr->op) {
    case Op::Constant:
    case Op::Address: return true;
    case Op::Variable: return expr->variable->storage == Storage::Parameter || settled_.contains(expr->variable);
    case Op::Offset:
    case Op::Aligned:
      return rootOf(expr).pointer->op == Op::Address &&
             llvm::all_of(expr->operands, [&](const ExprRef &part) { return isCopy(part); });
    default: return false;
    }
  }

  /// A product that a helper returns joins the sum that uses it, so that the two can be fused.
  bool isProduct(const ExprRef &expr) const {
    return expr->op == Op::Mul && isFloat(expr->type) && isCopy(expr->operands[0]) && isCopy(expr->operands[1]);
  }

  std::map<VariableRef, int> assignments_, reads_;
  std::map<VariableRef, ExprRef> values_;
  VariableSet settled_;
  bool changed_ = false;
};

/// The register or local object that a statement writes; null where it writes an array, or nothing.
VariableRef localTarget(const Stmt &stmt) {
  if (stmt.kind != Kind::Store) return stmt.kind == Kind::Assign ? stmt.variable : nullptr;
  const Expr *root = rootOf(stmt.address).pointer;
  return root->op == Op::Address && root->variable->storage == Storage::Local ? root->variable : nullptr;
}

bool removeDeadWrites(Block &body) {
  std::map<VariableRef, std::vector<const Stmt *>> writers;
  std::vector<const Stmt *> pending;
  forEachStmt(body,
              [&](const Stmt &stmt) { (localTarget(stmt) ? writers[localTarget(stmt)] : pending).push_back(&stmt); });
  while (!pending.empty()) {
    const Stmt *stmt = pending.back();
    pending.pop_back();
    for (const ExprRef &expr : {stmt->value, stmt->address})
      if (expr)
        forEachExpr(expr, [&](const Expr &part) {
          if (auto needed = writers.extract(part.variable)) llvm::append_range(pending, needed.mapped());
        });
  }
  auto prune = [&](Block &block) {
    llvm::erase_if(block, [&](const Stmt &stmt) { return writers.contains(localTarget(stmt)); });
  };
  prune(body);
  editStmts(body, [&](Stmt &stmt) {
    prune(stmt.body);
    prune(stmt.other);
  });
  return !writers.empty();
}

/// Removes control flow that decides nothing. Running off the end of `block` is the same as an exit to any of `ends`.
bool tidy(Block &block, const std::set<int> &ends) {
  bool changed = false;
  Block kept;
  for (Stmt &stmt : block) {
    bool last = &stmt == &block.back();
    std::set<int> inner = last && stmt.kind != Kind::Loop ? ends : std::set<int>();
    if (stmt.kind == Kind::Scope) inner.insert(stmt.label);
    changed |= tidy(stmt.body, inner);
    changed |= tidy(stmt.other, inner);

    auto decided = stmt.kind == Kind::If || stmt.kind == Kind::Loop ? constantOf(stmt.value) : std::nullopt;
    Block nothing, *replacement = nullptr;
    if (stmt.kind == Kind::If && (decided || (stmt.body.empty() && stmt.other.empty())))
      replacement = decided == 0 ? &stmt.other : &stmt.body;
    else if (stmt.kind == Kind::Scope && !exitsFrom(stmt.body).contains(stmt.label))
      replacement = &stmt.body;
    else if ((stmt.kind == Kind::Exit && ends.contains(stmt.label)) || (stmt.kind == Kind::Loop && decided == 0))
      replacement = &nothing;
    bool leaves = stmt.kind == Kind::Exit;
    changed |= replacement != nullptr;
    if (replacement)
      std::ranges::move(*replacement, std::back_inserter(kept));
    else
      kept.push_back(std::move(stmt));
    if (leaves) break;
  }
  block = std::move(kept);
  return changed;
}

} // namespace

void removeDeadCode(Block &body) {
  for (bool changed = true; changed;) {
    changed = tidy(body, {});
    changed |= removeDeadWrites(body);
    changed |= removeDeadAssignments(body);
  }
}

void simplify(Block &body, Pool &pool, Parameters &parameters) {
  // Each round can free the objects that the last round's pointers referred to.
  for (bool changed = true; changed;) {
    changed = promote(body, pool, &parameters);
    changed |= Propagation(body).run(body);
    removeDeadCode(body);
  }
  typeArrays(body, pool);
}

} // namespace mapsc::transform
