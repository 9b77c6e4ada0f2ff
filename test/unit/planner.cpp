// Asks partitions and plans what they hold.
#include "plan/cache.h"

#include <gmock/gmock.h>

#include <algorithm>

namespace maps::runtime {
namespace {

using Kind = Access::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A star stencil of floats from buffer `from` to the other, which leaves a rim unwritten.
Work stencil(Index width, Index height, Index radius = 1, int from = 0) {
  const Index pitch = 4 * width;
  const Box domain{{radius, radius, 0}, {width - radius, height - radius, 1}};
  return {domain,
          {{from, Kind::Read, domain, {-radius * pitch, {4, pitch, 0}}, 2 * radius * pitch + 4},
           {1 - from, Kind::Write, domain, {0, {4, pitch, 0}}, 4}},
          {pitch * height, pitch * height}};
}

Work store(const Box &domain, const Affine &address, Kind kind = Kind::Write) {
  return {domain, {{0, kind, domain, address, 4}}, {address.max(domain) + 4}};
}

std::vector<Index> extents(const Partition &partition) {
  std::vector<Index> result;
  result.reserve(partition.parts.size());
  for (const Box &part : partition.parts) result.push_back(part.extent(partition.axis));
  return result;
}

/// Runs a loop with a swap and returns its plans.
std::vector<Plan> iterate(PlanCache &cache, int steps, auto workFrom) {
  const Partition *launches[] = {&cache.partition(workFrom(0)), &cache.partition(workFrom(1))};
  for (const Partition *launch : launches) cache.expect(*launch);
  std::vector<Plan> plans(steps);
  for (int step = 0; step < steps; ++step) plans[step] = cache.plan(*launches[step % 2]);
  return plans;
}

std::vector<Plan> jacobi(PlanCache &cache, Index width, Index height, int steps = 20) {
  return iterate(cache, steps, [&](int from) { return stencil(width, height, 1, from); });
}

std::vector<Copy> copiesOf(const Plan &plan) {
  std::vector<Copy> copies;
  for (const Step &step : plan.steps) copies.insert(copies.end(), step.copies.begin(), step.copies.end());
  return copies;
}

TEST(Partition, CutsTheSlowestAxisEvenly) {
  const Partition result = partition(stencil(100, 13), 4);
  EXPECT_EQ(result.axis, 1);
  EXPECT_THAT(extents(result), ElementsAre(3, 3, 3, 2));
}

TEST(Partition, CutsRowsWhereThereAreTooFewPlanes) {
  const Partition result = partition(store({{0, 0, 0}, {50, 40, 3}}, {0, {4, 200, 8000}}), 4);
  ASSERT_FALSE(result.refusal);
  EXPECT_EQ(result.axis, 1);
}

TEST(Partition, LeavesDevicesIdleWhereEveryAxisIsThin) {
  EXPECT_THAT(extents(partition(store({{0, 0, 0}, {2, 3, 1}}, {0, {4, 8, 0}}), 4)), ElementsAre(1, 1, 1, 0));
}

TEST(Partition, FollowsTheOutputOfATransposition) {
  const Partition result = partition(store({{0, 0, 0}, {300, 200, 1}}, {0, {800, 4, 0}}), 4);
  ASSERT_FALSE(result.refusal);
  EXPECT_EQ(result.axis, 0);
}

TEST(Partition, RefusesWritesThatDevicesWouldShare) {
  EXPECT_THAT(partition(store({{0, 0, 0}, {64, 64, 1}}, {}, Kind::MayWrite), 2).refusal, HasSubstr("overlap"));
}

TEST(Partition, RefusesAWritePastTheAllocation) {
  Work work = store({{0, 0, 0}, {64, 1, 1}}, {0, {4, 0, 0}});
  --work.bufferBytes[0];
  EXPECT_THAT(partition(work, 2).refusal, HasSubstr("outside"));
}

TEST(Partition, ClipsReadsToTheAllocation) {
  const Box domain{{0, 0, 0}, {10, 1, 1}};
  const Partition result = partition({domain, {{0, Kind::Read, domain, {-8, {4, 0, 0}}, 20}}, {40}}, 2);
  EXPECT_EQ(result.touchedBy(result.parts[0])[0].reads, (Region{{0, 28}}));
  EXPECT_EQ(result.touchedBy(result.parts[1])[0].reads, (Region{{12, 40}}));
}

TEST(Partition, SendsAColumnOrAPointToTheDevicesThatOwnItsRows) {
  const Partition field = partition(stencil(1000, 302), 3);
  const auto follower = [&](const Box &domain, const Box &where, const Affine &address) {
    return partition({domain, {{1, Kind::Write, where, address, 4}}, field.work.bufferBytes}, 3, field.layouts);
  };
  const Box walls{{1, 0, 0}, {999, 1, 1}}, column{{1, 0, 0}, {301, 1, 1}}, point{{0, 0, 0}, {1, 1, 1}};
  EXPECT_THAT(extents(follower(walls, column, {0, {4000, 0, 0}})), ElementsAre(100, 100, 798));
  EXPECT_THAT(extents(follower(point, point, {Index{150} * 4000})), ElementsAre(0, 1, 0));
  EXPECT_THAT(extents(partition(stencil(1000, 152), 3, field.layouts)), ElementsAre(50, 50, 50)) << "it is not small";
}

TEST(Planner, SendsOneRowEachWayAcrossEachCut) {
  PlanCache cache({4});
  const Plan plan = jacobi(cache, 1000, 1000).back();
  EXPECT_EQ(copiesOf(plan).size(), 6U);
  EXPECT_EQ(plan.haloBytes, 6 * 998 * 4);
}

TEST(Planner, PlansFortyTerabytesLikeFourMegabytes) {
  PlanCache cache({4});
  const Index width = 10'000, height = 1'000'000'000;
  const Plan plan = jacobi(cache, width, height).back();
  EXPECT_EQ(copiesOf(plan).size(), 6U);
  EXPECT_EQ(plan.haloBytes, 6 * (width - 2) * 4);
  EXPECT_EQ(planGather(cache.state()).stores.size(), 8U);
}

TEST(Planner, GivesADeviceOnlyItsRowsAndTheirHalo) {
  PlanCache cache({4});
  jacobi(cache, 1000, 1002);
  EXPECT_EQ(cache.state().buffers[0].segments[1].extent(), (Interval{250 * 4000 + 4, 502 * 4000 - 4}));
}

TEST(Planner, SendsHalosWhileTheInteriorsRun) {
  PlanCache cache({4});
  const Plan plan = jacobi(cache, 16384, 1002).back();
  for (const Step &step : plan.steps) {
    const int device = deviceOf(step.lane);
    if (step.lane == bulkLane(device)) {
      ASSERT_EQ(step.kernels.size(), 1U);
      EXPECT_GE(step.kernels[0].extent(1), 248);
      // The latest two steps of the urgent lane are this launch's fetch and rim.
      EXPECT_THAT(step.waits, ElementsAre(Wait{urgentLane(device), 2}));
    } else if (!step.copies.empty()) {
      EXPECT_FALSE(step.waits.empty());
      for (const Wait wait : step.waits) EXPECT_EQ(wait.lane, urgentLane(deviceOf(wait.lane)));
    }
  }
}

TEST(Planner, RunsASmallPartAsOneKernel) {
  PlanCache cache({4});
  const Plan plan = jacobi(cache, 256, 256).back();
  std::size_t kernels = 0;
  for (const Step &step : plan.steps) kernels += step.kernels.size();
  EXPECT_EQ(kernels, 4U);
}

TEST(Planner, FetchesAWideHaloFromEveryDeviceThatOwnsSomeOfIt) {
  PlanCache cache({8});
  const Plan plan = iterate(cache, 4, [](int from) { return stencil(64, 16, 4, from); }).back();
  std::vector<int> sources;
  for (const Copy &copy : plan.steps.front().copies) sources.push_back(copy.from);
  EXPECT_THAT(sources, ElementsAre(1, 2, 3, 4));
}

TEST(Planner, PointwiseLoopsNeitherCopyNorWaitAfterTheFirstStep) {
  PlanCache cache({3});
  const std::vector<Plan> plans = iterate(cache, 3, [](int from) { return stencil(64, 30, 0, from); });
  EXPECT_EQ(copiesOf(plans[0]).size(), 3U) << "an output that is overwritten whole is not fetched";
  ASSERT_EQ(plans[2].steps.size(), 3U);
  for (const Step &step : plans[2].steps) {
    EXPECT_THAT(step.copies, IsEmpty());
    EXPECT_THAT(step.waits, IsEmpty());
  }
}

TEST(Planner, GathersOnlyTheBytesThatWereWritten) {
  PlanCache cache({3});
  jacobi(cache, 100, 50, 1);
  const GatherPlan gather = planGather(cache.state());
  Index bytes = 0;
  for (const auto &[buffer, from, set] : gather.stores) {
    EXPECT_EQ(buffer, 1);
    bytes += set.width * set.rows * set.planes;
  }
  EXPECT_EQ(bytes, 98 * 48 * 4);
  EXPECT_THAT(gather.merges, IsEmpty());
}

TEST(Planner, MergesStoresThatDependOnData) {
  PlanCache cache({2});
  iterate(cache, 3, [](int) { return store({{0, 0, 0}, {64, 1, 1}}, {0, {4, 0, 0}}, Kind::MayWrite); });
  const GatherPlan gather = planGather(cache.state());
  EXPECT_THAT(gather.stores, IsEmpty());
  EXPECT_EQ(gather.merges.size(), 2U);
}

TEST(PlanCache, PlansOnlyTheFirstFewStepsOfALoopAndNoneOnTheNextEntry) {
  PlanCache cache({8});
  jacobi(cache, 16384, 16384, 500);
  const std::size_t misses = cache.misses();
  EXPECT_LE(misses, 12U);
  cache.restart();
  jacobi(cache, 16384, 16384, 500);
  EXPECT_EQ(cache.misses(), misses);
}

TEST(PlanCache, AsksForARestartWhenFootprintsNeverRepeat) {
  PlanCache cache({1});
  for (Index step = 0; !cache.isFull(); ++step) {
    ASSERT_LT(step, 10'000);
    const Partition &launch = cache.partition(store({{step, 0, 0}, {step + 1, 1, 1}}, {0, {4, 0, 0}}));
    cache.expect(launch);
    cache.plan(launch);
  }
  cache.restart();
  EXPECT_FALSE(cache.isFull());
}

} // namespace
} // namespace maps::runtime
