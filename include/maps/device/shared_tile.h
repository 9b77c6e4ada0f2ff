// Shared-memory tiles. A block copies the window around its points into shared memory, where rows are aligned whatever
// their pitch in the array, and each thread computes a patch from there with wide loads. A warp spans the tile's width.
#pragma once

#include "maps/device/grid.h"

namespace maps {
namespace device {

inline constexpr int lanes = 32;

/// Where a view's tile lies in shared memory.
struct Staging {
  int offset;
  /// The reach, as in `Reach`, with its rows and planes counted.
  int left, right, top, extraRows, front, planes;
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
  /// Its columns in [first, end) and its first `rows` rows are in the interior.
  int first, end, rows;
  int lane, warp;
};

MAPS_DEVICE char *sharedMemory() {
  extern __shared__ uint4 mapsSharedTiles[];
  return reinterpret_cast<char *>(mapsSharedTiles);
}

template <class V, class P, int Warps> class TiledInput {
public:
  MAPS_DEVICE TiledInput(const Rows &view, const Staging &given, const Place &place) {
    // What is known here is folded into the instructions.
    Staging staging = V::fixed ? Staging{V::number == 0 ? 0 : given.offset,
                                         V::left,
                                         V::right,
                                         V::top,
                                         V::bottom - V::top - 1,
                                         V::front,
                                         V::back - V::front,
                                         given.alignment}
                               : given;
    pitch_ = staging.pitch(lanes * P::columns, V::cell);
    planePitch_ = pitch_ * (Warps * P::rows + staging.extraRows);
    char *tile = sharedMemory() + staging.offset;
    own_ = tile - staging.start() + place.lane * P::columns * V::cell + (place.warp * P::rows - staging.top) * pitch_ -
           staging.front * planePitch_;
    for (int plane = 0; plane < staging.planes; ++plane) {
      const char *source = view.at(Index(place.x) * V::cell + staging.start(), place.y + staging.top + place.warp,
                                   place.z + staging.front + plane);
      char *target = tile + plane * planePitch_ + place.warp * pitch_;
      if (staging.alignment >= 16)
        copy<16, false>(target, source, view.row, staging, place);
      else if (V::alignment >= 4 || staging.alignment >= 4)
        copy<4, false>(target, source, view.row, staging, place);
      else if constexpr (V::alignment < 4)
        copy<4, true>(target, source, view.row, staging, place);
    }
  }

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

  static MAPS_DEVICE bool needsShared(const Staging &) { return false; }
  MAPS_DEVICE void end(const P &, const Rows &, const Staging &, const Place &) const {}

private:
  /// Each warp copies every Warps-th row, and only the bytes that the interior's points read.
  template <int Unit, bool Shifted>
  MAPS_DEVICE void copy(char *target, const char *source, Index stride, const Staging &staging,
                        const Place &place) const {
    int first = place.first * V::cell + staging.left - staging.start();
    int end = (place.end - 1) * V::cell + staging.right - staging.start();
    int rows = place.rows + staging.extraRows - place.warp, mostRows = Warps * P::rows + staging.extraRows;
#pragma unroll(V::fixed ? 8 : 1)
    for (int pass = 0; pass < pitch_; pass += lanes * Unit) {
      int column = pass + place.lane * Unit;
      if (column + Unit <= first || column >= end) continue;
      const char *from = source + column;
#pragma unroll(V::fixed ? 16 : 4)
      for (int row = 0; row < mostRows; row += Warps, from += Warps * stride) {
        char *to = target + row * pitch_ + column;
        if (row >= rows) continue;
        if constexpr (Shifted) {
          unsigned past = reinterpret_cast<uintptr_t>(from) % 4;
          at<uint32_t>(to) =
              __funnelshift_r(__ldg(&at<uint32_t>(from - past)), __ldg(&at<uint32_t>(from - past + 4)), past * 8);
        } else {
          copyAsync<Unit>(to, from);
        }
      }
    }
  }

  const char *own_;
  int pitch_, planePitch_;
};

template <class V, class P, int Warps> class TiledOutput : public Cells<V, P> {
  using Base = Cells<V, P>;
  static constexpr int width = P::columns == 1 ? V::alignment : widestAccess(Base::rowBytes);
  /// Rows that are not aligned go back through shared memory, so that a warp still stores whole runs of words.
  static constexpr bool realigns = V::dense && P::columns > 1 && width >= 4;
  static constexpr int pitch = lanes * Base::rowBytes + 16;

public:
  static constexpr int sharedBytes = realigns ? Warps * P::rows * pitch : 0;

  MAPS_DEVICE TiledOutput(const Rows &, const Staging &, const Place &) { this->clear(); }

  static MAPS_HOST_DEVICE bool needsShared(const Staging &staging) { return realigns && staging.alignment < width; }

  MAPS_DEVICE void end(const P &patch, const Rows &view, const Staging &staging, const Place &place) const {
    if (place.warp * P::rows >= place.rows) return;
    char *row = view.at(Index(place.x) * V::cell, place.y + place.warp * P::rows, place.z);
    if (needsShared(staging)) {
      if constexpr (realigns)
        realign(row, view.row, sharedMemory() + staging.offset + place.warp * P::rows * pitch, place);
    } else if (patch.end > 0 && patch.first < P::columns) {
      if (realigns || staging.alignment >= width)
        this->template store<width>(patch, row + place.lane * Base::rowBytes, view);
      else
        this->template store<V::alignment>(patch, row + place.lane * Base::rowBytes, view);
    }
  }

private:
  MAPS_DEVICE void realign(char *target, Index stride, char *shared, const Place &place) const {
#pragma unroll
    for (int row = 0; row < P::rows; ++row)
#pragma unroll
      for (int start = 0; start < Base::rowBytes; start += width)
        this->rows[row].template store<width>(shared + row * pitch + place.lane * Base::rowBytes, start);
    __syncwarp();
    int first = place.first * V::cell, end = place.end * V::cell;
#pragma unroll
    for (int row = 0; row < P::rows; ++row, target += stride, shared += pitch) {
      int skip = V::alignment >= 4 ? 0 : int(-reinterpret_cast<uintptr_t>(target) % 4);
#pragma unroll
      for (int pass = 0; pass < Base::rowBytes / 4; ++pass) {
        int word = (pass * lanes + place.lane) * 4;
        if (word + skip < first || word + skip + 4 > end) continue;
        uint32_t value = at<uint32_t>(shared + word);
        if constexpr (V::alignment < 4) value = __funnelshift_r(value, at<uint32_t>(shared + word + 4), skip * 8);
        at<uint32_t>(target + word + skip) = value;
      }
      if constexpr (V::alignment < 4) {
        // Up to three bytes are left at each end.
        int head = ceilTo(first - skip, 4) + skip, tail = floorTo(end - skip, 4) + skip;
        int byte = place.lane < 4 ? first + place.lane : max(head, tail) + place.lane - 4;
        if (byte < (place.lane < 4 ? min(head, end) : end)) target[byte] = shared[byte];
      }
    }
  }
};

} // namespace device

/// Each thread computes X by Y points. Any alignment will do.
template <int X, int Y, int Threads, int Residents = 1> struct SharedTile {
  static constexpr const char *name = "shared-memory tile";
  static constexpr int threads = Threads, residents = Residents;
  static constexpr int warps = Threads / device::lanes, width = device::lanes * X, height = warps * Y;
  using Patch = device::Patch<X, Y, 1>;
  template <class V>
  using Part = std::conditional_t<V::output, device::TiledOutput<V, Patch, warps>, device::TiledInput<V, Patch, warps>>;

  template <class Interior> struct Layout {
    device::Staging views[Interior::Views::size];
  };

  /// Returns the number of tiles, or 0 where the schedule does not suit the launch.
  template <class Interior, class... Views>
  static Index arrange(Plan &plan, device::Work<Interior, SharedTile> &work, std::size_t &sharedBytes, List<Views...>) {
    plan.fold(width);
    plan.roundDown(Y, 1);
    // Most lanes would idle in a narrow grid.
    if (plan.interior().empty() || plan.interior().extent(0) * 8 < width) return 0;
    Index column = plan.firstColumn(32), inputBytes = 0, outputBytes = 0;
    if (!(place<Views>(plan, column, work.layout.views[Views::number], Views::output ? outputBytes : inputBytes) &&
          ...))
      return 0;
    // Outputs reuse the inputs' memory.
    sharedBytes = std::size_t(inputBytes > outputBytes ? inputBytes : outputBytes);
    return work.tiling.cut(plan, column, width, height, 1);
  }

  template <class Interior, class... Views>
  static MAPS_DEVICE void run(const device::Work<Interior, SharedTile> &work, int3 tile, List<Views...> views) {
    const device::Tiling &tiling = work.tiling;
    int x = tile.x * width, y = tile.y * height;
    device::Place place{x,
                        y,
                        tile.z,
                        max(tiling.first - x, 0),
                        min(tiling.end[0] - x, width),
                        min(tiling.end[1] - y, height),
                        int(threadIdx.x % device::lanes),
                        int(threadIdx.x / device::lanes)};
    finish(work, place, views, Part<Views>(work.views[Views::number], work.layout.views[Views::number], place)...);
  }

private:
  /// Gives a view the next `used` bytes of shared memory. Fails where a run-time reach is out of all proportion.
  template <class V> static bool place(const Plan &plan, Index column, device::Staging &staging, Index &used) {
    const Box &reach = plan[V::number].reach;
    for (int axis = 0; axis < maxRank; ++axis)
      if (reach.lo[axis] < -(1 << 15) || reach.hi[axis] > 1 << 15) return false;
    staging = {int(used),
               int(reach.lo[0]),
               int(reach.hi[0]),
               int(reach.lo[1]),
               int(reach.extent(1) - 1),
               int(reach.lo[2]),
               int(reach.extent(2)),
               int(plan.alignmentAt(V::number, column))};
    if constexpr (V::output)
      used += Part<V>::needsShared(staging) ? Part<V>::sharedBytes : 0;
    else
      used += Index(staging.pitch(width, V::cell)) * (height + staging.extraRows) * staging.planes;
    return true;
  }

  template <class Interior, class... Views>
  static MAPS_DEVICE void finish(const device::Work<Interior, SharedTile> &work, const device::Place &place,
                                 List<Views...>, Part<Views> &&...parts) {
    device::awaitCopies();
    __syncthreads();
    Patch patch = work.tiling.template patchAt<Patch, Interior::rank>(place.x + place.lane * X,
                                                                      place.y + place.warp * Y, place.z);
    if (place.warp * Y < place.rows && patch.end > 0 && patch.first < X) work.stage.compute(patch, parts...);
    if ((Part<Views>::needsShared(work.layout.views[Views::number]) || ...)) __syncthreads();
    (parts.end(patch, work.views[Views::number], work.layout.views[Views::number], place), ...);
  }
};

} // namespace maps
