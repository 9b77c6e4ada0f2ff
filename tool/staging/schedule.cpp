#include "staging/schedule.h"

#include "schedule/schedule.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>

namespace mapsc::staging {

namespace {

/// Every GPU has this much shared memory for a block, and a sweep has this many buffers in it.
constexpr int sharedBytes = 64 << 10, buffers = 3;
/// The operations that a thread runs without a branch; more would leave the instruction cache.
constexpr int unrolledOperations = 2048;

// Each is: tile, points of a thread, threads, resident blocks, depth, unroll, speed. The speeds are from an H100.
constexpr Schedule tile8x8{128, 64, 8, 8, 128, 4, 16, 16, 100};
constexpr Schedule tile8x4{64, 64, 8, 4, 128, 4, 16, 16, 91};
constexpr Schedule tile4x4{64, 64, 4, 4, 256, 2, 16, 16, 75};
constexpr Schedule tile4x2{32, 32, 4, 2, 128, 4, 32, 16, 60};
constexpr Schedule tile2x2{32, 32, 2, 2, 256, 2, 32, 16, 45};
constexpr Schedule tile1x1{16, 16, 1, 1, 256, 2, 32, 16, 20};
/// For common strands alone, where arithmetic is the limit.
constexpr Schedule line4{512, 1, 4, 1, 128, 4, 512, 16, 100};
constexpr Schedule line1{128, 1, 1, 1, 128, 4, 512, 64, 97};
/// With a strand for each point, memory is the limit: a small grid needs more threads that copy than it has points.
constexpr Schedule longRows{32, 1, 1, 1, 128, 4, 64, 32, 100};
constexpr Schedule shortRows{128, 1, 1, 1, 128, 8, 16, 16, 70};
constexpr Schedule square64{64, 64, 2, 4, 512, 2, 0, 0, 100};
constexpr Schedule square32{32, 32, 1, 4, 256, 4, 0, 0, 95};

/// The most that any of a body's sweeps needs.
struct Cost {
  /// The registers that a point updates, and those that it only reads.
  int updated = 0, read = 0;
  int operations = 1;
  /// A step branches, so that a thread's points cannot overlap their latencies.
  bool branches = false;
  /// The source's threads load from different sectors at each step.
  bool scattered = false;
  bool nested = false;
};

bool isOneInstruction(const ir::Expr &expr) {
  llvm::StringRef name = expr.callee;
  name.consume_front("::");
  return name.starts_with("__") || name.starts_with("fm") || name.starts_with("fabs") || name.starts_with("min") ||
         name.starts_with("max") || name == "rsqrtf";
}

Cost costOf(const Body &body) {
  Cost most;
  most.scattered = llvm::any_of(body.strands, [](const Strand &strand) {
    return strand.axis == 0 && strand.adjacent() != Strand::Adjacent::Points;
  });
  forEachPart(body.parts, [&](const Part &part) {
    most.nested |= part.kind == Part::Kind::Loop;
    if (part.kind != Part::Kind::Sweep) return;
    Cost cost{.operations = schedule::operationsIn(part.code)};
    ir::VariableSet assigned = ir::assignedIn(part.code);
    for (ir::VariableRef variable : ir::mentionedIn(part.code))
      if (body.perPoint.contains(variable))
        (assigned.contains(variable) ? cost.updated : cost.read) += (ir::sizeOf(variable->type) + 3) / 4;
    ir::forEachExpr(part.code, [&](const ir::Expr &expr) {
      bool calls = expr.op == ir::Op::Call;
      if (calls && isOneInstruction(expr))
        cost.operations -= 9;
      else
        most.branches |= calls || (expr.op == ir::Op::Div && ir::isFloat(expr.type));
    });
    most.branches |= part.guarded;
    most.updated = std::max(most.updated, cost.updated);
    most.read = std::max(most.read, cost.read);
    most.operations = std::max(most.operations, cost.operations);
  });
  return most;
}

/// Roughly; the launcher knows the true size.
int bytesOfStep(const Body &body, llvm::ArrayRef<int> strands, const Schedule &schedule) {
  int bytes = 16;
  for (int number : strands) {
    const Strand &strand = body.strands[number];
    bytes += ir::sizeOf(strand.type) *
             (strand.axis == Strand::common ? 1 : (strand.axis == 0 ? schedule.width : schedule.height) + 4);
  }
  return bytes;
}

void add(Body &body, Schedule schedule, const Cost &cost) {
  forEachPart(body.parts, [&](const Part &part) {
    while (buffers * schedule.depth * bytesOfStep(body, part.strands, schedule) > sharedBytes) schedule.depth /= 2;
  });
  int each = cost.operations * schedule.columns * schedule.rows * (cost.branches ? 8 : 1);
  schedule.unroll = std::min({schedule.unroll, schedule.depth,
                              static_cast<int>(std::bit_floor<unsigned>(std::max(unrolledOperations / each, 1)))});
  if (schedule.depth >= 2) body.schedules.push_back(schedule);
}

void chooseTiles(Body &body, const Cost &cost) {
  int words = cost.updated + (cost.read + 3) / 4, fragments = 0;
  forEachPart(body.parts, [&](const Part &part) {
    int own = 0;
    for (int number : part.strands) own += (ir::sizeOf(body.strands[number].type) + 3) / 4;
    fragments = std::max(fragments, own);
  });
  // A thread has 128 registers, and needs about 30 for itself.
  auto fits = [&](const Schedule &tile) {
    int points = tile.columns * tile.rows;
    return words * points + fragments * tile.columns <= 96 && !cost.branches && cost.operations * points <= 512;
  };
  body.fewestSteps = cost.nested ? 32 : 8;
  if (body.objects.empty()) {
    if (fits(tile8x8)) add(body, tile8x8, cost);
    if (fits(tile8x4) || fits(tile4x4)) add(body, fits(tile8x4) ? tile8x4 : tile4x4, cost);
    if (words <= 16) add(body, fits(tile4x2) ? tile4x2 : tile2x2, cost);
  }
  if (body.schedules.empty()) add(body, tile1x1, cost);
}

void chooseLines(Body &body, const Cost &cost) {
  bool own = llvm::any_of(body.strands, [](const Strand &strand) { return strand.axis == 0; });
  body.fewestSteps = cost.scattered && !cost.nested ? 32 : 64;
  // Where the source's loads coalesce and none is used twice, staging only makes up for a lack of threads.
  if (!cost.scattered && (own || cost.nested)) body.mostPoints = 320;
  if (own) {
    add(body, longRows, cost);
    add(body, shortRows, cost);
    return;
  }
  if (body.objects.empty() && !cost.branches && cost.updated + cost.read <= 20) add(body, line4, cost);
  add(body, line1, cost);
}

void chooseSquares(Body &body) {
  int cell = 0;
  for (const Strand &strand : body.strands) cell += ir::sizeOf(strand.type);
  body.smallSteps = 1, body.smallWork = 8192;
  if (cell <= 8) body.schedules.push_back(square64);
  if (cell * square32.width * (square32.height + 4) <= sharedBytes) body.schedules.push_back(square32);
}

} // namespace

void chooseSchedules(Body &body) {
  if (body.transposes()) return chooseSquares(body);
  Cost cost = costOf(body);
  // Planning takes the host about 2 us, which shows where the source's launch takes under 7.
  int slowness = (cost.scattered ? 4 : 1) * std::max(cost.operations / 8, 1);
  if (!cost.nested) body.smallSteps = 128 / slowness, body.smallWork = 32768 / slowness;
  (body.hasRows ? chooseTiles : chooseLines)(body, cost);
}

} // namespace mapsc::staging
