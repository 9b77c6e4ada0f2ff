// Runs an interior on a tile in shared memory. Each warp marches down its share of the rows, with its windows in
// registers.
#pragma once

#include "maps/device/views.h"
#include "maps/fuse/program.h"

#include <algorithm>

namespace maps::fuse {

/// The cells around a lane's X points. In 1-D a window is laid out as rows of a warp's width, one after another.
template <class V, int X, int Rank> class Window {
  static constexpr int own = X * V::cell, wide = device::widestAccess(own), unit = wide < 4 ? wide : 4;
  static constexpr int left = device::ceilTo(std::max(-V::left, 0), std::max(unit, V::alignment < 4 ? 4 : 8));
  static constexpr int first = device::floorTo(std::min(V::left, 0), unit);
  static constexpr int right = device::ceilTo(std::max(V::right - V::cell, 0), unit);
  static constexpr int planes = V::back - V::front, pitch = 32 * own;
  /// A load of one word from each lane's wide cells would meet itself in the banks.
  static constexpr bool shuffles = Rank > 1 && wide > 4;

public:
  static constexpr int rows = V::bottom - V::top;

  /// `cell` is that of the lane's first point.
  MAPS_DEVICE Window(char *cell, int plane) : next_(cell + V::top * pitch + V::front * plane), plane_(plane) {
    fetch();
#pragma unroll
    for (int row = 1; row < rows; ++row) begin(true);
  }

  /// Moves down a row. If there are `more`, the next is loaded now, since a load cannot pass the stores in between.
  MAPS_DEVICE void begin(bool more) {
#pragma unroll
    for (int plane = 0; plane < planes; ++plane) {
#pragma unroll
      for (int row = 0; row + 1 < rows; ++row) rows_[plane][row] = rows_[plane][row + 1];
      Row &newest = rows_[plane][rows - 1] = ahead_[plane];
      if constexpr (shuffles) {
#pragma unroll
        for (int at = first; at < own + right; at += 4) {
          int lanes = device::floorTo(at, own) / own;
          uint32_t word = newest.words[(left + at - lanes * own) / 4];
          if (lanes)
            newest.words[(left + at) / 4] =
                lanes < 0 ? __shfl_up_sync(~0u, word, -lanes) : __shfl_down_sync(~0u, word, lanes);
        }
      }
    }
    if (more) fetch();
  }

  template <class P> MAPS_DEVICE void end(const P &, bool) {}

  template <class T> MAPS_DEVICE T get(int p, int dx, int dy, int dz) const {
    return rows_[dz - V::front][dy - V::top].template get<T>(left + p * V::cell + dx);
  }

private:
  using Row = device::Registers<left + own + right>;

  template <int Size> static MAPS_DEVICE void take(Row &row, const char *cell, int at) {
    device::Registers<Size> piece;
    piece.load(cell + at);
    if constexpr (Size < 4) {
      row.set(left + at, std::conditional_t<Size == 1, uint8_t, uint16_t>(piece.words[0]));
    } else {
#pragma unroll
      for (int word = 0; word < Size / 4; ++word) row.words[(left + at) / 4 + word] = piece.words[word];
    }
  }

  MAPS_DEVICE void fetch() {
#pragma unroll
    for (int plane = 0; plane < planes; ++plane) {
      const char *cell = next_ + plane * plane_;
      Row &row = ahead_[plane] = {};
#pragma unroll
      for (int at = 0; at < own; at += wide) take<wide>(row, cell, at);
      if constexpr (!shuffles) {
#pragma unroll
        for (int at = first; at < own + right; at += unit)
          if (at < 0 || at >= own) take<unit>(row, cell, at);
      }
    }
    next_ += pitch;
  }

  const char *next_;
  int plane_;
  Row rows_[planes][rows] = {}, ahead_[planes];
};

template <class V, int X> class Results : public device::Cells<V, device::Patch<X, 1, 1>> {
public:
  static constexpr int rows = 1;

  MAPS_DEVICE Results(char *cell, int) : cell_(cell) {}
  MAPS_DEVICE void begin(bool) { this->clear(); }
  /// Unless the interior is `ragged`, each lane's points are all inside it or all outside.
  MAPS_DEVICE void end(const device::Patch<X, 1, 1> &patch, bool ragged) {
    if (patch.whole()) this->template store<device::widestAccess(X * V::cell)>(patch, cell_, {});
    if (ragged && !patch.whole()) this->template store<V::grain>(patch, cell_, {});
    cell_ += 32 * X * V::cell;
  }

private:
  char *cell_;
};

template <class... Parts> inline constexpr int tallest = std::max({Parts::rows...});

template <int Rank, int X, int Operations, class Interior, class... Parts>
MAPS_DEVICE void marchRows(const Interior &stage, device::Patch<X, 1, 1> patch, int rows, bool ragged,
                           Parts &&...parts) {
  // Unrolled by a window's height, moving its rows up is only a renaming of registers.
  constexpr int height = tallest<std::remove_reference_t<Parts>...> + 1;
  constexpr int period = height * X * Operations <= 1200 ? height : 1;
#pragma unroll 1
  while (true) {
#pragma unroll
    for (int turn = 0; turn < period; ++turn) {
      (parts.begin(rows > 1), ...);
      stage.compute(patch, parts...);
      (parts.end(patch, ragged), ...);
      if (--rows == 0) return;
      if constexpr (Rank == 1)
        patch.x0 += 32 * X, patch.first -= 32 * X, patch.end -= 32 * X;
      else
        ++patch.y0;
    }
  }
}

/// `height` is the rows of a window's plane.
template <int Rank, int X, int Operations, class Interior, class... Views>
MAPS_DEVICE void march(const Interior &stage, const Turn &turn, int warp, int height, List<Views...>) {
  constexpr int width = 32 * X;
  int top = Rank == 1 ? turn.lo[0] / width : turn.lo[1],
      rows = (Rank == 1 ? (turn.hi[0] + width - 1) / width : turn.hi[1]) - top;
  int line = warp * turn.share;
  int end = min(line + turn.share, Rank == 3 ? rows * (turn.hi[2] - turn.lo[2]) : rows);
  int plane = Rank == 3 ? line / rows : 0;
#pragma unroll 1
  while (line < end) {
    int y = top + line - plane * rows, z = Rank == 3 ? turn.lo[2] + plane : 0;
    int count = Rank == 3 ? min(end, ++plane * rows) - line : end - line;
    int x = int(threadIdx.x % 32) * X + (Rank == 1 ? y * width : 0),
        cell = x + (Rank == 1 ? 0 : (y + z * height) * width);
    device::Patch<X, 1, 1> patch{turn.origin[0] + x,
                                 Rank == 1 ? 0 : turn.origin[1] + y,
                                 Rank == 3 ? turn.origin[2] + z : 0,
                                 turn.lo[0] - x,
                                 turn.hi[0] - x,
                                 0};
    marchRows<Rank, X, Operations>(stage, patch, count, (turn.lo[0] | turn.hi[0]) % X,
                                   std::conditional_t<Views::output, Results<Views, X>, Window<Views, X, Rank>>(
                                       device::sharedMemory() + 16 * turn.views[Views::number] + cell * Views::cell,
                                       height * width * Views::cell)...);
    if (Rank < 3) return;
    line += count;
  }
}

} // namespace maps::fuse
