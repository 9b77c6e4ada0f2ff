// Runs an interior on a tile in shared memory. Each warp marches down its share of the rows in bands. A band is
// straight code, all loads first, since a multiprocessor has too few warps here to hide branches and latency behind
// each other.
#pragma once

#include "maps/device/views.h"
#include "maps/fuse/divide.h"
#include "maps/fuse/tile.h"

#include <algorithm>

namespace maps::fuse {

/// The X by Y points that a lane computes together. In 1-D a window is laid out as rows of a warp's width.
template <int X, int Y, int Rank> struct Band {
  static constexpr int points = X * Y, fold = Rank == 1 ? 32 * X : 0;

  int x0, y0, z0;
  /// The columns in [first, end) and this many rows are the lane's to compute.
  int first, end, rows;

  MAPS_DEVICE device::Patch<X, 1, 1> row(int y) const { return {0, 0, 0, first - y * fold, end - y * fold, 0}; }
  MAPS_DEVICE bool inside(int p) const { return p / X < rows && row(p / X).inside(p % X); }
  MAPS_DEVICE int x(int p) const { return x0 + p % X + p / X * fold; }
  MAPS_DEVICE int y(int p) const { return Rank == 1 ? 0 : y0 + p / X; }
  MAPS_DEVICE int z(int) const { return z0; }
  MAPS_DEVICE static device::Divider point(int) { return {}; }

  MAPS_DEVICE void advance() { x0 += Y * fold, first -= Y * fold, end -= Y * fold, y0 += Y, rows -= Y; }
};

template <int X, int Y, int Rank> struct QuickBand : Band<X, Y, Rank> {
  Quotients (&quotients)[Y];

  MAPS_DEVICE Quotients &point(int p) const { return quotients[p / X]; }

  /// Rows that are not stored may hold anything, and must not send the others down the slow path.
  MAPS_DEVICE bool doubtful() const {
    bool any = false;
#pragma unroll
    for (int y = 0; y < Y; ++y)
      any |= quotients[y].doubtful() & (y < this->rows) & (this->first - y * this->fold < X) &
             (this->end > y * this->fold);
    return any;
  }
};

/// The cells around a band's points.
template <class V, int X, int Y, int Rank> class Window {
  static constexpr int own = X * V::cell, wide = device::widestAccess(own), unit = wide < 4 ? wide : 4;
  static constexpr int first = device::floorTo(std::min(V::left, 0), unit), left = device::ceilTo(-first, 8);
  static constexpr int right = device::ceilTo(std::max(V::right - V::cell, 0), unit);
  static constexpr int planes = V::back - V::front, kept = V::bottom - V::top - 1, pitch = 32 * own;
  /// A load of one word from each lane's wide cells would meet itself in the banks.
  static constexpr bool shuffles = Rank > 1 && wide > 4;

public:
  /// `cell` is that of the lane's first point, in the first place of the ring.
  MAPS_DEVICE Window(char *cell, const Plane &own) {
#pragma unroll
    for (int plane = 0; plane < planes; ++plane)
      next_[plane] = cell + V::top * pitch + own.cellOf(V::front + plane) * V::cell;
    load<kept>();
  }

  MAPS_DEVICE void begin() {
#pragma unroll
    for (int plane = 0; plane < planes; ++plane)
#pragma unroll
      for (int row = 0; row < kept; ++row) rows_[plane][row] = rows_[plane][row + Y];
    load<Y>();
  }
  MAPS_DEVICE void clear() {}
  template <bool Ragged, class B> MAPS_DEVICE void end(const B &) {}

  template <class T> MAPS_DEVICE T get(int p, int dx, int dy, int dz) const {
    return rows_[dz - V::front][p / X + dy - V::top].template get<T>(left + p % X * V::cell + dx);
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

  static MAPS_DEVICE Row rowAt(const char *cell) {
    Row row = {};
#pragma unroll
    for (int at = 0; at < own; at += wide) take<wide>(row, cell, at);
#pragma unroll
    for (int at = first; at < own + right; at += unit) {
      int lanes = device::floorTo(at, own) / own;
      if (lanes == 0) continue;
      if constexpr (shuffles) {
        uint32_t word = row.words[(left + at - lanes * own) / 4];
        row.words[(left + at) / 4] = lanes < 0 ? __shfl_up_sync(~0u, word, -lanes) : __shfl_down_sync(~0u, word, lanes);
      } else {
        take<unit>(row, cell, at);
      }
    }
    return row;
  }

  /// Fills the last rows.
  template <int Count> MAPS_DEVICE void load() {
#pragma unroll
    for (int row = 0; row != Count; ++row)
#pragma unroll
      for (int plane = 0; plane < planes; ++plane)
        rows_[plane][kept + Y - Count + row] = rowAt(next_[plane] + row * pitch);
#pragma unroll
    for (const char *&next : next_) next += Count * pitch;
  }

  const char *next_[planes];
  Row rows_[planes][kept + Y];
};

template <class V, int X, int Y> class Results {
public:
  MAPS_DEVICE Results(char *cell, const Plane &own) : cell_(cell + own.cellOf(0) * V::cell - Y * pitch) {}

  MAPS_DEVICE void begin() { cell_ += Y * pitch, clear(); }
  MAPS_DEVICE void clear() {
#pragma unroll
    for (auto &row : rows_) row.clear();
  }
  template <class T> MAPS_DEVICE void set(int p, int offset, T value) { rows_[p / X].set(p % X, offset, value); }

  /// Stores the rows that lie wholly in the interior or, with `Ragged`, the others.
  template <bool Ragged, class B> MAPS_DEVICE void end(const B &band) {
    constexpr int width = Ragged || !V::dense ? V::grain : device::widestAccess(X * V::cell);
#pragma unroll
    for (int row = 0; row < Y; ++row)
      if (row < band.rows && band.row(row).whole() != Ragged)
        rows_[row].template store<width>(band.row(row), cell_ + row * pitch, {});
  }

private:
  static constexpr int pitch = 32 * X * V::cell;
  char *cell_;
  device::Cells<V, device::Patch<X, 1, 1>> rows_[Y];
};

/// The tallest band that fits the registers and the instruction cache.
template <int X, int Operations, class... V> constexpr int tallestFor() {
  constexpr int mostWords = 100, mostOperations = 700;
  int rows = tallestBand;
  auto words = [&] {
    return (((rows + V::bottom - V::top - 1) * X * V::cell +
             rows * (V::right - V::left - V::cell + (V::back - V::front - 1) * X * V::cell)) +
            ...) /
           4;
  };
  while (rows > 1 && (words() > mostWords || rows * X * Operations > mostOperations)) rows /= 2;
  return rows;
}
template <int X, int Operations, class... V> inline constexpr int bandRows = tallestFor<X, Operations, V...>();

/// Calls `march(band, cell)` if any rows of plane `z` fall to this warp, with the number of the lane's first cell
/// there.
template <int X, int Y, int Rank, class March>
MAPS_DEVICE void withShare(const Turn &turn, int warp, int z, March march) {
  constexpr int width = 32 * X;
  const int share = (turn.share + Y - 1) & -Y, y = (Rank == 1 ? turn.lo[0] / width : turn.lo[1]) + warp * share;
  const int rows = min(share, (Rank == 1 ? (turn.hi[0] + width - 1) / width : turn.hi[1]) - y);
  const int x = int(threadIdx.x % 32) * X + (Rank == 1 ? y * width : 0);
  if (rows > 0)
    march(Band<X, Y, Rank>{turn.origin[0] + x, turn.origin[1] + y, Rank == 3 ? turn.origin[2] + z : 0, turn.lo[0] - x,
                           turn.hi[0] - x, rows},
          x + (Rank == 1 ? 0 : y * width));
}

/// Unless the interior is `ragged`, each lane's points in a row are all inside it or all outside.
template <class Interior, int X, int Y, int Rank, class... Parts>
MAPS_DEVICE void marchBands(const Interior &stage, Band<X, Y, Rank> band, bool ragged, Parts &&...parts) {
#pragma unroll 1
  do {
    (parts.begin(), ...);
    Quotients quotients[Y];
    const QuickBand<X, Y, Rank> quick{band, quotients};
    stage.compute(quick, parts...);
    if (quick.doubtful()) (parts.clear(), ...), stage.compute(band, parts...);
    (parts.template end<false>(band), ...);
    if (ragged) (parts.template end<true>(band), ...);
    band.advance();
  } while (band.rows > 0);
}

template <int Rank, int X, int Operations, class Interior, class... Views>
MAPS_DEVICE void march(const Interior &stage, const Turn &turn, int warp, const Plane &plane, List<Views...>) {
  constexpr int rows = bandRows<X, Operations, Views...>;
  withShare<X, rows, Rank>(turn, warp, plane.z, [&](Band<X, rows, Rank> band, int cell) {
    marchBands(stage, band, (turn.lo[0] | turn.hi[0]) % X,
               std::conditional_t<Views::output, Results<Views, X, rows>, Window<Views, X, rows, Rank>>(
                   device::sharedMemory() + 16 * turn.views[Views::number] + cell * Views::cell, plane)...);
  });
}

} // namespace maps::fuse
