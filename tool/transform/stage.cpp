#include "transform/stage.h"

#include "analysis/order.h"

namespace mapsc::transform {

using namespace ir;

std::set<std::size_t> liveAccesses(const Block &code) {
  std::set<std::size_t> live;
  forEachExpr(code, [&](const Expr &expr) {
    if (expr.op == Op::Load && expr.value) live.insert(expr.value - 1);
  });
  forEachStmt(code, [&](const Stmt &stmt) {
    if (stmt.access) live.insert(stmt.access - 1);
  });
  return live;
}

namespace {

class Stager {
public:
  Stager(analysis::Evaluation &evaluation, const analysis::Views &views, int rank)
      : accesses_(evaluation.accesses), views_(views), rank_(rank) {}

  void run(Block &code, Pool &pool) {
    Block start;
    for (std::size_t store : llvm::make_first_range(views_.taps)) {
      if (!accesses_[store].stores) continue;
      for (std::size_t load : llvm::make_first_range(views_.taps)) {
        if (accesses_[load].stores || keyOf(load) != keyOf(store) || !analysis::canFollow(accesses_, store, load))
          continue;
        VariableRef &cell = cells_[keyOf(load)];
        if (cell) continue;
        cell = &pool.addRegister("cell", accesses_[load].type);
        start.push_back(assign(cell, tapAt(load)));
      }
    }
    rewrite(code, [&](const ExprRef &expr) {
      if (expr->op != Op::Load) return expr;
      if (!views_.taps.contains(expr->value - 1)) return rebuild(expr, {expr->operands[0]});
      auto cell = cells_.find(keyOf(expr->value - 1));
      return cell == cells_.end() ? tapAt(expr->value - 1) : read(cell->second);
    });
    editStmts(code, [&](Stmt &stmt) {
      if (stmt.kind != Stmt::Kind::Store || !views_.taps.contains(stmt.access - 1)) return;
      Stmt put{.kind = Stmt::Kind::Put, .address = tapAt(stmt.access - 1), .value = stmt.value};
      auto cell = cells_.find(keyOf(stmt.access - 1));
      if (cell == cells_.end()) {
        stmt = std::move(put);
        return;
      }
      put.value = read(cell->second);
      stmt = scope(pool.newLabel(), {assign(cell->second, stmt.value), put});
    });
    code.insert(code.begin(), start.begin(), start.end());
  }

private:
  using Key = std::pair<analysis::Poly, Type>;
  Key keyOf(std::size_t access) const { return {accesses_[access].address, accesses_[access].type}; }

  ExprRef tapAt(std::size_t access) const {
    const analysis::Tap &tap = views_.taps.at(access);
    Type type = accesses_[access].type;
    llvm::SmallVector<ExprRef, 3> offsets = {toExpr(divideExactly(tap.offset[0], sizeOf(type)).value_or(0), Type::I32)};
    for (int axis = 1; axis < rank_ && !accesses_[access].stores; ++axis)
      offsets.push_back(toExpr(tap.offset[axis], Type::I32));
    return make(Op::Tap, type, offsets, tap.view);
  }

  llvm::ArrayRef<analysis::Access> accesses_;
  const analysis::Views &views_;
  int rank_;
  std::map<Key, VariableRef> cells_;
};

} // namespace

void stageAccesses(analysis::Evaluation &evaluation, const analysis::Views &views, int rank, Pool &pool) {
  Stager(evaluation, views, rank).run(evaluation.code, pool);
}

} // namespace mapsc::transform
