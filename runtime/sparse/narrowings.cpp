#include "sparse/narrowings.h"

#include "driver.h"
#include "maps/launch/domain.h"
#include "maps/launch/host.h"
#include "pool.h"
#include "quietly.h"

namespace maps::sparse {
namespace {

constexpr Allocation everything{0, UINTPTR_MAX};
/// A copy costs what this many launches gain by it, so a loop that has made so many is likely to repay it.
constexpr int launchesBeforeCopy = 3;
/// Smaller matrices stay in the L2 cache.
constexpr Index fewestEdgesOfProcessor = Index{1} << 15;

void *allocate(Index bytes, const void *indices, cudaStream_t stream) {
  int device = 0;
  cudaGetDevice(&device);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const bool suited = runtime::quietly([&] { return cudaStreamIsCapturing(stream, &capture); }) && !capture &&
                      runtime::isPlainMemoryOf(device, indices);
  return suited ? runtime::borrow(bytes, stream) : nullptr;
}

} // namespace

void Narrowings::expect(const Kernel &kernel, const Config &config, void **arguments) {
  inLoop_ = true;
  if (std::ranges::none_of(entries_, &Entry::bytes)) return;
  const std::unique_ptr<Task> task = kernel.bind(config, arguments);
  // To find the footprint of such a launch, the host would have to wait.
  if (task->extents().second > 0) return forget(everything);
  Footprint footprint = task->footprint();
  if (footprint.unsplittable) return forget(everything);
  for (const Access &total : footprint.totals) forget(allocationOf(footprint.arrays[total.array]));
  for (const Sink &sink : footprint.sinks) forget(allocationOf(footprint.arrays[sink.array]));
  std::erase_if(footprint.accesses, [](const Access &access) { return access.kind == Access::Kind::Read; });
  for (const Access &store : footprint.accesses) forget(hullOf(footprint, store.array, store.anywhere));
}

void Narrowings::forget(const Allocation &written) {
  for (Entry &entry : entries_) {
    if (!entry.indices.overlaps(written)) continue;
    runtime::giveBack(entry.copy.halves, entry.stream);
    entry = {};
  }
}

void Narrowings::clear() {
  forget(everything);
  inLoop_ = false;
}

bool Narrowings::find(Layout &layout, int bytes, cudaStream_t stream) {
  const Index edges = layout.hi - layout.lo;
  if (!inLoop_ || edges < host::currentGpu().processors * fewestEdgesOfProcessor) return false;
  const Allocation indices{layout.streams[0].origin + layout.lo * bytes, layout.streams[0].origin + layout.hi * bytes};
  auto *entry = std::ranges::find_if(entries_, [&](const Entry &each) {
    return each.indices.begin == indices.begin && each.indices.end == indices.end && each.bytes == bytes &&
           each.stream == stream;
  });
  if (entry == entries_.end()) {
    entry = std::ranges::find(entries_, 0, &Entry::bytes);
    if (entry == entries_.end()) return false;
    *entry = {indices, bytes, stream};
  }
  const Index groups = edges / Narrowed::group + 1, halves = groups * Narrowed::group;
  const bool isDue = entry->launches++ == launchesBeforeCopy;
  if (isDue) {
    const auto size = static_cast<Index>(halves * sizeof(std::uint16_t) + groups * sizeof(Narrowed::Range));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (auto *memory = static_cast<std::uint16_t *>(allocate(size, reinterpret_cast<void *>(indices.begin), stream)))
      entry->copy = {memory, reinterpret_cast<Narrowed::Range *>(memory + halves)};
  }
  layout.narrowed = entry->copy;
  return isDue && entry->copy.halves;
}

Narrowings &narrowings() {
  thread_local Narrowings own;
  return own;
}

bool findNarrowed(Layout &layout, int bytes, cudaStream_t stream) { return narrowings().find(layout, bytes, stream); }

} // namespace maps::sparse
