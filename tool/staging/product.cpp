#include "staging/product.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::staging {

using namespace ir;

namespace {

/// The value that straight-line code leaves in its one register among `kept`, from those that it starts with.
std::optional<Stmt> onlyUpdate(const Block &code, const VariableSet &kept) {
  constexpr std::size_t longest = 6;
  if (code.size() > longest) return std::nullopt;
  std::map<VariableRef, ExprRef, ByNumber> values;
  for (const Stmt &stmt : code) {
    if (stmt.kind != Stmt::Kind::Assign) return std::nullopt;
    ExprRef value = rewrite(stmt.value, [&](const ExprRef &expr) {
      return expr->variable && values.contains(expr->variable) ? values[expr->variable] : expr;
    });
    values[stmt.variable] = value;
  }
  std::erase_if(values, [&](const auto &entry) { return !kept.contains(entry.first); });
  return values.size() == 1 ? std::optional(assign(values.begin()->first, values.begin()->second)) : std::nullopt;
}

/// What `update` adds to its register; or null.
ExprRef termOf(const Stmt &update) {
  const Expr &value = *update.value;
  auto isSum = [&](int operand) { return value.operands[operand]->variable == update.variable; };
  if (value.op == Op::Fma && isSum(2)) return make(Op::Mul, value.type, {value.operands[0], value.operands[1]});
  if (value.op == Op::Sub && isSum(0)) return make(Op::Negate, value.type, {value.operands[1]});
  if (value.op == Op::Add && (isSum(0) || isSum(1))) return value.operands[isSum(0) ? 1 : 0];
  return nullptr;
}

/// Lists a term's taps, and returns it with 1 in their place. Null unless the rest are arguments and constants.
ExprRef withoutTaps(const ExprRef &term, std::vector<int> &taps) {
  if (term->op == Op::Tap) {
    taps.push_back(static_cast<int>(term->value));
    return real(term->type, 1);
  }
  if (term->op == Op::Constant || (term->variable && term->variable->storage == Storage::Parameter)) return term;
  if (term->op != Op::Mul && term->op != Op::Negate) return nullptr;
  llvm::SmallVector<ExprRef, 2> operands;
  for (const ExprRef &operand : term->operands)
    if (!operands.emplace_back(withoutTaps(operand, taps))) return nullptr;
  auto isOne = [](const ExprRef &factor) { return factor->op == Op::Constant && factor->real == 1; };
  if (term->op == Op::Mul && llvm::any_of(operands, isOne)) return operands[isOne(operands[0]) ? 1 : 0];
  return rebuild(term, operands);
}

} // namespace

std::optional<Product> findProduct(const Body &body, llvm::ArrayRef<analysis::Access> accesses, int rank) {
  if (rank != 2 || !body.hasRows || body.transposes() || body.active || body.strands.size() != 2) return std::nullopt;
  auto isLoop = [](const Part &part) { return part.kind != Part::Kind::Each; };
  const Part &sweep = body.parts.back();
  if (sweep.kind != Part::Kind::Sweep || llvm::count_if(body.parts, isLoop) != 1) return std::nullopt;
  for (const analysis::Access &access : accesses)
    for (const Strand &strand : body.strands)
      if (access.stores && analysis::rootsOf(access.address).contains(strand.address.array)) return std::nullopt;

  std::optional<Stmt> update = onlyUpdate(sweep.code, body.perPoint);
  if (!update || update->variable->type != Type::F32) return std::nullopt;
  std::vector<int> taps;
  ExprRef term = termOf(*update), scale = term ? withoutTaps(term, taps) : nullptr;
  if (!scale || taps.size() != 2 || taps[0] == taps[1]) return std::nullopt;
  return Product{update->variable, scale};
}

} // namespace mapsc::staging
