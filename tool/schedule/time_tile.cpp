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
/// The most operations for each point in one step of a deep 3-D pass, whose tiles repeat almost half of their work.
constexpr int deepBlockOperations = 10;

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

/// The lowest row with a tap beside the point's own cell, and at least `top`.
std::int64_t lowestWideRow(const ir::Block &code, std::int64_t cell, std::int64_t top) {
  std::int64_t lowest = top;
  ir::forEachExpr(code, [&](const ir::Expr &expr) {
    if (expr.op != ir::Op::Tap) return;
    std::int64_t bytes = expr.operands[0]->value * ir::sizeOf(expr.type);
    if (bytes < 0 || bytes + ir::sizeOf(expr.type) > cell)
      lowest = std::max(lowest, expr.operands.size() > 1 ? expr.operands[1]->value : 0);
  });
  return lowest;
}

/// A lane has `columns` cells of a row. `fields` says whether the body reads other arrays.
Fusion fuseBlocks(std::int64_t number, std::int64_t columns, bool fields, int operations) {
  Fusion fusion;
  auto add = [&](int rows, int depth, int slots, bool isShort) {
    fusion.schedules.push_back(
        llvm::formatv("maps::TimeBlock<{0}, {1}, {2}, {3}, {4}, {5}>", number, columns, rows, depth, slots, isShort));
  };
  // For large grids. Wider cells leave a tile too few of them for five steps.
  if (columns == 4 && operations <= deepBlockOperations) add(fields ? 2 : 3, 5, 3, false);
  if (columns == 2 && !fields) add(4, 3, 3, false);
  add(fields ? 2 : 3, 3, 2, true);
  return fusion;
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
    return fuseBlocks(number, columns, fields > 0, operations);
  }
  std::int64_t patchRows = std::min<std::int64_t>(patchWords / (2 * own + fields), 8);
  // At most a quarter of a patch's width, or of its height, is work that its neighbours repeat.
  std::int64_t widest = 4 * columns;
  if (3 * across > widest || 3 * rows > 2 * patchRows || rows > 2)
    return {.obstacle = "its window, with its other arrays, is too large for the registers"};
  Fusion fusion;
  std::int64_t beside = lowestWideRow(code, state->cell, -rows);
  std::int64_t depth = deepest,
               wordsOfLevel = rows * (2 * own + fields) + (std::max<std::int64_t>(beside, 0) + 1) * sides;
  while (depth * wordsOfLevel > levelWords || depth * operations > passOperations || depth * across > 5 * columns)
    depth -= 2;
  if (depth >= 3)
    fusion.schedules.push_back(
        llvm::formatv("maps::TimeTile<{0}, {1}, {2}, {3}, {4}, {5}>", number, columns, depth, across, rows, beside));
  auto addPatch = [&](std::int64_t height, bool small) {
    fusion.schedules.push_back(
        llvm::formatv("maps::TimePatch<{0}, {1}, {2}, {3}, {4}, {5}>", number, columns, height, across, rows, small));
  };
  // Where the width limits the depth, a patch of half the height takes as many steps, and spreads a small grid further.
  if (std::int64_t half = patchRows / 2; 2 * half * across >= widest * rows) addPatch(half, true);
  addPatch(patchRows, false);
  return fusion;
}

} // namespace mapsc::schedule
