// The planner: pure functions from the state of the buffers and a launch to copies, kernel launches and waits.
#pragma once

#include "plan/partition.h"
#include "plan/timeline.h"

#include <set>

namespace maps::runtime {

/// In place of a device: the user's own buffer.
constexpr int userBuffer = -1;

/// What the planner knows of the machine.
struct Topology {
  int devices = 1;
  /// A part that touches less is over before the host could launch its rims, so it runs as one kernel.
  Index minBytesToOverlap = Index{16} << 20;
};

/// Where the newest value of each byte is. The user's buffer has it unless a device owns the byte.
struct State {
  /// One device's copy of a buffer.
  struct Segment {
    Region valid;
    /// The valid bytes that this device was the last to write, or to have between rows that it wrote.
    Region owned;
    /// What the expected launches touch here.
    Region reads, writes;

    /// The memory that it needs.
    Interval extent() const { return (reads | writes).hull(); }
    auto operator<=>(const Segment &) const = default;
  };

  struct Buffer {
    std::vector<Segment> segments;
    /// The bytes known to be written.
    Region dense;
    std::set<Strided> strided;
    /// The bytes that may have been written. Their owner keeps their earlier values in a snapshot.
    Region uncertain;
    bool needsSnapshots = false;
    auto operator<=>(const Buffer &) const = default;
  };

  std::vector<Buffer> buffers;
  std::vector<Layout> layouts;
  Timeline timeline;

  /// The number of intervals and strided sets held, which the cost of a plan grows with.
  std::size_t size() const;
  auto operator<=>(const State &) const = default;
};

/// A copy to the device of its step.
struct Copy {
  enum class Kind { Values, TakeSnapshot, MoveSnapshot };
  Kind kind = Kind::Values;
  int buffer = 0, from = userBuffer;
  Interval bytes;
};

/// Work on one lane: the waits, then the copies, then a kernel for each box, then an event.
struct Step {
  int lane = 0;
  std::vector<Wait> waits;
  std::vector<Copy> copies;
  std::vector<Box> kernels;
};

struct Plan {
  std::vector<Step> steps;
  /// What devices fetch from each other.
  Index haloBytes = 0;
};

/// What brings the user's buffers up to date once all steps have ended, in any order.
struct GatherPlan {
  struct Store {
    int buffer, from;
    Strided bytes;
  };
  /// Stores only the bytes that differ from the snapshot.
  struct Merge {
    int buffer, from;
    Interval bytes;
  };
  std::vector<Store> stores;
  std::vector<Merge> merges;
};

/// Announces a launch. The further ahead that is, the fewer segments must grow, and the more halos go early.
void expect(State &state, const Partition &launch);

/// Plans an expected launch, and moves `state` past it.
Plan plan(const Topology &topology, State &state, const Partition &launch);

GatherPlan planGather(const State &state);

} // namespace maps::runtime
