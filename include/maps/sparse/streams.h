// How a body reads the arrays that have an element for each edge, and how a warp brings those to shared memory.
#pragma once

#include "maps/device/views.h"
#include "maps/sparse/layout.h"

#include <type_traits>

namespace maps::sparse {

template <int Number, int Stride> struct Stream {
  static constexpr int number = Number, stride = Stride;
};

/// The source's `element`, which lies `Offset` bytes into the row's edge number `step` in a stream.
template <int Number, int Offset, class Reader, class T>
MAPS_DEVICE T streamed(const Reader &reader, int step, const T &element) {
  return reader.template read<Number, Offset>(step, element);
}

MAPS_DEVICE int lane() { return int(threadIdx.x % lanes); }

MAPS_DEVICE int mostOfLanes(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0u, value);
#else
  for (int distance = 1; distance < lanes; distance *= 2) value = max(value, __shfl_xor_sync(~0u, value, distance));
  return value;
#endif
}

/// Reads memory, as the source does.
struct InPlace {
  template <int, int, class T> MAPS_DEVICE T read(int, const T &element) const { return element; }
};

/// The same where a warp reads neighbouring edges, so that no cache need keep them.
struct Passing {
  template <int, int, class T> MAPS_DEVICE T read(int, const T &element) const {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4)
      return __ldcs(&element);
    else
      return element;
  }
};

/// Reads a warp's shared memory. If `Narrow`, that has only the low halves of stream 0.
template <class Streams, bool Narrow = false> class Staged;

template <class... Streams, bool Narrow> class Staged<List<Streams...>, Narrow> {
public:
  MAPS_DEVICE Staged(const Layout &layout, char *shared, int least = 0)
      : layout_(layout), shared_(shared), least_(least) {}

  /// Copies the `count` edges from `first`. This lane's row starts `start` edges into them.
  MAPS_DEVICE void copySpan(Index first, int count, int start) {
    __syncwarp();
    (copy<Streams::number, lanes>(first, count, 0), ...);
    (aim<Streams::number>(first, 0, start), ...);
    await();
  }

  /// Copies the steps [step, step + count) of each lane's row, which starts at the edge `first`.
  MAPS_DEVICE void copySegments(Index first, int step, int count) {
    constexpr int team = 8;
    __syncwarp();
#pragma unroll 2
    for (int row = lane() / team; row < lanes; row += lanes / team) {
      const Index theirFirst = __shfl_sync(~0u, first + step, row);
      if (const int theirCount = __shfl_sync(~0u, count, row); theirCount > 0)
        (copy<Streams::number, team>(theirFirst, theirCount, row * layout_.streams[Streams::number].pitch), ...);
    }
    (aim<Streams::number>(first + step, lane() * layout_.streams[Streams::number].pitch, -step), ...);
    await();
  }

  template <int Number, int Offset, class T> MAPS_DEVICE T read(int step, const T &) const {
    const char *element = shared_ + (rows_[Number] + unsigned(step) * strideOf<Number> + Offset);
    if constexpr (Narrow && Number == 0)
      return T(least_ + uint16_t(at<uint16_t>(element) - unsigned(least_)));
    else
      return at<T>(element);
  }

private:
  template <int Number>
  static constexpr int strideOf = Narrow && Number == 0 ? 2 : ((Streams::number == Number ? Streams::stride : 0) + ...);

  template <int Number> MAPS_DEVICE uintptr_t addressOf(Index edge) const {
    if constexpr (Narrow && Number == 0) return uintptr_t(layout_.narrowed.halves + (edge - layout_.lo));
    return layout_.streams[Number].origin + edge * strideOf<Number>;
  }

  /// `Team` neighbouring lanes copy together.
  template <int Number, int Team> MAPS_DEVICE void copy(Index first, int count, int place) const {
    const uintptr_t address = addressOf<Number>(first);
    const int skipped = int(address % unit), bytes = skipped + count * strideOf<Number>;
    const device::CopyTarget target(shared_ + layout_.streams[Number].offset + place);
#pragma unroll 1
    for (int offset = lane() % Team * unit; offset < bytes; offset += Team * unit)
      target.copy<unit>(offset, reinterpret_cast<const char *>(address - skipped) + offset);
  }

  /// Step 0 of this lane's row lies `start` edges after `first`, which was copied to `place`.
  template <int Number> MAPS_DEVICE void aim(Index first, int place, int start) {
    rows_[Number] = layout_.streams[Number].offset + place + unsigned(addressOf<Number>(first) % unit) +
                    unsigned(start) * strideOf<Number>;
  }

  static MAPS_DEVICE void await() {
    device::awaitCopies();
    __syncwarp();
  }

  const Layout &layout_;
  char *shared_;
  int least_;
  unsigned rows_[sizeof...(Streams)];
};

/// Makes Layout::narrowed from the indices in stream 0. A warp takes a group at a time.
template <class T> __global__ void __launch_bounds__(blockThreads) narrow(const __grid_constant__ Layout layout) {
  constexpr int each = Narrowed::group / lanes;
  const T *indices = reinterpret_cast<const T *>(layout.streams[0].origin) + layout.lo;
  const Index count = layout.hi - layout.lo, group = (Index(blockIdx.x) * blockThreads + threadIdx.x) / lanes;
  const Index first = group * Narrowed::group + lane();
  if (first - lane() >= count) return;
  T values[each];
#pragma unroll
  for (int k = 0; k < each; ++k) values[k] = indices[min(first + k * lanes, count - 1)];
  int least = INT32_MAX, most = INT32_MIN;
#pragma unroll
  for (T value : values) {
    const bool fits = value == int(value);
    least = min(least, fits ? int(value) : INT32_MIN), most = max(most, fits ? int(value) : INT32_MAX);
  }
  least = ~mostOfLanes(~least), most = mostOfLanes(most);
  if (lane() == 0) layout.narrowed.ranges[group] = {least, most};
  if (Index(most) - least > UINT16_MAX) return;
#pragma unroll
  for (int k = 0; k < each; ++k) layout.narrowed.halves[first + k * lanes] = uint16_t(values[k]);
}

} // namespace maps::sparse
