// Shared-memory tiles. A block copies the window around its points into shared memory, where rows are aligned whatever
// their pitch in the array, and each thread computes patches from there with wide loads. A warp spans the tile's width.
#pragma once

#include "maps/device/grid.h"

namespace maps {
namespace device {

inline constexpr int lanes = 32;

/// Each thread computes up to `Steps` patches, one after another along the slowest axis.
template <int Rank, int X, int Y, int Warps, int Steps> struct TileShape {
  using Patch = device::Patch<X, Y, 1>;
  static constexpr int rank = Rank, warps = Warps, mostSteps = Steps, width = lanes * X;
  int steps;

  MAPS_HOST_DEVICE constexpr int warpRows() const { return Rank == 3 || Steps == 1 ? Y : Y * steps; }
  MAPS_HOST_DEVICE constexpr int height() const { return Warps * warpRows(); }
  MAPS_HOST_DEVICE constexpr int depth() const { return Rank == 3 && Steps > 1 ? steps : 1; }
};

/// Where a view's tile lies in shared memory.
struct Staging {
  int offset;
  /// The reach, as in `Reach`, with the rows and planes that it adds to a tile.
  int left, right, top, extraRows, front, extraPlanes;
  /// The widest access that every row's first cell is aligned for.
  int alignment;

  /// A row in shared memory starts at this byte from the tile's first cell.
  MAPS_HOST_DEVICE constexpr int start() const { return floorTo(left, 16); }
  MAPS_HOST_DEVICE constexpr int pitch(int columns, int cell) const {
    return ceilTo((columns - 1) * cell + right, 16) - start();
  }
};

/// A block's tile, in the tiling's coordinates, and this thread's place in it.
struct Place {
  int x, y, z;
  /// Its columns in [first, end), its first `rows` rows and its first `planes` planes are in the interior.
  int first, end, rows, planes;
  int lane, warp;
  /// The rows of a whole tile, and the first of this warp's.
  int height, warpRow;
};

template <class V, class S> class TiledInput {
  using P = typename S::Patch;

public:
  static Index sharedBytes(const Staging &staging, S shape) {
    return Index(staging.pitch(S::width, V::cell)) * (shape.height() + staging.extraRows) *
           (shape.depth() + staging.extraPlanes);
  }

  MAPS_DEVICE TiledInput(const Rows &view, const Staging &given, const Place &place) : view_(view) {
    // What is known here is folded into the instructions.
    Staging staging = given;
    if constexpr (V::fixed)
      staging = {V::number == 0 ? 0 : given.offset,
                 V::left,
                 V::right,
                 V::top,
                 V::bottom - V::top - 1,
                 V::front,
                 V::back - V::front - 1,
                 given.alignment};
    pitch_ = staging.pitch(S::width, V::cell);
    planePitch_ = pitch_ * (place.height + staging.extraRows);
    char *tile = sharedMemory() + staging.offset;
    own_ = tile - staging.start() + place.lane * P::columns * V::cell + (place.warpRow - staging.top) * pitch_ -
           staging.front * planePitch_;
    if (staging.alignment >= 16)
      copy<16, false>(tile, staging, place);
    else if (V::alignment >= 4 || staging.alignment >= 4)
      copy<4, false>(tile, staging, place);
    else if constexpr (V::alignment < 4)
      copy<4, true>(tile, staging, place);
  }

  /// Fetches for the warp's `rows` rows, a cache line to a lane.
  MAPS_DEVICE void fetchAhead(const Place &place, int rows, int2 ahead) const {
    constexpr int lines = ceilTo(S::width * V::cell, cacheLine) / cacheLine;
    const char *first =
        cellAhead<V, S::rank>(view_.at(Index(place.x) * V::cell, place.y + place.warpRow, place.z), view_, ahead);
#pragma unroll
    for (int pass = 0; pass < lines * P::rows * S::mostSteps; pass += lanes) {
      int line = pass + place.lane, column = line % lines * cacheLine, row = line / lines, plane = 0;
      if constexpr (S::rank == 3) plane = row / P::rows, row %= P::rows;
      if (column < place.end * V::cell && row < rows && plane < place.planes)
        prefetch(first + column + row * view_.row + plane * view_.plane);
    }
  }

  MAPS_DEVICE void begin() {}

  /// Each tap loads the whole aligned piece around it, and the compiler merges the loads of one piece.
  template <class T> MAPS_DEVICE T get(int p, int dx, int dy, int dz) const {
    const char *row = own_ + (P::row(p) + dy) * pitch_ + dz * planePitch_;
    if constexpr (P::columns == 1) {
      return at<T>(row + dx);
    } else {
      constexpr int width = widestAccess(P::columns * V::cell);
      int offset = P::column(p) * V::cell + dx, start = floorTo(offset, width);
      Registers<width> piece;
      piece.load(row + start);
      return piece.template get<T>(offset - start);
    }
  }

  MAPS_DEVICE void end(const P &, const Place &) { own_ += S::rank == 3 ? planePitch_ : P::rows * pitch_; }

private:
  /// Warps take turns at rows, and copy only the bytes that the interior's points read.
  template <int Unit, bool Shifted>
  MAPS_DEVICE void copy(char *tile, const Staging &staging, const Place &place) const {
    // Columns count from this lane's first piece.
    int own = staging.start() + place.lane * Unit;
    int first = place.first * V::cell + staging.left - own, end = (place.end - 1) * V::cell + staging.right - own;
#pragma unroll 1
    for (int plane = 0; plane < (S::rank == 3 ? place.planes + staging.extraPlanes : 1); ++plane) {
      const char *source = view_.at(Index(place.x) * V::cell + own, place.y + staging.top + place.warp,
                                    S::rank == 3 ? place.z + staging.front + plane : 0);
      CopyTarget target(tile + plane * planePitch_ + place.warp * pitch_ + place.lane * Unit);
#pragma unroll(Shifted ? 4 : 1)
      for (int row = place.warp; row < place.rows + staging.extraRows; row += S::warps) {
        unsigned past = Shifted ? reinterpret_cast<uintptr_t>(source) % 4 : 0;
#pragma unroll(V::fixed ? 16 : 1)
        for (int column = 0; column < pitch_; column += lanes * Unit) {
          if (column + Unit <= first || column >= end) continue;
          const char *from = source - past + column;
          if constexpr (Shifted)
            at<uint32_t>(target.pointer() + column) =
                __funnelshift_r(__ldg(&at<uint32_t>(from)), __ldg(&at<uint32_t>(from + 4)), past * 8);
          else
            target.copy<Unit>(column, from);
        }
        target.advance(S::warps * pitch_);
        source += S::warps * view_.row;
      }
    }
  }

  const Rows &view_;
  const char *own_;
  int pitch_, planePitch_;
};

template <class V, class S> class TiledOutput : public Cells<V, typename S::Patch> {
  using P = typename S::Patch;
  static constexpr int rowBytes = P::columns * V::cell, width = P::columns == 1 ? V::alignment : widestAccess(rowBytes);
  /// Rows that are not aligned go back through shared memory, so that a warp still stores runs of words.
  static constexpr bool realigns = V::dense && P::columns > 1 && width >= 4;
  static constexpr int pitch = lanes * rowBytes + 16;

public:
  static Index sharedBytes(const Staging &staging, S) {
    return realigns && staging.alignment < width ? S::warps * P::rows * pitch : 0;
  }

  MAPS_DEVICE TiledOutput(const Rows &view, const Staging &staging, const Place &place)
      : view_(view), staging_(staging), row_(view.at(Index(place.x) * V::cell, place.y + place.warpRow, place.z)) {}

  MAPS_DEVICE void fetchAhead(const Place &, int, int2) const {}
  MAPS_DEVICE void begin() { this->clear(); }

  MAPS_DEVICE void end(const P &patch, const Place &place) {
    if (staging_.alignment >= width || P::columns == 1) {
      if (patch.any()) this->template store<width>(patch, row_ + place.lane * rowBytes, view_);
    } else if constexpr (realigns) {
      realign(place);
    } else {
      if (patch.any()) this->template store<V::alignment>(patch, row_ + place.lane * rowBytes, view_);
    }
    row_ += S::rank == 3 ? view_.plane : P::rows * view_.row;
  }

private:
  MAPS_DEVICE void realign(const Place &place) const {
    char *shared = sharedMemory() + staging_.offset + place.warp * P::rows * pitch, *target = row_;
#pragma unroll
    for (int row = 0; row < P::rows; ++row)
#pragma unroll
      for (int start = 0; start < rowBytes; start += width)
        this->rows[row].template store<width>(shared + row * pitch + place.lane * rowBytes, start);
    __syncwarp();
    if (place.first == 0 && place.end == S::width)
      copyOut(target, shared, 0, S::width * V::cell, place.lane);
    else
      copyOut(target, shared, place.first * V::cell, place.end * V::cell, place.lane);
    if constexpr (S::mostSteps > 1) __syncwarp();
  }

  /// Copies the bytes [first, end) of each row.
  MAPS_DEVICE void copyOut(char *target, const char *shared, int first, int end, int lane) const {
#pragma unroll
    for (int row = 0; row < P::rows; ++row, target += view_.row, shared += pitch) {
      // The bytes before the row's first whole word.
      int odd = V::alignment >= 4 ? 0 : int(-reinterpret_cast<uintptr_t>(target) % 4);
#pragma unroll
      for (int pass = 0; pass < rowBytes / 4; ++pass) {
        int word = (pass * lanes + lane) * 4;
        if (word + odd < first || word + odd + 4 > end) continue;
        uint32_t value = at<uint32_t>(shared + word);
        if constexpr (V::alignment < 4) value = __funnelshift_r(value, at<uint32_t>(shared + word + 4), odd * 8);
        at<uint32_t>(target + word + odd) = value;
      }
      if constexpr (V::alignment < 4) {
        // Up to three bytes are left at each end.
        int head = ceilTo(first - odd, 4) + odd, tail = floorTo(end - odd, 4) + odd;
        int byte = lane < 4 ? first + lane : max(head, tail) + lane - 4;
        if (byte < (lane < 4 ? min(head, end) : end)) target[byte] = shared[byte];
      }
    }
  }

  const Rows &view_;
  const Staging &staging_;
  char *row_;
};

} // namespace device

/// Each thread computes X by Y points at a time, up to `Steps` times over. Any alignment will do.
template <int X, int Y, int Threads, int Steps, bool Fetches = true> struct SharedTile {
  static constexpr const char *name = "shared-memory tile";
  static constexpr int threads = Threads, residents = 0;
  template <class Interior> using Shape = device::TileShape<Interior::rank, X, Y, Threads / device::lanes, Steps>;
  template <class Interior, class V>
  using Part =
      std::conditional_t<V::output, device::TiledOutput<V, Shape<Interior>>, device::TiledInput<V, Shape<Interior>>>;

  template <class Interior> struct Layout {
    device::Staging views[Interior::Views::size];
  };

  /// Returns the number of tiles, or 0 where the schedule does not suit the launch.
  template <class Interior, class... Views>
  static Index arrange(Plan &plan, device::Work<Interior, SharedTile> &work, std::size_t &sharedBytes, List<Views...>) {
    using S = Shape<Interior>;
    plan.fold(S::width);
    plan.roundDown(Y, 1);
    // Most lanes would idle in a narrow grid.
    if (plan.interior().empty() || plan.interior().extent(0) * 8 < S::width) return 0;
    Index column = plan.firstColumn(32), used = 0;
    S shape{work.tiling.steps = plan.stepsFor(X * Y, 4096, Steps)};
    // A window light enough to stream runs no faster from a tile one plane deep than it does untiled.
    if (S::rank == 3 && Interior::Schedules::size > 1 && shape.steps == 1 && Steps > 1) return 0;
    if (!(place<Part<Interior, Views>>(plan, shape, Views::number, column, work.layout.views[Views::number], used) &&
          ...))
      return 0;
    sharedBytes = std::size_t(used);
    return work.tiling.cut(plan, column, S::width, shape.height(), shape.depth());
  }

  template <class Interior, class... Views>
  static MAPS_DEVICE void run(const device::Work<Interior, SharedTile> &work, int3 tile, List<Views...>) {
    using S = Shape<Interior>;
    const device::Tiling &tiling = work.tiling;
    S shape{tiling.steps};
    device::Place place;
    place.x = tile.x * S::width, place.y = tile.y * shape.height(), place.z = tile.z * shape.depth();
    place.first = max(tiling.first - place.x, 0), place.end = min(tiling.end[0] - place.x, S::width);
    place.rows = min(tiling.end[1] - place.y, shape.height());
    place.planes = S::rank == 3 ? min(tiling.end[2] - place.z, shape.depth()) : 1;
    place.lane = int(threadIdx.x % device::lanes), place.warp = int(threadIdx.x / device::lanes);
    place.height = shape.height(), place.warpRow = place.warp * shape.warpRows();
    compute(work, place, Part<Interior, Views>(work.views[Views::number], work.layout.views[Views::number], place)...);
  }

private:
  /// Gives a view the shared memory after the first `used` bytes. Fails where a run-time reach is out of all
  /// proportion.
  template <class Part, class S>
  static bool place(const Plan &plan, S shape, int number, Index column, device::Staging &staging, Index &used) {
    const Box &reach = plan[number].reach;
    for (int axis = 0; axis < maxRank; ++axis)
      if (reach.lo[axis] < -(1 << 14) || reach.hi[axis] > 1 << 14) return false;
    staging = {int(used),
               int(reach.lo[0]),
               int(reach.hi[0]),
               int(reach.lo[1]),
               int(reach.extent(1) - 1),
               int(reach.lo[2]),
               int(reach.extent(2) - 1),
               int(plan.alignmentAt(number, column))};
    used += Part::sharedBytes(staging, shape);
    return true;
  }

  template <class Interior, class... Parts>
  static MAPS_DEVICE void compute(const device::Work<Interior, SharedTile> &work, const device::Place &place,
                                  Parts &&...parts) {
    using S = Shape<Interior>;
    S shape{work.tiling.steps};
    int y = place.y + place.warpRow, rows = min(place.rows - place.warpRow, shape.warpRows());
    if constexpr (Fetches) {
      int2 ahead = work.tiling.template ahead<S::rank>(y, place.z, rows, shape.depth());
      (parts.fetchAhead(place, rows, ahead), ...);
    }
    device::awaitCopies();
    __syncthreads();
    if (rows <= 0) return;
    auto patch = work.tiling.template patchAt<typename S::Patch, S::rank>(place.x + place.lane * X, y, place.z);
    int step = 0;
#pragma unroll 1
    do {
      (parts.begin(), ...);
      if (Interior::speculable || patch.any()) work.stage.compute(patch, parts...);
      (parts.end(patch, place), ...);
      (S::rank == 3 ? patch.z0 : patch.y0) += S::rank == 3 ? 1 : Y;
    } while (Steps > 1 && ++step < (S::rank == 3 ? place.planes : rows / Y));
  }
};

} // namespace maps
