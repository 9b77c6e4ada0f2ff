#include "sparse/reorder.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace mapsc::sparse {

using namespace ir;

namespace {

/// The commutative operation by which `value` adds terms to `sum`, if those use nothing of `state`. Otherwise null.
ExprRef operationOf(const ExprRef &value, VariableRef sum, const VariableSet &state) {
  const bool isExtreme =
      value->op == Op::Call && isFloat(value->type) &&
      (llvm::StringRef(value->callee).contains("::fmin") || llvm::StringRef(value->callee).contains("::fmax"));
  const bool isSum = value->op == Op::Add || value->op == Op::Sub || value->op == Op::Fma;
  const bool isExact = isInteger(value->type) && value->op >= Op::Min && value->op <= Op::BitXor;
  if (value->type != sum->type || !(isExtreme || isExact || (isSum && (isInteger(sum->type) || isFloat(sum->type)))))
    return nullptr;
  auto uses = [&](const ExprRef &operand) { return mentionsAny(operand, state); };
  const auto *carrier = llvm::find_if(value->operands, uses);
  const std::ptrdiff_t index = carrier - value->operands.begin();
  if (llvm::count_if(value->operands, uses) != 1 || (value->op == Op::Sub && index != 0) ||
      (value->op == Op::Fma && index != 2))
    return nullptr;
  const std::array both = {read(sum), read(sum)};
  ExprRef operation = isSum ? make(Op::Add, sum->type, both) : rebuild(value, both);
  if ((*carrier)->variable == sum) return operation;
  ExprRef inner = operationOf(*carrier, sum, state);
  return inner && same(inner, operation) ? operation : nullptr;
}

ExprRef neutralOf(const Expr &operation) {
  const Type type = operation.type;
  if (isFloat(type)) return real(type, operation.op == Op::Add ? -0.0 : NAN);
  const std::uint64_t sign = isSigned(type) && operation.op != Op::BitAnd ? 1ULL << (8 * sizeOf(type) - 1) : 0;
  const bool ones = operation.op == Op::Min || operation.op == Op::BitAnd;
  return integer(type, wrapTo(type, static_cast<std::int64_t>(ones ? ~sign : operation.op == Op::Max ? sign : 0)));
}

/// The one operation by which the steps change `sum`, or null.
ExprRef operationOn(VariableRef sum, const Block &iteration, const VariableSet &state) {
  ExprRef operation;
  bool suited = sum->storage == Storage::Register;
  forEachStmt(iteration, [&](const Stmt &stmt) {
    if (stmt.variable != sum) {
      for (const ExprRef &expr : {stmt.value, stmt.address}) suited &= !expr || !mentionsAny(expr, {sum});
      return;
    }
    ExprRef own = stmt.kind == Stmt::Kind::Assign ? operationOf(stmt.value, sum, state) : nullptr;
    suited &= own && (!operation || same(operation, own));
    operation = own;
  });
  return suited ? operation : nullptr;
}

/// Whether steps in another order would leave the array as they do now, apart from the order of atomics.
bool isUnordered(const Stmt &store, const CountedLoop &loop, const Accesses &accesses, bool isOnlyEffect) {
  if (store.update.isUnordered()) return true;
  analysis::AtomRef array = accesses.arrayOf(store.access);
  if (!array) return false;
  std::vector<const analysis::Access *> others;
  for (std::int64_t number : accesses.in(loop.iteration))
    if (number != store.access && analysis::rootsOf(accesses[number].address).contains(array))
      others.push_back(&accesses[number]);

  if (store.update.isAtomic()) {
    // A load that only spares an atomic may miss an earlier step's, if repeating that changes nothing.
    using enum Update::Kind;
    const bool repeats = llvm::is_contained({Min, Max, And, Or, Exchange, CompareAndSwap}, store.update.kind);
    return llvm::all_of(others, [&](const analysis::Access *other) {
      return other->stores ? other->update.kind == store.update.kind : repeats && (store.variable || isOnlyEffect);
    });
  }
  const analysis::Access &own = accesses[store.access];
  if (auto linear = loop.linear.find(store.access); linear != loop.linear.end() && linear->second.second > 0)
    return llvm::all_of(llvm::concat<const analysis::Access *const>(others, std::array{&own}), [&](auto *other) {
      const auto distance = (other->address - own.address).constant();
      return distance && *distance + sizeOf(other->type) <= linear->second.second &&
             sizeOf(own.type) - *distance <= linear->second.second;
    });
  VariableSet varying = assignedIn(loop.iteration);
  varying.insert(loop.step);
  return others.empty() && !mentionsAny(store.value, varying) &&
         !anyExpr(store.value, [](const Expr &part) { return part.op == Op::Load; });
}

} // namespace

std::optional<Refusal> reorder(const CountedLoop &loop, const Location &location, bool reassociates,
                               const Accesses &accesses, Rows &rows, Pool &pool) {
  std::vector<const Stmt *> stores;
  forEachStmt(loop.iteration, [&](const Stmt &stmt) {
    if (stmt.access) stores.push_back(&stmt);
  });
  for (const Stmt *store : stores)
    if (!isUnordered(*store, loop, accesses, stores.size() == 1 && rows.state.empty()))
      return {{store->location, "another step may touch the element that this stores to"}};

  VariableRef rounded = nullptr;
  for (VariableRef sum : rows.state) {
    const ExprRef operation = operationOn(sum, loop.iteration, rows.state);
    if (!operation) return {{location, "'" + sum->name + "' passes from step to step, and is no sum or extreme"}};
    if (operation->op == Op::Add && isFloat(sum->type)) rounded = sum;
    VariableRef other = &pool.addRegister(sum->name + "Other", sum->type);
    rows.others.insert(other);
    rows.clear.push_back(assign(sum, neutralOf(*operation)));
    rows.merge.push_back(assign(sum, rebuild(operation, {read(sum), read(other)})));
  }
  if (rounded && !reassociates)
    return {{location, "'" + rounded->name + "' is rounded at each step; 'reassociate' would let a warp share it"}};
  return std::nullopt;
}

} // namespace mapsc::sparse
