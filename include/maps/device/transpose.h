// The schedule for loads that run across the stores: a block copies a square to shared memory in the order of the
// loads, and computes it in the order of the stores.
#pragma once

#include "maps/device/strand.h"

#include <utility>

namespace maps {
namespace device {

template <int Warps> struct SquarePlaces {
  static MAPS_DEVICE int column(int index) { return index * 32; }
  static MAPS_DEVICE int row(int index) { return index * Warps; }
};

} // namespace device

template <class S, class Jump> struct Jumping : S {
  Jump jump;
};
template <class S, class Jump> MAPS_DEVICE Jumping<S, Jump> jumping(const S &strand, Jump jump) {
  return {strand, jump};
}

/// A tile of `Size` by `Size` points, along x and `Axis`. `Speed` is as in TileShape.
template <int Axis, int Size, int Threads, int Speed>
class Transpose : public device::Points<Axis, Size / 32, Size / (Threads / 32), device::SquarePlaces<Threads / 32>> {
  static constexpr int warps = Threads / 32, across = Size / 32;
  using Places = device::SquarePlaces<warps>;
  /// One more bank puts the elements of a row of points in different ones.
  template <class T> static constexpr int pitchOf = Size * sizeof(T) + device::ceilTo(sizeof(T), 4);
  template <class S> static constexpr int bytesOf = Size * pitchOf<typename S::Element>;

  struct Square {
    const char *origin;
    int column, row;
    template <class T> MAPS_DEVICE T get(int p, int, int, int) const {
      return at<T>(origin + (column + Places::column(p % across)) * pitchOf<T> +
                   (row + Places::row(p / across)) * int(sizeof(T)));
    }
  };

public:
  static constexpr int axis = Axis, width = Size, height = Size, threads = Threads, residents = 1024 / Threads;
  static constexpr TileShape shape{Axis, Size, Size, 1, Speed, 50};
  static constexpr const char *name = "transposed in shared memory";

  template <class... S> static int sharedBytes(Index, List<S...>) { return (0 + ... + bytesOf<S>); }

  MAPS_DEVICE explicit Transpose(const device::Corner<Axis> &corner) {
    this->corner = corner;
    this->column = threadIdx.x % 32, this->row = threadIdx.x / 32;
  }

  /// Calls body(squares...) once they are staged.
  template <class Body, class... S> MAPS_DEVICE void transpose(Body body, const S &...strands) const {
    run(body, std::index_sequence_for<S...>(), strands...);
  }

private:
  template <class Body, std::size_t... N, class... S>
  MAPS_DEVICE void run(Body &body, std::index_sequence<N...>, const S &...strands) const {
    auto origin = [](std::size_t number) { return device::sharedMemory() + (0 + ... + (N < number ? bytesOf<S> : 0)); };
    if (this->corner.columns == Size && this->corner.rows == Size)
      (fetch<true>(strands, origin(N)), ...);
    else
      (fetch<false>(strands, origin(N)), ...);
    device::awaitCopies();
    __syncthreads();
    body(Square{origin(N), this->column, this->row}...);
  }

  template <bool Whole, class S> MAPS_DEVICE void fetch(const S &strand, char *to) const {
    using T = typename S::Element;
    // Here lanes run along rows, and warps along columns.
    const int row = this->column, column = this->row;
    const char *from = this->corner.originOf(strand) + column * strand.strides[0] + row * strand.strides[Axis];
    const device::CopyTarget target(to + column * pitchOf<T> + row * sizeof(T));
    const int (&first)[maxRank] = this->corner.first;
    const char *rows[across];
#pragma unroll
    for (int rowsOn = 0; rowsOn < Size; rowsOn += 32)
      rows[rowsOn / 32] = from + rowsOn * strand.strides[Axis] +
                          strand.jump(first[1] + (Axis == 1) * (row + rowsOn), first[2] + (Axis == 2) * (row + rowsOn));
#pragma unroll
    for (int columnsOn = 0; columnsOn < Size; columnsOn += warps) {
#pragma unroll
      for (int rowsOn = 0; rowsOn < Size; rowsOn += 32)
        if (Whole || (column + columnsOn < this->corner.columns && row + rowsOn < this->corner.rows))
          device::copyElement<T>(target, columnsOn * pitchOf<T> + rowsOn * sizeof(T),
                                 rows[rowsOn / 32] + columnsOn * strand.strides[0]);
    }
  }
};

} // namespace maps
