// Finds which steps on other streams a step must wait for.
#pragma once

#include "plan/region.h"

#include <map>
#include <span>

namespace maps::runtime {

/// Each device has two streams, or lanes. The urgent one runs what other devices wait for.
constexpr int lanesPerDevice = 2;
constexpr int urgentLane(int device) { return device * lanesPerDevice; }
constexpr int bulkLane(int device) { return device * lanesPerDevice + 1; }
constexpr int deviceOf(int lane) { return lane / lanesPerDevice; }

/// A wait for the end of a lane's latest step (age 0), or of an earlier one.
struct Wait {
  int lane = 0, age = 0;
  auto operator<=>(const Wait &) const = default;
};

/// A read or a write of a device's segment of a buffer.
struct Use {
  int device = 0, buffer = 0;
  bool writes = false;
  Region bytes;
};

/// The recent uses of every segment. Steps are named by age, and old ones are lumped together, so a loop's timeline
/// comes back to the same value and its plans can be cached.
class Timeline {
public:
  /// Older uses are charged to the step of this age, which ends no sooner than theirs.
  static constexpr int horizon = 5;
  static constexpr int maxWaitAge = horizon + 1;

  struct Entry {
    int lane = 0;
    std::vector<Use> uses;
  };

  /// Adds steps that need no order among themselves, at most one a lane, and returns the waits of each.
  /// Ages count as if the steps are issued one after another.
  std::vector<std::vector<Wait>> add(std::span<const Entry> steps);

  /// The number of intervals held.
  std::size_t size() const;
  auto operator<=>(const Timeline &) const = default;

private:
  struct Key {
    int device, buffer;
    bool writes;
    int lane, age;
    auto operator<=>(const Key &) const = default;
  };

  std::vector<Wait> waitsFor(const Entry &step);
  void forgetWhatIsCoveredBy(const Entry &step);
  void grow(std::span<const Entry> steps);

  std::map<Key, Region> uses_;
  /// For (waiter, lane), the age of the latest step that it has waited for, if that is within the horizon.
  std::map<std::pair<int, int>, int> awaited_;
};

} // namespace maps::runtime
