#include "staging/sums.h"

#include "staging/accesses.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::staging {

using namespace ir;

namespace {

/// Follows sums through the copies that helpers make. A register carries one if it holds that sum plus other terms.
class Carriers {
public:
  explicit Carriers(llvm::ArrayRef<VariableRef> sums) {
    for (VariableRef sum : sums) sumIn_[sum] = sum;
  }

  bool onlyAddTo(const Block &code) {
    for (std::size_t known = 0; std::exchange(known, sumIn_.size()) != sumIn_.size();)
      forEachStmt(code, [&](const Stmt &stmt) {
        if (VariableRef sum = stmt.variable ? carriedBy(stmt.value) : nullptr) sumIn_.try_emplace(stmt.variable, sum);
      });
    bool adds = true;
    forEachStmt(code, [&](const Stmt &stmt) {
      auto target = sumIn_.find(stmt.variable);
      adds &= stmt.kind != Stmt::Kind::Store &&
              (target != sumIn_.end() ? carriedBy(stmt.value) == target->second : !stmt.value || isTerm(stmt.value));
    });
    return adds;
  }

private:
  bool isTerm(const ExprRef &expr) const {
    return !anyExpr(expr, [&](const Expr &part) { return sumIn_.contains(part.variable); });
  }

  VariableRef carriedBy(const ExprRef &expr) const {
    const auto &operands = expr->operands;
    auto alone = [&](std::size_t index) -> VariableRef {
      for (auto [other, operand] : llvm::enumerate(operands))
        if (other != index && !isTerm(operand)) return nullptr;
      return carriedBy(operands[index]);
    };
    switch (expr->callee == "::fmaf" || expr->callee == "::fma" ? Op::Fma : expr->op) {
    case Op::Variable: return sumIn_.contains(expr->variable) ? sumIn_.at(expr->variable) : nullptr;
    case Op::Add: return alone(isTerm(operands[0]) ? 1 : 0);
    case Op::Sub: return alone(0);
    case Op::Fma: return alone(2);
    case Op::Select: {
      VariableRef sum = isTerm(operands[0]) ? carriedBy(operands[1]) : nullptr;
      return sum == carriedBy(operands[2]) ? sum : nullptr;
    }
    default: return nullptr;
    }
  }

  std::map<VariableRef, VariableRef> sumIn_;
};

} // namespace

std::vector<VariableRef> findSums(const Body &body) {
  if (body.transposes() || body.parts.back().kind != Part::Kind::Sweep) return {};
  for (const Part &part : llvm::drop_end(body.parts))
    if (part.kind != Part::Kind::Each || !storesIn(part.code).empty()) return {};
  const Block &code = body.parts.back().code;
  std::vector<VariableRef> sums;
  for (VariableRef variable : assignedIn(code))
    if (body.perPoint.contains(variable)) sums.push_back(variable);
  auto isSummable = [](VariableRef sum) {
    return isFloat(sum->type) || (isInteger(sum->type) && sizeOf(sum->type) >= 4);
  };
  return llvm::all_of(sums, isSummable) && Carriers(sums).onlyAddTo(code) ? sums : std::vector<VariableRef>();
}

} // namespace mapsc::staging
