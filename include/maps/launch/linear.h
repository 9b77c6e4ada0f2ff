// The arithmetic in which generated code describes a launch: values that are affine in the point (px, py, pz).
#pragma once

#include "maps/box.h"

#include <optional>
#include <type_traits>

namespace maps {

struct Linear : Affine {
  constexpr Linear(Index value = 0) : Affine{value, {0, 0, 0}} {}
  static constexpr Linear axis(int axis) {
    Linear result;
    result.slope[axis] = 1;
    return result;
  }

  friend constexpr Linear operator*(Linear a, Index factor) {
    a.constant *= factor;
    for (Index &slope : a.slope) slope *= factor;
    return a;
  }
  friend constexpr Linear operator*(Index factor, const Linear &a) { return a * factor; }
  friend constexpr Linear operator+(Linear a, const Linear &b) {
    a.constant += b.constant;
    for (int axis = 0; axis < maxRank; ++axis) a.slope[axis] += b.slope[axis];
    return a;
  }
  friend constexpr Linear operator-(const Linear &a) { return a * -1; }
  friend constexpr Linear operator-(const Linear &a, const Linear &b) { return a + -b; }
};

/// Holds at the points where `slack` is not negative.
struct Constraint {
  constexpr Constraint(bool holds) : slack(holds ? 0 : -1) {}
  explicit constexpr Constraint(const Linear &slack) : slack(slack) {}
  Linear slack;
};

constexpr Constraint operator>=(const Linear &a, const Linear &b) { return Constraint(a - b); }
constexpr Constraint operator<=(const Linear &a, const Linear &b) { return Constraint(b - a); }

/// The smallest box around the points of `box` at which the constraint holds.
Box boxAround(Box box, const Constraint &constraint);
/// The largest box that is left of `box`, by shrinking one axis, at every point of which the constraint holds.
Box boxWithin(Box box, const Constraint &constraint);
/// Whether no two points of `box` share any of their `bytes` bytes at `address`, or at `distance` from there.
bool distinct(const Affine &address, Index bytes, const Box &box, std::optional<Index> distance = std::nullopt);

/// a / b rounded down. A divisor below 1 fails another of the launcher's tests, and must not trap before that.
MAPS_HOST_DEVICE constexpr Index quotient(Index a, Index b) { return b < 1 ? 0 : a / b - (a % b < 0); }

constexpr Index ceilDiv(Index a, Index b) { return (a + b - 1) / b; }

/// One step of a hash.
constexpr Index mixed(Index hash, Index value) {
  std::uint64_t product = (std::uint64_t(hash) ^ std::uint64_t(value)) * 0x9e3779b97f4a7c15;
  return Index(product ^ product >> 32);
}

/// Shifts as the GPU does them, for any count.
template <class T> constexpr Index shiftLeft(Index value, Index count) {
  return count < 0 || count >= Index(8 * sizeof(T)) ? 0 : Index(T(std::make_unsigned_t<T>(value) << count));
}
template <class T> constexpr Index shiftRight(Index value, Index count) {
  return count < 0 || count >= Index(8 * sizeof(T)) ? -Index(value < 0) : Index(T(value) >> count);
}

/// What generated code names without `maps::`.
namespace terms {
using maps::Index;
inline constexpr Linear px = Linear::axis(0), py = Linear::axis(1), pz = Linear::axis(2);
} // namespace terms

} // namespace maps
