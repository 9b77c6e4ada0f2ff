// Sets of bytes in one allocation, as offsets from its start.
#pragma once

#include "maps/box.h"

#include <compare>
#include <initializer_list>
#include <optional>
#include <vector>

namespace maps::runtime {

struct Interval {
  Index begin = 0, end = 0;

  bool empty() const { return end <= begin; }
  Index bytes() const { return empty() ? 0 : end - begin; }
  bool contains(Interval other) const { return other.empty() || (begin <= other.begin && other.end <= end); }
  auto operator<=>(const Interval &) const = default;
};

Interval intersect(Interval a, Interval b);

/// Sorted intervals that neither touch nor are empty, so equal sets are equal values.
class Region {
public:
  Region() = default;
  Region(std::initializer_list<Interval> intervals);

  auto begin() const { return intervals_.begin(); }
  auto end() const { return intervals_.end(); }
  std::size_t size() const { return intervals_.size(); }
  bool empty() const { return intervals_.empty(); }
  Interval hull() const;
  bool intersects(const Region &other) const;

  void add(Interval interval);
  Region &operator|=(const Region &other);
  Region &operator-=(const Region &other);
  friend Region operator|(Region a, const Region &b) { return a |= b; }
  friend Region operator-(Region a, const Region &b) { return a -= b; }
  friend Region operator&(const Region &a, const Region &b) { return a - (a - b); }
  auto operator<=>(const Region &) const = default;

private:
  std::vector<Interval> intervals_;
};

/// What one 3-D copy can move: planes of rows of `width` bytes. A pitch is 0 where its count is 1.
struct Strided {
  Index offset = 0, width = 0;
  Index rows = 1, rowPitch = 0;
  /// Several planes come only with several rows, and their pitch is a multiple of the rows'.
  Index planes = 1, planePitch = 0;

  bool dense() const { return rows == 1; }
  Interval hull() const { return {offset, offset + (planes - 1) * planePitch + (rows - 1) * rowPitch + width}; }
  auto operator<=>(const Strided &) const = default;
};

/// The bytes [address(p), address(p) + bytes) of each p in a box that is not empty; nothing where no copy suits them.
std::optional<Strided> stridedOf(const Box &box, const Affine &address, Index bytes);

/// The bytes of `set` that lie in `window`, in at most seven pieces.
std::vector<Strided> clip(const Strided &set, Interval window);

} // namespace maps::runtime
