// Fused time steps in 3-D, for a window of the six nearest points. A block marches along z. Each thread holds two
// planes of every time level for its cells. Lanes trade columns by shuffles, and warps trade rows through shared
// memory.
#pragma once

#include "maps/device/pass.h"

namespace maps {

/// View `State` is the input that swaps with the output. A thread has X by Y cells, and a pass takes Depth steps.
template <int State, int X, int Y, int Warps, int Depth> struct TimeBlock {
  static constexpr int threads = 32 * Warps, depth = Depth, state = State;
  static constexpr int apron = device::ceilTo(Depth, X), width = 32 * X - 2 * apron, height = Warps * Y - 2 * Depth;

  /// A grid that the L2 cache holds gains nothing.
  static bool takes(int steps, const Box &part, host::Gpu gpu) {
    return steps == Depth && part.points() >= Index(gpu.processors) * 32768;
  }
  template <class... Views> static constexpr std::size_t sharedBytes(List<Views...>) {
    return sizeof(Seams<typename device::Nth<State, Views...>::Type>);
  }

  /// Returns the number of blocks.
  template <class Interior>
  static Index arrange(const Plan &plan, const Box &part, device::Pass<Interior> &pass, host::Gpu gpu) {
    Index column = pass.narrowed(plan, part).firstColumn(16), planes = part.extent(2);
    Index columns = pass.cut(plan, part, State, column, width, height, planes),
          processors = gpu.processors ? gpu.processors : 8;
    // A multiprocessor runs one block at a time, so the cut along z that takes the fewest planes in a row is best.
    Index best = planes, least = -1;
    for (Index parts = 1; parts <= 32; ++parts) {
      Index own = (planes + parts - 1) / parts,
            waves = (columns * ((planes + own - 1) / own) + processors - 1) / processors;
      if (Index cost = waves * (own + 2 * Depth + 2); least < 0 || cost < least) best = own, least = cost;
    }
    return pass.cut(plan, part, State, column, width, height, best);
  }

  template <class Interior, class... Views>
  static MAPS_DEVICE void run(const device::Pass<Interior> &pass, List<Views...>) {
    int3 tile = pass.tiling.template tileOf<3>(blockIdx.x);
    if (pass.alignment >= 16)
      Column<Interior, 16, Views...>(pass, tile).march();
    else
      Column<Interior, 4, Views...>(pass, tile).march();
  }

private:
  /// The first and the last row of each warp, at each level, for this plane and the one before.
  template <class V> struct Seams {
    device::SharedRun<V, X> rows[2][Depth][2][Warps + 2][32];
  };
  template <class V> struct FieldOf {
    device::Field<V, X, Depth> rows[Y];
  };

  template <class Interior, int Width, class... Views> class Column : device::FieldBase<Views, State, FieldOf>... {
    using V = typename device::Nth<State, Views...>::Type;
    using Run = device::Run<V, X>;
    using Margin = device::Margin<V>;
    static constexpr int output = sizeof...(Views) - 1;

    struct Star {
      device::Level<V, X, 0> row;
      Run up, down, before, after;

      template <class T> MAPS_DEVICE T get(int p, int dx, int dy, int dz) const {
        if (dy == 0 && dz == 0) return row.template get<T>(p, dx, 0, 0);
        return (dy < 0 ? up : dy > 0 ? down : dz < 0 ? before : after).template get<T>(p, dx, 0, 0);
      }
    };

  public:
    MAPS_DEVICE Column(const device::Pass<Interior> &pass, int3 tile)
        : pass_(pass), lane_(int(threadIdx.x % 32)), warp_(int(threadIdx.x / 32)),
          x_(tile.x * width - apron + lane_ * X), y_(tile.y * height - Depth + warp_ * Y),
          front_(tile.z * pass.tiling.depth) {
      const device::Tiling &tiling = pass.tiling;
#pragma unroll
      for (int row = 0; row < Y; ++row) {
        int y = y_ + row, own = warp_ * Y + row - Depth;
        inside_[row] = pass.domain[1].holds(y) ? pass.domain[0].bits(x_, X) : 0;
        near_[row] = pass.domain[1].widened(Margin::top, Margin::bottom).holds(y)
                         ? pass.domain[0].widened(Margin::left, Margin::right).bits(x_, X)
                         : 0;
        stored_[row] = own >= 0 && own < height && y < tiling.end[1] && lane_ * X >= apron && lane_ * X < apron + width
                           ? pass.columns().bits(x_, X)
                           : 0;
      }
    }

    MAPS_DEVICE void march() {
      int back = min(front_ + pass_.tiling.depth, pass_.tiling.end[2]);
      offset_ = pass_.views[State].at(Index(x_) * V::cell, y_, front_ - Depth) - pass_.views[State].origin;
      load(front_ - Depth);
#pragma unroll 1
      for (int z = front_ - Depth; z < back + Depth; ++z) {
        Run newest[Y], unwritten[Y];
#pragma unroll
        for (int row = 0; row < Y; ++row) newest[row] = inputs_[row], unwritten[row] = rims_[row];
        (pushField<Views>(), ...);
        load(z + 1);
#pragma unroll
        for (int level = 0; level < Depth; ++level) step(level, z - level - 1, z & 1, newest, unwritten);
        const device::Rows &view = pass_.views[output];
#pragma unroll
        for (int row = 0; row < Y; ++row)
          if (z - Depth >= front_)
            newest[row].storeSome(view.origin + offset_ + row * view.row - (Depth + 2) * view.plane, stored_[row],
                                  Width);
        __syncthreads();
      }
    }

  private:
    MAPS_DEVICE unsigned insideAt(int row, int z) const { return pass_.domain[2].holds(z) ? inside_[row] : 0; }
    MAPS_DEVICE unsigned nearAt(int row, int z) const {
      return pass_.domain[2].widened(Margin::front, Margin::back).holds(z) ? near_[row] : 0;
    }

    /// Plane `z` of the input, and what else the first step needs for the plane before it.
    MAPS_DEVICE void load(int z) {
      const device::Rows &view = pass_.views[State];
#pragma unroll
      for (int row = 0; row < Y; ++row) {
        const char *input = view.origin + offset_ + row * view.row;
        inputs_[row].load(input, nearAt(row, z), Width);
        if (unsigned rim = nearAt(row, z - 1) & ~insideAt(row, z - 1))
          rims_[row].loadSome(pass_.views[output].origin + offset_ + row * view.row - view.plane, rim);
        (loadField<Views>(row, z - 1), ...);
        if (insideAt(row, z + 1) & 1) device::prefetch(input + view.plane);
      }
      offset_ += view.plane;
    }

    template <class View> MAPS_DEVICE void loadField(int row, int z) {
      if constexpr (device::isField<View, State>)
        FieldOf<View>::rows[row].next.load(pass_.views[View::number].at(Index(x_) * View::cell, y_ + row, z),
                                           insideAt(row, z), Width);
    }

    template <class View> MAPS_DEVICE void pushField() {
      if constexpr (device::isField<View, State>)
#pragma unroll
        for (int row = 0; row < Y; ++row) FieldOf<View>::rows[row].push();
    }

    template <class View> MAPS_DEVICE decltype(auto) argument(int level, int row, const Star &star, Run &result) const {
      if constexpr (View::output)
        return (result);
      else if constexpr (device::isField<View, State>)
        return (FieldOf<View>::rows[row].rows[level]);
      else
        return (star);
    }

    /// Takes a level's newest plane, and leaves plane `z` of the next level in its place. `unwritten` is what the cells
    /// that no step writes hold there, and moves on likewise.
    MAPS_DEVICE void step(int level, int z, int turn, Run (&newest)[Y], Run (&unwritten)[Y]) {
      using Entry = device::SharedRun<V, X>;
      auto &seams = at<Seams<V>>(device::sharedMemory()).rows;
      seams[turn][level][0][warp_ + 1][lane_] = Entry{newest[0]};
      seams[turn][level][1][warp_ + 1][lane_] = Entry{newest[Y - 1]};
      Entry above = seams[1 - turn][level][1][warp_][lane_], below = seams[1 - turn][level][0][warp_ + 2][lane_];
      Run results[Y] = {};
#pragma unroll
      for (int row = 0; row < Y; ++row) {
        Star star{{},
                  row > 0 ? here_[level][max(row - 1, 0)] : above,
                  row + 1 < Y ? here_[level][min(row + 1, Y - 1)] : below,
                  before_[level][row],
                  newest[row]};
        star.row.push(here_[level][row]);
        const int *origin = pass_.tiling.origin;
        device::Patch<X, 1, 1> patch{origin[0] + x_, origin[1] + y_ + row, origin[2] + z, 0, X, 0};
        pass_.stage.compute(patch, argument<Views>(level, row, star, results[row])...);
        results[row].keepOnly(pass_.domain[2].holds(z), inside_[row], unwritten[row]);
      }
#pragma unroll
      for (int row = 0; row < Y; ++row) {
        unwritten[row] = before_[level][row];
        before_[level][row] = here_[level][row];
        here_[level][row] = newest[row];
        newest[row] = results[row];
      }
    }

    const device::Pass<Interior> &pass_;
    int lane_, warp_, x_, y_, front_;
    /// Of the next plane to load, in the input and the output alike.
    Index offset_ = 0;
    /// For each row, a bit for each column that is in the domain, that the domain reads, and that this thread stores.
    unsigned inside_[Y], near_[Y], stored_[Y];
    Run inputs_[Y] = {}, rims_[Y] = {}, before_[Depth][Y] = {}, here_[Depth][Y] = {};
  };
};

} // namespace maps
