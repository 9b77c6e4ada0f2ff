#include "transform/parity.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;

namespace {

constexpr std::size_t mostGuesses = 6;

bool isRemainder(const Expr &expr) { return expr.op == Op::Rem && constantOf(expr.operands[1]) == 2; }
bool isLowBit(const Expr &expr) {
  return isRemainder(expr) ||
         (expr.op == Op::BitAnd && (constantOf(expr.operands[0]) == 1 || constantOf(expr.operands[1]) == 1));
}

bool stores(llvm::ArrayRef<Stmt> block) {
  bool any = false;
  forEachStmt(block, [&](const Stmt &stmt) { any |= stmt.kind == Stmt::Kind::Store; });
  return any;
}

class Guesser {
public:
  Guesser(Block body, int label) : label_(label), body_{scope(label, std::move(body))} {}

  /// Goes through the statements that come before every store, on every path to it.
  std::vector<Block> run() {
    for (Block *block = &body_; block;) {
      Block &own = *std::exchange(block, nullptr);
      for (std::size_t index = 0; index < own.size(); ++index) {
        if (own[index].kind != Stmt::Kind::Loop)
          for (const ExprRef &expr : {own[index].address, own[index].value})
            if (expr) visit(expr, own, index);
        Stmt &stmt = own[index];
        if (!stores(stmt)) {
          forEachStmt(stmt, [&](const Stmt &part) {
            if (part.variable && hasParity(part.value)) parities_.insert(part.variable);
          });
          continue;
        }
        if (stmt.kind != Stmt::Kind::Loop && stores(stmt.body) != stores(stmt.other) &&
            !stores(llvm::ArrayRef(own).drop_front(index + 1)))
          block = stores(stmt.body) ? &stmt.body : &stmt.other;
        break;
      }
    }
    return std::move(guesses_);
  }

private:
  bool hasParity(const ExprRef &expr) const {
    return anyExpr(expr, [&](const Expr &part) {
      return isLowBit(part) || (part.op == Op::Variable && parities_.contains(part.variable));
    });
  }

  /// Outermost first, since that guess settles the most.
  void visit(const ExprRef &expr, Block &block, std::size_t index) {
    const auto mayFault = [](const Expr &part) { return isCostly(part) && !isRemainder(part); };
    if (guesses_.size() == mostGuesses || !hasParity(expr)) return;
    if ((isLowBit(*expr) || expr->op == Op::Equal || expr->op == Op::NotEqual ||
         (expr->op == Op::Cast && expr->type == Type::Bool)) &&
        !anyExpr(expr, mayFault))
      guess(expr, block, index);
    for (const ExprRef &operand : expr->operands) visit(operand, block, index);
  }

  void guess(const ExprRef &bit, Block &block, std::size_t index) {
    // A signed remainder is 0 or 1 only while its dividend is not negative.
    const ExprRef leaf = isRemainder(*bit) && isSigned(bit->type) ? make(Op::Parity, Type::I32, {bit->operands[0]})
                                                                  : ir::leaf(Op::Parity, Type::I32, 0);
    const auto replace = [&](const ExprRef &expr) { return same(expr, bit) ? cast(bit->type, leaf) : expr; };
    Block rest(block.begin() + static_cast<std::ptrdiff_t>(index), block.end());
    const VariableSet assigned = assignedIn(rest);
    if (!anyExpr(bit, [&](const Expr &part) { return part.variable && assigned.contains(part.variable); }))
      rewrite(rest, replace);
    else
      for (ExprRef *expr : {&rest[0].address, &rest[0].value})
        if (*expr) *expr = rewrite(*expr, replace);

    Block guessed(block.begin(), block.begin() + static_cast<std::ptrdiff_t>(index));
    guessed.push_back(
        branch(make(Op::NotEqual, Type::Bool, {cast(Type::I32, cast(Type::Bool, bit)), leaf}), {exit(label_)}));
    llvm::append_range(guessed, rest);
    std::swap(block, guessed);
    guesses_.push_back(body_);
    std::swap(block, guessed);
  }

  int label_;
  Block body_;
  /// The registers whose values come from a parity.
  VariableSet parities_;
  std::vector<Block> guesses_;
};

} // namespace

std::vector<Block> guessParities(const Block &body, Pool &pool) { return Guesser(body, pool.newLabel()).run(); }

} // namespace mapsc::transform
