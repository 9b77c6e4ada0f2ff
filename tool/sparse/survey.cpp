#include "sparse/survey.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::sparse {

using namespace ir;
using analysis::AtomRef;

std::optional<Survey> surveyOf(Block code, const Accesses &accesses, Pool &pool) {
  if (firstAtomic(code)) return std::nullopt;
  const std::set<AtomRef> stored = accesses.storedIn(code);
  std::set<AtomRef> directed;
  for (std::int64_t number : accesses.in(code)) {
    if (!accesses.arrayOf(number)) return std::nullopt;
    if (!accesses[number].stores && hasKind(accesses[number].address, analysis::Atom::Kind::Opaque))
      directed.insert(accesses.arrayOf(number));
  }
  // What a store's value loads is read too.
  separateLoads(code, accesses, pool);
  dropStores(code);

  Survey survey;
  const int label = pool.newLabel();
  auto mark = [&](Block &block) {
    for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
      const std::int64_t number = isLoad(*stmt) ? stmt->value->value : 0;
      if (!number || !directed.contains(accesses.arrayOf(number))) continue;
      survey.marked[-number] = accesses.arrayOf(number);
      Stmt marker = store(stmt->value->operands[0], zero(stmt->value->type), {});
      marker.access = static_cast<int>(-number);
      stmt = block.insert(stmt, std::move(marker)) + 1;
    }
  };
  survey.code = {scope(label, std::move(code))};
  editStmts(survey.code, [&](Stmt &stmt) { mark(stmt.body), mark(stmt.other); });
  survey.code = pruned(std::move(survey.code), {});

  forEachStmt(survey.code, [&](const Stmt &stmt) {
    if (isLoad(stmt)) survey.structure.insert(accesses.arrayOf(stmt.value->value));
  });
  auto isGlobal = [](VariableRef variable) { return variable->storage >= Storage::Constant; };
  if (directed.empty() || llvm::any_of(mentionedIn(survey.code), isGlobal) ||
      llvm::any_of(survey.structure, [&](AtomRef array) { return stored.contains(array); }))
    return std::nullopt;
  return survey;
}

} // namespace mapsc::sparse
