#include "transform/contract.h"

namespace mapsc::transform {

using namespace ir;

void contract(Block &body) {
  rewrite(body, [](const ExprRef &sum) {
    if (!isFloat(sum->type) || (sum->op != Op::Add && sum->op != Op::Sub)) return sum;
    const ExprRef &left = sum->operands[0], &right = sum->operands[1];
    auto signedAsRight = [&](const ExprRef &value) {
      return sum->op == Op::Sub ? make(Op::Negate, sum->type, {value}) : value;
    };
    if (right->op == Op::Mul)
      return make(Op::Fma, sum->type, {signedAsRight(right->operands[0]), right->operands[1], left});
    if (left->op == Op::Mul)
      return make(Op::Fma, sum->type, {left->operands[0], left->operands[1], signedAsRight(right)});
    return sum;
  });
}

} // namespace mapsc::transform
