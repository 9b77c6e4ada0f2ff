#include "staging/accesses.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::staging {

using namespace analysis;
using ir::Op;
using Kind = ir::Stmt::Kind;

namespace {

void addCertain(const ir::ExprRef &expr, std::set<std::int64_t> &numbers) {
  if (!expr) return;
  if (expr->op == Op::Load) numbers.insert(expr->value);
  bool chooses = expr->op == Op::Select || expr->op == Op::And || expr->op == Op::Or;
  for (const ir::ExprRef &operand : llvm::ArrayRef(expr->operands).take_front(chooses ? 1 : expr->operands.size()))
    addCertain(operand, numbers);
}

bool holdsCounter(const Monomial &monomial, std::int64_t) { return hasKind(monomial, Atom::Kind::Counter); }

} // namespace

Accesses::Accesses(const Evaluation &evaluation, const Mapping &mapping, Algebra &algebra)
    : accesses_(evaluation.accesses), mapping_(mapping), algebra_(algebra) {
  for (Access &access : accesses_) {
    access.address = linear(access.address);
    for (AtomRef atom : access.address.atoms())
      if (atom->kind == Atom::Kind::Counter) counters_[atom->variable] = atom;
  }
}

/// Where an argument chooses between two layouts, it chooses each stride.
Poly Accesses::linear(const Poly &address) const {
  Poly result = address;
  for (AtomRef atom : address.atoms()) {
    if (atom->kind != Atom::Kind::Select || atom->uniform || atom->likely || !atom->condition->uniform) continue;
    Poly yes = linear(atom->a), no = linear(atom->b);
    if (isAffine(yes - no) && isComputable(yes - no))
      result = result.substitute(atom, no + algebra_.select(atom->condition, 1, 0) * (yes - no));
  }
  return result;
}

std::optional<Address> Accesses::addressOf(std::int64_t number) const {
  const Access &access = (*this)[number];
  return access.type == ir::Type::Pointer ? std::nullopt : affineAddress(access.address, mapping_);
}

std::optional<Address> Accesses::addressOf(std::int64_t number, Poly &jump, std::vector<Poly> &bounds) const {
  const Access &access = (*this)[number];
  // In a flat id divided by the size of several planes, the place within a plane does not count.
  Algebra::Rewriter shorten(algebra_, [&](AtomRef atom) -> std::optional<Poly> {
    if (atom->kind != Atom::Kind::Quotient) return std::nullopt;
    for (const auto &[low, unit] : algebra_.remainders())
      if (auto high = divideExactly(atom->a - low, unit), count = divideExactly(atom->b, unit);
          high && count && unit != 1)
        return shorten(algebra_.quotient(*high, *count));
    return std::nullopt;
  });
  Poly address = shorten(algebra_.assumeLikely(access.address, bounds));
  jump = address.filter([](const Monomial &monomial, std::int64_t) {
    return llvm::any_of(monomial, [](AtomRef atom) { return atom->kind == Atom::Kind::Quotient && !atom->uniform; });
  });
  auto movesInRow = [&](AtomRef atom) {
    return atom == mapping_.axes[0].coordinate || atom->kind == Atom::Kind::Counter;
  };
  if (access.type == ir::Type::Pointer || !isComputable(jump) || anyAtom(jump, movesInRow) ||
      !llvm::all_of(bounds, [](const Poly &bound) {
        return isAffine(bound) && isComputable(bound) && !hasKind(bound, Atom::Kind::Counter);
      }))
    return std::nullopt;
  return affineAddress(address - jump, mapping_);
}

ir::ExprRef Accesses::pointerTo(const Address &address, ir::Type type) const {
  Poly bytes = address.bytes(mapping_);
  auto elements = divideExactly(bytes, ir::sizeOf(type));
  return ir::offset(address.array->expr, toExpr(elements.value_or(bytes), ir::Type::I64),
                    elements ? ir::sizeOf(type) : 1);
}

std::optional<Unguarded> Accesses::unguarded(const Address &address, ir::Type type) const {
  Unguarded result{address.array, {}, ir::sizeOf(type)};
  for (int sign : {1, -1}) {
    auto extremes = extremesOf(address.bytes(mapping_) * sign);
    if (!extremes || !llvm::all_of(*extremes, isComputable)) return std::nullopt;
    for (const Poly &extreme : *extremes) result.ends.insert(extreme * sign);
  }
  return result;
}

bool Accesses::areApart(std::int64_t a, std::int64_t b, std::vector<Poly> &bounds) const {
  const Access &first = (*this)[a], &second = (*this)[b];
  std::set<AtomRef> roots = rootsOf(first.address), others = rootsOf(second.address);
  if (roots.contains(nullptr) || others.contains(nullptr)) return false;
  if (llvm::none_of(roots, [&](AtomRef root) { return others.contains(root); })) return true;
  if (!addressOf(a) || !addressOf(b)) return false;

  Poly distance = second.address - first.address, moving = first.address.filter(holdsCounter);
  std::int64_t size = ir::sizeOf(first.type), otherSize = ir::sizeOf(second.type);
  if (areDifferentMembers(distance, moving, size, otherSize)) return true;
  if (moving != 0 || !isUniform(distance)) return false;
  Cond apart = algebra_.any({algebra_.notNegative(distance - size), algebra_.notNegative(-distance - otherSize)});
  if (apart != algebra_.never()) bounds.push_back(algebra_.select(apart, 0, -1));
  return apart != algebra_.never();
}

bool Accesses::isApartFrom(std::int64_t number, llvm::ArrayRef<std::int64_t> others, std::vector<Poly> &bounds) const {
  std::vector<Poly> needs;
  if (!llvm::all_of(others, [&](std::int64_t other) { return areApart(number, other, needs); })) return false;
  llvm::append_range(bounds, needs);
  return true;
}

AtomRef Accesses::counterOf(const ir::Stmt &loop) const {
  // The evaluator writes this test for a loop whose count it knows.
  if (loop.kind != Kind::Loop || loop.value->op != Op::LessEqual) return nullptr;
  auto found = counters_.find(loop.value->operands[0]->variable);
  if (found == counters_.end() || !isUniform(found->second->a)) return nullptr;
  return ir::exitsFrom(loop.body).empty() && ir::exitsFrom(loop.other).empty() ? found->second : nullptr;
}

std::vector<std::int64_t> loadsIn(llvm::ArrayRef<ir::Stmt> code) {
  std::set<std::int64_t> numbers;
  ir::forEachExpr(code, [&](const ir::Expr &expr) {
    if (expr.op == Op::Load && expr.value) numbers.insert(expr.value);
  });
  return {numbers.begin(), numbers.end()};
}

std::vector<std::int64_t> storesIn(llvm::ArrayRef<ir::Stmt> code) {
  std::vector<std::int64_t> numbers;
  ir::forEachStmt(code, [&](const ir::Stmt &stmt) {
    if (stmt.access) numbers.push_back(stmt.access);
  });
  return numbers;
}

std::set<std::int64_t> certainIn(llvm::ArrayRef<ir::Stmt> code) {
  std::set<std::int64_t> numbers;
  for (const ir::Stmt &stmt : code) {
    addCertain(stmt.value, numbers);
    addCertain(stmt.address, numbers);
    numbers.insert(stmt.access);
    if (stmt.kind == Kind::Scope) numbers.merge(certainIn(stmt.body));
    if (!ir::exitsFrom(stmt).empty()) break;
  }
  return numbers;
}

void replaceLoads(ir::Block &code, const std::map<std::int64_t, ir::ExprRef> &values) {
  ir::rewrite(code, [&](const ir::ExprRef &expr) {
    auto found = expr->op == Op::Load ? values.find(expr->value) : values.end();
    return found == values.end() ? expr : found->second;
  });
}

} // namespace mapsc::staging
