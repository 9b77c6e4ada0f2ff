// Carries out plans with CUDA calls, and holds the memory that they work in.
#pragma once

#include "buffers.h"
#include "machine.h"
#include "partial_store.h"
#include "plan/planner.h"

#include <optional>

namespace maps::runtime {

/// Lives from the split of some buffers to their gather. It never waits on the host, and each call leaves the home
/// device current.
class Executor {
public:
  /// Its work follows what `stream` holds now. `mergeKernel` is the stub of mergeChanges.
  Executor(Machine &machine, const Buffers &buffers, cudaStream_t stream, const void *mergeKernel);

  /// Gets all the memory that the expected launches and the gather will need. After false, only finish() is allowed.
  bool reserve(const State &state);
  /// Gives each device the home device's value of a variable, until finish(). False is as for reserve().
  bool share(const Symbol &symbol);

  /// Gives each device all of a sink, whose changes finish() merges. False is as for reserve().
  bool replicate(int buffer);

  /// Gets memory for partial results of this size. False is as for reserve().
  bool reservePartials(Index bytes);

  /// `phase` is for a launch with totals.
  Outcome run(const Plan &plan, Task &task, const Footprint &footprint, const std::vector<int> &bufferOfArray,
              std::optional<Phase> phase);

  /// Gathers and frees. What the user's stream gets next follows that.
  void finish(const GatherPlan &plan);

private:
  struct Segment {
    Interval extent;
    char *values = nullptr, *snapshot = nullptr;
  };

  struct Place {
    char *address;
    int physicalDevice;
  };

  /// A variable of another device, with the value that the user left in it.
  struct Borrowed {
    Place variable, saved;
    Index bytes;
  };

  bool grow(int buffer, int device, Interval extent, bool needsSnapshot);
  Place locate(int buffer, int device, Index offset, bool snapshot = false) const;
  static void copy(Place to, Place from, Index bytes, cudaStream_t stream);
  void store(const GatherPlan::Store &store);
  void merge(const GatherPlan::Merge &merge);

  Machine &machine_;
  const Buffers &buffers_;
  cudaStream_t stream_;
  const void *mergeKernel_;
  /// Whether the home stream has work that the lanes do not follow yet.
  bool needsFork_ = true;
  /// By buffer, then by device.
  std::vector<std::vector<Segment>> segments_;
  /// Room on the home device to merge from devices whose memory it may be unable to read.
  char *staging_ = nullptr;
  /// The buffer and the device of each replica.
  std::vector<std::pair<int, int>> replicas_;
  std::vector<const void *> sharedSymbols_;
  std::vector<Borrowed> borrowed_;
  PartialStore partials_{machine_};
};

} // namespace maps::runtime
