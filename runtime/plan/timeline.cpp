#include "plan/timeline.h"

#include <algorithm>

namespace maps::runtime {
namespace {

bool hasLane(std::span<const Timeline::Entry> steps, int lane) {
  return std::ranges::find(steps, lane, &Timeline::Entry::lane) != steps.end();
}

/// The entries of `uses` on the segment that `use` is on.
auto onSegment(auto &uses, const Use &use) {
  return std::ranges::subrange(uses.lower_bound({use.device, use.buffer, false, 0, 0}),
                               uses.lower_bound({use.device, use.buffer + 1, false, 0, 0}));
}

} // namespace

std::vector<std::vector<Wait>> Timeline::add(std::span<const Entry> steps) {
  std::vector<std::vector<Wait>> waits;
  for (const Entry &step : steps) {
    const auto issued = steps.first(waits.size());
    for (Wait &wait : waits.emplace_back(waitsFor(step))) wait.age += hasLane(issued, wait.lane);
  }
  for (const Entry &step : steps) forgetWhatIsCoveredBy(step);
  grow(steps);
  return waits;
}

std::vector<Wait> Timeline::waitsFor(const Entry &step) {
  std::map<int, int> latest;
  for (const Use &use : step.uses)
    for (const auto &[key, bytes] : onSegment(uses_, use))
      if (key.lane != step.lane && (key.writes || use.writes) && bytes.intersects(use.bytes)) {
        int &age = latest.try_emplace(key.lane, key.age).first->second;
        age = std::min(age, key.age);
      }

  std::vector<Wait> waits;
  for (const auto &[lane, age] : latest) {
    const auto [known, isFirst] = awaited_.try_emplace({step.lane, lane}, age);
    if (!isFirst && known->second <= age) continue;
    known->second = age;
    waits.push_back({lane, age});
  }
  return waits;
}

/// Waiting for a write is waiting for all that it waited for, and waiting for a read covers its lane's earlier reads.
void Timeline::forgetWhatIsCoveredBy(const Entry &step) {
  for (const Use &use : step.uses)
    for (auto &[key, bytes] : onSegment(uses_, use))
      if (use.writes || (!key.writes && key.lane == step.lane)) bytes -= use.bytes;
}

void Timeline::grow(std::span<const Entry> steps) {
  std::map<Key, Region> aged;
  for (const auto &[key, bytes] : uses_) {
    const int age = std::min(key.age + hasLane(steps, key.lane), horizon);
    if (!bytes.empty()) aged[{key.device, key.buffer, key.writes, key.lane, age}] |= bytes;
  }
  for (const Entry &step : steps)
    for (const Use &use : step.uses)
      if (!use.bytes.empty()) aged[{use.device, use.buffer, use.writes, step.lane, 0}] |= use.bytes;
  uses_ = std::move(aged);

  for (auto &[lanes, age] : awaited_) age += hasLane(steps, lanes.second);
  std::erase_if(awaited_, [](const auto &entry) { return entry.second > horizon; });
}

std::size_t Timeline::size() const {
  std::size_t intervals = 0;
  for (const auto &[key, bytes] : uses_) intervals += bytes.size();
  return intervals;
}

} // namespace maps::runtime
