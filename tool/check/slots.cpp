#include "check/slots.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::check {

using namespace ir;

namespace {

/// As maps::check::Faults::outcomes has room for.
constexpr int mostTests = 16;

bool isComparison(const Expr &expr) { return expr.op >= Op::Less && expr.op <= Op::NotEqual; }

/// Whether its value moves with a slot; that of a comparison does not count.
bool moves(const ExprRef &expr, const VariableSet &slots) {
  if (expr->variable) return slots.contains(expr->variable);
  return !isComparison(*expr) && llvm::any_of(expr->operands, [&](const ExprRef &part) { return moves(part, slots); });
}

} // namespace

bool watchSlots(Block &body) {
  VariableSet slots;
  for (std::size_t known = -1; std::exchange(known, slots.size()) != slots.size();)
    forEachStmt(body, [&](const Stmt &stmt) {
      if (stmt.variable && (stmt.update.isAtomic() || moves(stmt.value, slots))) slots.insert(stmt.variable);
    });
  bool onlyPlaces = true;
  forEachStmt(body, [&](const Stmt &stmt) {
    if (stmt.update.isAtomic() && stmt.variable) onlyPlaces &= stmt.update.total >= 0;
    if (stmt.value && stmt.kind != Stmt::Kind::Assign) onlyPlaces &= !moves(stmt.value, slots);
    if (stmt.address && !stmt.update.listed) onlyPlaces &= !moves(stmt.address, slots);
  });
  int tests = 0;
  rewrite(body, [&](const ExprRef &expr) {
    if (llvm::none_of(expr->operands, [&](const ExprRef &part) { return moves(part, slots); })) return expr;
    if (isComparison(*expr))
      return call("watcher.tests", Type::Bool, {expr, integer(Type::I32, std::min(tests++, mostTests - 1))});
    // Any other operation could give two slots one place.
    onlyPlaces &= llvm::is_contained({Op::Add, Op::Sub, Op::Mul, Op::Cast, Op::Offset, Op::Aligned}, expr->op);
    return expr;
  });
  return onlyPlaces;
}

} // namespace mapsc::check
