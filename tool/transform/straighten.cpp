#include "transform/straighten.h"

#include "transform/jam.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace mapsc::transform {

using namespace ir;

namespace {

/// nvcc multiplies by the inverse of these itself.
bool isPowerOfTwo(ExprRef expr) {
  while (expr->op == Op::Cast || expr->op == Op::Negate) expr = expr->operands[0];
  int exponent = 0;
  return expr->op == Op::Constant &&
         std::abs(std::frexp(isFloat(expr->type) ? expr->real : static_cast<double>(expr->value), &exponent)) == 0.5;
}

/// nvcc turns a choice between taps into a choice between their addresses, which moves the whole window to local
/// memory.
void hoistTaps(Block &body, Pool &pool) {
  Block hoisted;
  for (Stmt &stmt : body) {
    Block one = {std::move(stmt)};
    bool branches = !one[0].body.empty() || !one[0].other.empty();
    forEachExpr(one, [&](const Expr &part) { branches |= part.op == Op::Select; });
    std::set<std::int64_t> outputs;
    forEachStmt(one, [&](const Stmt &part) {
      branches &= part.kind != Stmt::Kind::Loop;
      if (part.kind == Stmt::Kind::Put) outputs.insert(part.address->value);
    });
    std::map<std::vector<std::int64_t>, VariableRef> taps;
    rewrite(one, [&](const ExprRef &expr) {
      if (!branches || expr->op != Op::Tap || outputs.contains(expr->value) ||
          !llvm::all_of(expr->operands, constantOf))
        return expr;
      std::vector<std::int64_t> key = {expr->value, static_cast<std::int64_t>(expr->type)};
      for (const ExprRef &offset : expr->operands) key.push_back(offset->value);
      VariableRef &tap = taps[key];
      if (!tap) hoisted.push_back(assign(tap = &pool.addRegister("tap", expr->type), expr));
      return read(tap);
    });
    hoisted.push_back(std::move(one[0]));
  }
  body = std::move(hoisted);
}

} // namespace

void straighten(Block &body, Pool &pool) {
  hoistTaps(body, pool);
  VariableSet varying = varyingIn(body);
  rewrite(body, [&](const ExprRef &expr) {
    if ((expr->op == Op::And || expr->op == Op::Or) && !anyExpr(expr->operands[1], isCostly)) {
      auto side = [&](int index) { return cast(Type::I32, expr->operands[index]); };
      return cast(Type::Bool, make(expr->op == Op::And ? Op::BitAnd : Op::BitOr, Type::I32, {side(0), side(1)}));
    }
    bool shared = expr->op == Op::Div && isFloat(expr->type) && varies(expr->operands[0], varying) &&
                  !varies(expr->operands[1], varying) && !isPowerOfTwo(expr->operands[1]);
    return shared ? call("tile.point(p).divide", expr->type, expr->operands) : expr;
  });
}

} // namespace mapsc::transform
