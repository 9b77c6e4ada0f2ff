#include "plan/region.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>
#include <set>

namespace maps::runtime {
namespace {

using Bits = std::bitset<64>;

Bits bitsOf(const Region &region) {
  Bits bits;
  for (const Interval interval : region)
    for (Index byte = interval.begin; byte < interval.end; ++byte) bits.set(byte);
  return bits;
}

Region regionOf(const Bits &bits) {
  Region region;
  for (Index byte = 0; byte < std::ssize(bits); ++byte)
    if (bits[byte]) region.add({byte, byte + 1});
  return region;
}

std::multiset<Index> bytesOf(const std::vector<Strided> &sets) {
  std::multiset<Index> bytes;
  for (const Strided &set : sets)
    for (Index plane = 0; plane < set.planes; ++plane)
      for (Index row = 0; row < set.rows; ++row)
        for (Index byte = 0; byte < set.width; ++byte)
          bytes.insert(set.offset + plane * set.planePitch + row * set.rowPitch + byte);
  return bytes;
}

TEST(Region, JoinsIntervalsThatTouchAndDropsEmptyOnes) {
  EXPECT_EQ((Region{{4, 8}, {20, 20}, {0, 4}, {9, 7}}), (Region{{0, 8}}));
  EXPECT_EQ((Region{{0, 4}, {5, 8}}).size(), 2U);
}

TEST(Region, AgreesWithSetsOfBits) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const Bits x = random(), y = random(), sparse = x & y & Bits(random()), dense = x | y;
    const Bits a = trial % 2 ? sparse : dense, b = trial % 3 ? Bits(random()) & sparse >> 1 : dense << 3;
    ASSERT_EQ(bitsOf(regionOf(a)), a);
    EXPECT_EQ(regionOf(a) | regionOf(b), regionOf(a | b));
    EXPECT_EQ(regionOf(a) & regionOf(b), regionOf(a & b));
    EXPECT_EQ(regionOf(a) - regionOf(b), regionOf(a & ~b));
    EXPECT_EQ(regionOf(a).intersects(regionOf(b)), (a & b).any());
  }
}

TEST(Strided, FullRowsAreOneRun) {
  EXPECT_EQ(stridedOf({{0, 0, 0}, {100, 50, 1}}, {0, {4, 400, 0}}, 4), (Strided{0, 20000}));
}

TEST(Strided, TakesRowsOfFloat3AtAPitchThatTheyDoNotDivide) {
  EXPECT_EQ(stridedOf({{0, 0, 0}, {41, 9, 1}}, {0, {12, 512, 0}}, 12), (Strided{0, 492, 9, 512}));
}

TEST(Strided, LeavesOneFieldOfAStructAndHugePitchesToTheMerge) {
  EXPECT_FALSE(stridedOf({{0, 0, 0}, {1000, 1, 1}}, {0, {12, 0, 0}}, 4));
  EXPECT_FALSE(stridedOf({{0, 0, 0}, {8, 2, 1}}, {0, {4, Index{1} << 31, 0}}, 4));
}

TEST(Strided, HoldsExactlyTheBytesOfItsPointsAndClipsExactly) {
  std::mt19937 random(2);
  const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  int withPlanes = 0;
  for (int trial = 0; trial < 1500; ++trial) {
    const Box box{{1, 0, 2}, {2 + below(4), 1 + below(4), 3 + below(4)}};
    const Index slopes[] = {0, 2, 4, 64, 64, 128, 320, 640, 700};
    Affine address{5000};
    for (Index &slope : address.slope) slope = slopes[below(std::ssize(slopes))] * (below(4) ? 1 : -1);
    const auto set = stridedOf(box, address, 4);
    if (!set) continue;
    withPlanes += set->planes > 1;

    std::set<Index> expected;
    for (Index z = box.lo[2]; z < box.hi[2]; ++z)
      for (Index y = box.lo[1]; y < box.hi[1]; ++y)
        for (Index x = box.lo[0]; x < box.hi[0]; ++x)
          for (Index byte = 0; byte < 4; ++byte)
            expected.insert(address.min({{x, y, z}, {x + 1, y + 1, z + 1}}) + byte);
    ASSERT_EQ(bytesOf({*set}), std::multiset(expected.begin(), expected.end()));

    const Index begin = set->offset - 3 + below(set->hull().bytes()), end = begin + below(set->hull().bytes() + 9);
    const std::vector<Strided> pieces = clip(*set, {begin, end});
    ASSERT_EQ(bytesOf(pieces), std::multiset(expected.lower_bound(begin), expected.lower_bound(end)));
    ASSERT_LE(pieces.size(), 7U);
  }
  EXPECT_GT(withPlanes, 20);
}

} // namespace
} // namespace maps::runtime
