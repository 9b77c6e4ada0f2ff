#include "repeats.h"

#include "driver.h"
#include "log.h"
#include "quietly.h"

#include <algorithm>
#include <utility>

namespace maps::runtime {

void Repeats::submit(const Target &target, const Site &loop, const Config &config, void **arguments) {
  // Once the program has taken an error, it must see at once whether the next launch fails too.
  if (kernel_ != target.generated || cudaPeekAtLastError() != error_ ||
      !repetition_->matches(static_cast<int>(waiting_.size()), config, arguments)) {
    // The first launch runs at once, so a loop that never repeats one loses nothing.
    flush();
    kernel_ = target.generated;
    loop_ = &loop;
    repetition_ = kernel_->repeat(config, arguments);
    waiting_.push_back(&target);
    run(1);
    error_ = cudaPeekAtLastError();
    return;
  }
  if (!depth_) {
    obstacle_ = prepare();
    depth_ = obstacle_ ? 1 : repetition_->depth();
  }
  waiting_.push_back(&target);
  // A pass stores only its last step. The one before is in the other buffer, so a later step must overwrite it there.
  if (depth_ == 1 || std::cmp_greater(waiting_.size(), depth_)) run(depth_);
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
  const Outcome outcome = repetition_->run(steps);
  for (int step = 0; step < steps; ++step)
    logLaunch(*waiting_[step], loop_, {.outcome = outcome, .notFused = obstacle_});
  waiting_.erase(waiting_.begin(), waiting_.begin() + steps);
}

const char *Repeats::prepare() {
  Footprint footprint;
  if (const char *obstacle = repetition_->prepare(footprint)) return obstacle;
  for (const Symbol &symbol : footprint.symbols) {
    void *address = nullptr;
    quietly([&] { return cudaGetSymbolAddress(&address, symbol.handle); });
    if (hostCanTouch(symbol.handle)) return "it reads a managed variable";
    auto holds = [&](const void *array) {
      return static_cast<std::size_t>(static_cast<const char *>(array) - static_cast<char *>(address)) < symbol.bytes;
    };
    if (std::ranges::any_of(footprint.arrays, holds)) return "it reads one of its arrays by name";
  }
  // Memory that CUDA does not know is the host's, as with heterogeneous memory management.
  auto isShared = [](const void *array) { return array && (hostCanTouch(array) || allocationId(array) == 0); };
  return std::ranges::any_of(footprint.arrays, isShared) ? "the host can touch its memory" : nullptr;
}

} // namespace maps::runtime
