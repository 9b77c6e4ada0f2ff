#include "sparse/plan.h"

#include "analysis/address.h"
#include "sparse/cut.h"
#include "sparse/survey.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::sparse {

using namespace analysis;
using ir::Block;
using ir::Stmt;

namespace {

/// Finds the loops that read where data says, and lie in none but a thread's loop over its share of the grid.
struct LoopFinder {
  const Accesses &accesses;
  std::map<int, ir::VariableRef> counters = {};
  std::vector<const Stmt *> loops = {};
  ir::VariableSet gridSizes = {};
  bool hasGridStride = false;

  bool usesGridSize(const ir::ExprRef &expr) const {
    return mentionsAny(expr, gridSizes) ||
           ir::anyExpr(expr, [](const ir::Expr &part) { return part.op == ir::Op::GridDim; });
  }

  bool stridesGrid(const Stmt &loop) const {
    return llvm::any_of(llvm::concat<const Stmt>(loop.body, loop.other), [&](const Stmt &stmt) {
      return stmt.kind == Stmt::Kind::Assign && mentionsAny(stmt.value, {stmt.variable}) && usesGridSize(stmt.value);
    });
  }

  void search(const Block &block) {
    auto follows = [&](std::int64_t number) { return hasKind(accesses[number].address, Atom::Kind::Opaque); };
    for (const Stmt &stmt : block) {
      if (stmt.kind == Stmt::Kind::Assign && usesGridSize(stmt.value) && !hasGridStride)
        gridSizes.insert(stmt.variable);
      else if (stmt.kind != Stmt::Kind::Loop)
        search(stmt.body), search(stmt.other);
      else if (stridesGrid(stmt))
        hasGridStride = true, search(stmt.body);
      else if (llvm::any_of(accesses.in(stmt), follows))
        loops.push_back(&stmt);
    }
  }
};

/// A lane that waits for another's atomic would wait for ever once the two take turns.
const Stmt *waitIn(const Block &code, const Stmt &edges, bool looped = false) {
  for (const Stmt &stmt : code) {
    if (looped && stmt.update.isAtomic() && stmt.variable && stmt.update.total < 0) return &stmt;
    bool holdsEdges = false;
    ir::forEachStmt(stmt, [&](const Stmt &inner) { holdsEdges |= &inner == &edges; });
    for (const Block *inner : {&stmt.body, &stmt.other})
      if (const Stmt *found = waitIn(*inner, edges, looped || (stmt.kind == Stmt::Kind::Loop && !holdsEdges)))
        return found;
  }
  return nullptr;
}

} // namespace

Plan plan(const Block &body, const Mapping &mapping, const Totals &totals, bool reassociates, Algebra &algebra,
          ir::Pool &pool) {
  Evaluation point = evaluate(body, mapping, algebra, pool, {.unroll = {.iterations = 0}});
  const Accesses accesses(std::move(point.accesses));
  LoopFinder finder{accesses};
  ir::forEachStmt(point.code, [&](const Stmt &stmt) {
    if (stmt.kind == Stmt::Kind::Loop) finder.counters[stmt.label] = stmt.other.back().variable;
  });
  const Block code = pruned(std::move(point.code), {});

  finder.search(code);
  std::vector<const Stmt *> &loops = finder.loops;
  if (loops.empty()) return {};
  std::ranges::sort(loops, {},
                    [&](const Stmt *loop) { return std::pair(-std::ssize(accesses.in(*loop)), loop->label); });

  const ir::Location &location = loops.front()->location;
  for (std::int64_t number : accesses.in(*loops.front())) {
    auto address = affineAddress(algebra.sensible(accesses[number].address), mapping);
    if (address && address->strides[0] == ir::sizeOf(accesses[number].type) && !isUniform(address->offset))
      return {.coalesces = true};
  }
  // The ids of such threads and of their blocks are two axes.
  if (mapping.rank() > 1 + finder.hasGridStride)
    return {.obstacle = {{location, "its grid has more axes than one of rows"}}};
  for (const Total &total : totals.all)
    if (total.shape == Total::Shape::Scalar || total.shape == Total::Shape::Bins)
      return {.obstacle = {{total.location, "beside totals, each row stays in its thread"}}};

  Plan result;
  for (const Stmt *loop : loops) {
    const Stmt *wait = waitIn(code, *loop);
    auto rows = wait ? ir::Refusal{wait->location, "the loop around this atomic may wait for another thread"}
                     : cut(code, *loop, finder.counters.at(loop->label), reassociates, accesses, algebra, pool);
    if (auto *found = std::get_if<Rows>(&rows)) {
      if (mapping.rank() == 1) found->survey = surveyOf(code, accesses, pool);
      return {.rows = std::move(*found)};
    }
    if (!result.obstacle) result.obstacle = std::get<ir::Refusal>(rows);
  }
  return result;
}

} // namespace mapsc::sparse
