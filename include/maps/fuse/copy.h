// A copy between buffers, written as generated code would write a kernel that copies cells of `Cell` bytes.
#pragma once

#include "maps/device/views.h"
#include "maps/fuse/outline.h"

namespace maps::fuse {

template <int Cell> struct CopyCells : CopyStage {
  static constexpr int rank = 1, unit = (Cell | 4) & -(Cell | 4);
  static constexpr bool speculable = true;
  using Unit = std::conditional_t<unit == 4, uint32_t, std::conditional_t<unit == 2, uint16_t, uint8_t>>;
  using Views = List<Input<0, Cell, unit, Reach<0, Cell, 0, 1, 0, 1>>, Output<1, Cell, unit, unit, true>>;

  FixedArray<void *, 2> arrays() { return {&from, &to}; }
  void bound(Domain &domain) const {
    domain.restrict(terms::px <= bytes / Cell - 1);
    domain.requireShape(bytes % Cell == 0 &&
                        (reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % unit == 0);
  }
  void describe(Plan &plan) const {
    plan.view(0, 0, from, Cell * terms::px);
    plan.view(1, 1, to, Cell * terms::px);
  }

  template <class Tile, class Source, class Target>
  MAPS_DEVICE void compute(const Tile &, const Source &source, Target &target) const {
#pragma unroll
    for (int index = 0; index < Tile::points * Cell / unit; ++index)
      put(target, index / (Cell / unit), index % (Cell / unit),
          tap<Unit>(source, index / (Cell / unit), index % (Cell / unit)));
  }

  template <class Tile, class Source, class Target>
  MAPS_DEVICE void computeBits(const Tile &, const Source &source, Target &target) const {
#pragma unroll
    for (int p = 0; p < Tile::points; ++p) put(target, p, 0, tap<uint32_t>(source, p, 0));
  }
};

template <int Cell> struct Copy : CopyCells<Cell> {
  static constexpr int accesses = 2, stores = 1, planes = 1;
  using Versions = List<Version<CopyCells<Cell>, 0, 0, true, 0>>;
  static constexpr bool keepsBits = true, copies = true, ignoresPlace = true, onlyLoadsSome = false;
  using typename CopyCells<Cell>::Unit;

  template <class Memory> MAPS_DEVICE void point(Memory &memory, int px, int, int) const {
#pragma unroll 1
    for (Index byte = Index(px) * Cell; byte < Index(px + 1) * Cell; byte += sizeof(Unit))
      memory.store(1, &at<Unit>(this->to + byte), memory.load(0, &at<Unit>(this->from + byte)));
  }

  void trace(Tracer &tracer) const {
    tracer.add(tracer.touch.read(0, {}).at(Cell * terms::px, Cell), 1);
    tracer.add(tracer.touch.write(1, {}).at(Cell * terms::px, Cell), 1);
    tracer.array(0, 0, false, false, -1);
    tracer.array(1, 0, false, false, -1);
  }
  bool hasOutlineOf(const CopyStage &other) const {
    return this->to == other.to && this->from == other.from && aimsAs(other, 0);
  }
  bool aimsAs(const CopyStage &other, unsigned) const { return this->bytes == other.bytes; }
};

} // namespace maps::fuse
