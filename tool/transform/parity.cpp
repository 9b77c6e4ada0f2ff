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

/// Whether it loads from memory that a store of the kernel might change.
bool readsArray(const Expr &expr) {
  const Expr *root = expr.op == Op::Load ? rootOf(expr.operands[0]).pointer : nullptr;
  return root && (root->op != Op::Address || root->variable->storage == Storage::Device);
}

class Guesser {
public:
  Guesser(Block body, int label) : label_(label), body_{scope(label, std::move(body))} {}

  /// Goes through the statements that come before every store, on every path to it.
  std::vector<Block> run() {
    for (Block *block = &body_; block;) {
      Block &own = *std::exchange(block, nullptr);
      for (std::size_t index = 0; index < own.size(); ++index) {
        Stmt &stmt = own[index];
        if (!hasLoaded_) block_ = &own, index_ = static_cast<std::ptrdiff_t>(index);
        if (!stores(stmt)) {
          forEachStmt(stmt, [&](const Stmt &part) {
            visit(part);
            if (part.variable && hasParity(part.value)) parities_.insert(part.variable);
          });
          forEachExpr(stmt, [&](const Expr &part) { hasLoaded_ |= readsArray(part); });
          continue;
        }
        visit(stmt);
        hasLoaded_ |= stmt.value && anyExpr(stmt.value, readsArray);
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

  void visit(const Stmt &stmt) {
    for (const ExprRef &expr : {stmt.address, stmt.value})
      if (expr && stmt.kind != Stmt::Kind::Loop) visit(expr);
  }

  /// Outermost first, since that guess settles the most.
  void visit(const ExprRef &expr) {
    const auto mayFault = [](const Expr &part) { return isCostly(part) && !isRemainder(part); };
    if (guesses_.size() == mostGuesses || !hasParity(expr)) return;
    if ((isLowBit(*expr) || expr->op == Op::Equal || expr->op == Op::NotEqual ||
         (expr->op == Op::Cast && expr->type == Type::Bool)) &&
        !anyExpr(expr, mayFault))
      guess(expr);
    for (const ExprRef &operand : expr->operands) visit(operand);
  }

  void guess(const ExprRef &bit) {
    // A signed remainder is 0 or 1 only while its dividend is not negative.
    const ExprRef leaf = isRemainder(*bit) && isSigned(bit->type) ? make(Op::Parity, Type::I32, {bit->operands[0]})
                                                                  : ir::leaf(Op::Parity, Type::I32, 0);
    const auto replace = [&](const ExprRef &expr) { return same(expr, bit) ? cast(bit->type, leaf) : expr; };
    Block rest(block_->begin() + index_, block_->end());
    const VariableSet assigned = assignedIn(rest);
    if (!anyExpr(bit, [&](const Expr &part) { return part.variable && assigned.contains(part.variable); })) {
      rewrite(rest, replace);
    } else if (hasLoaded_) {
      return;
    } else {
      for (ExprRef *expr : {&rest[0].address, &rest[0].value})
        if (*expr) *expr = rewrite(*expr, replace);
    }

    Block guessed(block_->begin(), block_->begin() + index_);
    guessed.push_back(
        branch(make(Op::NotEqual, Type::Bool, {cast(Type::I32, cast(Type::Bool, bit)), leaf}), {exit(label_)}));
    llvm::append_range(guessed, rest);
    // The walk holds references into the block, and a swap keeps them.
    std::swap(*block_, guessed);
    guesses_.push_back(body_);
    std::swap(*block_, guessed);
  }

  int label_;
  Block body_;
  /// Where a guess is tested: before the current statement, or before the first that loads. A wrong guess must leave
  /// before that one, or it would see what the right guess stores.
  Block *block_ = nullptr;
  std::ptrdiff_t index_ = 0;
  bool hasLoaded_ = false;
  /// The registers whose values come from a parity.
  VariableSet parities_;
  std::vector<Block> guesses_;
};

} // namespace

std::vector<Block> guessParities(const Block &body, Pool &pool) { return Guesser(body, pool.newLabel()).run(); }

} // namespace mapsc::transform
