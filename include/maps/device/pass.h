// What the schedules that fuse time steps share. Each runs several launches of one kernel in one pass over memory,
// where the kernel's input and output swap at each step.
//
// A tile overlaps the next by as far as the steps reach, so tiles never wait for each other. Cells that the kernel does
// not write belong to their buffer: odd steps take them from the output, even ones from the input.
//
// A schedule's `arrange` takes any part of the domain. Its pass stores only that part, and loads no row or plane that
// is further from it than the steps reach.
#pragma once

#include "maps/device/grid.h"

#include <algorithm>

namespace maps::device {

/// The coordinates in [first, end).
struct Span {
  int first, end;

  MAPS_DEVICE bool holds(int at) const { return at >= first && at < end; }
  MAPS_DEVICE bool holds(int from, int count) const { return from >= first && from + count <= end; }
  MAPS_DEVICE Span widened(int before, int after) const { return {first - before, end + after}; }
  /// A bit for each of the `count` coordinates at `from` that it holds.
  MAPS_DEVICE unsigned bits(int from, int count) const {
    return (1u << min(max(end - from, 0), count)) - 1 & ~((1u << min(max(first - from, 0), count)) - 1);
  }
};

/// A part of the domain, and its tiles. Coordinates count from the first tile's first point, as in Tiling.
template <class Interior> struct Pass {
  Interior stage;
  Tiling tiling;
  Rows views[Interior::Views::size];
  int steps;
  /// The widest access that every view's tiles are aligned for.
  int alignment;
  /// The domain, less the rows and planes whose first step cannot reach the part by the last. Tiles take such a cut for
  /// an edge, so they load nothing beyond it but its window. What they get wrong there never reaches the part.
  Span domain[maxRank];
  /// Where a schedule picks its tiles' shape: the lanes along a row, the columns to the next tile, and the first row.
  int lanes = 0, width = 0, top = 0;

  /// The plan for a part of `plan`'s interior.
  static Plan narrowed(Plan plan, const Box &part) {
    for (int axis = 0; axis < maxRank; ++axis) {
      plan.require(Linear::axis(axis) >= part.lo[axis]);
      plan.require(Linear::axis(axis) <= part.hi[axis] - 1);
    }
    return plan;
  }

  /// Cuts `part` into tiles from `column` on, and returns how many there are. `state` numbers the view that is stepped.
  Index cut(const Plan &plan, const Box &part, int state, Index column, Index width, Index height, Index depth) {
    Index tiles = tiling.cut(narrowed(plan, part), column, width, height, depth);
    alignment = 16;
    for (int number = 0; number < Interior::Views::size; ++number)
      alignment = int(std::min<Index>(alignment, plan.alignmentAt(number, column)));
    const Box &reach = plan[state].reach;
    Box needed = plan.interior();
    for (int axis = 1; axis < maxRank; ++axis) {
      needed.lo[axis] = part.lo[axis] + (steps - 1) * std::min<Index>(reach.lo[axis], 0);
      needed.hi[axis] = part.hi[axis] + (steps - 1) * std::max<Index>(reach.hi[axis] - 1, 0);
    }
    needed = intersect(needed, plan.interior());
    for (int axis = 0; axis < maxRank; ++axis)
      domain[axis] = {int(needed.lo[axis] - tiling.origin[axis]), int(needed.hi[axis] - tiling.origin[axis])};
    return tiles;
  }

  /// The part's columns.
  MAPS_DEVICE Span columns() const { return {tiling.first, tiling.end[0]}; }
};

/// How many cells, rows and planes a window reads beyond the domain on each side.
template <class V> struct Margin {
  static constexpr int left = ceilTo(std::max(-V::left, 0), V::cell) / V::cell;
  static constexpr int right = ceilTo(std::max(V::right - V::cell, 0), V::cell) / V::cell;
  static constexpr int top = std::max(-V::top, 0), bottom = std::max(V::bottom - 1, 0);
  static constexpr int front = std::max(-V::front, 0), back = std::max(V::back - 1, 0);
  static constexpr Box box = {{-left, -top, -front}, {right + 1, bottom + 1, back + 1}};
};

/// `X` cells of one row in a lane's registers.
template <class V, int X> struct Run : Registers<X * V::cell> {
  static constexpr int count = X * V::cell / 4, perCell = V::cell / 4, wide = widestAccess(X * V::cell);
  /// A bit for each cell.
  static constexpr unsigned all = (1u << X) - 1;

  template <int Width> MAPS_DEVICE void loadAll(const char *address) {
#pragma unroll
    for (int start = 0; start < 4 * count; start += Width) loadPiece<Width>(address, start);
  }

  /// Loads the cells whose bit is set.
  MAPS_DEVICE void loadSome(const char *address, unsigned cells) {
#pragma unroll
    for (int start = 0; start < 4 * count; start += V::alignment)
      if (cells >> start / V::cell & 1) loadPiece<V::alignment>(address, start);
  }

  /// As loadSome, with wide accesses where they are all wanted and the row has this alignment.
  MAPS_DEVICE void load(const char *address, unsigned cells, int alignment) {
    if (wide > V::alignment && cells == all && alignment >= wide)
      loadAll<wide>(address);
    else if (cells)
      loadSome(address, cells);
  }

  MAPS_DEVICE void storeSome(char *address, unsigned cells, int alignment) const {
    if (wide > V::alignment && cells == all && alignment >= wide) {
#pragma unroll
      for (int start = 0; start < 4 * count; start += wide) this->template store<wide>(address, start);
    } else if (cells) {
#pragma unroll
      for (int start = 0; start < 4 * count; start += V::alignment)
        if (cells >> start / V::cell & 1) this->template store<V::alignment>(address, start);
    }
  }

  /// Takes `other`'s cells where the bit is not set, and all of them unless the row is `inside`.
  MAPS_DEVICE void keepOnly(bool inside, unsigned cells, const Run &other) {
#pragma unroll
    for (int word = 0; word < count; ++word) {
      // As a mask, this is one instruction for each word, and the columns' part of it is the same in every row.
      uint32_t mask = inside ? -(cells >> word / perCell & 1) : 0;
      this->words[word] = (this->words[word] & mask) | (other.words[word] & ~mask);
    }
  }

  template <class T> MAPS_DEVICE T get(int p, int offset, int, int) const {
    return Registers<X * V::cell>::template get<T>(p * V::cell + offset);
  }
  template <class T> MAPS_DEVICE void set(int p, int offset, T value) {
    Registers<X * V::cell>::set(p * V::cell + offset, value);
  }

private:
  template <int Width> MAPS_DEVICE void loadPiece(const char *address, int start) {
    Registers<Width> piece;
    piece.load(address + start);
#pragma unroll
    for (int word = 0; word < Width / 4; ++word) this->words[start / 4 + word] = piece.words[word];
  }
};

template <class V, int X> struct alignas(Run<V, X>::wide) SharedRun : Run<V, X> {};

/// The newest 2 R + 1 rows of one time level. The neighbouring lanes' columns lie beside the row `Beside` below the
/// middle one, and beside those above it.
template <class V, int X, int R, int Beside = R> class Level {
  static constexpr int own = Run<V, X>::count, left = V::left < 0 ? ceilTo(-V::left, 4) / 4 : 0;
  static constexpr int right = V::right > V::cell ? ceilTo(V::right - V::cell, 4) / 4 : 0;

public:
  MAPS_DEVICE void push(const Run<V, X> &run) {
#pragma unroll
    for (int row = 0; row < 2 * R; ++row) rows_[row] = rows_[row + 1];
#pragma unroll
    for (int word = 0; word < own; ++word) rows_[2 * R].words[left + word] = run.words[word];
    uint32_t *words = rows_[R + Beside].words + left;
#pragma unroll
    for (int word = -left; word < own + right; ++word) {
      int lanes = floorTo(word, own) / own;
      if (lanes < 0) words[word] = __shfl_up_sync(~0u, words[word - lanes * own], -lanes);
      if (lanes > 0) words[word] = __shfl_down_sync(~0u, words[word - lanes * own], lanes);
    }
  }

  template <class T> MAPS_DEVICE T get(int p, int dx, int dy, int) const {
    return rows_[R + dy].template get<T>(4 * left + p * V::cell + dx);
  }

  MAPS_DEVICE Run<V, X> row(int dy) const {
    Run<V, X> run;
#pragma unroll
    for (int word = 0; word < own; ++word) run.words[word] = rows_[R + dy].words[left + word];
    return run;
  }

private:
  Registers<4 * (left + own + right)> rows_[2 * R + 1] = {};
};

/// An array that the loop only reads, at the point computed. Each row is loaded once and follows the levels down.
template <class V, int X, int Length> struct Field {
  Run<V, X> rows[Length] = {}, next = {};

  MAPS_DEVICE void push() {
#pragma unroll
    for (int row = Length - 1; row > 0; --row) rows[row] = rows[row - 1];
    rows[0] = next;
  }
};

template <class Interior, class Schedule>
__global__ void __launch_bounds__(Schedule::threads, 1) repeated(const __grid_constant__ Pass<Interior> pass) {
  awaitEarlierKernel();
  Schedule::run(pass, typename Interior::Views());
}

template <int Number, class First, class... Rest> struct Nth : Nth<Number - 1, Rest...> {};
template <class First, class... Rest> struct Nth<0, First, Rest...> {
  using Type = First;
};

/// Whether a view is read but never stepped, as a coefficient is.
template <class V, int State> inline constexpr bool isField = !V::output && V::number != State;

template <class V> struct NoField {};

/// The base class that holds a schedule's registers for a view. It is empty unless the view is a field.
template <class V, int State, template <class> class Storage>
using FieldBase = std::conditional_t<isField<V, State>, Storage<V>, NoField<V>>;

} // namespace maps::device
