#include "fuse/fuser.h"

#include "driver.h"
#include "fuse/tasks.h"
#include "outlet.h"
#include "quietly.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace maps::fuse {

using runtime::Launch;

namespace {

/// Room for two passes, so that the end of a loop can still choose how its buffers come home.
constexpr std::size_t capacity = 2 * std::size_t{longestPass};
/// The shortest run that the register schedules gain on.
constexpr std::size_t shortestRepeat = 4;
/// How long launches wait for others before the GPU is asked whether it has run dry.
constexpr std::chrono::microseconds patience{200};

std::mutex idleMutex;

/// Never destroyed, since static destructors may launch kernels.
std::multimap<int, std::unique_ptr<Fuser>> &idle() {
  static auto *const fusers = new std::multimap<int, std::unique_ptr<Fuser>>;
  return *fusers;
}

int memberIn(const Fusion &fusion, const Kernel *kernel) {
  const std::span members(fusion.members, fusion.memberCount);
  const auto member = std::ranges::find(members, kernel, &Member::kernel);
  return member == members.end() ? -1 : static_cast<int>(member - members.begin());
}

} // namespace

Fuser &Fuser::acquire(int device) {
  const std::scoped_lock lock(idleMutex);
  auto node = idle().extract(device);
  return node ? *node.mapped().release() : *new Fuser(device);
}

RunSummary Fuser::release() {
  settle();
  catalogue_.distrust();
  host::forgetKernels();
  fusion_ = nullptr, latestStream_.reset(), usesSeveralStreams_ = false;
  plainMemory_.clear();
  const std::scoped_lock lock(idleMutex);
  idle().emplace(device_, this);
  return std::exchange(summary_, {});
}

/// Leaves nothing queued, and nothing that refers to a plan.
void Fuser::settle() {
  repeats_.flush(), rotation_.flush();
  drain(true);
  runtime::gather();
  spares_.release(latest_.stream);
  if (std::exchange(owesWait_, false)) cudaStreamSynchronize(*latestStream_);
  stream_.reset();
  extents_.forget();
}

bool Fuser::defersWait() {
  if (!stream_ || captures_ || usesSeveralStreams_) return false;
  owesWait_ = true;
  return true;
}

void Fuser::submit(Launch launch) {
  if (latestStream_ != launch.stream) {
    if (owesWait_) settle();
    usesSeveralStreams_ = std::exchange(latestStream_, launch.stream).has_value();
  }
  if (repeats_.take(launch) || rotation_.take(launch)) {
    summary_.fused = true;
    return;
  }
  repeats_.flush(), rotation_.flush();
  const int member = memberFor(launch);
  if (member < 0 || !canWaitIn(launch.stream)) return runNow(std::move(launch), nullptr);
  if (extents_.reads(launch)) drain(true), runtime::gather();
  if (const char *obstacle = extents_.give(launch, !captures_)) return runNow(std::move(launch), obstacle);

  Catalogue::Found found{};
  if (!catalogue_.isFull() && !batcher_.isFull()) found = catalogue_.find(*fusion_, member, launch.task->stage());
  if (!found.entry) {
    settle();
    batcher_.clear(), catalogue_.clear();
    return submit(std::move(launch));
  }
  if (found.entry->mustRunNow) return runNow(std::move(launch), found.entry->mustRunNow);

  extents_.follow(*found.entry);
  summary_.planned |= !std::exchange(found.entry->queued, true);
  latest_ = {launch.target, launch.loop, launch.stream, nullptr, launch.mergeKernel};
  launches_.push_back(std::move(launch));
  cues_.push_back({found.entry, found.fresh, {}});
  if (startRepeats(*found.entry) || startRotation(*found.entry)) return;
  if (launches_.size() == capacity)
    drain(false);
  else if (keepsGpuWaiting())
    drain(true);
}

bool Fuser::accepts(const CopyStage &copy, cudaStream_t stream) {
  const auto isPlain = [&](const char *pointer) {
    const auto address = reinterpret_cast<std::uintptr_t>(pointer);
    const auto holds = [&](const Allocation &memory) {
      return memory.holds(address) && static_cast<std::uintptr_t>(copy.bytes) <= memory.end - address;
    };
    return std::ranges::any_of(plainMemory_, holds) ||
           (runtime::isPlainMemoryOf(device_, pointer) && holds(plainMemory_.emplace_back(allocationOf(pointer))));
  };
  return copy.bytes > 0 && stream_ == stream && !captures_ && std::abs(copy.to - copy.from) >= copy.bytes &&
         isPlain(copy.to) && isPlain(copy.from);
}

int Fuser::memberFor(const Launch &launch) {
  const Kernel *kernel = launch.target->generated;
  if (const int member = fusion_ ? memberIn(*fusion_, kernel) : -1; member >= 0) return member;
  // A loop in a template has a fusion for each instantiation.
  for (int number = 0; const Fusion *fusion = launch.loop->fusions ? launch.loop->fusions(number) : nullptr; ++number)
    if (const int member = memberIn(*fusion, kernel); member >= 0) {
      fusion_ = fusion;
      return member;
    }
  return -1;
}

/// A launch into a stream that rejects it must fail at once.
bool Fuser::canWaitIn(cudaStream_t stream) {
  if (stream_ == stream) return true;
  if (stream_) settle();
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  int device = device_;
  const bool usable = runtime::quietly([&] {
    const cudaError_t status = cudaStreamIsCapturing(stream, &capture);
    return status || capture || !stream ? status : cudaStreamGetDevice(stream, &device);
  });
  if (!usable || device != device_ || capture == cudaStreamCaptureStatusInvalidated) return false;
  stream_ = stream;
  // A graph with allocations in it cannot be used as freely as the plain build's.
  terms_ = {.spares = !capture, .split = !capture && runtime::usesOtherDevices(device_)};
  captures_ = capture;
  return true;
}

void Fuser::runNow(Launch launch, const char *obstacle) {
  drain(true);
  extents_.forgetValues();
  launch.notFused = obstacle;
  if (!obstacle && launch.target->generated->repeat) return repeats_.start(std::move(launch), false);
  runtime::issue(std::move(launch));
}

/// Hands the latest launches to the register schedules, if those suit them.
bool Fuser::startRepeats(Entry &entry) {
  const std::size_t count = launches_.size();
  if (count < shortestRepeat || entry.repeats == false || !launches_.back().target->generated->repeat) return false;
  const std::span tail = std::span(launches_).last(shortestRepeat);
  if (cues_[count - 3].entry != &entry || cues_[count - 2].entry != cues_[count - 4].entry ||
      cues_[count - 2].entry == &entry || tail.front().target->generated != tail.back().target->generated ||
      !Repeats::match(tail))
    return false;
  if (!entry.repeats) entry.repeats = !Repeats::obstacleTo(tail.front());
  if (!*entry.repeats) return false;

  std::vector<Launch> run(std::make_move_iterator(tail.begin()), std::make_move_iterator(tail.end()));
  launches_.resize(count - shortestRepeat), cues_.resize(count - shortestRepeat);
  drain(true);
  repeats_.start(std::move(run.front()), true);
  for (Launch &launch : std::span(run).subspan(1)) submit(std::move(launch));
  return true;
}

/// The same where each step is a kernel and a copy of its result.
bool Fuser::startRotation(Entry &copy) {
  constexpr std::size_t held = 4, seen = held + 2;
  const std::size_t count = launches_.size();
  if (count < seen || !copy.outline.copies || copy.repeats == false || !launches_[count - 2].target->generated->repeat)
    return false;
  const Entry *kernel = cues_[count - 2].entry;
  for (std::size_t step = count - seen; step < count; step += 2)
    if (cues_[step].entry != kernel || cues_[step + 1].entry != &copy || !cues_[step].discards.empty() ||
        !cues_[step + 1].discards.empty())
      return false;
  copy.repeats = kernel->fusion == copy.fusion &&
                 rotation_.start(std::span(launches_).last(held), batcher_.sceneOf({kernel, &copy}), *kernel, copy);
  if (!*copy.repeats) return false;
  launches_.resize(count - held), cues_.resize(count - held);
  drain(true);
  return true;
}

/// Where the host is the slower side, fusion gains nothing and only keeps the two from overlapping.
bool Fuser::keepsGpuWaiting() {
  const auto now = std::chrono::steady_clock::now();
  if (launches_.size() == 1) waitingSince_ = now;
  if (now - waitingSince_ < patience) return false;
  waitingSince_ = now;
  if (captures_ || terms_.split || host::currentGpu().processors == 0) return false;
  return runtime::quietly([&] { return cudaStreamQuery(latest_.stream); });
}

void Fuser::discard(const void *pointer, Index launches) {
  if (!cues_.empty() && launches > 0)
    cues_.back().discards.push_back({pointer, static_cast<int>(std::min<Index>(launches, capacity))});
}

void Fuser::drain(bool last) {
  terms_.last = last;
  for (bool done = launches_.empty() && !state_.scene; !done;) {
    const Batch &batch = batcher_.plan(cues_, state_, terms_);
    int taken = 0;
    done = std::ranges::all_of(batch.steps, [&](const Batch::Step &step) {
      if (!run(step, std::span(launches_).subspan(taken, step.launches),
               std::span(cues_).subspan(taken, step.launches)))
        return false;
      taken += step.launches;
      return true;
    });
    if (done) state_ = batch.after;
    terms_.spares &= done;
    launches_.erase(launches_.begin(), launches_.begin() + taken);
    cues_.erase(cues_.begin(), cues_.begin() + taken);
  }
  restartClock();
}

bool Fuser::reserve(const Scene &scene, const Blueprint &blueprint) {
  for (const Pass::Buffer &buffer : blueprint.pass.buffers) {
    if (!buffer.usesSpare() || spares_.has(&scene, buffer.slot)) continue;
    // Split work follows the user's stream only from its start.
    runtime::gather();
    if (spares_.scene() != &scene) spares_.release(latest_.stream), probes_.forget();
    if (!spares_.reserve(scene, buffer.slot, latest_.stream)) return false;
  }
  if (blueprint.sampleBytes() <= spares_.bytesOf(Spares::Samples)) return true;
  runtime::gather();
  return spares_.table(Spares::Samples, blueprint.sampleBytes(), latest_.stream);
}

/// Returns false, having issued nothing, where there is no memory for a spare copy.
bool Fuser::run(const Batch::Step &step, std::span<Launch> launches, std::span<const Cue> cues) {
  if (step.scene != state_.scene) state_ = {}, probes_.forget();
  if (step.pass && !reserve(*step.scene, *step.pass)) return false;
  const Launch &next = launches.empty() ? latest_ : launches.front();
  if (!step.moves.empty())
    runtime::issue(next.standingFor(moveTask(*step.scene, step.moves, spares_, next.stream), {}));
  if (!step.pass) {
    state_ = {};
    for (Launch &launch : launches) {
      launch.notFused = step.obstacle;
      runtime::issue(std::move(launch));
    }
    return true;
  }
  bool fresh = true;
  for (std::size_t launch = 0; launch < cues.size(); ++launch)
    if (const Role &role = *step.pass->pass.roles[launch]; role.form.sinks)
      fresh &= !(role.sinks & ~cues[launch].fresh);
  const void *stages[longestPass];
  std::ranges::transform(launches, stages, [](const Launch &launch) { return launch.task->stage(); });
  Probes *probes = terms_.spares && !terms_.split ? &probes_ : nullptr;
  Launch pass =
      next.standingFor(passTask(*step.scene, *step.pass, stages, fresh, spares_, probes, next.stream), launches);
  pass.notFused = step.obstacle;
  runtime::issue(std::move(pass));
  summary_.fused = true;
  state_.scene = step.scene, state_.away = step.pass->pass.after;
  return true;
}

} // namespace maps::fuse
