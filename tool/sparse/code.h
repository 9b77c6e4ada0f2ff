// What the passes over a sparse body ask of its code and do to it.
#pragma once

#include "analysis/evaluate.h"

namespace mapsc::sparse {

/// An evaluated body's accesses, by the numbers that its loads and stores have.
class Accesses {
public:
  explicit Accesses(std::vector<analysis::Access> all) : all_(std::move(all)) {}

  const analysis::Access &operator[](std::int64_t number) const { return all_[number - 1]; }
  /// The array among the arguments that it is to, or null.
  analysis::AtomRef arrayOf(std::int64_t number) const;
  std::set<std::int64_t> in(llvm::ArrayRef<ir::Stmt> code) const;
  std::set<analysis::AtomRef> storedIn(llvm::ArrayRef<ir::Stmt> code) const;
  /// Whether a load could see a store to one of `stored`, or to the thread's own memory.
  bool mayChange(const ir::Expr &load, const std::set<analysis::AtomRef> &stored) const;

private:
  std::vector<analysis::Access> all_;
};

/// Gives each load of an array a statement and a register of its own, on the same paths as before.
void separateLoads(ir::Block &code, const Accesses &accesses, ir::Pool &pool);

/// Whether the statement is such a load.
inline bool isLoad(const ir::Stmt &stmt) {
  return stmt.kind == ir::Stmt::Kind::Assign && stmt.value->op == ir::Op::Load && stmt.value->value;
}

/// `code` without what matters neither to its stores nor to the last values of `results`.
ir::Block pruned(ir::Block code, const ir::VariableSet &results);

/// Drops the stores to arrays.
void dropStores(ir::Block &code);

bool mentionsAny(const ir::ExprRef &expr, const ir::VariableSet &variables);

} // namespace mapsc::sparse
