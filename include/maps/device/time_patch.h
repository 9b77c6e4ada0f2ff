// Fused time steps in 2-D, for small grids and short runs. A block loads a tile of both buffers into registers, and
// takes any number of steps there with all its threads. Lanes trade columns by shuffles, and warps trade rows through
// shared memory.
#pragma once

#include "maps/device/pass.h"

namespace maps {

/// View `State` is the input that swaps with the output. A thread has X by Y cells. The window reaches `Across` cells
/// along x and `R` rows. A `Small` schedule has small tiles, and takes only a grid that has fewer than the GPU can run.
template <int State, int X, int Y, int Across, int R, bool Small = false> struct TimePatch {
  static constexpr int warps = 16, threads = 32 * warps, state = State;
  /// At most a quarter of each side of a tile is work that its neighbours repeat.
  static constexpr int depth = (std::min(warps * Y / (8 * R), 32 * X / (8 * std::max(Across, 1))) - 1) | 1;

  static bool takes(int steps, const Box &part, host::Gpu gpu) {
    if (!Small || steps > depth) return steps <= depth;
    Index across = (part.extent(0) + X - 2) / widthOf(steps) + 1, down = (part.extent(1) - 1) / heightOf(steps) + 1;
    return across * down <= gpu.processors;
  }
  template <class... Views> static constexpr std::size_t sharedBytes(List<Views...>) {
    return sizeof(Seams<typename device::Nth<State, Views...>::Type>);
  }

  /// Returns the number of blocks.
  template <class Interior>
  static Index arrange(const Plan &plan, const Box &part, device::Pass<Interior> &pass, host::Gpu) {
    Index column = pass.narrowed(plan, part).firstColumn(X);
    return pass.cut(plan, part, State, column, widthOf(pass.steps), heightOf(pass.steps), 1);
  }

  template <class Interior, class... Views>
  static MAPS_DEVICE void run(const device::Pass<Interior> &pass, List<Views...>) {
    const device::Tiling &tiling = pass.tiling;
    int3 tile = tiling.tileOf<2>(blockIdx.x);
    int x = tile.x * widthOf(pass.steps) - apronOf(pass.steps), y = tile.y * tiling.height - R * pass.steps;
    if (pass.columns().holds(x, 32 * X) && pass.domain[1].holds(y, warps * Y))
      Resident<Interior, false, Views...>(pass, x, y).run();
    else
      Resident<Interior, true, Views...>(pass, x, y).run();
  }

private:
  static MAPS_HOST_DEVICE int apronOf(int steps) { return (Across * steps + X - 1) / X * X; }
  static MAPS_HOST_DEVICE int widthOf(int steps) { return 32 * X - 2 * apronOf(steps); }
  static int heightOf(int steps) { return warps * Y - 2 * R * steps; }

  /// The first and the last R rows of each warp, in each buffer.
  template <class V> struct Seams {
    device::SharedRun<V, X> rows[2][warps + 2][2][R][32];
  };
  template <class V> struct FieldOf {
    device::Run<V, X> rows[Y];
  };

  template <class Interior, bool Edge, class... Views> class Resident : device::FieldBase<Views, State, FieldOf>... {
    using V = typename device::Nth<State, Views...>::Type;
    using Run = device::Run<V, X>;
    using Margin = device::Margin<V>;
    using Window = device::Level<V, X, R>;
    static constexpr int output = sizeof...(Views) - 1;

  public:
    MAPS_DEVICE Resident(const device::Pass<Interior> &pass, int x, int y)
        : pass_(pass), lane_(int(threadIdx.x % 32)), warp_(int(threadIdx.x / 32)), x_(x + lane_ * X), y_(y + warp_ * Y),
          inside_(Edge ? pass.domain[0].bits(x_, X) : Run::all) {}

    MAPS_DEVICE void run() {
      const device::Tiling &tiling = pass_.tiling;
      unsigned columns = pass_.domain[0].widened(Margin::left, Margin::right).bits(x_, X);
      device::Span rows = pass_.domain[1].widened(Margin::top, Margin::bottom);
      Run even[Y] = {}, odd[Y] = {};
#pragma unroll
      for (int row = 0; row < Y; ++row) {
        unsigned near = !Edge ? Run::all : rows.holds(y_ + row) ? columns : 0;
        even[row].load(cellAt(State, V::cell, row), near, pass_.alignment);
        if (unsigned rim = near & ~insideAt(row)) odd[row].loadSome(cellAt(output, V::cell, row), rim);
        (loadField<Views>(row), ...);
      }
#pragma unroll 1
      for (int steps = pass_.steps;; steps -= 2) {
        step(0, even, odd);
        if (steps == 1) break;
        step(1, odd, even);
      }
      int apron = apronOf(pass_.steps);
      if (lane_ * X < apron || lane_ * X >= 32 * X - apron) return;
      unsigned stored = Edge ? pass_.columns().bits(x_, X) : Run::all;
#pragma unroll
      for (int row = 0; row < Y; ++row)
        if (int own = warp_ * Y + row - R * pass_.steps; own >= 0 && own < tiling.height && y_ + row < tiling.end[1])
          odd[row].storeSome(cellAt(output, V::cell, row), stored, pass_.alignment);
    }

  private:
    MAPS_DEVICE char *cellAt(int view, int cell, int row) const {
      return pass_.views[view].at(Index(x_) * cell, y_ + row, 0);
    }
    MAPS_DEVICE unsigned insideAt(int row) const { return !Edge || pass_.domain[1].holds(y_ + row) ? inside_ : 0; }

    template <class View> MAPS_DEVICE void loadField(int row) {
      if constexpr (device::isField<View, State>)
        (FieldOf<View>::rows[row] = {}).load(cellAt(View::number, View::cell, row), insideAt(row), pass_.alignment);
    }

    template <class View> MAPS_DEVICE decltype(auto) argument(int row, const Window &window, Run &result) const {
      if constexpr (View::output)
        return (result);
      else if constexpr (device::isField<View, State>)
        return (FieldOf<View>::rows[row]);
      else
        return (window);
    }

    MAPS_DEVICE void step(int buffer, const Run (&from)[Y], Run (&to)[Y]) const {
      auto &seams = at<Seams<V>>(device::sharedMemory()).rows[buffer];
#pragma unroll
      for (int row = 0; row < R; ++row) {
        seams[warp_ + 1][0][row][lane_] = {from[row]};
        seams[warp_ + 1][1][row][lane_] = {from[Y - R + row]};
      }
      __syncthreads();
      Window window;
#pragma unroll
      for (int newest = -R; newest < Y + R; ++newest) {
        if (newest >= 0 && newest < Y) {
          window.push(from[newest]);
        } else {
          device::SharedRun<V, X> seam =
              newest < 0 ? seams[warp_][1][newest + R][lane_] : seams[warp_ + 2][0][newest - Y][lane_];
          window.push(seam);
        }
        int row = newest - R;
        if (row < 0) continue;
        Run result = {};
        device::Patch<X, 1, 1> patch{pass_.tiling.origin[0] + x_, pass_.tiling.origin[1] + y_ + row, 0, 0, X, 0};
        pass_.stage.compute(patch, argument<Views>(row, window, result)...);
        if constexpr (Edge) result.keepOnly(pass_.domain[1].holds(y_ + row), inside_, to[row]);
        to[row] = result;
      }
    }

    const device::Pass<Interior> &pass_;
    int lane_, warp_, x_, y_;
    /// A bit for each of the lane's columns that is in the domain.
    unsigned inside_;
  };
};

} // namespace maps
