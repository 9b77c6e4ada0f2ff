#include "schedule/time_tile.h"

#include "schedule/schedule.h"
#include "transform/jam.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MathExtras.h>

namespace mapsc::schedule {

using analysis::View;

namespace {

// From sweeps on an H100.

/// The registers that a marching lane's levels may fill, and those for the cells of a thread that keeps a patch.
constexpr std::int64_t levelWords = 150, patchWords = 64;
/// A pass's operations for each point, past which arithmetic is the limit and more steps only repeat more work.
constexpr int passOperations = 90;
constexpr int deepest = 11;

bool isPointwise(const View &view) {
  return view.reach[0].lo >= 0 && view.reach[0].hi <= view.cell && view.reach[1].lo == 0 && view.reach[1].hi == 1 &&
         view.reach[2].lo == 0 && view.reach[2].hi == 1;
}

/// Whether each tap lies on an axis through the point, and at most one row or plane from it.
bool isUnitStar(const ir::Block &code, std::int64_t cell) {
  bool star = true;
  ir::forEachExpr(code, [&](const ir::Expr &expr) {
    if (expr.op != ir::Op::Tap || expr.operands.size() < 3) return;
    std::int64_t bytes = expr.operands[0]->value * ir::sizeOf(expr.type);
    std::int64_t away = std::abs(expr.operands[1]->value) + std::abs(expr.operands[2]->value);
    star &= away == 0 || (away == 1 && bytes >= 0 && bytes < cell);
  });
  return star;
}

} // namespace

Fusion fuseSteps(const ir::Block &code, llvm::ArrayRef<View> views, int rank) {
  if (!transform::isSpeculable(code)) return {.obstacle = "some address or loop in it depends on the point"};
  if (rank == 1) return {.obstacle = "its grid is 1-D"};
  const View &output = views.back();
  if (llvm::count_if(views, [](const View &view) { return view.output; }) != 1 || !output.dense)
    return {.obstacle = "it does not store exactly one whole cell at each point"};
  if (llvm::any_of(views, [](const View &view) { return view.alignment < 4 || view.cell > 16; }))
    return {.obstacle = "its cells are narrower than 4 bytes or wider than 16"};
  const View *state = llvm::find_if_not(views, isPointwise);
  if (state == views.end() || !std::all_of(state + 1, views.end(), isPointwise) || !state->hasFixedReach() ||
      state->cell != output.cell || state->alignment != output.alignment || isIndexed(code))
    return {.obstacle =
                "it does not read one fixed window with its output's cells, and other arrays only at the point"};
  for (const View *swapped : {state, &output})
    if (ir::mentionedIn(code).contains(swapped->address.array->variable) ||
        llvm::count_if(views, [&](const View &view) { return view.address.array == swapped->address.array; }) > 1)
      return {.obstacle = "it uses its input or its output in more than one way"};

  auto number = state - views.begin();
  auto columns = static_cast<std::int64_t>(16 / llvm::PowerOf2Ceil(state->cell));
  std::int64_t across = llvm::divideCeilSigned(
      std::max<std::int64_t>({-state->reach[0].lo, state->reach[0].hi - state->cell, 0}), state->cell);
  std::int64_t rows = std::max<std::int64_t>({-state->reach[1].lo, state->reach[1].hi - 1, 1});
  int operations = operationsIn(code);
  if (3 * operations > passOperations) return {.obstacle = "three steps at once would be bound by arithmetic"};
  // The words of one row in a lane: of the swapped arrays, beside them, and of the others.
  std::int64_t own = columns * state->cell / 4, sides = 2 * across * state->cell / 4, fields = -2 * own;
  for (const View &view : views) fields += columns * view.cell / 4;

  if (rank == 3) {
    if (!isUnitStar(code, state->cell) || across > 1 || fields > 4 || columns < 2)
      return {.obstacle = "its 3-D window is more than the six nearest points and one other array"};
    return {{llvm::formatv("maps::TimeBlock<{0}, {1}, {2}, 12, 3>", number, columns, fields ? 2 : 3)}};
  }
  std::int64_t patchRows = std::min<std::int64_t>(patchWords / (2 * own + fields), 8);
  // At most a quarter of a tile's width, or of its height, is work that its neighbours repeat.
  auto fitsWidth = [&](std::int64_t depth) { return depth * across <= 4 * columns; };
  if (!fitsWidth(3) || 3 * rows > 2 * patchRows || rows > 2)
    return {.obstacle = "its window, with its other arrays, is too large for the registers"};
  Fusion fusion;
  std::int64_t depth = deepest, wordsOfLevel = rows * (2 * own + fields) + (rows + 1) * sides;
  while (depth * wordsOfLevel > levelWords || depth * operations > passOperations || !fitsWidth(depth)) depth -= 2;
  if (depth >= 3)
    fusion.schedules.push_back(
        llvm::formatv("maps::TimeTile<{0}, {1}, {2}, {3}, {4}>", number, columns, depth, across, rows));
  fusion.schedules.push_back(
      llvm::formatv("maps::TimePatch<{0}, {1}, {2}, {3}, {4}>", number, columns, patchRows, across, rows));
  return fusion;
}

} // namespace mapsc::schedule
