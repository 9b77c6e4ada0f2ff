// Runs the plans of random loops on a byte-by-byte model, in any order that their waits allow.
#include "plan/cache.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

namespace maps::runtime {
namespace {

using Kind = Access::Kind;
constexpr int bufferCount = 3;
constexpr Index bufferBytes = 2048;

/// A "byte" is wide, so that a stale value never equals the right one by chance.
using Memory = std::vector<std::vector<std::uint64_t>>;

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t product = (a ^ b) * 0x9e3779b97f4a7c15ULL + 1;
  return product ^ product >> 29;
}

Memory filled(std::uint64_t seed) {
  Memory memory(bufferCount, std::vector<std::uint64_t>(bufferBytes));
  for (auto &buffer : memory)
    for (std::uint64_t &byte : buffer) byte = seed = mix(seed, 7);
  return memory;
}

void forEachPoint(const Box &box, auto visit) {
  for (Index z = box.lo[2]; z < box.hi[2]; ++z)
    for (Index y = box.lo[1]; y < box.hi[1]; ++y)
      for (Index x = box.lo[0]; x < box.hi[0]; ++x)
        visit(Box{{x, y, z}, {x + 1, y + 1, z + 1}}, static_cast<std::uint64_t>(1 + x + 100 * (y + 100 * z)));
}

void forEachByte(const Work &work, const Box &point, bool writes, auto visit) {
  for (const Access &access : work.accesses) {
    if ((access.kind != Kind::Read) != writes || intersect(access.where, point).empty()) continue;
    const Index begin = access.address.min(point);
    for (Index byte = std::max<Index>(begin, 0); byte < std::min(begin + access.bytes, bufferBytes); ++byte)
      visit(access, byte);
  }
}

/// Has any footprint and no race: each byte has at most one writer, and no other point uses it.
struct ModelKernel {
  Work work;
  Memory writer = Memory(bufferCount, std::vector<std::uint64_t>(bufferBytes));

  /// False where two points would certainly write one byte.
  bool assignWriters() {
    bool raceFree = true;
    forEachPoint(work.domain, [&](const Box &point, std::uint64_t id) {
      forEachByte(work, point, true, [&](const Access &access, Index byte) {
        std::uint64_t &owner = writer[access.array][byte];
        raceFree &= owner == 0 || owner == id;
        owner = id;
      });
    });
    return raceFree;
  }

  void run(const Box &points, Memory &memory, Memory *written = nullptr) const {
    forEachPoint(points, [&](const Box &point, std::uint64_t id) {
      std::uint64_t value = id;
      forEachByte(work, point, false, [&](const Access &access, Index byte) {
        const std::uint64_t owner = writer[access.array][byte];
        if (owner == 0 || owner == id) value = mix(value, memory[access.array][byte]);
      });
      forEachByte(work, point, true, [&](const Access &access, Index byte) {
        value = mix(value, byte);
        if (access.kind == Kind::MayWrite && value % 8 != 0) return;
        memory[access.array][byte] = value;
        if (written) (*written)[access.array][byte] = 1;
      });
    });
  }
};

class Model {
public:
  explicit Model(unsigned seed)
      : random_(seed), devices_(1 + below(8)), values_(devices_, filled(2)), snapshots_(devices_, filled(3)),
        lanes_(static_cast<std::size_t>(devices_) * lanesPerDevice), cache_({devices_, below(4) ? 0 : 256}) {}

  /// Returns the bytes that went between devices.
  Index check() {
    std::vector<ModelKernel> body;
    for (const int length = 1 + below(4); std::ssize(body) < length;) {
      ModelKernel kernel{randomWork()};
      if (!cache_.partition(kernel.work).refusal && kernel.assignWriters()) body.push_back(std::move(kernel));
    }

    Memory expected = user_, written(bufferCount, std::vector<std::uint64_t>(bufferBytes));
    Index haloBytes = 0;
    for (int step = 0, steps = 1 + below(16); step < steps; ++step) {
      const ModelKernel &kernel = body[below(8) ? step % body.size() : below(body.size())];
      const Partition &partition = cache_.partition(kernel.work);
      kernel.run(kernel.work.domain, expected, &written);
      cache_.expect(partition);
      const Plan &plan = cache_.plan(partition);
      haloBytes += plan.haloBytes;
      for (const Step &each : plan.steps) issue(each, kernel);
    }
    runLanes();

    // Another stream changes all that the loop did not write.
    for (int buffer = 0; buffer < bufferCount; ++buffer)
      for (Index byte = 0; byte < bufferBytes; ++byte)
        if (!written[buffer][byte]) expected[buffer][byte] = user_[buffer][byte] = 42;
    gather();
    EXPECT_TRUE(user_ == expected);
    return haloBytes;
  }

private:
  struct Issued {
    const Step *step;
    const ModelKernel *kernel;
    /// Each lane that it waits for, and how many of its steps must have ended.
    std::vector<std::pair<int, Index>> after;
  };
  struct Lane {
    std::deque<Issued> pending;
    Index ended = 0;
  };

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  Work randomWork() {
    Work work{{{below(2), below(2), 0}, {2 + below(6), 2 + below(8), 1 + below(2) * below(4)}},
              {},
              std::vector(bufferCount, bufferBytes)};
    const Index element = Index{2} << below(2), slope = element * (below(5) ? 1 : 2);
    const Index pitch = below(2) ? 64 : slope * work.domain.extent(0);
    const Index plane = pitch * (below(4) ? 10 : work.domain.extent(1)) + (below(8) ? 0 : 4);
    for (int count = 2 + below(4), i = 0; i < count; ++i) {
      Access access{below(bufferCount), Kind::Read, work.domain, {below(3) * pitch, {slope, pitch, plane}}, element};
      if (i == 0 || below(5) == 0) access.kind = below(3) ? Kind::Write : Kind::MayWrite;
      if (below(8) == 0) std::swap(access.address.slope[0], access.address.slope[1]);
      if (below(8) == 0) {
        access.address.constant += 9 * access.address.slope[1];
        access.address.slope[1] *= -1;
      }
      if (const int axis = below(8); axis < maxRank) access.where.lo[axis] = access.where.hi[axis] - 1;
      if (access.kind == Kind::Read) {
        if (const int axis = below(12); axis < maxRank) access.address.slope[axis] = 0;
        access.address.constant -= below(4) * pitch + below(2) * element;
        access.bytes += below(3) * pitch;
      }
      work.accesses.push_back(access);
    }
    return work;
  }

  void issue(const Step &step, const ModelKernel &kernel) {
    Issued issued{&step, &kernel, {}};
    for (const auto [lane, age] : step.waits) {
      EXPECT_LE(age, Timeline::maxWaitAge);
      issued.after.emplace_back(lane, std::ssize(lanes_[lane].pending) - age);
      EXPECT_GT(issued.after.back().second, 0) << "a wait for an event that was never recorded";
    }
    lanes_[step.lane].pending.push_back(std::move(issued));
  }

  bool isReady(const Lane &lane) const {
    return !lane.pending.empty() && std::ranges::all_of(lane.pending.front().after, [&](const auto &wait) {
      return lanes_[wait.first].ended >= wait.second;
    });
  }

  /// Fixed priorities let some lanes run far ahead while others lag.
  void runLanes() {
    std::vector<Lane *> order;
    order.reserve(lanes_.size());
    for (Lane &lane : lanes_) order.push_back(&lane);
    for (bool first = true;; first = false) {
      if (first || below(32) == 0) std::ranges::shuffle(order, random_);
      const auto ready = std::ranges::find_if(order, [&](const Lane *lane) { return isReady(*lane); });
      if (ready == order.end()) return;
      run((*ready)->pending.front());
      (*ready)->pending.pop_front();
      ++(*ready)->ended;
    }
  }

  void run(const Issued &issued) {
    const int device = deviceOf(issued.step->lane);
    for (const auto &[kind, buffer, from, bytes] : issued.step->copies) {
      EXPECT_TRUE(cache_.state().buffers[buffer].segments[device].extent().contains(bytes));
      const Memory &source =
          from == userBuffer ? user_ : (kind == Copy::Kind::MoveSnapshot ? snapshots_ : values_)[from];
      Memory &target = (kind == Copy::Kind::Values ? values_ : snapshots_)[device];
      std::copy_n(&source[buffer][bytes.begin], bytes.bytes(), &target[buffer][bytes.begin]);
    }
    for (const Box &points : issued.step->kernels) issued.kernel->run(points, values_[device]);
  }

  void gather() {
    const GatherPlan plan = planGather(cache_.state());
    for (const auto &[buffer, from, set] : plan.stores)
      for (Index row = 0; row < set.rows * set.planes; ++row) {
        const Index at = set.offset + row / set.rows * set.planePitch + row % set.rows * set.rowPitch;
        std::copy_n(&values_[from][buffer][at], set.width, &user_[buffer][at]);
      }
    for (const auto &[buffer, from, bytes] : plan.merges)
      for (Index byte = bytes.begin; byte < bytes.end; ++byte)
        if (values_[from][buffer][byte] != snapshots_[from][buffer][byte])
          user_[buffer][byte] = values_[from][buffer][byte];
  }

  std::mt19937 random_;
  int devices_;
  Memory user_ = filled(1);
  std::vector<Memory> values_, snapshots_;
  std::vector<Lane> lanes_;
  PlanCache cache_;
};

TEST(Planner, RandomLoopsEndAsOnOneDeviceAndStoreNothingElse) {
  constexpr unsigned seeds = 600;
  unsigned withHalos = 0;
  for (unsigned seed = 0; seed < seeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    withHalos += Model(seed).check() > 0;
  }
  EXPECT_GT(withHalos, seeds / 3);
}

} // namespace
} // namespace maps::runtime
