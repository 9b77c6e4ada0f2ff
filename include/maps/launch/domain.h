// The points of one launch, and the memory that they touch.
#pragma once

#include "maps/kernel.h"
#include "maps/launch/linear.h"

#include <initializer_list>
#include <utility>

namespace maps {

/// No coordinate passes this, so that an int holds one plus a small offset. The compiler's analysis relies on it.
inline constexpr Index maxCoordinate = (Index(1) << 31) - (Index(1) << 20);

/// The addresses around everything that a launch touches in one array; `clipped` keeps them to its allocation.
Allocation hullOf(const Footprint &footprint, int array, bool clipped);

/// Has each point read all of a box of `cell`-byte cells that lies `first` to `last` layers from it on the slowest
/// axis.
void readLayers(Footprint &footprint, int array, const Affine &address, Index cell, const Box &cells, Index first,
                Index last);

template <class T> Symbol symbolOf(const T &variable) {
  return {const_cast<const void *>(static_cast<const volatile void *>(&variable)), sizeof(T)};
}

/// Starts as every point. A test that fails sends the launch to the untiled copy of the kernel.
class Domain {
public:
  explicit Domain(int rank);

  /// Points at which the constraint fails store nothing. These come before the tests.
  void restrict(const Constraint &constraint) { box_ = boxAround(box_, constraint); }

  void requireShape(bool holds);
  void requireWindow(bool holds) { test(holds, "it reads outside its window"); }
  void require(const Constraint &constraint);
  void requireModest(Index value, Index least = -modest);
  /// Each point's `bytes` at `address`, and those at each of the `distances` from there, belong to no other point.
  void requireDistinct(const Linear &address, Index bytes, std::initializer_list<Index> distances);
  void requireApart(int array, int other) { apart_.emplace_back(array, other); }

  bool needsFootprint() const { return !apart_.empty(); }
  void testOverlaps(const Footprint &footprint);

  const Box &box() const { return box_; }
  /// The test that failed, or null.
  const char *failure() const;

private:
  static constexpr Index modest = Index(1) << 48;
  void test(bool holds, const char *otherwise) {
    if (!holds && !failure_) failure_ = otherwise;
  }

  Box box_;
  const char *failure_ = nullptr;
  std::vector<std::pair<int, int>> apart_;
};

/// Fills in a footprint whose domain is set. An access may be anywhere in its array until `at` says where.
class Touches {
public:
  using Where = std::initializer_list<Constraint>;
  explicit Touches(Footprint &footprint) : footprint_(footprint) {}

  Touches &read(int array, Where where) { return add(Access::Kind::Read, array, where); }
  Touches &write(int array, Where where) { return add(Access::Kind::Write, array, where); }
  Touches &mayWrite(int array, Where where) { return add(Access::Kind::MayWrite, array, where); }
  Touches &at(const Linear &address, Index bytes);
  /// For one that may be anywhere.
  Touches &of(Index bytes) { return last().bytes = bytes, *this; }
  /// And at each stride * k from there, for first <= k <= last.
  Touches &spread(Index stride, Index first, Index last);
  /// Unless one of these fails at some point; then it may be anywhere.
  Touches &provided(Where conditions);

  template <class T> void symbol(const T &variable) { footprint_.symbols.push_back(symbolOf(variable)); }
  void scatters(int array) { footprint_.scattered.push_back(array); }
  void unsplittable(const char *reason) { footprint_.unsplittable = reason; }

private:
  Touches &add(Access::Kind kind, int array, Where where);
  Access &last() { return happens_ ? footprint_.accesses.back() : unused_; }

  Footprint &footprint_;
  Access unused_;
  bool happens_ = false;
};

} // namespace maps
