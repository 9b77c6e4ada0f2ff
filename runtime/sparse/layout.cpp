#include "maps/sparse/layout.h"

#include "maps/launch/domain.h"
#include "maps/launch/host.h"

#include <array>
#include <bit>

#include <span>

namespace maps::sparse {
namespace {

/// Rows with fewer edges, or that take under a quarter of their steps, are faster in place.
constexpr Index shortestStagedRow = 12, mostUnusedEdges = 4;
/// With more shared memory, a multiprocessor has too few warps. With less, it takes too many rounds for uneven rows.
constexpr Index mostWarpBytes = 10560, leastSpan = 256;
/// Beside so many edges, the launch of a queue that stays empty is lost in the noise.
constexpr Index edgesThatHideALaunch = Index{1} << 23;
/// What a block gets without asking.
constexpr int mostBlockBytes = 48 << 10;
/// Prime, so that each kernel of a loop has its turn.
constexpr unsigned launchesToSample = 61;

Index floorDivide(Index value, Index by) { return value / by - (value % by < 0); }

/// The part of an array that is there for the points of `part`, in bytes from its pointer.
std::pair<Index, Index> extentOf(const void *pointer, int array, const Box &part, const Footprint *footprint) {
  Allocation memory;
  if (footprint) {
    Footprint own;
    own.arrays = footprint->arrays, pointer = footprint->arrays[array];
    for (Access access : footprint->accesses)
      if (access.where = intersect(access.where, part); access.array == array && !access.where.empty())
        own.accesses.push_back(access);
    memory = hullOf(own, array, true);
  } else {
    memory = allocationOf(pointer);
  }
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if (memory.begin == 0 || memory.begin >= memory.end) return {};
  return {(memory.begin + unit - 1) / unit * unit - address, memory.end / unit * unit - address};
}

/// The edges of 32 rows and the steps that those take, at the median; and the edges that a span should hold.
struct Lengths {
  Index edges, steps, span;
};

Lengths lengthsOf(Report report, Index guess) {
  const std::span edges(report.edges), steps(report.steps);
  const auto count = std::ranges::count_if(edges, [](Index each) { return each > 0; });
  if (count == 0) return {guess, guess, guess + guess / 16};
  std::ranges::sort(edges, std::greater()), std::ranges::sort(steps, std::greater());
  const Index median = edges[count / 2] - 1;
  return {median, steps[count / 2], std::min(edges[0] - 1, median + median / 2)};
}

} // namespace

Sources::Sources(const Box &part, const int *strides, const Footprint *footprint)
    : part_(part), strides_(strides), footprint_(footprint) {
  layout_.lo = 0, layout_.hi = INT64_MAX;
  layout_.corner[0] = static_cast<int>(part.lo[0]), layout_.corner[1] = static_cast<int>(part.lo[1]);
  layout_.width = static_cast<unsigned>(part.extent(0)), layout_.rows = static_cast<unsigned>(part.points());
}

void Sources::stream(int array, const void *pointer, Index origin) {
  const auto [begin, end] = extentOf(pointer, array, part_, footprint_);
  const Index stride = strides_[count_];
  layout_.streams[count_++].origin = reinterpret_cast<std::uintptr_t>(pointer) + origin;
  layout_.lo = std::max(layout_.lo, -floorDivide(origin - begin, stride));
  layout_.hi = std::min(layout_.hi, floorDivide(end - origin, stride));
  largestBytes_ = std::max(largestBytes_, end - begin);
}

void Sources::giveSharedMemory(Layout &layout, Index span) const {
  Index edgeBytes = 0;
  for (const int stride : std::span(strides_, count_)) edgeBytes += stride;
  span = std::min((std::max(span, leastSpan) + lanes - 1), mostWarpBytes / edgeBytes) / lanes * lanes;
  layout.span = layout.segment = static_cast<int>(span);
  int offset = 0;
  for (int number = 0; number < count_; ++number) {
    // A run may start anywhere in its first unit. Rows lie an odd number of units apart, in different banks.
    const int stride = strides_[number], slack = unit - 1;
    const int bytes = std::max(layout.span * stride + 2 * unit, lanes * unit * ((stride + 2 * slack) / unit | 1));
    const int pitch = ((bytes / lanes / unit - 1) | 1) * unit;
    layout.streams[number].offset = std::exchange(offset, offset + bytes), layout.streams[number].pitch = pitch;
    layout.segment = std::min(layout.segment, (pitch - slack) / stride);
  }
  layout.warpBytes = offset;
  if (offset > mostBlockBytes / blockWarps) layout.span = layout.warpBytes = 0;
}

Sources::Choice Sources::choose(const Body &body) const {
  Layout layout = layout_;
  // An index that wraps would then lie outside the allocation.
  if (layout.hi < layout.lo || (body.mayWrap && largestBytes_ > UINT32_MAX)) layout.hi = layout.lo;
  const Index rows = part_.points(), edges = layout.hi - layout.lo, processors = host::currentGpu().processors;

  constexpr int values = sizeof(Report) / sizeof(Index);
  std::array<Index, values> latest{};
  const auto origin = footprint_ ? part_.lo[0] : static_cast<Index>(layout.streams[0].origin);
  const Index key = mixed(origin, body.isFlat ? 0 : std::bit_width(static_cast<std::uint64_t>(rows)));
  auto *mapped = reinterpret_cast<Report *>(host::lastSeen(body.kernel, nullptr, latest.data(), values, key).values);
  const auto report = std::bit_cast<Report>(latest);
  const Lengths lengths = lengthsOf(report, std::min(edges / rows, Index{1} << 20) * lanes + lanes / 2);

  // Few rows are spread over more warps, while each still has a few steps for every lane.
  layout.rowsOfWarp = lanes;
  while (layout.rowsOfWarp > 1 && rows / layout.rowsOfWarp < processors * lanes &&
         (body.isFlat ? layout.rowsOfWarp > 4 : lengths.edges * layout.rowsOfWarp / lanes > 2 * leastSpan))
    layout.rowsOfWarp /= 2;

  const bool gains = lengths.steps >= shortestStagedRow * lanes && lengths.steps * mostUnusedEdges >= lengths.edges;
  if (!body.isFlat && edges > 0 && (gains || processors == 0))
    giveSharedMemory(layout, lengths.span * layout.rowsOfWarp / lanes);

  thread_local unsigned launches = 0;
  if (std::ranges::max(report.edges) == 0 || ++launches % launchesToSample == 0) layout.report = mapped;
  layout.blocksToSample = std::max(layout.blocks() / Report::samples, 1U);
  if (mapped && !report.hasHubs) layout.hasHubs = &mapped->hasHubs;
  const bool isFirst = !body.isFlat && std::ranges::max(report.edges) == 0;
  const bool queues = body.queues && (report.hasHubs || (isFirst && edges >= edgesThatHideALaunch));
  return {layout, queues ? edges / 256 + lanes : 0};
}

} // namespace maps::sparse
