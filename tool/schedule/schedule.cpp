#include "schedule/schedule.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

namespace mapsc::schedule {

using analysis::View;
using enum Schedule::Kind;

namespace {

constexpr std::int64_t wideBytes = 16;

// The defaults, from sweeps on an H100. docs/performance.md has what they reach.

/// Up to this many taps in a 2-D window, streaming keeps up with a tile.
constexpr int streamedTaps = 12;
/// From this many taps, a thread's points run in lockstep.
constexpr int lockstepTaps = 40;
/// The registers that a streaming thread's loads in flight may fill.
constexpr std::int64_t windowWords = 72;
/// The same beside totals, whose blocks are large; and the slots and terms that a thread may hold.
constexpr std::int64_t gatheredWords = 32, mostHeld = 32;
/// The instructions in a thread's patch, and those of them that share no load with a neighbour. More of the second
/// would gain nothing, and leave too few threads in a small grid.
constexpr int patchOperations = 3000, ownOperations = 1200;
/// The taps, and the points, that each multiprocessor needs before a schedule repays its longer start.
constexpr int breakEvenTaps = 72000, fewestPoints = 768, fewestStreamedIn3d = 32768;
constexpr std::int64_t sharedBytes = 96 << 10;

/// 2-D tiles, by the most operations for a point.
struct TileRow {
  int operations, rows, threads, steps;
  bool fetches;
};
constexpr std::array<TileRow, 4> tiles = {{
    {64, 4, 256, 1, true},       // bound by memory: short blocks keep its accesses in order
    {112, 4, 128, 4, true},      // a patch's code still fits the instruction cache, so repeating it spreads the set-up
    {190, 4, 256, 1, false},     // bound by arithmetic
    {INT_MAX, 2, 128, 8, false}, // as above, with the code of a patch kept small
}};

struct Body {
  int rank;
  llvm::ArrayRef<View> views;
  /// Roughly the instructions for one point.
  int operations = 0;
  /// The distinct taps of all views, and the most cells that one view has them in.
  int allTaps = 0, taps = 0;
  bool indexed = false;

  bool allows(const Schedule &schedule) const {
    return schedule.pointCount() * operations <= patchOperations &&
           schedule.pointCount() * (operations - 2 * allTaps) <= ownOperations &&
           schedule.pointCount() <= (operations < 24 ? 64 : 16);
  }
  bool any(llvm::function_ref<bool(const View &)> test) const { return llvm::any_of(views, test); }
};

Body measure(const ir::Block &code, llvm::ArrayRef<View> views, int rank) {
  Body body{.rank = rank, .views = views, .operations = operationsIn(code), .indexed = isIndexed(code)};
  std::map<std::int64_t, std::set<std::vector<std::int64_t>>> taps, cells;
  ir::forEachStmt(code, [&](const ir::Stmt &stmt) {
    bool sweeps = false;
    if (stmt.kind == ir::Stmt::Kind::Loop)
      ir::forEachExpr(stmt, [&](const ir::Expr &expr) { sweeps |= expr.op == ir::Op::Tap; });
    // A loop of pure arithmetic may run for long.
    if (stmt.kind == ir::Stmt::Kind::Loop && !sweeps) body.operations += 64 * operationsIn(stmt);
  });
  ir::forEachExpr(code, [&](const ir::Expr &expr) {
    if (expr.op != ir::Op::Tap || views[expr.value].output) return;
    std::vector<std::int64_t> place;
    for (const ir::ExprRef &offset : expr.operands) place.push_back(ir::constantOf(offset).value_or(0));
    taps[expr.value].insert(place);
    place[0] = llvm::divideFloorSigned(place[0] * ir::sizeOf(expr.type), views[expr.value].cell);
    cells[expr.value].insert(place);
  });
  for (const auto &view : taps) body.allTaps += static_cast<int>(view.second.size());
  for (const auto &view : cells) body.taps = std::max(body.taps, static_cast<int>(view.second.size()));
  return body;
}

/// The fewest points along x with which the narrowest view fills a wide load.
int wideCount(const Body &body) {
  std::int64_t narrowest = analysis::maxCell, widest = 1;
  for (const View &view : body.views) {
    narrowest = std::min(narrowest, view.cell);
    widest = std::max(widest, view.cell);
  }
  auto count = static_cast<int>(wideBytes / std::gcd(wideBytes, narrowest));
  // Beside much wider cells, narrow ones make do with narrower loads; and rows share more taps than long runs do.
  while (count > 1 && (count * widest > 3 * wideBytes || !body.allows({Stream, {count, count > 4 ? 4 : 1, 1}, 0})))
    count /= 2;
  return body.any([](const View &view) { return view.indexedAlongX; }) ? 1 : count;
}

/// The words that a thread of these points loads, a star's empty corners aside.
std::int64_t wordsLoaded(const Body &body, const std::array<int, 3> &points) {
  std::int64_t words = 0;
  for (const View &view : body.views) {
    if (view.output) continue;
    // A lone point's narrow elements take a register each.
    std::int64_t unit = points[0] == 1 ? std::min<std::int64_t>(view.alignment, 4) : 4, rows = points[1],
                 planes = points[2];
    std::int64_t own = llvm::divideCeilSigned(points[0] * view.cell, unit);
    std::int64_t row = llvm::divideCeilSigned((points[0] - 1) * view.cell + view.reach[0].size(), unit);
    std::int64_t moreRows = view.reach[1].size() - 1, morePlanes = view.reach[2].size() - 1;
    bool isStar = body.taps <= view.reach[0].size() / view.cell + moreRows + morePlanes + 1;
    words += isStar ? row * rows * planes + own * (moreRows * planes + morePlanes * rows)
                    : row * (rows + moreRows) * (planes + morePlanes);
  }
  return words;
}

std::int64_t depthOf(const Body &body) {
  std::int64_t depth = 1;
  for (const View &view : body.views) depth = std::max(depth, view.reach[2].size());
  return depth;
}

Schedule stream(const Body &body, int across) {
  int rows = across == 1 && !body.any([](const View &view) { return view.cell > 4; }) ? 8 : 4;
  Schedule schedule{Stream, {across, rows, 1}, 128};
  // A deep window marches, and keeps its planes in registers. A shallow one finds them in the L2 cache.
  if (body.rank == 3 && depthOf(body) > 3)
    schedule = {Stream, {across, rows / 4, 1}, 256, 12, true, 32};
  else if (body.rank == 3 && across * body.views[0].cell < wideBytes)
    schedule = {Stream, {across, rows / 2, 2}, 256, 1, false, 256};
  else if (body.rank == 3 && across == 4 && body.views.size() == 2 && body.taps <= 7 && body.operations <= 16)
    schedule = {Stream, {across, 1, 2}, 512, 2, false, 64};
  else if (body.rank == 3)
    schedule = {Stream, {across, rows / 2, 2}, 128, 1, false, 32};
  for (int axis : {2, 1})
    while (schedule.points[axis] > 1 && (wordsLoaded(body, schedule.points) > windowWords || !body.allows(schedule)))
      schedule.points[axis] /= 2;
  return schedule;
}

std::optional<Schedule> tile(const Body &body, int across) {
  const TileRow &row = *llvm::find_if(tiles, [&](const TileRow &entry) { return body.operations <= entry.operations; });
  Schedule schedule{Tile, {across, across == 1 ? 2 * row.rows : row.rows, 1}, row.threads, row.steps, row.fetches};
  if (body.rank == 3) schedule = {Tile, {across, 2, 1}, 256, 3, row.fetches};
  while (schedule.points[1] > 1 && !body.allows(schedule)) schedule.points[1] /= 2;
  while (true) {
    std::int64_t bytes = 0, planes = body.rank == 3 ? schedule.steps : 1;
    std::int64_t rows = schedule.threads / 32 * schedule.points[1] * schedule.steps / planes;
    for (const View &view : body.views)
      if (!view.output)
        bytes += (32 * view.cell * across + view.reach[0].size() + 2 * wideBytes) * (rows + view.reach[1].size() - 1) *
                 (planes + view.reach[2].size() - 1);
    // Several blocks should fit a multiprocessor, so that one computes while another loads.
    bool crowds = bytes > sharedBytes * 2 / 3;
    if (crowds && schedule.steps > 1)
      schedule.steps /= 2;
    else if (crowds && schedule.points[1] > 1)
      schedule.points[1] /= 2;
    else if (bytes <= sharedBytes)
      return schedule;
    else if (schedule.threads > 64)
      schedule.threads /= 2;
    else
      return std::nullopt;
  }
}

} // namespace

int operationsIn(llvm::ArrayRef<ir::Stmt> code) {
  using ir::Op;
  int operations = 0;
  ir::forEachExpr(code, [&](const ir::Expr &expr) {
    bool divides = (expr.op == Op::Div || expr.op == Op::Rem) && expr.operands[1]->op != Op::Constant;
    operations += expr.op == Op::Call || divides ? 10 : expr.op > Op::Cast && expr.op <= Op::Fma ? 1 : 0;
  });
  return operations;
}

bool isIndexed(const ir::Block &code) {
  bool indexed = false;
  ir::forEachExpr(code, [&](const ir::Expr &expr) {
    indexed |= expr.op == ir::Op::Tap && !llvm::all_of(expr.operands, ir::constantOf);
  });
  return indexed;
}

Choice choose(const ir::Block &code, llvm::ArrayRef<View> views, int rank, bool single) {
  if (views.empty()) return {};
  Body body = measure(code, views, rank);
  int across = wideCount(body);
  std::optional<Schedule> tiled;
  for (int count = across; count >= 1 && !tiled; count /= 2) tiled = tile(body, count);

  // Stores that depend on data go one element at a time, so neighbouring threads must hold neighbouring elements.
  bool masked = body.any([](const View &view) { return view.output && !view.dense && view.cell >= 4; });
  bool wide = across > 1 && !masked && wordsLoaded(body, {across, 1, 1}) <= 2 * windowWords;
  bool streams = !body.indexed && !(single && tiled) &&
                 (rank == 2 ? body.taps <= streamedTaps : wordsLoaded(body, {1, 1, 1}) <= windowWords);
  // A loop that was not unrolled has many taps.
  int taps = body.indexed ? breakEvenTaps : std::max(body.taps, 2);
  Choice choice{.fewestPoints =
                    rank == 3 && streams ? fewestStreamedIn3d : std::max(breakEvenTaps / taps, fewestPoints)};
  if (!streams) {
    if (tiled) choice.schedules.push_back(*tiled);
    choice.lockstep = body.indexed || body.taps >= lockstepTaps;
    return choice;
  }

  if (wide) choice.schedules.push_back(stream(body, across));
  // A 3-D grid with two ghost cells to a row is common, and has rows aligned for half the width.
  if (wide && rank == 3 && across >= 4) choice.schedules.push_back(stream(body, across / 2));
  // Wide loads need aligned rows. A tile aligns them, which pays for narrow elements and for a window or two alone.
  auto inputs = llvm::count_if(views, [](const View &view) { return !view.output; });
  bool alike = !body.any([&](const View &view) { return view.cell != views[0].cell; });
  bool realigns = body.any([](const View &view) { return view.alignment < 4; }) ||
                  (alike && inputs <= 2 && body.taps >= 4 && depthOf(body) <= 3);
  choice.schedules.push_back(wide && realigns && tiled ? *tiled : stream(body, 1));
  return choice;
}

Choice chooseGather(const ir::Block &code, llvm::ArrayRef<View> views, int rank, int held) {
  if (views.empty()) return {};
  Body body = measure(code, views, rank);
  if (body.indexed || !llvm::all_of(views, std::mem_fn(&View::hasFixedReach))) return {};
  Choice choice{.fewestPoints = fewestPoints};
  bool masked = body.any([](const View &view) { return view.output && !view.dense && view.cell >= 4; });
  for (int across : std::set<int, std::greater<>>{masked ? 1 : wideCount(body), 1}) {
    Schedule schedule{Gather, {across, across == 1 ? 8 : 4, 1}, 0};
    while (schedule.points[1] > 1 && (wordsLoaded(body, schedule.points) > gatheredWords || !body.allows(schedule) ||
                                      (held > 0 && schedule.pointCount() * std::max(held, 2) > mostHeld)))
      schedule.points[1] /= 2;
    if (across == 1 || wordsLoaded(body, schedule.points) <= gatheredWords) choice.schedules.push_back(schedule);
  }
  return choice;
}

std::string typeOf(const Schedule &schedule) {
  const auto &[kind, points, threads, steps, fetches, lanes] = schedule;
  const char *last = fetches ? "" : ", false";
  if (kind == Gather) return llvm::formatv("maps::reduce::Gather<{0}, {1}>", points[0], points[1]);
  if (kind == Tile)
    return llvm::formatv("maps::SharedTile<{0}, {1}, {2}, {3}{4}>", points[0], points[1], threads, steps, last);
  return llvm::formatv("maps::Stream<{0}, {1}, {2}, {3}, {4}, {5}{6}>", points[0], points[1], points[2], threads, steps,
                       lanes, last);
}

std::string describe(const Schedule &schedule, int rank) {
  std::string points = std::to_string(rank == 1 ? schedule.pointCount() : schedule.points[0]);
  for (int axis = 1; axis < rank; ++axis) points += " x " + std::to_string(schedule.points[axis]);
  return llvm::formatv("{0}, {1} points a thread",
                       schedule.kind == Tile ? "a shared-memory tile" : "register streaming", points);
}

} // namespace mapsc::schedule
