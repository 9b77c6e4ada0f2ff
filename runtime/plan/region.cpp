#include "plan/region.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

namespace maps::runtime {
namespace {

/// A copy pays for each row, so rows closer than this are cheaper to merge with a kernel.
constexpr Index minRowPitch = 64;
/// cudaDeviceProp::memPitch on every supported GPU.
constexpr Index maxRowPitch = std::numeric_limits<int>::max();

/// A set as `count` copies of `first`, one every `pitch` bytes.
struct Repetition {
  Strided first;
  Index count, pitch;

  Strided slice(Index from, Index to) const {
    Strided result = first;
    result.offset += from * pitch;
    if (to - from == 1) return result;
    (first.dense() ? result.rows : result.planes) = to - from;
    (first.dense() ? result.rowPitch : result.planePitch) = pitch;
    return result;
  }
};

Repetition outermost(const Strided &set) {
  if (set.planes > 1) return {{set.offset, set.width, set.rows, set.rowPitch}, set.planes, set.planePitch};
  return {{set.offset, set.width}, set.rows, set.rowPitch};
}

void clipInto(const Strided &set, Interval window, std::vector<Strided> &pieces) {
  window = intersect(window, set.hull());
  if (window.empty()) return;
  if (set.dense()) return pieces.push_back({window.begin, window.bytes()});

  const Repetition outer = outermost(set);
  Index from = (window.begin - set.offset) / outer.pitch, to = (window.end - 1 - set.offset) / outer.pitch + 1;
  const auto isCut = [&](Index i) { return !window.contains(outer.slice(i, i + 1).hull()); };
  if (isCut(from)) {
    clipInto(outer.slice(from, from + 1), window, pieces);
    ++from;
  }
  if (from < to && isCut(to - 1)) {
    clipInto(outer.slice(to - 1, to), window, pieces);
    --to;
  }
  if (from < to) pieces.push_back(outer.slice(from, to));
}

} // namespace

Interval intersect(Interval a, Interval b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

Region::Region(std::initializer_list<Interval> intervals) {
  for (const Interval interval : intervals) add(interval);
}

Interval Region::hull() const {
  return empty() ? Interval{} : Interval{intervals_.front().begin, intervals_.back().end};
}

bool Region::intersects(const Region &other) const {
  for (auto a = begin(), b = other.begin(); a != end() && b != other.end(); ++(a->end < b->end ? a : b))
    if (!intersect(*a, *b).empty()) return true;
  return false;
}

void Region::add(Interval interval) {
  if (interval.empty()) return;
  const auto first = std::ranges::lower_bound(intervals_, interval.begin, {}, &Interval::end);
  auto last = first;
  for (; last != intervals_.end() && last->begin <= interval.end; ++last)
    interval = {std::min(interval.begin, last->begin), std::max(interval.end, last->end)};
  intervals_.insert(intervals_.erase(first, last), interval);
}

Region &Region::operator|=(const Region &other) {
  for (const Interval interval : other) add(interval);
  return *this;
}

Region &Region::operator-=(const Region &other) {
  if (!intersects(other)) return *this;
  std::vector<Interval> kept;
  auto hole = other.begin();
  for (Interval rest : intervals_) {
    for (; hole != other.end() && hole->begin < rest.end; ++hole) {
      if (hole->begin > rest.begin) kept.push_back({rest.begin, hole->begin});
      rest.begin = std::max(rest.begin, hole->end);
      if (hole->end > rest.end) break; // It may reach into the next interval too.
    }
    if (!rest.empty()) kept.push_back(rest);
  }
  intervals_ = std::move(kept);
  return *this;
}

std::optional<Strided> stridedOf(const Box &box, const Affine &address, Index bytes) {
  std::pair<Index, Index> axes[maxRank];
  for (int axis = 0; axis < maxRank; ++axis) axes[axis] = {std::abs(address.slope[axis]), box.extent(axis)};
  std::ranges::sort(axes);

  Strided set{address.min(box), bytes};
  for (const auto &[pitch, count] : axes) {
    if (count == 1) continue;
    if (set.dense() && pitch <= set.width) {
      set.width += (count - 1) * pitch;
    } else if (set.planes == 1 && pitch == set.rows * set.rowPitch) {
      set.rows *= count;
    } else if (set.dense() ? pitch >= minRowPitch && pitch <= maxRowPitch
                           : set.planes == 1 && pitch > set.rows * set.rowPitch && pitch % set.rowPitch == 0) {
      set = Repetition{set, count, pitch}.slice(0, count);
    } else {
      return std::nullopt;
    }
  }
  return set;
}

std::vector<Strided> clip(const Strided &set, Interval window) {
  std::vector<Strided> pieces;
  clipInto(set, window, pieces);
  return pieces;
}

} // namespace maps::runtime
