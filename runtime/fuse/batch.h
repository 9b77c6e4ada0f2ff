// Cuts the queued launches into passes. A loop goes round a few states of its queue, so the answers are remembered.
#pragma once

#include "fuse/layout.h"

#include <map>
#include <memory>

namespace maps::fuse {

/// Where the newest values are.
struct State {
  /// Null where all are at home.
  const Scene *scene = nullptr;
  Away away;
};

struct Batch {
  /// The moves, then the next `launches`: in one pass, or else one by one.
  struct Step {
    const Scene *scene = nullptr;
    std::vector<Move> moves;
    int launches = 0;
    std::unique_ptr<Blueprint> pass;
    /// Why they have no pass, or why the launch after them has not joined it.
    const char *obstacle = nullptr;
  };
  std::vector<Step> steps;
  State after;
};

struct Terms {
  /// Nothing may stay queued, or away from home.
  bool last = false;
  bool spares = true;
  /// The passes will be split over devices.
  bool split = false;
};

/// For one device.
class Batcher {
public:
  /// With a full queue, or `last`, the batch takes at least one launch. It lasts until clear().
  const Batch &plan(std::span<const Cue> cues, const State &state, Terms terms);

  const Scene &sceneOf(std::vector<const Entry *> entries);

  bool isFull() const { return batches_.size() > 256 || scenes_.size() > 256; }
  void clear() { batches_.clear(), scenes_.clear(); }

private:
  friend class Cutter;
  const Machine &machineFor(const Fusion &fusion);

  std::map<std::vector<Index>, Batch> batches_;
  std::map<std::vector<const Entry *>, Scene> scenes_;
  std::map<const Fusion *, Machine> machines_;
  /// Kept for its capacity.
  std::vector<Index> key_;
};

} // namespace maps::fuse
