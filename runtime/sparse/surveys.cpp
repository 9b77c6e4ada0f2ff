#include "sparse/surveys.h"

#include "driver.h"
#include "maps/launch/workspace.h"
#include "quietly.h"

#include <span>

namespace maps::sparse {

using runtime::Interval;

namespace {

/// A loop whose arguments keep changing gets no more.
constexpr std::size_t mostSurveys = 16;
/// For one array and one slice of rows. Each may become a copy.
constexpr std::size_t mostRanges = 8;
/// A page holds whole elements.
constexpr int leastPageBits = 3;

/// Each device's share, with its ends apart: in a banded matrix, the rest needs no other device.
std::vector<Box> slicesOf(const Box &domain, int devices) {
  std::vector<Box> slices;
  for (const Box &part : runtime::cut(domain, 0, devices)) {
    const Index lo = part.lo[0], hi = part.hi[0], rim = part.extent(0) / 8;
    for (const auto &[from, to] : {std::pair(lo, lo + rim), {lo + rim, hi - rim}, {hi - rim, hi}})
      if (from < to) slices.push_back(runtime::slice(part, 0, from, to));
  }
  return slices;
}

/// The marked pages, with only the widest gaps left open.
std::vector<Interval> rangesOf(std::span<const unsigned> bits) {
  runtime::Region pages;
  for (Index word = 0; word < std::ssize(bits); ++word)
    for (Index bit = 0; bits[word] && bit < 32; ++bit)
      if (bits[word] >> bit & 1) pages.add({32 * word + bit, 32 * word + bit + 1});
  const runtime::Region between = runtime::Region{pages.hull()} - pages;
  std::vector<Interval> gaps(between.begin(), between.end());
  std::ranges::sort(gaps, std::greater(), &Interval::bytes);
  pages = {pages.hull()};
  for (const Interval gap : std::span(gaps).first(std::min(gaps.size(), mostRanges - 1))) pages -= {gap};
  return {pages.begin(), pages.end()};
}

} // namespace

void Surveys::refine(runtime::Launch &launch, runtime::Buffers &buffers, int home) {
  Surveyor *surveyor = launch.task->surveyor();
  if (!surveyor) return;
  Footprint &footprint = launch.footprint;
  Survey survey = surveyor->survey();
  for (const int array : survey.structure) {
    const int buffer = buffers.find(footprint.arrays[array], home);
    const auto writes = [&](const Access &access) {
      return access.kind != Access::Kind::Read && buffers.find(footprint.arrays[access.array], home) == buffer;
    };
    if (buffer == runtime::Buffers::none || buffers.isWritten(buffer) ||
        std::ranges::any_of(footprint.accesses, writes))
      return;
  }
  survey.dependsOn(footprint.domain);
  const std::pair key(launch.target->generated, std::move(survey.key));
  auto found = known_.find(key);
  if (found == known_.end() && known_.size() < mostSurveys)
    found = known_.emplace(key, take(launch, survey.marked)).first;
  if (found == known_.end() || found->second.empty()) return;

  std::erase_if(footprint.accesses, [&](const Access &access) {
    return access.kind == Access::Kind::Read && std::ranges::count(survey.marked, access.array);
  });
  footprint.accesses.insert(footprint.accesses.end(), found->second.begin(), found->second.end());
  surveyor->keepTo(footprint);
}

std::vector<Access> Surveys::take(const runtime::Launch &launch, const std::vector<int> &marked) const {
  if (marked.size() > Marks::mostArrays) return {};
  Marks marks{};
  for (std::size_t number = 0; number < marked.size(); ++number) {
    const void *pointer = launch.footprint.arrays[marked[number]];
    auto &[allocation, pageBits] = marks.arrays[number] = {allocationOf(pointer), leastPageBits};
    if (allocation.begin == allocation.end || runtime::mayLeadOutside(pointer, allocation)) return {};
    while ((allocation.end - allocation.begin - 1) >> pageBits >= std::uintptr_t{32} * Marks::words) ++pageBits;
  }

  const std::vector<Box> slices = slicesOf(launch.footprint.domain, devices_);
  const std::size_t sliceWords = marked.size() * Marks::words, bytes = slices.size() * sliceWords * sizeof(unsigned);
  cudaStream_t stream = Config{{}, {}, 0, launch.stream}.namedStream();
  const Workspace workspace(static_cast<Index>(bytes), stream);
  if (!workspace.memory()) return {};
  marks.bits = reinterpret_cast<unsigned *>(workspace.memory());
  for (const Box &slice : slices) {
    launch.task->surveyor()->mark(slice, marks);
    marks.bits += sliceWords;
  }
  std::vector<unsigned> bits(slices.size() * sliceWords);
  // These fail only after an error that lasts.
  if (cudaMemcpyAsync(bits.data(), workspace.memory(), bytes, cudaMemcpyDeviceToHost, stream) ||
      cudaMemsetAsync(workspace.memory(), 0, bytes, stream) || cudaStreamSynchronize(stream))
    return {};

  std::vector<Access> reads;
  for (std::size_t index = 0; index < slices.size() * marked.size(); ++index) {
    const int array = marked[index % marked.size()];
    const auto &[allocation, pageBits] = marks.arrays[index % marked.size()];
    const auto start =
        static_cast<Index>(allocation.begin - reinterpret_cast<std::uintptr_t>(launch.footprint.arrays[array]));
    for (const Interval pages : rangesOf(std::span(bits).subspan(index * Marks::words, Marks::words)))
      reads.push_back({array,
                       Access::Kind::Read,
                       slices[index / marked.size()],
                       {start + (pages.begin << pageBits)},
                       pages.bytes() << pageBits});
  }
  return reads;
}

} // namespace maps::sparse
