// Runs the launches of one kernel that repeat with two pointers swapped, several at a time in registers.
#pragma once

#include "pending.h"

namespace maps::fuse {

/// Gets a repetition ready, or says why its launches must run one by one.
const char *prepare(Repetition &repetition);

class Repeats {
public:
  /// Whether these launches repeat the first, whose kernel has Kernel::repeat.
  static bool match(std::span<const runtime::Launch> launches);
  /// Why a run that starts with this launch cannot be fused here, or null.
  static const char *obstacleTo(const runtime::Launch &launch);

  /// Unless the launch is known to repeat, it is issued, so that nothing is lost if it does not. No run may be open.
  void start(runtime::Launch launch, bool repeats);
  /// Takes the launch if it continues the run.
  bool take(runtime::Launch &launch);
  /// Issues every launch that is held back, and ends the run.
  void flush();

private:
  void run(int steps);

  std::unique_ptr<Repetition> repetition_;
  const Kernel *kernel_ = nullptr;
  cudaStream_t stream_ = nullptr;
  /// The launches that are held back, oldest first.
  std::vector<runtime::Launch> waiting_;
  /// The error that was pending after the first launch, and so may be its own.
  cudaError_t error_ = cudaSuccess;
  /// The launches in a pass; 0 until one has been repeated.
  int depth_ = 0;
  /// Why they run one by one.
  const char *obstacle_ = nullptr;
};

} // namespace maps::fuse
