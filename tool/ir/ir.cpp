#include "ir/ir.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace mapsc::ir {

int sizeOf(Type type) {
  switch (type) {
  case Type::Bool:
  case Type::I8:
  case Type::U8: return 1;
  case Type::I16:
  case Type::U16:
  case Type::Half:
  case Type::Bfloat: return 2;
  case Type::I32:
  case Type::U32:
  case Type::Half2:
  case Type::Bfloat2:
  case Type::F32: return 4;
  default: return 8;
  }
}

Variable &Pool::add(Variable variable) {
  variable.number = size();
  return variables_.emplace_back(std::move(variable));
}

Variable &Pool::addRegister(std::string name, Type type, int loopDepth) {
  return add({.name = std::move(name), .type = type, .loopDepth = loopDepth});
}

std::int64_t wrapTo(Type type, std::int64_t value) {
  if (type == Type::Bool) return value != 0;
  unsigned bits = 8 * sizeOf(type);
  return isSigned(type) ? llvm::SignExtend64(value, bits)
                        : static_cast<std::int64_t>(value & llvm::maskTrailingOnes<std::uint64_t>(bits));
}

std::optional<std::int64_t> constantOf(const ExprRef &expr) {
  if (expr->op == Op::Constant && isInteger(expr->type)) return expr->value;
  return std::nullopt;
}

namespace {

ExprRef node(Expr expr) { return std::make_shared<const Expr>(std::move(expr)); }

template <class T> std::optional<bool> compare(Op op, T a, T b) {
  switch (op) {
  case Op::Less: return a < b;
  case Op::LessEqual: return a <= b;
  case Op::Greater: return a > b;
  case Op::GreaterEqual: return a >= b;
  case Op::Equal: return a == b;
  case Op::NotEqual: return a != b;
  default: return std::nullopt;
  }
}

template <class T> std::optional<std::int64_t> foldIntegers(Op op, int bits, T a, T b) {
  auto x = static_cast<std::uint64_t>(a), y = static_cast<std::uint64_t>(b);
  switch (op) {
  case Op::Add: return x + y;
  case Op::Sub: return x - y;
  case Op::Mul: return x * y;
  case Op::Div:
  case Op::Rem:
    if (y == 0 || y + 1 == 0) return std::nullopt;
    return op == Op::Div ? a / b : a % b;
  case Op::Min: return std::min(a, b);
  case Op::Max: return std::max(a, b);
  case Op::BitAnd: return x & y;
  case Op::BitOr: return x | y;
  case Op::BitXor: return x ^ y;
  case Op::Shl:
  case Op::Shr:
    if (y >= static_cast<unsigned>(bits)) return std::nullopt;
    return op == Op::Shl ? static_cast<T>(x << y) : a >> y;
  default: return compare(op, a, b);
  }
}

ExprRef foldBinary(const Expr &expr) {
  const Expr &a = *expr.operands[0], &b = *expr.operands[1];
  // Floating-point arithmetic is left to nvcc, whose flags decide about subnormals and division.
  if (!isInteger(a.type)) return nullptr;
  int bits = 8 * sizeOf(a.type);
  auto folded = a.type == Type::U64 ? foldIntegers<std::uint64_t>(expr.op, bits, a.value, b.value)
                                    : foldIntegers<std::int64_t>(expr.op, bits, a.value, b.value);
  return folded ? integer(expr.type, *folded) : nullptr;
}

ExprRef foldUnary(const Expr &expr) {
  const Expr &a = *expr.operands[0];
  if (isFloat(a.type)) {
    if (expr.op == Op::Negate) return real(expr.type, -a.real);
    return expr.op == Op::Cast && isFloat(expr.type) ? real(expr.type, a.real) : nullptr;
  }
  if (!isInteger(a.type)) return nullptr;
  auto negated = static_cast<std::int64_t>(-static_cast<std::uint64_t>(a.value));
  switch (expr.op) {
  case Op::Cast:
    if (isInteger(expr.type)) return integer(expr.type, a.value);
    return isFloat(expr.type) && sizeOf(a.type) <= 4 ? real(expr.type, static_cast<double>(a.value)) : nullptr;
  case Op::Negate: return integer(expr.type, negated);
  case Op::Abs: return integer(expr.type, a.value < 0 ? negated : a.value);
  case Op::Not: return integer(Type::Bool, !a.value);
  case Op::Complement: return integer(expr.type, ~a.value);
  default: return nullptr;
  }
}

ExprRef fold(const Expr &expr) {
  const auto &operands = expr.operands;
  if (operands.empty() || expr.op == Op::Call || expr.op == Op::Tap) return nullptr;
  auto first = constantOf(operands[0]);
  if (expr.op == Op::Select) return first ? operands[*first ? 1 : 2] : nullptr;
  if (expr.op == Op::And || expr.op == Op::Or) {
    bool decisive = expr.op == Op::Or;
    if (first) return operands[(*first != 0) == decisive ? 0 : 1];
    if (auto second = constantOf(operands[1])) return operands[(*second != 0) == decisive ? 1 : 0];
  }
  if (expr.op == Op::Cast && operands[0]->type == expr.type) return operands[0];
  if (expr.op == Op::Cast && operands[0]->op == Op::Cast) {
    // There and back again, through a type that keeps every bit.
    const ExprRef &first = operands[0]->operands[0];
    if (first->type == expr.type && isInteger(expr.type) && isInteger(operands[0]->type) &&
        operands[0]->type != Type::Bool && sizeOf(operands[0]->type) >= sizeOf(expr.type))
      return first;
  }
  if (expr.op == Op::Not && operands[0]->op == Op::Not) return operands[0]->operands[0];
  if (expr.op == Op::Offset) return constantOf(operands[1]) == 0 ? operands[0] : nullptr;
  if (!llvm::all_of(operands, [](const ExprRef &operand) { return operand->op == Op::Constant; })) return nullptr;
  return operands.size() == 1 ? foldUnary(expr) : operands.size() == 2 ? foldBinary(expr) : nullptr;
}

ExprRef finish(Expr expr) {
  ExprRef folded = fold(expr);
  return folded ? folded : node(std::move(expr));
}

} // namespace

ExprRef integer(Type type, std::int64_t value) { return node({.type = type, .value = wrapTo(type, value)}); }
ExprRef real(Type type, double value) {
  return node({.type = type, .real = type == Type::F32 ? static_cast<float>(value) : value});
}
ExprRef zero(Type type) { return node({.type = type}); }
ExprRef read(VariableRef variable) { return node({.op = Op::Variable, .type = variable->type, .variable = variable}); }
ExprRef addressOf(VariableRef variable) {
  return node({.op = Op::Address, .type = Type::Pointer, .variable = variable});
}
ExprRef leaf(Op op, Type type, int dimension) { return node({.op = op, .type = type, .value = dimension}); }
ExprRef make(Op op, Type type, llvm::ArrayRef<ExprRef> operands, std::int64_t value) {
  return finish({.op = op, .type = type, .operands = {operands.begin(), operands.end()}, .value = value});
}
ExprRef call(std::string callee, Type type, llvm::ArrayRef<ExprRef> arguments) {
  return node(
      {.op = Op::Call, .type = type, .operands = {arguments.begin(), arguments.end()}, .callee = std::move(callee)});
}
ExprRef cast(Type type, ExprRef operand) { return make(Op::Cast, type, {std::move(operand)}); }
ExprRef offset(ExprRef pointer, ExprRef index, std::int64_t scale) {
  return make(Op::Offset, Type::Pointer, {std::move(pointer), std::move(index)}, scale);
}
ExprRef offset(ExprRef pointer, std::int64_t bytes) {
  return offset(std::move(pointer), integer(llvm::isInt<32>(bytes) ? Type::I32 : Type::I64, bytes), 1);
}
ExprRef load(Type type, ExprRef pointer, Location location) {
  return node({.op = Op::Load, .type = type, .operands = {std::move(pointer)}, .location = std::move(location)});
}

ExprRef rebuild(const ExprRef &expr, llvm::ArrayRef<ExprRef> operands) {
  if (llvm::equal(expr->operands, operands)) return expr;
  Expr copy = *expr;
  copy.operands.assign(operands.begin(), operands.end());
  return finish(std::move(copy));
}

Stmt assign(VariableRef variable, ExprRef value) {
  return {.kind = Stmt::Kind::Assign, .variable = variable, .value = std::move(value)};
}
Stmt store(ExprRef address, ExprRef value, Location location) {
  return {.kind = Stmt::Kind::Store,
          .address = std::move(address),
          .value = std::move(value),
          .location = std::move(location)};
}
Stmt branch(ExprRef condition, Block body, Block other) {
  return {.kind = Stmt::Kind::If, .value = std::move(condition), .body = std::move(body), .other = std::move(other)};
}
Stmt scope(int label, Block body) { return {.kind = Stmt::Kind::Scope, .body = std::move(body), .label = label}; }
Stmt exit(int label) { return {.kind = Stmt::Kind::Exit, .label = label}; }

bool same(const ExprRef &a, const ExprRef &b) {
  auto key = [](const Expr &expr) {
    return std::tuple(expr.op, expr.type, expr.value, std::bit_cast<std::uint64_t>(expr.real), expr.variable,
                      llvm::StringRef(expr.callee));
  };
  return key(*a) == key(*b) && std::ranges::equal(a->operands, b->operands, same);
}

Root rootOf(const ExprRef &pointer) {
  if (pointer->op != Op::Offset && pointer->op != Op::Aligned) return {pointer.get(), 0};
  Root root = rootOf(pointer->operands[0]);
  if (pointer->op == Op::Aligned) return root;
  auto index = constantOf(pointer->operands[1]);
  if (!index || !root.bytes) return {root.pointer, std::nullopt};
  return {root.pointer, *root.bytes + *index * pointer->value};
}

void forEachExpr(const ExprRef &expr, llvm::function_ref<void(const Expr &)> visit) {
  for (const ExprRef &operand : expr->operands) forEachExpr(operand, visit);
  visit(*expr);
}

void forEachExpr(llvm::ArrayRef<Stmt> block, llvm::function_ref<void(const Expr &)> visit) {
  forEachStmt(block, [&](const Stmt &stmt) {
    if (stmt.value) forEachExpr(stmt.value, visit);
    if (stmt.address) forEachExpr(stmt.address, visit);
  });
}

void forEachStmt(llvm::ArrayRef<Stmt> block, llvm::function_ref<void(const Stmt &)> visit) {
  for (const Stmt &stmt : block) {
    visit(stmt);
    forEachStmt(stmt.body, visit);
    forEachStmt(stmt.other, visit);
  }
}

void editStmts(Block &block, llvm::function_ref<void(Stmt &)> edit) {
  for (Stmt &stmt : block) {
    edit(stmt);
    editStmts(stmt.body, edit);
    editStmts(stmt.other, edit);
  }
}

bool anyExpr(const ExprRef &expr, llvm::function_ref<bool(const Expr &)> test) {
  return test(*expr) || llvm::any_of(expr->operands, [&](const ExprRef &operand) { return anyExpr(operand, test); });
}

ExprRef rewrite(const ExprRef &expr, llvm::function_ref<ExprRef(const ExprRef &)> replace) {
  llvm::SmallVector<ExprRef, 3> operands;
  for (const ExprRef &operand : expr->operands) operands.push_back(rewrite(operand, replace));
  return replace(rebuild(expr, operands));
}

void rewrite(Block &block, llvm::function_ref<ExprRef(const ExprRef &)> replace) {
  editStmts(block, [&](Stmt &stmt) {
    if (stmt.value) stmt.value = rewrite(stmt.value, replace);
    if (stmt.address) stmt.address = rewrite(stmt.address, replace);
  });
}

const Stmt *firstAtomic(llvm::ArrayRef<Stmt> block) {
  const Stmt *first = nullptr;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (!first && stmt.update.isAtomic()) first = &stmt;
  });
  return first;
}

VariableSet assignedIn(llvm::ArrayRef<Stmt> block) {
  VariableSet variables;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (stmt.variable) variables.insert(stmt.variable);
  });
  return variables;
}

VariableSet mentionedIn(llvm::ArrayRef<Stmt> block) {
  VariableSet variables = assignedIn(block);
  forEachExpr(block, [&](const Expr &expr) {
    if (expr.variable) variables.insert(expr.variable);
  });
  return variables;
}

std::set<int> exitsFrom(llvm::ArrayRef<Stmt> block) {
  std::set<int> inner, labels;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (stmt.kind != Stmt::Kind::Exit)
      inner.insert(stmt.label);
    else if (!inner.contains(stmt.label))
      labels.insert(stmt.label);
  });
  return labels;
}

} // namespace mapsc::ir
