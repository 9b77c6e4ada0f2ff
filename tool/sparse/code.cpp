#include "sparse/code.h"

#include "analysis/claims.h"
#include "transform/simplify.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::sparse {

using namespace ir;
using analysis::AtomRef;
using Kind = Stmt::Kind;

namespace {

bool loadsArray(const ExprRef &expr) {
  return anyExpr(expr, [](const Expr &part) { return part.op == Op::Load && part.value; });
}

struct Separator {
  const Accesses &accesses;
  Pool &pool;

  ExprRef value(const ExprRef &expr, Block &out) const {
    if (!loadsArray(expr)) return expr;
    const bool isLazy = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
    if (isLazy && llvm::any_of(llvm::drop_begin(expr->operands), loadsArray)) return choice(*expr, out);
    llvm::SmallVector<ExprRef> operands;
    for (const ExprRef &operand : expr->operands) operands.push_back(value(operand, out));
    ExprRef result = rebuild(expr, operands);
    if (expr->op != Op::Load || !expr->value) return result;
    AtomRef array = accesses.arrayOf(expr->value);
    out.push_back(assign(&pool.addRegister(array ? nameOf(array) + "At" : "loaded", expr->type), result));
    return read(out.back().variable);
  }

  ExprRef choice(const Expr &expr, Block &out) const {
    VariableRef chosen = &pool.addRegister("chosen", expr.type);
    auto arm = [&](const ExprRef &operand) {
      Block code;
      ExprRef result = value(operand, code);
      code.push_back(assign(chosen, result));
      return code;
    };
    ExprRef test = value(expr.operands[0], out);
    Block yes = arm(expr.op == Op::Or ? integer(Type::Bool, 1) : expr.operands[1]);
    out.push_back(branch(test, std::move(yes), arm(expr.op == Op::And ? zero(Type::Bool) : expr.operands.back())));
    return read(chosen);
  }

  void run(Block &block) const {
    Block out;
    for (Stmt &stmt : block) {
      if (stmt.kind == Kind::Loop && loadsArray(stmt.value)) {
        ExprRef test = std::exchange(stmt.value, integer(Type::Bool, 1));
        stmt.body.insert(stmt.body.begin(), branch(make(Op::Not, Type::Bool, {test}), {exit(stmt.label)}));
      }
      for (ExprRef *expr : {&stmt.value, &stmt.address})
        if (*expr) *expr = value(*expr, out);
      run(stmt.body);
      run(stmt.other);
      out.push_back(std::move(stmt));
    }
    block = std::move(out);
  }
};

} // namespace

AtomRef Accesses::arrayOf(std::int64_t number) const {
  const std::set<AtomRef> roots = analysis::rootsOf((*this)[number].address);
  AtomRef root = *roots.begin();
  return roots.size() == 1 && root && root->kind == analysis::Atom::Kind::Array ? root : nullptr;
}

std::set<std::int64_t> Accesses::in(llvm::ArrayRef<Stmt> code) const {
  std::set<std::int64_t> numbers;
  forEachStmt(code, [&](const Stmt &stmt) { numbers.insert(stmt.access); });
  forEachExpr(code, [&](const Expr &expr) { numbers.insert(expr.op == Op::Load ? expr.value : 0); });
  numbers.erase(0);
  return numbers;
}

std::set<AtomRef> Accesses::storedIn(llvm::ArrayRef<Stmt> code) const {
  std::set<AtomRef> stored;
  for (std::int64_t number : in(code))
    if ((*this)[number].stores) stored.merge(analysis::rootsOf((*this)[number].address));
  return stored;
}

bool Accesses::mayChange(const Expr &load, const std::set<AtomRef> &stored) const {
  if (!load.value) {
    const Expr *root = rootOf(load.operands[0]).pointer;
    return root->op != Op::Address || root->variable->storage == Storage::Local;
  }
  return llvm::any_of(analysis::rootsOf((*this)[load.value].address), [&](AtomRef root) {
    return !root || stored.contains(root) || root->variable->storage == Storage::Local;
  });
}

void separateLoads(Block &code, const Accesses &accesses, Pool &pool) { Separator{accesses, pool}.run(code); }

Block pruned(Block code, const VariableSet &results) {
  // A store keeps a value alive.
  for (VariableRef result : results)
    code.push_back(
        store(zero(Type::Pointer), result->storage == Storage::Local ? addressOf(result) : read(result), {}));
  transform::removeDeadCode(code);
  code.resize(code.size() - results.size());
  return code;
}

void dropStores(Block &code) {
  editStmts(code, [](Stmt &stmt) {
    if (stmt.access) stmt = {};
  });
}

bool mentionsAny(const ExprRef &expr, const VariableSet &variables) {
  return anyExpr(expr, [&](const Expr &part) { return part.variable && variables.contains(part.variable); });
}

} // namespace mapsc::sparse
