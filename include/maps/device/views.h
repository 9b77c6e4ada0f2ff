// How a stage's body sees its arrays, whichever schedule runs it.
#pragma once

#include "maps/device/memory.h"
#include "maps/fixed_array.h"
#include "maps/launch/plan.h"

namespace maps {

template <class... Items> struct List {
  static constexpr int size = sizeof...(Items);
};

/// What a point reads around its cell, half open: bytes along x, then rows and planes. Unless it is `Fixed`, the plan
/// widens it for each launch.
template <int Left, int Right, int Top, int Bottom, int Front, int Back, bool Fixed = true> struct Reach {
  static constexpr int left = Left, right = Right, top = Top, bottom = Bottom, front = Front, back = Back;
  static constexpr bool fixed = Fixed;
};

template <int Number, int Cell, int Alignment, class Around> struct Input : Around {
  static constexpr int number = Number, cell = Cell, alignment = Alignment;
  static constexpr bool output = false;
};

/// `Grain` is the size of its narrowest store. `Dense` says that every point stores its whole cell.
template <int Number, int Cell, int Alignment, int Grain, bool Dense> struct Output : Reach<0, Cell, 0, 1, 0, 1> {
  static constexpr int number = Number, cell = Cell, alignment = Alignment, grain = Grain;
  static constexpr bool output = true, dense = Dense;
};

/// The element `dx` elements, `dy` rows and `dz` planes from the cell of the thread's point `p`.
template <class T, class Window> MAPS_DEVICE T tap(const Window &window, int p, int dx = 0, int dy = 0, int dz = 0) {
  return window.template get<T>(p, dx * int(sizeof(T)), dy, dz);
}

/// Sets an element of the cell of the thread's point `p`.
template <class T, class Cells> MAPS_DEVICE void put(Cells &cells, int p, int element, T value) {
  cells.set(p, element * int(sizeof(T)), value);
}

namespace device {

template <class... V> FixedArray<View, sizeof...(V)> describeAll(List<V...>) {
  return {
      View{V::output, V::cell, V::alignment, {{V::left, V::top, V::front}, {V::right, V::bottom, V::back}}, 0, {}}...};
}

/// A view in a launch: the address of the first tile's first cell, and the bytes to the next row and plane.
struct Rows {
  char *origin;
  Index row, plane;

  /// `column` counts bytes.
  MAPS_DEVICE char *at(Index column, int y, int z) const { return origin + column + y * row + z * plane; }
};

/// What a point divides with, where the divisor is the same for all points.
struct Divider {
  template <class T> MAPS_DEVICE T divide(T a, T b) const { return a / b; }
};

/// The X by Y by Z points that one thread computes together, numbered along x first.
template <int X, int Y, int Z> struct Patch {
  static constexpr int columns = X, rows = Y, planes = Z, points = X * Y * Z;
  static MAPS_DEVICE int column(int p) { return p % X; }
  static MAPS_DEVICE int row(int p) { return p / X % Y; }
  static MAPS_DEVICE int plane(int p) { return p / (X * Y); }

  /// The coordinates of its first point.
  int x0, y0, z0;
  /// Its columns in [first, end) are in the interior.
  int first, end;
  /// A 1-D grid is folded into rows of this length; else 0.
  int fold;

  MAPS_DEVICE bool inside(int p) const { return X == 1 || (column(p) >= first && column(p) < end); }
  MAPS_DEVICE bool any() const { return first < X && end > 0; }
  MAPS_DEVICE bool whole() const { return X == 1 || (first <= 0 && end >= X); }
  MAPS_DEVICE int x(int p) const { return x0 + column(p) + y(p) * fold; }
  MAPS_DEVICE int y(int p) const { return y0 + row(p); }
  MAPS_DEVICE int z(int p) const { return z0 + plane(p); }
  /// `b` is the same for every point.
  MAPS_DEVICE static Divider point(int) { return {}; }
};

/// The cell that a window `ahead` rows and planes further on is the first to read, where this one's point has `cell`.
/// Once fetched into the L2 cache, it loads in a third of the time, so that few loads in flight keep the memory busy.
template <class V, int Rank> MAPS_DEVICE const char *cellAhead(const char *cell, const Rows &view, int2 ahead) {
  cell += (ahead.x + (Rank == 2 ? V::bottom - 1 : 0)) * view.row;
  return Rank == 3 ? cell + (ahead.y + V::back - 1) * view.plane : cell;
}

/// The cells that a thread's points store to, held in registers until the body has run.
template <class V, class P> struct Cells {
  static constexpr int rowBytes = P::columns * V::cell, rowCount = P::rows * P::planes;
  Registers<rowBytes> rows[rowCount];
  /// A bit for each byte of each point's cell.
  uint64_t written[P::points];

  MAPS_DEVICE void clear() {
    if constexpr (!V::dense || V::grain < 4) *this = {};
  }

  template <class T> MAPS_DEVICE void set(int p, int offset, T value) {
    rows[p / P::columns].set(P::column(p) * V::cell + offset, value);
    if constexpr (!V::dense) written[p] |= ((uint64_t(1) << sizeof(T)) - 1) << offset;
  }

  /// Stores what was set and is in the interior, `Width` bytes at a time where all of those are.
  template <int Width> MAPS_DEVICE void store(const P &patch, char *first, const Rows &view) const {
    if (patch.whole())
      storeRows<Width, true>(patch, first, view);
    else
      storeRows<V::grain, false>(patch, first, view);
  }

private:
  MAPS_DEVICE bool isWritten(int row, int offset) const {
    return V::dense || (written[row * P::columns + offset / V::cell] >> offset % V::cell & 1);
  }

  template <int Width, bool Whole> MAPS_DEVICE void storeRows(const P &patch, char *first, const Rows &view) const {
#pragma unroll
    for (int row = 0; row < rowCount; ++row) {
      char *target = first + row % P::rows * view.row + row / P::rows * view.plane;
#pragma unroll
      for (int start = 0; start < rowBytes; start += Width) {
        bool all = Whole || patch.inside(start / V::cell);
#pragma unroll
        for (int offset = start; offset < start + Width; offset += V::grain) all &= isWritten(row, offset);
        if (all) {
          rows[row].template store<Width>(target, start);
        } else if constexpr (Width > V::grain) {
#pragma unroll
          for (int offset = start; offset < start + Width; offset += V::grain)
            if (isWritten(row, offset)) rows[row].template store<V::grain>(target, offset);
        }
      }
    }
  }
};

} // namespace device
} // namespace maps
