#include "transform/tally.h"

#include "transform/simplify.h"
#include "transform/stage.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;

std::optional<Block> tallyOf(Block code, llvm::ArrayRef<analysis::Access> accesses,
                             llvm::ArrayRef<analysis::Total> totals) {
  VariableSet results;
  editStmts(code, [&](Stmt &stmt) {
    if (stmt.update.isAtomic() && stmt.variable) results.insert(stmt.variable);
    bool counts = stmt.update.total >= 0 && totals[stmt.update.total].shape == analysis::Total::Shape::Counter;
    if (stmt.kind == Stmt::Kind::Put || (stmt.access && !counts)) stmt = {};
  });
  removeDeadCode(code);
  // Loops stay, and may need a slot only to end.
  bool independent = true;
  forEachExpr(code, [&](const Expr &expr) { independent &= !expr.variable || !results.contains(expr.variable); });
  std::set<analysis::AtomRef> stored;
  for (const analysis::Access &access : accesses)
    if (access.stores) stored.merge(analysis::rootsOf(access.address));
  for (std::size_t index : liveAccesses(code))
    for (analysis::AtomRef root : analysis::rootsOf(accesses[index].address))
      independent &= accesses[index].stores || !stored.contains(root);
  return independent ? std::optional(std::move(code)) : std::nullopt;
}

} // namespace mapsc::transform
