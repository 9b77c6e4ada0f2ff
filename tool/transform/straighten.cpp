#include "transform/straighten.h"

#include "transform/jam.h"

#include <cmath>

namespace mapsc::transform {

using namespace ir;

namespace {

bool isCheap(const ExprRef &expr) {
  return !anyExpr(expr, [](const Expr &part) {
    return part.op == Op::Load || part.op == Op::Call || part.op == Op::Div || part.op == Op::Rem;
  });
}

/// nvcc multiplies by the inverse of these itself.
bool isPowerOfTwo(ExprRef expr) {
  while (expr->op == Op::Cast || expr->op == Op::Negate) expr = expr->operands[0];
  int exponent = 0;
  return expr->op == Op::Constant &&
         std::abs(std::frexp(isFloat(expr->type) ? expr->real : static_cast<double>(expr->value), &exponent)) == 0.5;
}

} // namespace

void straighten(Block &body) {
  VariableSet varying = varyingIn(body);
  rewrite(body, [&](const ExprRef &expr) {
    if ((expr->op == Op::And || expr->op == Op::Or) && isCheap(expr->operands[1])) {
      auto side = [&](int index) { return cast(Type::I32, expr->operands[index]); };
      return cast(Type::Bool, make(expr->op == Op::And ? Op::BitAnd : Op::BitOr, Type::I32, {side(0), side(1)}));
    }
    bool shared = expr->op == Op::Div && isFloat(expr->type) && varies(expr->operands[0], varying) &&
                  !varies(expr->operands[1], varying) && !isPowerOfTwo(expr->operands[1]);
    return shared ? call("tile.divide", expr->type, expr->operands) : expr;
  });
}

} // namespace mapsc::transform
