// Holds back the launches of a loop, and issues them as fused passes.
#pragma once

#include "fuse/batch.h"
#include "fuse/extents.h"
#include "fuse/probes.h"
#include "fuse/rotation.h"
#include "fuse/short_runs.h"

#include <chrono>

namespace maps::fuse {

/// For one device, and one thread from acquire() to release(). It keeps its plans for the next loop.
class Fuser {
public:
  static Fuser &acquire(int device);

  /// Issues the launch now or later. It is in a loop.
  void submit(runtime::Launch launch);
  /// Whether a copy is sure to succeed, and to stay on the device, so that it may be submitted as a launch.
  bool accepts(const CopyStage &copy, cudaStream_t stream);
  /// That of the latest launch.
  const void *mergeKernel() const { return latest_.mergeKernel; }
  /// What the last `launches` have written through this pointer is not needed.
  void discard(const void *pointer, Index launches);
  /// Whether the launches may stay queued while the host waits for them. If so, it waits again once they are issued.
  bool defersWait();
  /// The time that the host has spent so far is no reason to issue launches.
  void restartClock() { waitingSince_ = std::chrono::steady_clock::now(); }
  /// Issues everything, gathers and frees. What follows may change any buffer, and the fuser is not the caller's.
  RunSummary release();

  explicit Fuser(int device) : device_(device) {}

private:
  /// The member of the loop's fusion that this is a launch of, or -1.
  int memberFor(const runtime::Launch &launch);
  bool canWaitIn(cudaStream_t stream);
  void runNow(runtime::Launch launch, const char *obstacle);
  bool startRepeats(Entry &entry);
  bool startRotation(Entry &copy);
  bool keepsGpuWaiting();
  void drain(bool last);
  bool reserve(const Scene &scene, const Blueprint &blueprint);
  bool run(const Batch::Step &step, std::span<runtime::Launch> launches, std::span<const Cue> cues);
  void settle();

  int device_;
  Catalogue catalogue_;
  Batcher batcher_;
  Extents extents_;
  Spares spares_;
  Probes probes_;
  Repeats repeats_;
  Rotation rotation_;

  const Fusion *fusion_ = nullptr;
  std::vector<runtime::Launch> launches_;
  std::vector<Cue> cues_;
  /// The latest launch, without its task. Moves that follow every launch go where it went.
  runtime::Launch latest_;
  RunSummary summary_;
  State state_;
  Terms terms_;
  /// The stream of the queue, once it is known to take launches.
  std::optional<cudaStream_t> stream_;
  bool captures_ = false;
  /// That of the latest launch, queued or not.
  std::optional<cudaStream_t> latestStream_;
  bool usesSeveralStreams_ = false, owesWait_ = false;
  /// Allocations that copies have used.
  std::vector<Allocation> plainMemory_;
  std::chrono::steady_clock::time_point waitingSince_;
};

} // namespace maps::fuse
