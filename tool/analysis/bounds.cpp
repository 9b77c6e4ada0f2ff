#include "analysis/bounds.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace mapsc::analysis {

using ir::Op;

namespace {

/// How many registers a value is followed through, and how many values each may have.
constexpr int maxDepth = 6;
constexpr std::size_t maxValues = 3;

Range either(Range a, Range b) { return {std::min(a.lo, b.lo), std::max(a.hi, b.hi)}; }

} // namespace

Bounds::Bounds(const ir::Block &body) {
  ir::forEachStmt(body, [&](const ir::Stmt &stmt) {
    if (stmt.variable) values_.emplace(stmt.variable, stmt.kind == ir::Stmt::Kind::Assign ? stmt.value : nullptr);
  });
}

Range Bounds::overValues(ir::VariableRef variable, int depth,
                         llvm::function_ref<Range(const ir::ExprRef &)> range) const {
  std::size_t count = values_.count(variable);
  if (depth >= maxDepth || count == 0 || count > maxValues) return {};
  Range all{Range().hi, Range().lo};
  for (const auto &entry : llvm::make_range(values_.equal_range(variable)))
    all = either(all, entry.second ? range(entry.second) : Range());
  return all;
}

Range Bounds::unclipped(const ir::Expr &expr, int depth) const {
  if (expr.op == Op::Constant)
    return expr.type == ir::Type::U64 && expr.value < 0
               ? Range()
               : Range(static_cast<double>(expr.value), static_cast<double>(expr.value));
  if (expr.op == Op::Variable)
    return overValues(expr.variable, depth, [&](const ir::ExprRef &value) { return of(value, depth + 1); });
  if (expr.op == Op::Select) return either(of(expr.operands[1], depth), of(expr.operands[2], depth));
  if (expr.operands.empty() || !ir::isInteger(expr.operands[0]->type) || expr.op > Op::Shr) return {};
  Range a = of(expr.operands[0], depth);
  if (expr.operands.size() == 1) return expr.op == Op::Cast ? a : Range();
  Range b = of(expr.operands[1], depth);
  switch (expr.op) {
  case Op::Add: return {a.lo + b.lo, a.hi + b.hi};
  case Op::Sub: return {a.lo - b.hi, a.hi - b.lo};
  case Op::Min: return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
  case Op::Max: return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
  case Op::BitAnd:
    return a.lo < 0 && b.lo < 0 ? Range() : Range(0, a.lo < 0 ? b.hi : b.lo < 0 ? a.hi : std::min(a.hi, b.hi));
  default: break;
  }
  if (a.lo < 0 || b.lo < 0) return {};
  switch (expr.op) {
  case Op::Mul: return {a.lo * b.lo, a.hi * b.hi};
  case Op::Div: return b.lo < 1 ? Range() : Range(0, std::floor(a.hi / b.lo));
  case Op::Rem: return b.lo < 1 ? Range() : Range(0, std::min(a.hi, b.hi - 1));
  case Op::BitOr:
  case Op::BitXor: return {0, a.hi + b.hi};
  case Op::Shl: return b.hi > 31 ? Range() : Range(0, a.hi * std::exp2(b.hi));
  case Op::Shr: return {0, std::floor(a.hi / std::exp2(b.lo))};
  default: return {};
  }
}

Range Bounds::of(const ir::ExprRef &integer, int depth) const {
  Range range = unclipped(*integer, depth), whole = rangeOf(integer->type);
  // Doubles count exactly only this far.
  bool fits = range.lo >= std::max(whole.lo, -0x1p52) && range.hi <= std::min(whole.hi, 0x1p52);
  return fits ? range : whole;
}

Range Bounds::distance(const ir::ExprRef &pointer, ir::VariableRef array, int depth) const {
  if (pointer->op == Op::Aligned) return distance(pointer->operands[0], array, depth);
  if (pointer->op == Op::Variable)
    return pointer->variable == array ? Range(0, 0)
                                      : overValues(pointer->variable, depth, [&](const ir::ExprRef &value) {
                                          return distance(value, array, depth + 1);
                                        });
  if (pointer->op != Op::Offset || pointer->value <= 0) return {};
  Range start = distance(pointer->operands[0], array, depth), index = of(pointer->operands[1]);
  auto scale = static_cast<double>(pointer->value);
  return {start.lo + index.lo * scale, start.hi + index.hi * scale};
}

} // namespace mapsc::analysis
