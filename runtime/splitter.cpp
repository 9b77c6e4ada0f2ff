#include "splitter.h"

#include <algorithm>
#include <utility>

namespace maps::runtime {
namespace {

constexpr const char *noMemory = "out of device memory";

void runWhole(const Launch &launch, const char *why) { launch.log({launch.task->run(), {}, why}); }

} // namespace

Splitter::Splitter(const std::vector<int> &devices, int home)
    : devices_(devices), home_(home), plans_({static_cast<int>(devices.size())}) {}

bool Splitter::mayHoldBack(const Launch &launch) {
  const Footprint &footprint = launch.footprint;
  return !footprint.unsplittable && std::ranges::all_of(footprint.accesses, [&](const Access &access) {
    return buffers_.find(footprint.arrays[access.array], home_) != Buffers::none;
  });
}

void Splitter::run(std::span<Launch> launches) {
  for (Launch &launch : launches) {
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
  Buffers::Resolved resolved = buffers_.resolve(footprint, home_);
  if (resolved.refusal) return resolved.refusal;
  const Partition &partition = plans_.partition(resolved.work);
  if (partition.refusal) return partition.refusal;
  if (!executor_ && admitted_.empty() && !prepareMachine()) return "the devices could not be set up";

  plans_.expect(partition);
  admitted_.push_back({&launch, std::move(resolved.bufferOfArray), &partition});
  return nullptr;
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
    for (const Symbol &symbol : each.launch->footprint.symbols)
      outOfMemory_ = outOfMemory_ || !executor_->share(symbol);
    for (const Sink &sink : each.launch->footprint.sinks)
      outOfMemory_ = outOfMemory_ || !executor_->replicate(each.bufferOfArray[sink.array]);
  }
  if (outOfMemory_) {
    gather();
    for (const Admitted &each : admitted) runWhole(*each.launch, noMemory);
    return;
  }

  std::vector<int> busy;
  for (const auto &[launch, bufferOfArray, partition] : admitted) {
    const Plan &plan = plans_.plan(*partition);
    const Outcome outcome = executor_->run(plan, *launch->task, launch->footprint.arrays, bufferOfArray);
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
  plans_.restart();
}

void Splitter::finish() {
  gather();
  outOfMemory_ = false;
}

} // namespace maps::runtime
