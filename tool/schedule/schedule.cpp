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

/// The defaults. docs/performance.md has what they reach, and on which card.
struct Defaults {
  /// Up to this many taps of a 2-D window, streaming beats a tile.
  int streamedTaps = 12;
  /// From this many taps, a thread's points run in lockstep.
  int lockstepTaps = 40;
  /// The registers that a streaming thread's loads in flight may fill.
  std::int64_t windowWords = 72;
  /// The instructions in a thread's unrolled body.
  int threadOperations = 6000;
  std::int64_t sharedBytes = 96 << 10;
} constexpr defaults;

/// The fewest points along x with which the narrowest view fills a wide load.
int wideCount(const Body &body) {
  std::int64_t narrowest = analysis::maxCell, widest = 1;
  for (const View &view : body.views) {
    narrowest = std::min(narrowest, view.cell);
    widest = std::max(widest, view.cell);
  }
  std::int64_t count = wideBytes / std::gcd(wideBytes, narrowest);
  // Beside much wider cells, narrow ones make do with narrower loads.
  while (count > 1 && count * widest > 3 * wideBytes) count /= 2;
  return static_cast<int>(count);
}

/// The words that a thread of these points loads, a star's empty corners aside.
std::int64_t windowWords(const Body &body, const std::array<int, 3> &points) {
  std::int64_t words = 0;
  for (const View &view : body.views) {
    if (view.output) continue;
    std::int64_t own = llvm::divideCeil(points[0] * view.cell, 4), rows = points[1], planes = points[2];
    std::int64_t row = llvm::divideCeil((points[0] - 1) * view.cell + view.reach[0].size(), 4);
    std::int64_t allRows = rows + view.reach[1].size() - 1, allPlanes = planes + view.reach[2].size() - 1;
    std::int64_t star = row * rows * planes + own * ((allRows - rows) * planes + (allPlanes - planes) * rows);
    bool isStar =
        view.taps * view.grain <= view.reach[0].size() + view.cell * (view.reach[1].size() + view.reach[2].size());
    words += isStar ? star : row * allRows * allPlanes;
  }
  return words;
}

Schedule stream(const Body &body, int across) {
  int slowest = std::max(body.rank - 1, 1);
  Schedule schedule{Stream, {across, 1, 1}, 128};
  auto fits = [&] {
    return windowWords(body, schedule.points) <= defaults.windowWords &&
           schedule.pointCount() * body.operations <= defaults.threadOperations;
  };
  for (schedule.points[slowest] = across == 1 ? 8 : 4; schedule.points[slowest] > 1 && !fits();)
    schedule.points[slowest] /= 2;
  std::int64_t depth = 1;
  for (const View &view : body.views) depth = std::max(depth, view.reach[slowest].size());
  // A thread marches until the layers that it loads only as a halo are a small share of all.
  if (body.rank == 3) {
    schedule.threads = 256;
    schedule.steps = static_cast<int>(llvm::divideCeil(4 * (depth - 1) + 1, schedule.points[slowest]));
  }
  return schedule;
}

std::optional<Schedule> tile(const Body &body, int across) {
  for (Schedule schedule{Tile, {across, across == 1 ? 8 : 4, 1}, 256}; schedule.threads >= 64;) {
    std::int64_t bytes = 0;
    for (const View &view : body.views)
      if (!view.output)
        bytes += (32 * across * view.cell + view.reach[0].size() + 2 * wideBytes) *
                 (schedule.threads / 32 * schedule.points[1] + view.reach[1].size() - 1) * view.reach[2].size();
    bool small = schedule.pointCount() * body.operations <= defaults.threadOperations && schedule.pointCount() <= 32;
    if (schedule.points[1] > 1 && (!small || bytes > defaults.sharedBytes / 2))
      schedule.points[1] /= 2;
    else if (bytes > defaults.sharedBytes)
      schedule.threads /= 2;
    else
      return schedule;
  }
  return std::nullopt;
}

} // namespace

Choice choose(const Body &body) {
  int taps = 0, across = wideCount(body);
  bool subword = false, masked = false, indexedAlongX = false;
  for (const View &view : body.views) {
    if (!view.output) taps = std::max(taps, static_cast<int>(view.taps * view.grain / view.cell));
    subword |= view.alignment < 4;
    masked |= view.output && !view.dense && view.cell >= 4;
    indexedAlongX |= view.indexedAlongX;
  }
  while (across > 1 && across * body.operations > defaults.threadOperations) across /= 2;
  if (indexedAlongX) across = 1;
  Choice choice{.lockstep = body.indexed || taps >= defaults.lockstepTaps};

  bool streams = !body.indexed && (body.rank == 3 ? windowWords(body, {1, 1, 1}) <= defaults.windowWords
                                                  : taps <= defaults.streamedTaps);
  if (!streams) {
    for (; across >= 1 && choice.schedules.empty(); across /= 2)
      if (auto tiled = tile(body, across)) choice.schedules.push_back(*tiled);
    return choice;
  }
  choice.lockstep = false;
  // Stores that depend on data go one element at a time, so neighbouring threads must hold neighbouring elements.
  bool wide = across > 1 && !masked && windowWords(body, {across, 1, 1}) <= 2 * defaults.windowWords;
  if (wide) choice.schedules.push_back(stream(body, across));
  // Wide loads need aligned rows. For the others, words are loaded one by one, and bytes realigned in a tile.
  if (auto tiled = subword && wide ? tile(body, across) : std::nullopt)
    choice.schedules.push_back(*tiled);
  else
    choice.schedules.push_back(stream(body, 1));
  return choice;
}

std::string describe(const Schedule &schedule, int rank) {
  std::string points = std::to_string(rank == 1 ? schedule.pointCount() : schedule.points[0]);
  for (int axis = 1; axis < rank; ++axis) points += " x " + std::to_string(schedule.points[axis]);
  return llvm::formatv("{0}, {1} points a thread",
                       schedule.kind == Tile ? "a shared-memory tile" : "register streaming", points);
}

} // namespace mapsc::schedule
