#include "fuse/repeats.h"

#include "driver.h"
#include "outlet.h"

#include <algorithm>
#include <utility>

namespace maps::fuse {

using runtime::Launch;

namespace {

std::unique_ptr<Repetition> repetitionOf(const Launch &launch) {
  return launch.target->generated->repeat(*launch.task);
}

} // namespace

const char *prepare(Repetition &repetition) {
  Footprint footprint;
  if (const char *obstacle = repetition.prepare(footprint)) return obstacle;
  for (const Symbol &symbol : footprint.symbols) {
    if (runtime::hostCanTouch(symbol.handle)) return "it reads a managed variable";
    auto holds = [variable = runtime::rangeOf(symbol)](const void *array) {
      return variable.holds(reinterpret_cast<std::uintptr_t>(array));
    };
    if (std::ranges::any_of(footprint.arrays, holds)) return "it reads one of its arrays by name";
  }
  auto isShared = [](const void *array) { return array && !runtime::isHiddenFromHost(array); };
  return std::ranges::any_of(footprint.arrays, isShared) ? "the host can touch its memory" : nullptr;
}

bool Repeats::match(std::span<const Launch> launches) {
  const std::unique_ptr<Repetition> repetition = repetitionOf(launches.front());
  for (int number = 0; const Launch &launch : launches)
    if (launch.target->generated != launches.front().target->generated || !repetition->matches(number++, *launch.task))
      return false;
  return true;
}

const char *Repeats::obstacleTo(const Launch &launch) { return prepare(*repetitionOf(launch)); }

void Repeats::start(Launch launch, bool repeats) {
  kernel_ = launch.target->generated, stream_ = launch.stream;
  repetition_ = repetitionOf(launch);
  waiting_.push_back(std::move(launch));
  if (!repeats) run(1);
  error_ = cudaPeekAtLastError();
}

bool Repeats::take(Launch &launch) {
  // Once the program has taken an error, it must see at once whether the next launch fails too.
  if (kernel_ != launch.target->generated || stream_ != launch.stream || cudaPeekAtLastError() != error_ ||
      !repetition_->matches(static_cast<int>(waiting_.size()), *launch.task))
    return false;
  waiting_.push_back(std::move(launch));
  if (!depth_) {
    obstacle_ = prepare(*repetition_);
    depth_ = obstacle_ ? 1 : repetition_->depth();
  }
  // A pass stores only its last step. The one before is in the other buffer, so a later step must overwrite it there.
  if (depth_ == 1 || std::cmp_greater(waiting_.size(), depth_)) run(depth_);
  return true;
}

void Repeats::flush() {
  if (!kernel_) return;
  while (!waiting_.empty()) run(repetition_->depth(static_cast<int>(waiting_.size()) - 1));
  repetition_.reset();
  kernel_ = nullptr;
  depth_ = 0;
  obstacle_ = nullptr;
}

void Repeats::run(int steps) {
  Launch launch = waiting_.front().standingFor(repetition_->take(steps), std::span(waiting_).first(steps));
  launch.notFused = obstacle_;
  waiting_.erase(waiting_.begin(), waiting_.begin() + steps);
  runtime::issue(std::move(launch));
}

} // namespace maps::fuse
