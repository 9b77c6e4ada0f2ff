// Fused time steps in 3-D, for a window of the six nearest points. A block marches along z. Each thread holds two
// planes of every time level for its cells. Lanes trade columns by shuffles, and threads trade rows through shared
// memory, where the planes to come also arrive.
//
// A plane's work has no branches. A multiprocessor has few warps, so each must overlap its copies with its arithmetic.
#pragma once

#include "maps/device/pass.h"

namespace maps {

/// View `State` is the input that swaps with the output. A thread has X by Y cells, and a pass takes Depth steps.
/// Shared memory has `Slots` planes of each array. A `Short` schedule suits columns of a few planes.
template <int State, int X, int Y, int Depth, int Slots, bool Short> struct TimeBlock {
  static constexpr int threads = 256, depth = Depth, state = State;

  static bool takes(int steps, const Box &part, host::Gpu gpu) {
    bool large = part.points() >= Index(gpu.processors) * 45000 && part.extent(2) >= 8 * Depth;
    return steps == Depth && (Short || large || !gpu.processors);
  }
  template <class... Views> static constexpr std::size_t sharedBytes(List<Views...>) {
    return sizeof(Shared<Views...>);
  }

  /// Returns the number of blocks.
  template <class Interior>
  static Index arrange(const Plan &plan, const Box &part, device::Pass<Interior> &pass, host::Gpu gpu) {
    // The tiles cover what the steps read. At an edge of the domain, that is only the rim.
    Box read = plan.interior();
    for (int axis = 0; axis < 2; ++axis) {
      read.lo[axis] = std::max(part.lo[axis] - Depth, read.lo[axis] - 1);
      read.hi[axis] = std::min(part.hi[axis] + Depth, read.hi[axis] + 1);
    }
    Index column = pass.narrowed(plan, part).firstColumn(X);
    while (column > read.lo[0]) column -= X;
    Shape shape = fewestTiles(read.hi[0] - column, read.extent(1));
    Index planes = planesOfBlock(shape.tiles(), part.extent(2), gpu.processors ? gpu.processors : 8);
    pass.cut(plan, part, State, column, shape.width, shape.height, planes);
    pass.lanes = shape.lanes, pass.width = shape.width, pass.top = int(read.lo[1] - part.lo[1]);
    pass.tiling.across = device::Divisor::of(shape.across);
    pass.tiling.down = device::Divisor::of(shape.down);
    return shape.tiles() * ((part.extent(2) + planes - 1) / planes);
  }

  template <class Interior, class... Views>
  static MAPS_DEVICE void run(const device::Pass<Interior> &pass, List<Views...>) {
    using Margin = device::Margin<typename device::Nth<State, Views...>::Type>;
    int3 tile = pass.tiling.template tileOf<3>(blockIdx.x);
    device::Span near = pass.domain[0].widened(Margin::left, Margin::right);
    int left = tile.x * pass.width;
    if (pass.alignment >= 16 && near.first <= left && (near.end % X == 0 || near.end >= left + pass.lanes * X))
      Column<Interior, true, Views...>(pass, tile).march();
    else
      Column<Interior, false, Views...>(pass, tile).march();
  }

private:
  /// The lanes along a tile's row, the cells from one tile to the next, and the tiles in a plane.
  struct Shape {
    int lanes, width, height, across, down;

    Index tiles() const { return Index(across) * down; }
  };

  static Shape fewestTiles(Index columns, Index rows) {
    auto over = [](Index extent, int size, int pitch) {
      return 1 + int(std::max<Index>(extent - size + pitch - 1, 0) / pitch);
    };
    Shape best = {};
    for (int lanes : {32, 16, 8})
      for (int apron : {device::ceilTo(Depth, X), Depth}) {
        int width = device::floorTo(lanes * X - 2 * apron, X), height = threads / lanes * Y - 2 * Depth;
        if (width <= 0 || height <= 0) continue;
        Shape shape{lanes, width, height, over(columns, lanes * X, width), over(rows, height + 2 * Depth, height)};
        if (!best.lanes || shape.tiles() < best.tiles()) best = shape;
      }
    return best;
  }

  /// A multiprocessor runs one block at a time, so the cut along z that takes the fewest planes in a row is best.
  static Index planesOfBlock(Index tiles, Index planes, int processors) {
    constexpr int start = 2 * Depth + 2;
    Index best = planes, least = (tiles + processors - 1) / processors * (planes + start);
    for (Index waves = 1; waves <= 12; ++waves) {
      Index parts = waves * processors / tiles;
      if (parts < 2) continue;
      Index own = (planes + parts - 1) / parts;
      if (Index cost = waves * (own + start); cost < least) best = own, least = cost;
    }
    return best;
  }

  /// The planes of a view that are on their way. Of the output, these are the cells that no step writes.
  template <class V> struct Arrivals {
    device::SharedRun<V, X> runs[Slots][Y][threads];
  };
  template <class... Views> struct Shared : Arrivals<Views>... {
    /// The first and the last row of each thread, at each level, for this plane and the one before.
    device::SharedRun<typename device::Nth<State, Views...>::Type, X> seams[2][Depth][2][threads];
  };
  template <class V> struct FieldOf {
    device::Field<V, X, Depth> rows[Y];
  };

  /// In a `Wide` tile, rows are aligned, and a thread may load either all of its columns or none.
  template <class Interior, bool Wide, class... Views> class Column : device::FieldBase<Views, State, FieldOf>... {
    using V = typename device::Nth<State, Views...>::Type;
    using Output = typename device::Nth<sizeof...(Views) - 1, Views...>::Type;
    using Run = device::Run<V, X>;
    using Margin = device::Margin<V>;
    using Span = device::Span;
    /// A bit for each of a thread's cells, row by row.
    using Cells = unsigned;

    struct Star {
      device::Level<V, X, 0> row;
      Run up, down, before, after;

      template <class T> MAPS_DEVICE T get(int p, int dx, int dy, int dz) const {
        if (dy == 0 && dz == 0) return row.template get<T>(p, dx, 0, 0);
        return (dy < 0 ? up : dy > 0 ? down : dz < 0 ? before : after).template get<T>(p, dx, 0, 0);
      }
    };

  public:
    MAPS_DEVICE Column(const device::Pass<Interior> &pass, int3 tile) : pass_(pass) {
      const device::Tiling &tiling = pass.tiling;
      int left = tile.x * pass.width, top = pass.top + tile.y * tiling.height, thread = int(threadIdx.x);
      x_ = left + (thread & pass.lanes - 1) * X;
      y_ = top + (thread >> __ffs(pass.lanes) - 1) * Y;
      above_ = max(thread - pass.lanes, 0);
      below_ = min(thread + pass.lanes, threads - 1);
      planes_ = {tile.z * tiling.depth, min((tile.z + 1) * tiling.depth, tiling.end[2])};
      loaded_ = pass.domain[2].widened(Margin::front, Margin::back);
      loaded_.end = min(loaded_.end, planes_.end + Depth);
      inside_ = cellsIn(pass.domain[0], pass.domain[1]);
      near_ = cellsIn(pass.domain[0].widened(Margin::left, Margin::right),
                      pass.domain[1].widened(Margin::top, Margin::bottom));
      left += (pass.lanes * X - pass.width) / 2, top += Depth;
      Cells stored = cellsIn(owned(pass.columns(), {left, left + pass.width}, tile.x, tiling.across.value),
                             owned({0, tiling.end[1]}, {top, top + tiling.height}, tile.y, tiling.down.value));
      bool whole = Wide && hasWholeRows(stored);
      storedWhole_ = whole ? stored : 0, storedSingly_ = whole ? 0 : stored;
    }

    MAPS_DEVICE void march() {
      int z = planes_.first - Depth;
      offset_ = pass_.views[State].at(Index(x_) * V::cell, y_, z) - pass_.views[State].origin;
#pragma unroll 1
      for (int ahead = 0; ahead < Slots - 1; ++ahead) request(z + ahead);
      if constexpr (Short) start<0>(z);
#pragma unroll 1
      for (; z < planes_.end + Depth; z += 2) {
        if (Wide && !Short && pass_.domain[2].holds(z - Depth + 1, Depth)) {
          advance<Depth, false>(z, 0);
          if (z + 1 == planes_.end + Depth) break;
          advance<Depth, false>(z + 1, 1);
        } else {
          advance<Depth, true>(z, 0);
          if (z + 1 == planes_.end + Depth) break;
          advance<Depth, true>(z + 1, 1);
        }
      }
    }

  private:
    static MAPS_DEVICE Shared<Views...> &shared() { return at<Shared<Views...>>(device::sharedMemory()); }

    /// What tile `number` of `count` stores of the part: its middle, and the aprons that have no neighbour.
    static MAPS_DEVICE Span owned(Span part, Span middle, int number, int count) {
      return {number > 0 ? max(middle.first, part.first) : part.first,
              number + 1 < count ? min(middle.end, part.end) : part.end};
    }

    MAPS_DEVICE Cells cellsIn(Span columns, Span rows) const {
      Cells cells = 0;
#pragma unroll
      for (int row = 0; row < Y; ++row) cells |= rows.holds(y_ + row) ? columns.bits(x_, X) << row * X : 0;
      return cells;
    }

    static MAPS_DEVICE bool hasWholeRows(Cells cells) {
      constexpr Cells firsts = ((1u << X * Y) - 1) / Run::all;
      return (cells & firsts) * Run::all == cells;
    }

    /// A level has nothing to do until three planes of the one before have come.
    template <int Levels> MAPS_DEVICE void start(int &z) {
      advance<Levels, true>(z++, 0);
      advance<Levels, true>(z++, 1);
      if constexpr (Levels + 1 < Depth) start<Levels + 1>(z);
    }

    /// Starts to copy these cells of a plane into the next slot; if `Whole`, with the others in their rows.
    template <class View, bool Whole> MAPS_DEVICE void copy(const char *source, Cells cells) const {
      constexpr int bytes = sizeof(device::SharedRun<View, X>);
      device::CopyTarget target(reinterpret_cast<char *>(&shared().Arrivals<View>::runs[slot_][0][threadIdx.x]));
      Index pitch = pass_.views[View::output ? State : View::number].row;
#pragma unroll
      for (int row = 0; row < Y; ++row, source += pitch) {
        if constexpr (Whole && bytes == 16) {
          if (cells & Run::all << row * X) target.copy<16>(row * threads * bytes, source);
        } else {
#pragma unroll
          for (int start = 0; start < bytes; start += 4)
            if (cells & 1 << row * X + start / View::cell)
              target.copy<4>(row * threads * bytes + start, source + start);
        }
      }
    }

    /// Plane `z` of the input, and what else the first step needs for the plane before it.
    MAPS_DEVICE void request(int z) {
      const device::Rows &view = pass_.views[State];
      copy<V, Wide>(view.origin + offset_, loaded_.holds(z) ? near_ : 0);
      Cells inside = pass_.domain[2].holds(z - 1) ? inside_ : 0;
      copy<Output, Wide>(pass_.views[Output::number].origin + offset_ - view.plane,
                         loaded_.holds(z - 1) ? near_ & ~inside : 0);
      (requestField<Views>(z - 1, inside), ...);
      device::closeCopyGroup();
      offset_ += view.plane;
      slot_ = nextSlot();
    }

    template <class View> MAPS_DEVICE void requestField(int z, Cells cells) const {
      if constexpr (device::isField<View, State>) {
        const char *source = pass_.views[View::number].at(Index(x_) * View::cell, y_, z);
        // A field has no rim, so a row may be only partly there.
        bool whole = Wide && hasWholeRows(inside_);
        if constexpr (Wide) copy<View, true>(source, whole ? cells : 0);
        copy<View, false>(source, whole ? 0 : cells);
      }
    }

    MAPS_DEVICE int nextSlot() const { return slot_ + 1 < Slots ? slot_ + 1 : 0; }

    template <class View> static MAPS_DEVICE device::SharedRun<View, X> arrived(int slot, int row) {
      return shared().Arrivals<View>::runs[slot][row][threadIdx.x];
    }

    template <class View> MAPS_DEVICE void pushField(int slot, int row) {
      if constexpr (device::isField<View, State>) {
        FieldOf<View>::rows[row].next = arrived<View>(slot, row);
        FieldOf<View>::rows[row].push();
      }
    }

    template <class View> MAPS_DEVICE decltype(auto) argument(int level, int row, const Star &star, Run &result) const {
      if constexpr (View::output)
        return (result);
      else if constexpr (device::isField<View, State>)
        return (FieldOf<View>::rows[row].rows[level]);
      else
        return (star);
    }

    /// One row of plane `z` of the level after `level`. `after` is that row in the newest plane of `level`.
    MAPS_DEVICE Run step(int level, int row, int z, int turn, const Run &after) const {
      using Entry = device::SharedRun<V, X>;
      const Run(&here)[Y] = levels_[level][1 - turn];
      const auto &seams = shared().seams[1 - turn][level];
      Entry up = row > 0 ? Entry{here[max(row - 1, 0)]} : seams[Y > 1][above_];
      Entry down = row + 1 < Y ? Entry{here[min(row + 1, Y - 1)]} : seams[0][below_];
      Star star{{}, up, down, levels_[level][turn][row], after};
      star.row.push(here[row]);
      const int *origin = pass_.tiling.origin;
      device::Patch<X, 1, 1> patch{origin[0] + x_, origin[1] + y_ + row, origin[2] + z, 0, X, 0};
      Run result = {};
      pass_.stage.compute(patch, argument<Views>(level, row, star, result)...);
      return result;
    }

    /// A plain choice would take a predicate for each cell. There are too few, and ptxas then runs cells one by one.
    static MAPS_DEVICE void keepOnly(Run &run, Cells cells, int row, const Run &other) {
#pragma unroll
      for (int word = 0; word < Run::count; ++word)
        run.words[word] = __byte_perm(other.words[word], run.words[word],
                                      cells & 1 << row * X + word / Run::perCell ? 0x7654 : 0x3210);
    }

    /// Takes plane `z` of the input, and computes one more plane of each of the first `Levels` levels. Unless `Ends`,
    /// those that it keeps are in the domain. `turn` says which of a level's two planes is the older.
    template <int Levels, bool Ends> MAPS_DEVICE void advance(int z, int turn) {
      int slot = nextSlot();
      char *target = pass_.views[Output::number].origin + offset_ - (Slots - 1 + Depth) * pass_.views[State].plane;
      // With a slot to spare, the request can wait until there is arithmetic to hide it.
      constexpr bool spare = Slots > 2;
      if (!spare) request(z + Slots - 1);
      device::awaitCopyGroups<Slots - 1 - spare>();
#pragma unroll
      for (int row = 0; row < Y; ++row) {
        Run newest[Depth + 1], rim = {arrived<Output>(slot, row)};
        newest[0] = arrived<V>(slot, row);
        (pushField<Views>(slot, row), ...);
        // An unwritten cell is what it was two steps ago.
        auto keepUnwritten = [&](int level) {
          keepOnly(newest[level], !Ends || pass_.domain[2].holds(z - level) ? inside_ : 0, row,
                   level == 1 ? rim : levels_[max(level - 2, 0)][turn][row]);
        };
#pragma unroll
        for (int level = 1; level <= Levels; ++level) {
          newest[level] = step(level - 1, row, z - level, turn, newest[level - 1]);
          if (Ends && level < Depth) keepUnwritten(level);
        }
        // A cell of the newest plane is read only by the one before it, so its mask can wait and serve as its move too.
#pragma unroll
        for (int level = min(Levels, Depth - 1); level >= 0; --level) {
          if (!Ends && level > 0) keepUnwritten(level);
          levels_[level][turn][row] = newest[level];
          if (row == 0 || row == Y - 1) shared().seams[turn][level][row > 0][threadIdx.x] = {newest[level]};
        }
        if (spare && row == 0) request(z + Slots - 1);
        if constexpr (Levels == Depth)
          store(newest[Depth], target + row * pass_.views[State].row, row, z - Depth >= planes_.first);
      }
      __syncthreads();
    }

    MAPS_DEVICE void store(const Run &run, char *target, int row, bool wanted) const {
      Cells whole = wanted ? storedWhole_ : 0, singly = wanted ? storedSingly_ : 0;
      if (Wide && whole & 1 << row * X) run.template store<16>(target, 0);
#pragma unroll
      for (int start = 0; start < X * V::cell; start += V::alignment)
        if (singly & 1 << row * X + start / V::cell) run.template store<V::alignment>(target, start);
    }

    const device::Pass<Interior> &pass_;
    /// `above_` and `below_` are the threads with the next rows, and `slot_` is the next to fill.
    int x_, y_, above_, below_, slot_ = 0;
    /// The planes that it stores, and those that it may load.
    Span planes_, loaded_;
    /// Of the next plane to request, in the input and the output alike.
    Index offset_ = 0;
    /// The cells that are in the domain, that the domain reads, and that this thread stores in either way.
    Cells inside_, near_, storedWhole_, storedSingly_;
    Run levels_[Depth][2][Y] = {};
  };
};

} // namespace maps
