#include "transform/liveness.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;
using Kind = Stmt::Kind;

namespace {

class Liveness {
public:
  VariableSet solve(const Block &block, const VariableSet &after) {
    VariableSet live;
    // Whole passes, since iterating each loop on its own would take time exponential in their depth.
    do {
      grew_ = false;
      visit(block, live = after);
    } while (grew_);
    return live;
  }

  bool prune(Block &block) const {
    bool changed = false;
    Block kept;
    for (Stmt &stmt : block) {
      bool dead = stmt.kind == Kind::Assign && !needed_.contains(&stmt);
      changed |= dead;
      if (stmt.kind != Kind::Assign && !needed_.contains(&stmt)) stmt.variable = nullptr;
      changed |= prune(stmt.body);
      changed |= prune(stmt.other);
      if (!dead) kept.push_back(std::move(stmt));
    }
    block = std::move(kept);
    return changed;
  }

private:
  void visit(const Block &block, VariableSet &live) {
    for (const Stmt &stmt : llvm::reverse(block)) {
      if (stmt.kind == Kind::Assign) {
        if (!live.erase(stmt.variable)) continue;
        needed_.insert(&stmt);
      } else if (stmt.kind == Kind::Store || stmt.kind == Kind::Meet) {
        if (stmt.variable && live.erase(stmt.variable)) needed_.insert(&stmt);
      } else if (stmt.kind == Kind::Exit) {
        live = atLabel_[stmt.label];
      } else if (stmt.kind == Kind::If) {
        VariableSet otherwise = live;
        visit(stmt.body, live);
        visit(stmt.other, otherwise);
        live.merge(otherwise);
      } else if (stmt.kind == Kind::Scope) {
        atLabel_[stmt.label] = live;
        visit(stmt.body, live);
      } else if (stmt.kind == Kind::Loop) {
        visitLoop(stmt, live);
      }
      addReads(stmt, live);
    }
  }

  void visitLoop(const Stmt &loop, VariableSet &live) {
    VariableSet &head = atHead_[&loop];
    atLabel_[loop.label] = live;
    head.merge(live);
    addReads(loop, head);
    visit(loop.other, live = head);
    visit(loop.body, live);
    for (VariableRef variable : live) grew_ |= head.insert(variable).second;
    live = head;
  }

  static void addReads(const Stmt &stmt, VariableSet &live) {
    for (const ExprRef &expr : {stmt.value, stmt.address})
      if (expr)
        forEachExpr(expr, [&](const Expr &part) {
          if (part.op == Op::Variable && part.variable->storage == Storage::Register) live.insert(part.variable);
        });
  }

  std::map<int, VariableSet> atLabel_;
  std::map<const Stmt *, VariableSet> atHead_;
  llvm::DenseSet<const Stmt *> needed_;
  bool grew_ = false;
};

} // namespace

VariableSet liveBefore(const Block &block, const VariableSet &after) { return Liveness().solve(block, after); }

bool removeDeadAssignments(Block &body) {
  Liveness liveness;
  liveness.solve(body, {});
  return liveness.prune(body);
}

} // namespace mapsc::transform
