// The schedule for loops that sweep an axis: a block stages chunks of steps in shared memory while it computes earlier
// ones, and each thread takes its points through every step in the source's order.
#pragma once

#include "maps/device/strand.h"

#include <utility>

namespace maps {
namespace device {

/// A warp is 8 by 4 lanes in a tile that has rows, and else 32 by 1. A thread's columns are a warp's width apart, so
/// that its own loads and stores coalesce. Shared memory holds them side by side, so that one load reads several.
template <int X, int Y, bool HasRows> struct SweepPlaces {
  static constexpr int lanes = HasRows ? 8 : 32, columnRun = HasRows ? least(X, 4) : 1, rowRun = least(Y, 4);
  static MAPS_DEVICE int column(int index) { return index * lanes; }
  static MAPS_DEVICE int row(int index) { return index / rowRun * 4 * rowRun + index % rowRun; }
  /// The column that a slot of shared memory holds. This permutes bits, so it distributes over sums that share none.
  static MAPS_DEVICE unsigned columnAt(unsigned slot) {
    constexpr unsigned group = lanes * columnRun;
    return slot / group * group + slot % group / columnRun + slot % columnRun * lanes;
  }
};

/// One step of a strand, for a thread's points. Point p has element p / Period % Count.
template <class Element, int Count, int Period> struct Fragment {
  Element elements[Count];
  template <class T> MAPS_DEVICE T get(int p, int, int, int) const { return elements[p / Period % Count]; }
};

/// Loads `Count` elements that are adjacent and aligned as a whole.
template <int Count, class T> MAPS_DEVICE void loadRun(T *to, const char *from) {
  constexpr int width = widestAccess(Count * sizeof(T)), each = width / sizeof(T);
#pragma unroll
  for (int first = 0; first < Count; first += each) {
    Registers<width> piece;
    piece.load(from + first * sizeof(T));
#pragma unroll
    for (int index = 0; index < each; ++index) to[first + index] = piece.template get<T>(index * sizeof(T));
  }
}

} // namespace device

/// A tile of `Width` by `Height` points, X by Y of them for each thread. Threads that are left over only copy.
/// A chunk is `Depth` steps, and `Unroll` of them run without a branch. `Speed` is as in TileShape.
template <int Axis, int Width, int Height, int X, int Y, int Threads, int Residents, int Depth, int Unroll, int Speed>
class Sweep : public device::Points<Axis, X, Y, device::SweepPlaces<X, Y, (Height > 1)>> {
  using Places = device::SweepPlaces<X, Y, (Height > 1)>;
  static constexpr int buffers = 3, workers = Width / X * (Height / Y), warps = Threads / 32;

  template <class S> static constexpr int sizeOf = sizeof(typename S::Element);
  template <class S> static constexpr int extentOf = S::axis == 0 ? Width : Height;
  template <class S> static constexpr int runOf = S::axis == 0 ? Places::columnRun : Places::rowRun;
  /// The padding spreads the steps of a run over all banks.
  template <class S> static constexpr int pitchOf = (extentOf<S> + runOf<S>)*sizeOf<S>;

  /// A buffer starts with a record of the common strands for each step. A plane of steps by slots follows for each of
  /// the others. The common strands come first in the list, the widest first.
  template <class... S> struct Layout {
    static constexpr int fields = (0 + ... + (S::axis == common ? sizeOf<S> : 0));
    static constexpr int piece = fields > 8 ? 16 : fields > 4 ? 8 : 4;
    /// An odd number of pieces, so that neighbouring records start in different banks.
    static constexpr int record = fields == 0 ? 0 : (device::ceilTo(fields, piece) / piece | 1) * piece;

    /// Of a field in the record, or of a plane in the buffer; for the number after the last, the buffer's size.
    static MAPS_HOST_DEVICE constexpr int offsetOf(int number) {
      int index = 0, field = 0, plane = device::ceilTo(Depth * record, 16);
      bool isField = false;
      ((isField |= index == number && S::axis == common, field += index < number && S::axis == common ? sizeOf<S> : 0,
        plane += index++ < number && S::axis != common ? device::ceilTo(Depth * pitchOf<S>, 16) : 0),
       ...);
      return isField ? field : plane;
    }
  };

public:
  static constexpr int axis = Axis, width = Width, height = Height, threads = Threads, residents = Residents;
  static constexpr TileShape shape{Axis, Width, Height, Depth, Speed, 25};
  static constexpr const char *name = Height > 1 ? "staged sweep, in tiles" : "staged sweep, in lines";

  template <class... S> static int sharedBytes(Index steps, List<S...>) {
    return Layout<S...>::offsetOf(sizeof...(S)) * int(std::min<Index>(buffers, (steps + Depth - 1) / Depth));
  }

  MAPS_DEVICE explicit Sweep(const device::Corner<Axis> &corner) {
    const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    this->corner = corner;
    if constexpr (Height == 1) {
      this->column = columnSlot_ = warp * 32 * X + lane;
      this->row = 0;
    } else {
      // With lanes in Z order, pairs of them share each wide load from shared memory, which halves its cost.
      constexpr int across = Width / X / 8;
      const unsigned x = (lane >> 1 & 1) | (lane >> 2 & 6), y = (lane & 1) | (lane >> 1 & 2);
      this->column = warp % across * 8 * X + x;
      columnSlot_ = warp % across * 8 * X + x * Places::columnRun;
      this->row = warp / across * 4 * Y + y * Places::rowRun;
    }
  }

  /// Calls body(step, fragments...) for each step, unless no thread of the block `wants` that.
  template <class Body, class... S>
  MAPS_DEVICE void sweep(int steps, bool wants, Body body, const S &...strands) const {
    // The barrier also ends the block's earlier stores, and its reads of the buffers.
    if (__syncthreads_or(wants)) run(steps, body, std::index_sequence_for<S...>(), strands...);
  }

private:
  /// How a block copies a plane. A warp copies `Steps` steps of 32 / `Steps` slots at a time. Warps spread across the
  /// way in which elements are adjacent, so that most of a thread's copies lie at constant distances.
  template <class S, int Steps> struct Copiers {
    static constexpr int steps = Steps, slots = 32 / Steps;
    static constexpr int across = Steps == 1 ? 1 : device::least(warps, extentOf<S> / slots);
    static constexpr int along = device::least(warps / across, Depth / Steps);
    static MAPS_DEVICE bool includeThread() { return across * along == warps || threadIdx.x / 32 < across * along; }
    static MAPS_DEVICE int slot() { return threadIdx.x / 32 % across * slots + threadIdx.x % 32 / Steps; }
    static MAPS_DEVICE int step() { return threadIdx.x / 32 / across * Steps + threadIdx.x % Steps; }
  };

  /// A thread's first element in the next chunk of a plane, and its place in the plane.
  struct Cursor {
    const char *from;
    int to;
  };

  template <class Body, std::size_t... N, class... S>
  MAPS_DEVICE void run(int steps, Body &body, std::index_sequence<N...>, const S &...strands) const {
    using L = Layout<S...>;
    constexpr int bytes = L::offsetOf(sizeof...(S)), ahead = (buffers - 1) * Depth;
    char *const shared = device::sharedMemory();
    Cursor cursors[] = {cursorOf(strands)...};
    int filling = 0;
#pragma unroll 1
    for (int start = -ahead; start < steps; start += Depth) {
      if (start >= 0) {
        device::awaitCopyGroups<buffers - 2>();
        __syncthreads();
      }
      const int first = start + ahead, left = steps - first;
      const device::CopyTarget target(shared + filling);
      auto fetchAll = [&](auto wholeTile, auto wholeChunk) MAPS_INLINE {
        (fetch<decltype(wholeTile)::value, decltype(wholeChunk)::value, L::offsetOf(N), L::record>(strands, cursors[N],
                                                                                                   target, first, left),
         ...);
      };
      // Tiles do without the second case: with it, ptxas picks registers whose banks conflict, which costs 7%.
      if (left >= Depth && isWhole())
        fetchAll(std::true_type(), std::true_type());
      else if (left >= Depth && Height == 1)
        fetchAll(std::false_type(), std::true_type());
      else if (left > 0)
        fetchAll(std::false_type(), std::false_type());
      ((cursors[N].from += Depth * strands.stride), ...);
      device::closeCopyGroup();
      filling = filling == (buffers - 1) * bytes ? 0 : filling + bytes;
      if (start < 0 || (workers < Threads && threadIdx.x >= workers)) continue;

      // The buffer to fill next is the oldest.
      const char *const buffer = shared + filling;
      auto take = [&](int step) MAPS_INLINE {
        uint32_t words[L::record / 4 + 1];
        if constexpr (L::fields > 0)
          device::loadRun<device::ceilTo(L::fields, L::piece) / 4>(words, buffer + step * L::record);
        body(start + step, fragment<S, L::offsetOf(N)>(buffer, words, step)...);
      };
      const int count = min(Depth, steps - start);
      int step = 0;
#pragma unroll 1
      for (; step + Unroll <= count; step += Unroll) {
#pragma unroll
        for (int next = 0; next < Unroll; ++next) take((Unroll == Depth ? 0 : step) + next);
      }
      if constexpr (Unroll > 1) {
#pragma unroll 1
        for (; step < count; ++step) take(step);
      }
    }
  }

  MAPS_DEVICE bool isWhole() const { return this->corner.columns == Width && this->corner.rows == Height; }

  template <class S, int Offset> MAPS_DEVICE auto fragment(const char *buffer, const uint32_t *record, int step) const {
    using T = typename S::Element;
    constexpr int count = S::axis == common ? 1 : S::axis == 0 ? X : Y;
    device::Fragment<T, count, S::axis == 0 ? 1 : X> result;
    if constexpr (S::axis == common) {
      memcpy((void *)result.elements, reinterpret_cast<const char *>(record) + Offset, sizeof(T));
    } else {
      constexpr int lanes = S::axis == 0 ? Places::lanes : 4;
      const char *first = buffer + Offset + step * pitchOf<S> + (S::axis == 0 ? columnSlot_ : this->row) * sizeOf<S>;
#pragma unroll
      for (int index = 0; index < count; index += runOf<S>)
        device::loadRun<runOf<S>>(result.elements + index, first + index * lanes * sizeOf<S>);
    }
    return result;
  }

  template <class S> static MAPS_DEVICE int pointAt(int slot) { return S::axis == 0 ? Places::columnAt(slot) : slot; }

  template <class S, class Use> static MAPS_DEVICE void withCopiers(const S &strand, Use use) {
    if (S::order == Adjacent::Unknown ? llabs(strand.stride) < llabs(strand.strides[S::axis])
                                      : S::order == Adjacent::Steps)
      use(Copiers<S, device::least(32 / runOf<S>, Depth)>());
    else
      use(Copiers<S, 1>());
  }

  template <class S> MAPS_DEVICE Cursor cursorOf(const S &strand) const {
    Cursor cursor{};
    if constexpr (S::axis != common)
      withCopiers(strand, [&](auto copiers) MAPS_INLINE {
        const int slot = copiers.slot(), step = copiers.step();
        cursor = {this->corner.originOf(strand) + step * strand.stride + pointAt<S>(slot) * strand.strides[S::axis],
                  step * pitchOf<S> + slot * sizeOf<S>};
      });
    return cursor;
  }

  /// Starts to copy a chunk of a strand, from step `first`. There are `left` steps from there.
  template <bool WholeTile, bool WholeChunk, int Offset, int Record, class S>
  MAPS_DEVICE void fetch(const S &strand, const Cursor &cursor, device::CopyTarget target, int first, int left) const {
    using T = typename S::Element;
    if constexpr (S::axis == common) {
      target.advance(threadIdx.x * Record);
      const char *from = this->corner.originOf(strand) + (first + int(threadIdx.x)) * strand.stride;
#pragma unroll
      for (int pass = 0; pass < Depth; pass += Threads)
        if (const int step = pass + threadIdx.x; (Depth % Threads == 0 || step < Depth) && (WholeChunk || step < left))
          device::copyElement<T>(target, Offset + pass * Record, from + pass * strand.stride);
    } else {
      target.advance(cursor.to);
      withCopiers(strand, [&](auto copiers) MAPS_INLINE {
        using C = decltype(copiers);
        if (!C::includeThread()) return;
        [[maybe_unused]] const int points =
            (S::axis == 0 ? this->corner.columns : this->corner.rows) - pointAt<S>(C::slot());
        [[maybe_unused]] const int steps = left - C::step();
#pragma unroll
        for (int slot = 0; slot < extentOf<S>; slot += C::across * C::slots) {
          const int point = WholeTile ? pointAt<S>(slot) : min(pointAt<S>(slot), points - 1);
          const char *line = cursor.from + point * strand.strides[S::axis];
#pragma unroll
          for (int step = 0; step < Depth; step += C::along * C::steps)
            if (WholeChunk || step < steps)
              device::copyElement<T>(target, Offset + step * pitchOf<S> + slot * sizeOf<S>,
                                     line + step * strand.stride);
        }
      });
    }
  }

  int columnSlot_;
};

} // namespace maps
