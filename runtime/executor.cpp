#include "executor.h"

#include "driver.h"
#include "maps/merge.h"

#include <algorithm>
#include <utility>

namespace maps::runtime {
namespace {

/// A byte has the same address modulo this in a segment as in the user's buffer.
constexpr Index alignment = 256;
constexpr Index mergeChunk = Index{4} << 20;
constexpr unsigned mergeThreads = 256;

Index misalignment(std::uintptr_t buffer, Index offset, Index unit) {
  return static_cast<Index>((buffer + offset) % unit);
}

/// By way of integers, since the result may lie outside any object.
char *pointerAt(std::uintptr_t base, Index offset) {
  return reinterpret_cast<char *>(base + offset); // NOLINT(performance-no-int-to-ptr)
}

} // namespace

Executor::Executor(Machine &machine, const Buffers &buffers, cudaStream_t stream, const void *mergeKernel)
    : machine_(machine), buffers_(buffers), stream_(stream), mergeKernel_(mergeKernel) {
  machine_.follow(stream_);
}

Executor::Place Executor::locate(int buffer, int device, Index offset, bool snapshot) const {
  if (device == userBuffer) return {pointerAt(buffers_.addressOf(buffer), offset), machine_.home()};
  const Segment &segment = segments_[buffer][device];
  const auto base = reinterpret_cast<std::uintptr_t>(snapshot ? segment.snapshot : segment.values);
  return {pointerAt(base, offset - segment.extent.begin), machine_.devices()[device]};
}

// The peer form takes equal devices too, so one card runs the same calls as several.
void Executor::copy(Place to, Place from, Index bytes, cudaStream_t stream) {
  require(cudaMemcpyPeerAsync(to.address, to.physicalDevice, from.address, from.physicalDevice, bytes, stream));
}

bool Executor::reserve(const State &state) {
  segments_.resize(state.buffers.size(), std::vector<Segment>(machine_.devices().size()));
  for (int buffer = 0; buffer < std::ssize(segments_); ++buffer)
    for (int device = 0; device < std::ssize(segments_[buffer]); ++device) {
      const Segment &segment = segments_[buffer][device];
      const Interval extent = state.buffers[buffer].segments[device].extent();
      const bool needsSnapshot = state.buffers[buffer].needsSnapshots && !extent.empty();
      if (segment.extent.contains(extent) && (segment.snapshot || !needsSnapshot)) continue;
      if (!grow(buffer, device, extent, needsSnapshot)) return false;
    }
  return true;
}

bool Executor::grow(int buffer, int device, Interval extent, bool needsSnapshot) {
  extent.begin -= misalignment(buffers_.addressOf(buffer), extent.begin, alignment);
  extent.end = extent.begin + (extent.bytes() + alignment - 1) / alignment * alignment;
  const int physical = machine_.devices()[device];
  if (needsSnapshot && !staging_ && physical != machine_.home()) {
    staging_ = machine_.allocate(machine_.home(), 2 * mergeChunk);
    if (!staging_) return false;
  }
  char *memory = machine_.allocate(physical, extent.bytes() * (needsSnapshot ? 2 : 1));
  if (!memory) return false;

  needsFork_ = true;
  const Segment old =
      std::exchange(segments_[buffer][device], {extent, memory, needsSnapshot ? memory + extent.bytes() : nullptr});
  if (!old.values) return true;
  machine_.join();
  for (const bool snapshot : {false, true})
    if (char *from = snapshot ? old.snapshot : old.values)
      copy(locate(buffer, device, old.extent.begin, snapshot), {from, physical}, old.extent.bytes(),
           machine_.homeStream());
  machine_.free(old.values);
  return true;
}

bool Executor::replicate(int buffer) {
  const Index bytes = buffers_.bytesOf(buffer);
  for (int device = 0; device < std::ssize(segments_[buffer]); ++device) {
    if (segments_[buffer][device].values) continue;
    if (!grow(buffer, device, {0, bytes}, true)) return false;
    copy(locate(buffer, device, 0), locate(buffer, userBuffer, 0), bytes, machine_.homeStream());
    copy(locate(buffer, device, 0, true), locate(buffer, device, 0), bytes, machine_.homeStream());
    replicas_.emplace_back(buffer, device);
  }
  return true;
}

bool Executor::share(const Symbol &symbol) {
  if (std::ranges::find(sharedSymbols_, symbol.handle) != sharedSymbols_.end()) return true;
  sharedSymbols_.push_back(symbol.handle);

  const auto variableOn = [&](int physical) {
    require(cudaSetDevice(physical));
    const std::uintptr_t address = rangeOf(symbol).begin;
    require(cudaSetDevice(machine_.home()));
    return Place{reinterpret_cast<char *>(address), physical};
  };
  const Place source = variableOn(machine_.home());
  const auto bytes = static_cast<Index>(symbol.bytes);
  for (const int physical : std::set(machine_.devices().begin(), machine_.devices().end())) {
    if (physical == machine_.home()) continue;
    const Place variable = variableOn(physical);
    if (!source.address || !variable.address) return false;
    const Place saved{machine_.allocate(physical, bytes), physical};
    if (!saved.address) return false;
    copy(saved, variable, bytes, machine_.homeStream());
    copy(variable, source, bytes, machine_.homeStream());
    borrowed_.push_back({variable, saved, bytes});
    needsFork_ = true;
  }
  return true;
}

bool Executor::reservePartials(Index bytes) {
  needsFork_ = true;
  return partials_.reserve(bytes);
}

Outcome Executor::run(const Plan &plan, Task &task, const Footprint &footprint, const std::vector<int> &bufferOfArray,
                      std::optional<Phase> phase) {
  const std::vector<void *> &originals = footprint.arrays;
  const bool collects = phase == Phase::Deal || phase == Phase::Merge;
  const auto busy = std::ranges::find_if(plan.steps, [](const Step &step) { return !step.kernels.empty(); });
  if (collects) partials_.collect(deviceOf(busy->lane), footprint.partialBytes), needsFork_ = true;
  if (std::exchange(needsFork_, false)) machine_.fork();
  std::vector<void *> arrays = originals;
  Outcome outcome;
  for (const Step &step : plan.steps) {
    const int device = deviceOf(step.lane);
    const cudaStream_t stream = machine_.beginStep(step.lane, step.waits);
    for (const auto &[kind, buffer, from, bytes] : step.copies)
      copy(locate(buffer, device, bytes.begin, kind != Copy::Kind::Values),
           locate(buffer, from, bytes.begin, kind == Copy::Kind::MoveSnapshot), bytes.bytes(), stream);

    for (std::size_t array = 0; array < arrays.size(); ++array) {
      const int buffer = bufferOfArray[array];
      if (buffer == Buffers::none) continue;
      const auto offset = reinterpret_cast<std::uintptr_t>(originals[array]) - buffers_.addressOf(buffer);
      const int holder = segments_[buffer][device].values ? device : userBuffer;
      arrays[array] = locate(buffer, holder, static_cast<Index>(offset)).address;
    }
    for (const Box &points : step.kernels) {
      const Outcome part = phase ? task.runPhase(*phase, points, arrays.data(),
                                                 collects ? partials_.collected(device) : partials_.own(device), stream)
                                 : task.run(points, arrays.data(), stream);
      if (!outcome.fallback) outcome = part;
    }
    machine_.endStep(step.lane);
  }
  machine_.goHome();
  if (phase == Phase::Deal) partials_.handOut(deviceOf(busy->lane), footprint.partialBytes), needsFork_ = true;
  return outcome;
}

void Executor::store(const GatherPlan::Store &store) {
  const Strided &set = store.bytes;
  const Place to = locate(store.buffer, userBuffer, set.offset), from = locate(store.buffer, store.from, set.offset);
  if (set.dense()) return copy(to, from, set.width, machine_.homeStream());

  const auto size = [](Index value) { return static_cast<std::size_t>(value); };
  const std::size_t rowsApart = size(set.planes > 1 ? set.planePitch / set.rowPitch : set.rows);
  cudaMemcpy3DPeerParms parameters{};
  parameters.srcPtr = {from.address, size(set.rowPitch), size(set.width), rowsApart};
  parameters.srcDevice = from.physicalDevice;
  parameters.dstPtr = {to.address, size(set.rowPitch), size(set.width), rowsApart};
  parameters.dstDevice = to.physicalDevice;
  parameters.extent = {size(set.width), size(set.rows), size(set.planes)};
  require(cudaMemcpy3DPeerAsync(&parameters, machine_.homeStream()));
}

void Executor::merge(const GatherPlan::Merge &merge) {
  const bool staged = machine_.devices()[merge.from] != machine_.home();
  for (Index at = merge.bytes.begin, bytes = 0; at < merge.bytes.end; at += bytes) {
    const Index inChunk = misalignment(buffers_.addressOf(merge.buffer), at, mergeChunk);
    bytes = staged ? std::min(merge.bytes.end - at, mergeChunk - inChunk) : merge.bytes.bytes();
    const auto readable = [&](bool snapshot) {
      const Place place = locate(merge.buffer, merge.from, at, snapshot);
      if (!staged) return place.address;
      char *stage = staging_ + (snapshot ? mergeChunk : 0) + inChunk;
      copy({stage, machine_.home()}, place, bytes, machine_.homeStream());
      return stage;
    };
    char *to = locate(merge.buffer, userBuffer, at).address, *now = readable(false), *before = readable(true);
    void *arguments[] = {&to, &now, &before, &bytes};
    const auto blocks = static_cast<unsigned>(std::min(bytes, mergeChunk) / (mergeThreads * sizeof(MergeWord)) + 1);
    require(cudaLaunchKernel(mergeKernel_, blocks, mergeThreads, arguments, 0, machine_.homeStream()));
  }
}

void Executor::finish(const GatherPlan &plan) {
  machine_.join();
  for (const GatherPlan::Store &each : plan.stores) store(each);
  for (const GatherPlan::Merge &each : plan.merges) merge(each);
  for (const auto &[buffer, device] : replicas_) merge({buffer, device, {0, buffers_.bytesOf(buffer)}});
  for (const auto &[variable, saved, bytes] : borrowed_) {
    copy(variable, saved, bytes, machine_.homeStream());
    machine_.free(saved.address);
  }
  for (const std::vector<Segment> &buffer : segments_)
    for (const Segment &segment : buffer) machine_.free(segment.values);
  machine_.free(staging_);
  partials_.release();
  machine_.handBack(stream_);
}

} // namespace maps::runtime
