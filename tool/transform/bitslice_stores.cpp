#include "transform/bitslice.h"
#include "transform/bitslice_run.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;

namespace {

/// Where a body's pointers may point, whatever the path.
class Origins {
public:
  explicit Origins(const Block &body) {
    forEachStmt(body, [&](const Stmt &stmt) {
      if (stmt.kind == Stmt::Kind::Assign) values_[stmt.variable].push_back(stmt.value);
    });
  }

  /// Whether the pointer can only be into pointer arguments and objects that pass the test.
  bool all(const ExprRef &pointer, llvm::function_ref<bool(VariableRef)> test) const {
    VariableSet followed;
    return all(pointer, test, followed);
  }

private:
  bool all(const ExprRef &pointer, llvm::function_ref<bool(VariableRef)> test, VariableSet &followed) const {
    const Expr &root = *rootOf(pointer).pointer;
    auto passes = [&](const ExprRef &other) { return all(other, test, followed); };
    if (root.op == Op::Select) return passes(root.operands[1]) && passes(root.operands[2]);
    if (!root.variable) return false;
    if (root.op == Op::Address || root.variable->storage == Storage::Parameter) return test(root.variable);
    auto values = values_.find(root.variable);
    return values != values_.end() && (!followed.insert(root.variable).second || llvm::all_of(values->second, passes));
  }

  std::map<VariableRef, std::vector<ExprRef>, ByNumber> values_;
};

} // namespace

bool storesOnlyBits(const Block &body, const VariableSet &bitArrays, int cellBytes) {
  Origins origins(body);
  auto isCell = [&](Type type) { return isInteger(type) && sizeOf(type) == cellBytes; };
  bitslice::Circuit circuit;
  auto writes = bitslice::run(body, circuit, [&](const Expr &read) {
    return read.op == Op::Load && isCell(read.type) &&
           origins.all(read.operands[0], [&](VariableRef array) { return bitArrays.contains(array); });
  });
  return writes && llvm::all_of(*writes, [&](const bitslice::Write &write) {
           const Stmt &store = *write.statement;
           return origins.all(store.address, [](VariableRef object) { return object->storage == Storage::Local; }) ||
                  (isCell(store.value->type) && bitslice::Arithmetic(circuit).isBit(write.value, write.happens));
         });
}

} // namespace mapsc::transform
