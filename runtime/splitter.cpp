#include "splitter.h"

#include <algorithm>
#include <utility>

namespace maps::runtime {
namespace {

constexpr const char *noMemory = "out of device memory";

void runWhole(const Launch &launch, const char *why) { launch.log({launch.task->run(), {}, why}); }

Footprint mergeOf(const Footprint &footprint) {
  Footprint merge;
  merge.domain = footprint.totals.front().where;
  merge.arrays = footprint.arrays;
  for (const Access &total : footprint.totals) {
    merge.accesses.push_back(total);
    merge.accesses.emplace_back(total).kind = Access::Kind::Read;
  }
  return merge;
}

/// Lets each device store to its own copy of an array whose places data picks, unless the launch is too small to be
/// worth those copies.
void sinkScatters(Launch &launch) {
  constexpr Index mostBytesForPoint = 4096;
  Footprint &footprint = launch.footprint;
  if (footprint.unsplittable) return;
  for (const int array : std::exchange(footprint.scattered, {})) {
    const auto isOwn = [&](const Access &access) { return access.array == array; };
    const auto [begin, end] = allocationOf(footprint.arrays[array]);
    if (std::ranges::none_of(footprint.accesses, [&](const Access &use) { return isOwn(use) && use.anywhere; }) ||
        static_cast<Index>(end - begin) / mostBytesForPoint > footprint.domain.points())
      continue;
    std::erase_if(footprint.accesses, isOwn);
    footprint.sinks.push_back({array, launch.target, false});
  }
}

} // namespace

Splitter::Splitter(const std::vector<int> &devices, int home)
    : devices_(devices), home_(home), plans_({static_cast<int>(devices.size())}),
      surveys_(static_cast<int>(devices.size())) {}

bool Splitter::mayHoldBack(const Launch &launch) {
  const Footprint &footprint = launch.footprint;
  const auto isPlain = [&](const auto &use) {
    return buffers_.find(footprint.arrays[use.array], home_) != Buffers::none;
  };
  return !footprint.unsplittable && std::ranges::all_of(footprint.accesses, isPlain) &&
         std::ranges::all_of(footprint.totals, isPlain) && std::ranges::all_of(footprint.sinks, isPlain);
}

void Splitter::run(std::span<Launch> launches) {
  for (Launch &launch : launches) {
    sinkScatters(launch);
    // Segments were filled in the order of one stream. Another may have written the buffers since.
    if (std::exchange(stream_, launch.stream) != launch.stream || buffers_.conflicts(launch.footprint, home_)) gather();
    if (const char *refusal = admit(launch)) {
      gather();
      runWhole(launch, refusal);
    }
  }
  runAdmitted();
  if (plans_.isFull()) gather();
}

const char *Splitter::admit(Launch &launch) {
  if (outOfMemory_) return noMemory;
  const Footprint &footprint = launch.footprint;
  if (footprint.unsplittable) return footprint.unsplittable;
  if (footprint.domain.empty()) {
    runWhole(launch, "it has no points"); // It touches nothing, so it needs no gather and no order.
    return nullptr;
  }
  if (launch.loop) surveys_.refine(launch, buffers_, home_);
  Buffers::Resolved resolved = buffers_.resolve(footprint, home_);
  if (resolved.refusal) return resolved.refusal;
  const Partition &partition = plans_.partition(resolved.work);
  if (partition.refusal) return partition.refusal;
  if (!executor_ && admitted_.empty() && !prepareMachine()) return "the devices could not be set up";
  if (footprint.totals.empty()) {
    expect({&launch, std::move(resolved.bufferOfArray), &partition, std::nullopt});
    return nullptr;
  }

  // To the planner, adding up the partial results is a launch of one point.
  const Buffers::Resolved totals = buffers_.resolve(mergeOf(footprint), home_);
  if (totals.refusal) return totals.refusal;
  const Partition &merge = plans_.partition(totals.work);
  if (footprint.takesSlots) {
    expect({&launch, resolved.bufferOfArray, &partition, Phase::Tally});
    expect({&launch, totals.bufferOfArray, &merge, Phase::Deal});
  }
  expect({&launch, resolved.bufferOfArray, &partition, Phase::Compute});
  expect({&launch, totals.bufferOfArray, &merge, Phase::Merge});
  return nullptr;
}

void Splitter::expect(Admitted admitted) {
  plans_.expect(*admitted.partition);
  admitted_.push_back(std::move(admitted));
}

bool Splitter::prepareMachine() {
  if (!setUpFailed_ && (!machine_ || !machine_->isAlive())) machine_ = Machine::create(devices_, home_);
  setUpFailed_ = !machine_;
  return !setUpFailed_;
}

void Splitter::runAdmitted() {
  if (admitted_.empty()) return;
  const std::vector<Admitted> admitted = std::exchange(admitted_, {});
  const Launch &first = *admitted.front().launch;
  if (!executor_) executor_.emplace(*machine_, buffers_, first.stream, first.mergeKernel);

  // Nothing after this can fail for want of memory, the gather included.
  outOfMemory_ = !executor_->reserve(plans_.state());
  for (const Admitted &each : admitted) {
    if (!each.computes()) continue;
    for (const Symbol &symbol : each.launch->footprint.symbols)
      outOfMemory_ = outOfMemory_ || !executor_->share(symbol);
    for (const Sink &sink : each.launch->footprint.sinks)
      outOfMemory_ = outOfMemory_ || !executor_->replicate(each.bufferOfArray[sink.array]);
    if (each.phase) outOfMemory_ = outOfMemory_ || !executor_->reservePartials(each.launch->footprint.partialBytes);
  }
  if (outOfMemory_) {
    gather();
    for (const Admitted &each : admitted)
      if (each.computes()) runWhole(*each.launch, noMemory);
    return;
  }

  std::vector<int> busy;
  for (const Admitted &each : admitted) {
    const auto &[launch, bufferOfArray, partition, phase] = each;
    const Plan &plan = plans_.plan(*partition);
    const Outcome outcome = executor_->run(plan, *launch->task, launch->footprint, bufferOfArray, phase);
    if (!each.computes()) continue;
    busy.clear();
    for (std::size_t device = 0; device < devices_.size(); ++device)
      if (!partition->parts[device].empty()) busy.push_back(devices_[device]);
    launch->log({outcome, busy, nullptr, plan.haloBytes});
  }
}

void Splitter::gather() {
  runAdmitted();
  if (executor_) executor_->finish(planGather(plans_.state()));
  executor_.reset();
  buffers_.clear();
  surveys_.clear();
  plans_.restart();
}

void Splitter::finish() {
  gather();
  outOfMemory_ = false;
}

} // namespace maps::runtime
