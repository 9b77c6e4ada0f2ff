// The launcher's geometry, against visiting every point of small boxes.
#include "maps/launch/declined.h"
#include "maps/launch/domain.h"
#include "maps/launch/plan.h"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>

namespace maps {
namespace {

using Point = std::array<Index, maxRank>;

std::set<Point> pointsOf(const Box &box) {
  std::set<Point> points;
  for (Index z = box.lo[2]; z < box.hi[2]; ++z)
    for (Index y = box.lo[1]; y < box.hi[1]; ++y)
      for (Index x = box.lo[0]; x < box.hi[0]; ++x) points.insert({x, y, z});
  return points;
}

Index valueAt(const Affine &value, const Point &point) {
  return value.constant + value.slope[0] * point[0] + value.slope[1] * point[1] + value.slope[2] * point[2];
}

class Launches : public testing::Test {
protected:
  Index between(Index lo, Index hi) { return std::uniform_int_distribution(lo, hi)(random); }

  Box anyBox() {
    Box box;
    for (int axis = 0; axis < maxRank; ++axis) {
      box.lo[axis] = between(0, 3);
      box.hi[axis] = box.lo[axis] + between(1, 5);
    }
    return box;
  }

  Linear anyLinear(Index most) {
    Linear value = between(-12, 12);
    for (Index &slope : value.slope) slope = between(0, 2) ? between(-most, most) : 0;
    return value;
  }

  std::mt19937 random{11};
};

TEST_F(Launches, TheBoxAroundAConstraintIsTheSmallestThatHoldsItsPoints) {
  for (int trial = 0; trial < 2000; ++trial) {
    Box box = anyBox(), hull{{99, 99, 99}, {0, 0, 0}};
    Linear slack = anyLinear(4);
    for (const Point &point : pointsOf(box))
      for (int axis = 0; axis < maxRank && valueAt(slack, point) >= 0; ++axis) {
        hull.lo[axis] = std::min(hull.lo[axis], point[axis]);
        hull.hi[axis] = std::max(hull.hi[axis], point[axis] + 1);
      }
    EXPECT_EQ(pointsOf(boxAround(box, Constraint(slack))), pointsOf(hull));
  }
}

TEST_F(Launches, TheBoxWithinAConstraintMeetsItEverywhere) {
  int shrunk = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Box box = anyBox();
    Linear slack = anyLinear(4);
    std::set<Point> all = pointsOf(box), within = pointsOf(boxWithin(box, Constraint(slack)));
    for (const Point &point : within) EXPECT_TRUE(all.contains(point) && valueAt(slack, point) >= 0);
    shrunk += !within.empty() && within != all;
  }
  EXPECT_GT(shrunk, 200);
}

TEST_F(Launches, CellsThatAreCalledDistinctShareNoByte) {
  int accepted = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    Box box = anyBox();
    Linear address = anyLinear(90);
    Index bytes = between(1, 4);
    std::optional<Index> distance = trial % 2 ? std::optional(between(-200, 200)) : std::nullopt;
    if (!distinct(address, bytes, box, distance)) continue;
    ++accepted;
    std::set<Index> seen;
    for (const Point &point : pointsOf(box))
      for (Index byte = valueAt(address, point); byte < valueAt(address, point) + bytes; ++byte)
        EXPECT_TRUE(seen.insert(byte).second && (!distance || seen.insert(byte + *distance).second));
  }
  EXPECT_GT(accepted, 100);
}

TEST_F(Launches, TheRimAndTheInteriorHoldEachPointOnce) {
  for (int trial = 0; trial < 1000; ++trial) {
    Box part = anyBox(), interior = intersect(part, anyBox());
    Rim rim = rimOf(part, interior, 4);
    std::set<Point> seen = pointsOf(interior);
    unsigned blocks = 0;
    for (const Rim::Slab *slab = rim.slabs; blocks < rim.blocks; blocks = slab++->endBlock) {
      Box box;
      for (int axis = 0; axis < maxRank; ++axis) box.hi[axis] = (box.lo[axis] = slab->lo[axis]) + slab->extent[axis];
      EXPECT_GE(4 * (slab->endBlock - blocks), box.points());
      for (const Point &point : pointsOf(box)) EXPECT_TRUE(seen.insert(point).second);
    }
    EXPECT_EQ(seen, pointsOf(part));
  }
}

TEST_F(Launches, AStoreIsCertainOnlyWhereEveryPointOfItsBoxMakesIt) {
  for (int trial = 0; trial < 1000; ++trial) {
    Footprint footprint;
    footprint.domain = anyBox();
    Linear guard = anyLinear(3), sensible = anyLinear(1) + 12;
    Touches(footprint).write(0, {Constraint(guard)}).at(0, 4).provided({Constraint(sensible)});
    for (const Point &point : pointsOf(footprint.domain)) {
      bool listed = !footprint.accesses.empty() && pointsOf(footprint.accesses[0].where).contains(point);
      bool stores = valueAt(guard, point) >= 0;
      ASSERT_TRUE(listed || !stores);
      if (!listed) continue;
      EXPECT_TRUE(stores || footprint.accesses[0].kind == Access::Kind::MayWrite);
      EXPECT_TRUE(valueAt(sensible, point) >= 0 || footprint.accesses[0].anywhere);
    }
  }
}

TEST(DeclinedLaunches, AreRememberedForAWhileAndThenPlannedAgain) {
  Declined declined;
  EXPECT_EQ(declined.find(0), nullptr);
  declined.add(1, "small");
  declined.add(2, "shallow");
  EXPECT_EQ(declined.find(3), nullptr);
  for (int launch = 0; launch < Declined::lifetime; ++launch) ASSERT_STREQ(declined.find(1), "small");
  EXPECT_EQ(declined.find(1), nullptr);
  EXPECT_STREQ(declined.find(2), "shallow");
}

} // namespace
} // namespace maps
