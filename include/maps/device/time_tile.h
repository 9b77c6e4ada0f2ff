// Fused time steps in 2-D. A warp marches down a strip. Each lane holds the last few rows of every time level for its
// columns, and gets its neighbours' columns by shuffles.
#pragma once

#include "maps/device/pass.h"

namespace maps {

/// View `State` is the input that swaps with the output. A lane has X columns, and a pass takes Depth steps, an
/// odd number so that it ends in the other buffer. The window reaches `Across` cells along x and `R` rows.
/// `Beside` is its lowest row with more than the point's own column.
template <int State, int X, int Depth, int Across, int R, int Beside> struct TimeTile {
  static constexpr int threads = 128, depth = Depth, state = State;
  static constexpr int apron = device::ceilTo(Across * Depth, X), width = 32 * X - 2 * apron;

  /// A warp's rows come one after another, so only a large grid has enough of them at work.
  static bool takes(int steps, const Box &part, host::Gpu gpu) {
    return steps == Depth && part.points() >= Index(gpu.processors) * 300000;
  }
  template <class Views> static constexpr std::size_t sharedBytes(Views) { return 0; }

  /// Returns the number of blocks.
  template <class Interior>
  static Index arrange(const Plan &plan, const Box &part, device::Pass<Interior> &pass, host::Gpu gpu) {
    Index column = pass.narrowed(plan, part).firstColumn(16), strips = (part.hi[0] - column + width - 1) / width;
    // Tall strips repeat less work, and short ones leave less idle at the end.
    Index height = std::clamp<Index>(part.extent(1) * strips / (std::max(gpu.processors, 1) * 48), 32, 192);
    return (pass.cut(plan, part, State, column, width, height, 1) * 32 + threads - 1) / threads;
  }

  template <class Interior, class... Views>
  static MAPS_DEVICE void run(const device::Pass<Interior> &pass, List<Views...>) {
    const device::Tiling &tiling = pass.tiling;
    unsigned number = blockIdx.x * (threads / 32) + __shfl_sync(~0u, threadIdx.x / 32, 0);
    if (number >= tiling.across.value * tiling.down.value) return;
    int2 tile = edgesFirst(number, tiling.across.value, tiling.down.value);
    int x = tile.x * width - apron, top = tile.y * tiling.height, bottom = min(top + tiling.height, tiling.end[1]);
    bool inner = pass.columns().holds(x, 32 * X) && pass.domain[1].holds(top - R * Depth, bottom - top + 2 * R * Depth);
    x += int(threadIdx.x % 32) * X;
    if (!inner)
      Strip<Interior, 0, Views...>(pass, x).march(top, bottom);
    else if (pass.alignment >= 16)
      Strip<Interior, 16, Views...>(pass, x).march(top, bottom);
    else if (pass.alignment >= 8)
      Strip<Interior, 8, Views...>(pass, x).march(top, bottom);
    else
      Strip<Interior, 4, Views...>(pass, x).march(top, bottom);
  }

private:
  /// Strips that meet an edge are the slowest, so they must not be the last to start. They are among the first one and
  /// the last two along each axis.
  static MAPS_DEVICE int2 edgesFirst(unsigned number, unsigned across, unsigned down) {
    unsigned sides = min(across, 3u), first = 0, count = sides;
    if (number >= sides * down) number -= sides * down, first = sides, count = across - sides;
    return {int((first + number % count + 2 * across - 2) % across), int((number / count + 2 * down - 2) % down)};
  }

  template <class V> using FieldOf = device::Field<V, X, (Depth - 1) * R + 1>;

  /// `Width` is that of the accesses, or 0 for a strip that meets an edge.
  template <class Interior, int Width, class... Views> class Strip : device::FieldBase<Views, State, FieldOf>... {
    using V = typename device::Nth<State, Views...>::Type;
    using Run = device::Run<V, X>;
    using Margin = device::Margin<V>;
    using Level = device::Level<V, X, R, Beside>;
    static constexpr bool edge = Width == 0;
    static constexpr int period = 2 * R + 1, output = sizeof...(Views) - 1;
    template <class View> static constexpr int widthOf = std::clamp(Width, View::alignment, device::Run<View, X>::wide);

  public:
    MAPS_DEVICE Strip(const device::Pass<Interior> &pass, int x)
        : pass_(pass), x_(x), rows_(pass.domain[1]), inside_(pass.domain[0].bits(x, X)),
          near_(pass.domain[0].widened(Margin::left, Margin::right).bits(x, X)), stored_(pass.columns().bits(x, X)) {}

    MAPS_DEVICE void march(int top, int bottom) {
      int lane = int(threadIdx.x % 32) * X, first = top - R * Depth;
      last_ = bottom + R * Depth - 1;
      bool owns = lane >= apron && lane < apron + width;
      Run inputs[period] = {}, rims[period] = {};
#pragma unroll
      for (int turn = 0; turn < period; ++turn) load(inputs[turn], rims[turn], first + turn);
      (loadField<Views>(first - R), ...);
#pragma unroll 1
      for (int base = first; base < bottom + R * Depth; base += period) {
        // Unrolled by the window's height, so that moving its rows up is only a renaming of registers.
#pragma unroll
        for (int turn = 0; turn < period; ++turn) {
          int y = base + turn;
          Run run = inputs[turn], rim = rims[turn];
          load(inputs[turn], rims[turn], y + period);
          (advanceField<Views>(y + 1 - R), ...);
#pragma unroll
          for (int level = 0; level < Depth; ++level) run = step(level, run, rim, y - R * (level + 1));
          if (owns && y - R * Depth >= top && y - R * Depth < bottom) store(run, y - R * Depth);
        }
      }
    }

  private:
    MAPS_DEVICE char *cellAt(int view, int cell, int y) const { return pass_.views[view].at(Index(x_) * cell, y, 0); }
    MAPS_DEVICE unsigned insideAt(int y) const { return rows_.holds(y) ? inside_ : 0; }
    MAPS_DEVICE unsigned nearAt(int y) const { return rows_.widened(Margin::top, Margin::bottom).holds(y) ? near_ : 0; }

    template <class View> MAPS_DEVICE void loadRun(device::Run<View, X> &run, int y, unsigned cells) const {
      if constexpr (edge) {
        run.loadSome(cellAt(View::number, View::cell, y), cells);
      } else {
        run.template loadAll<widthOf<View>>(cellAt(View::number, View::cell, min(y, last_)));
      }
      constexpr int ahead = 12;
      if (!edge || insideAt(y + ahead) & 1) device::prefetch(cellAt(View::number, View::cell, min(y + ahead, last_)));
    }

    /// Row `y` of the input, and the output's own cells in the row that the first step then computes.
    MAPS_DEVICE void load(Run &input, Run &rim, int y) const {
      loadRun<V>(input, y, nearAt(y));
      if constexpr (edge) rim.loadSome(cellAt(output, V::cell, y - R), nearAt(y - R) & ~insideAt(y - R));
    }

    template <class View> MAPS_DEVICE void loadField(int y) {
      if constexpr (device::isField<View, State>)
        loadRun<View>(FieldOf<View>::next, edge ? y : max(y, rows_.first), insideAt(y));
    }

    template <class View> MAPS_DEVICE void advanceField(int y) {
      if constexpr (device::isField<View, State>) FieldOf<View>::push();
      loadField<View>(y);
    }

    template <class View> MAPS_DEVICE decltype(auto) argument(int level, Run &result) const {
      if constexpr (View::output)
        return (result);
      else if constexpr (device::isField<View, State>)
        return (FieldOf<View>::rows[level * R]);
      else
        return (levels_[level]);
    }

    /// Takes a new row of one level, and returns row `y` of the next.
    MAPS_DEVICE Run step(int level, const Run &newest, const Run &rim, int y) {
      levels_[level].push(newest);
      Run result = {};
      device::Patch<X, 1, 1> patch{pass_.tiling.origin[0] + x_, pass_.tiling.origin[1] + y, 0, 0, X, 0};
      pass_.stage.compute(patch, argument<Views>(level, result)...);
      if constexpr (edge) {
        // An unwritten cell is what it was two steps ago.
        result.keepOnly(rows_.holds(y), inside_, level == 0 ? rim : levels_[level ? level - 1 : 0].row(-R));
      }
      return result;
    }

    MAPS_DEVICE void store(const Run &run, int y) const {
      char *target = cellAt(output, V::cell, y);
#pragma unroll
      for (int start = 0; start < X * V::cell; start += widthOf<V>)
        if (!edge || stored_ >> start / V::cell & 1) run.template store<widthOf<V>>(target, start);
    }

    const device::Pass<Interior> &pass_;
    /// The last row that the strip needs. Loads that run ahead of it would only take the memory's time.
    int last_ = 0;
    int x_;
    device::Span rows_;
    /// A bit for each of the lane's columns that is in the domain, that the domain reads, and that is in the part.
    unsigned inside_, near_, stored_;
    Level levels_[Depth];
  };
};

} // namespace maps
