// Register streaming. A thread loads the window around its points straight into registers, computes them, and moves on
// along the slowest axis, keeping the layers that it will need again. The cache serves what neighbours share.
#pragma once

#include "maps/device/grid.h"

namespace maps {
namespace device {

/// The width of a view's accesses for `Columns` points side by side.
template <class V, int Columns>
inline constexpr int accessWidth = Columns == 1 ? V::alignment : widestAccess(Columns * V::cell);

/// Every load of the box around the points is written out, and the compiler drops those that no tap uses.
template <class V, class P, bool AlongZ> class StreamedInput {
  static constexpr int width = accessWidth<V, P::columns>, left = floorTo(V::left, width);
  static constexpr int pieces = (ceilTo((P::columns - 1) * V::cell + V::right, width) - left) / width;
  static constexpr int rows = P::rows + V::bottom - V::top - 1, planes = P::planes + V::back - V::front - 1;

public:
  MAPS_DEVICE StreamedInput(const Rows &view, int x, int y, int z)
      : view_(view), corner_(view.at(Index(x) * V::cell + left, y + V::top, z + V::front)) {
    load<true>();
  }

  MAPS_DEVICE void begin() { load<false>(); }

  template <int Rank> MAPS_DEVICE void fetchAhead(int2 ahead) const {
    const char *cell = cellAhead<V, Rank>(corner_ - left - V::top * view_.row - V::front * view_.plane, view_, ahead);
#pragma unroll
    for (int row = 0; row < P::rows * P::planes; ++row)
      prefetch(cell + row % P::rows * view_.row + row / P::rows * view_.plane);
  }

  template <class T> MAPS_DEVICE T get(int p, int dx, int dy, int dz) const {
    int offset = P::column(p) * V::cell + dx - left;
    return window_[P::plane(p) + dz - V::front][P::row(p) + dy - V::top][offset / width].template get<T>(offset %
                                                                                                         width);
  }

  MAPS_DEVICE void end(const P &) {
    corner_ += AlongZ ? P::planes * view_.plane : P::rows * view_.row;
    forEachPiece([&](int plane, int row, int piece) {
      if (isKept(plane, row, piece))
        window_[plane][row][piece] = window_[plane + (AlongZ ? P::planes : 0)][row + (AlongZ ? 0 : P::rows)][piece];
    });
  }

private:
  /// In 3-D only the points' own columns pass from step to step; keeping a star's arms would take too many registers.
  static MAPS_DEVICE bool isKept(int plane, int row, int piece) {
    if (!AlongZ) return row < rows - P::rows;
    int y = row + V::top, x = piece * width + left;
    return plane < planes - P::planes && y >= 0 && y < P::rows && x >= 0 && x < P::columns * V::cell;
  }

  template <class Visit> static MAPS_DEVICE void forEachPiece(Visit visit) {
#pragma unroll
    for (int plane = 0; plane < planes; ++plane)
#pragma unroll
      for (int row = 0; row < rows; ++row)
#pragma unroll
        for (int piece = 0; piece < pieces; ++piece) visit(plane, row, piece);
  }

  template <bool Kept> MAPS_DEVICE void load() {
    forEachPiece([&](int plane, int row, int piece) {
      if (isKept(plane, row, piece) == Kept)
        window_[plane][row][piece].load(corner_ + plane * view_.plane + row * view_.row + piece * width);
    });
  }

  const Rows &view_;
  const char *corner_;
  Registers<width> window_[planes][rows][pieces];
};

template <class V, class P, bool AlongZ> class StreamedOutput : public Cells<V, P> {
public:
  MAPS_DEVICE StreamedOutput(const Rows &view, int x, int y, int z)
      : view_(view), first_(view.at(Index(x) * V::cell, y, z)) {}

  MAPS_DEVICE void begin() { this->clear(); }
  template <int Rank> MAPS_DEVICE void fetchAhead(int2) const {}
  MAPS_DEVICE void end(const P &patch) {
    this->template store<accessWidth<V, P::columns>>(patch, first_, view_);
    first_ += AlongZ ? P::planes * view_.plane : P::rows * view_.row;
  }

private:
  const Rows &view_;
  char *first_;
};

} // namespace device

/// Each thread computes X by Y by Z points at a time, up to `Steps` times over. A block is at most `Lanes` threads
/// wide. With X > 1, rows must be aligned.
template <int X, int Y, int Z, int Threads, int Steps, int Lanes, bool Fetches = true> struct Stream {
  static constexpr const char *name = "register streaming";
  /// Naming a number of resident blocks stops the assembler from saving registers by delaying loads. Large blocks
  /// that do not fetch gain more from the registers.
  static constexpr int threads = Threads, residents = Fetches || Threads <= 128;
  using Patch = device::Patch<X, Y, Z>;

  template <class Interior> struct Layout {
    /// A block is 2^laneBits threads wide.
    int laneBits;
  };

  /// Returns the number of tiles, or 0 where the schedule does not suit the launch.
  template <class Interior, class... Views>
  static Index arrange(Plan &plan, device::Work<Interior, Stream> &work, std::size_t &, List<Views...>) {
    constexpr bool alongZ = Interior::rank == 3;
    plan.fold(Threads * X);
    plan.roundDown(Y, Z);
    Index column = plan.firstColumn(32);
    if (plan.interior().empty() || ((plan.alignmentAt(Views::number, column) < device::accessWidth<Views, X>) || ...))
      return 0;
    // A narrow grid gets narrow blocks.
    int &bits = work.layout.laneBits = 0;
    while ((1 << bits) < Lanes && (Index(X) << bits) < plan.interior().hi[0] - column) ++bits;
    int steps = work.tiling.steps = plan.stepsFor(Patch::points, 1024, Steps);
    Index tiles = work.tiling.cut(plan, column, X << bits, (Threads >> bits) * Y * (alongZ ? 1 : steps), Z * steps);
    // A thread that marches fetches for its own later steps.
    if (steps > 2) work.tiling.aheadRows = alongZ ? 0 : 2 * Y, work.tiling.aheadPlanes = alongZ ? 2 * Z : 0;
    return tiles;
  }

  template <class Interior, class... Views>
  static MAPS_DEVICE void run(const device::Work<Interior, Stream> &work, int3 tile, List<Views...>) {
    constexpr bool alongZ = Interior::rank == 3;
    int bits = work.layout.laneBits, steps = Steps > 1 ? work.tiling.steps : 1;
    int x = ((tile.x << bits) + int(threadIdx.x & ((1 << bits) - 1))) * X;
    int y = (tile.y * (Threads >> bits) + int(threadIdx.x >> bits)) * Y * (alongZ ? 1 : steps), z = tile.z * Z * steps;
    const device::Tiling &tiling = work.tiling;
    if (x + X <= tiling.first || x >= tiling.end[0] || y >= tiling.end[1]) return;
    march(work.stage, tiling.patchAt<Patch, Interior::rank>(x, y, z), alongZ ? tiling.end[2] - z : tiling.end[1] - y,
          tiling,
          std::conditional_t<Views::output, device::StreamedOutput<Views, Patch, alongZ>,
                             device::StreamedInput<Views, Patch, alongZ>>(work.views[Views::number], x, y, z)...);
  }

private:
  template <class Interior, class... Parts>
  static MAPS_DEVICE void march(const Interior &stage, Patch patch, int layers, const device::Tiling &tiling,
                                Parts &&...parts) {
    constexpr int stride = Interior::rank == 3 ? Z : Y;
    int done = 0;
#pragma unroll 1
    do {
      (parts.begin(), ...);
      if constexpr (Fetches) {
        int2 ahead = tiling.ahead<Interior::rank>(patch.y0 - tiling.origin[1], patch.z0 - tiling.origin[2], Y, Z);
        (parts.template fetchAhead<Interior::rank>(ahead), ...);
      }
      stage.compute(patch, parts...);
      (parts.end(patch), ...);
      (Interior::rank == 3 ? patch.z0 : patch.y0) += stride;
      done += stride;
    } while (Steps > 1 && done < min(layers, stride * tiling.steps));
  }
};

} // namespace maps
