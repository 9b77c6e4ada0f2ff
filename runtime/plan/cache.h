// Remembers the planner's answers. A loop goes round a few states, so a launch soon costs three look-ups.
#pragma once

#include "plan/planner.h"

namespace maps::runtime {

/// Follows one State through launches. References that it returns last until the next restart().
class PlanCache {
public:
  explicit PlanCache(Topology topology) : topology_(topology) { restart(); }

  /// Goes back to the state in which the user's buffers hold everything.
  void restart();
  /// Whether so much is remembered, or the state is so fragmented, that it is time to gather and restart.
  bool isFull() const;

  const State &state() const { return *state_; }
  const Partition &partition(const Work &work);
  /// `launch` comes from partition().
  void expect(const Partition &launch);
  const Plan &plan(const Partition &launch);

  /// How many plans have been computed, as against found.
  std::size_t misses() const { return misses_; }

private:
  using Input = std::pair<const State *, const Partition *>;

  const State *intern(State state) { return &*states_.insert(std::move(state)).first; }
  bool remembersTooMuch() const;

  Topology topology_;
  const State *state_ = nullptr;
  std::size_t misses_ = 0;
  std::set<State> states_;
  std::map<std::vector<Index>, Partition> partitions_;
  std::map<Input, const State *> expectations_;
  std::map<Input, std::pair<Plan, const State *>> plans_;
};

} // namespace maps::runtime
