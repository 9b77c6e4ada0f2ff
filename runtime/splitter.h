// Runs launches over the devices of MAPS_DEVICES, keeping their buffers split from one to the next.
#pragma once

#include "executor.h"
#include "pending.h"
#include "plan/cache.h"
#include "sparse/surveys.h"

namespace maps::runtime {

/// For the launches of one home device, which is current at each call. One thread uses it at a time.
class Splitter {
public:
  Splitter(const std::vector<int> &devices, int home);

  /// Whether the host can learn of the launch only through a CUDA call. It can poll managed or mapped memory.
  bool mayHoldBack(const Launch &launch);
  /// Issues the launches in order. One that cannot be split runs whole, after a gather.
  void run(std::span<Launch> launches);
  /// Makes the user's buffers whole, and trusts nothing about them or the constants afterwards.
  void finish();

private:
  /// A launch that the planner expects.
  struct Admitted {
    Launch *launch;
    std::vector<int> bufferOfArray;
    const Partition *partition;
    /// A launch with totals is admitted once for each.
    std::optional<Phase> phase;

    bool computes() const { return phase.value_or(Phase::Compute) == Phase::Compute; }
  };

  const char *admit(Launch &launch);
  void expect(Admitted admitted);
  bool prepareMachine();
  void runAdmitted();
  void gather();

  std::vector<int> devices_;
  int home_;
  std::unique_ptr<Machine> machine_;
  bool setUpFailed_ = false;
  /// Set by a failed allocation until finish(), so that a loop does not try again at every step.
  bool outOfMemory_ = false;

  Buffers buffers_;
  PlanCache plans_;
  sparse::Surveys surveys_;
  std::vector<Admitted> admitted_;
  /// The user's stream that the admitted launches and the split buffers belong to.
  cudaStream_t stream_ = nullptr;
  std::optional<Executor> executor_;
};

} // namespace maps::runtime
