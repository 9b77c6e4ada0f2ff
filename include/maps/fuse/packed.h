// Windows that hold a bit for each cell, for 2-D rules that keep every cell at 0 or 1. Memory keeps the user's layout.
#pragma once

#include "maps/fuse/march.h"
#include "maps/fuse/tile.h"

namespace maps::fuse {

/// The bits of a word that stand for the columns in [first, end).
MAPS_DEVICE uint32_t bitsIn(int first, int end) {
  return __funnelshift_lc(~0u, 0, max(end, 0)) & ~__funnelshift_lc(~0u, 0, max(first, 0));
}

/// Other threads may be setting the word's other bits.
MAPS_DEVICE void setBits(uint32_t *word, uint32_t mask, uint32_t bits) {
  if (mask & bits) atomicOr(word, mask & bits);
  if (mask & ~bits) atomicAnd(word, ~mask | bits);
}

/// As Mover. A warp takes a row, and its lanes the cells of one word at a time.
template <int Cell> struct PackedMover {
  using Value = std::conditional_t<Cell == 1, uint8_t, std::conditional_t<Cell == 2, uint16_t, uint32_t>>;
  using PackedTile = Tile<2, packedColumns>;

  const Program &program;
  Share share;
  bool strayed = false;

  MAPS_DEVICE void load(const PackedTile &tile, const Slot &slot, const Region<2> &cells, char *base) {
    const int lane = int(threadIdx.x % 32);
    const uint32_t mask = bitsIn(cells.lo[0] - tile.origin[0] - 32 * lane, cells.hi[0] - tile.origin[0] - 32 * lane);
    forEachRow(tile, slot, cells, base, [&](uint32_t *words, const Value *row, uint32_t wanted) {
      uint32_t values[32], any = 0, own = 0;
#pragma unroll
      for (int word = 0; word < 32; ++word) any |= values[word] = wanted >> word & 1 ? row[32 * word] : 0;
#pragma unroll
      for (int word = 0; word < 32; ++word)
        if (uint32_t bits = __ballot_sync(~0u, values[word]); word == lane) own = bits;
      strayed |= any > 1;
      if (mask) setBits(words + lane, mask, own);
    });
  }

  MAPS_DEVICE void store(const PackedTile &tile, const Slot &slot, const Region<2> &cells, char *base) const {
    forEachRow(tile, slot, cells, base, [&](const uint32_t *words, Value *row, uint32_t wanted) {
#pragma unroll
      for (int start = 0; start < 32; start += 4) {
        device::Registers<16> four;
        four.load(reinterpret_cast<const char *>(words + start));
#pragma unroll
        for (int word = start; word < start + 4; ++word)
          if (wanted >> word & 1) row[32 * word] = Value(four.words[word - start] >> threadIdx.x % 32 & 1);
      }
    });
  }

  MAPS_DEVICE void storeChanges(const PackedTile &tile, const Slot &slot, const Region<2> &cells) const {
    forEachRow(tile, slot, cells, slot.rest, [&](const uint32_t *words, const Value *row, uint32_t wanted) {
      for (; wanted; wanted &= wanted - 1) {
        int word = __ffs(wanted) - 1;
        auto now = Value(words[word] >> threadIdx.x % 32 & 1);
        if (now != row[32 * word])
          at<Value>(slot.home + (reinterpret_cast<const char *>(row + 32 * word) - slot.rest)) = now;
      }
    });
  }

private:
  /// Gives `move` a row's words, the lane's cell of the first word, and a bit for each word whose cell is among
  /// `cells`.
  template <class Move>
  MAPS_DEVICE void forEachRow(const PackedTile &tile, const Slot &slot, const Region<2> &cells, char *base,
                              Move move) const {
    if (cells.empty()) return;
    const int x = tile.origin[0] + int(threadIdx.x % 32);
    const uint32_t wanted = bitsIn((cells.lo[0] - x + 31) >> 5, (cells.hi[0] - x + 31) >> 5);
#pragma unroll 1
    for (int y = cells.lo[1] + share.part; y < cells.hi[1]; y += share.parts)
      move(&at<uint32_t>(device::sharedMemory() + slot.shared) + 32 * (y - tile.origin[1]),
           &at<Value>(base + y * slot.row) + x, wanted);
  }
};

/// A tap is the 32 cells from its own on.
template <class V, int Y> struct PackedWindow : Window<Input<0, 4, 4, Reach<-4, 8, V::top, V::bottom, 0, 1>>, 1, Y, 2> {
  using Words = Window<Input<0, 4, 4, Reach<-4, 8, V::top, V::bottom, 0, 1>>, 1, Y, 2>;
  MAPS_DEVICE explicit PackedWindow(char *word) : Words(word, {}) {}

  template <class T> MAPS_DEVICE T get(int p, int offset, int dy, int) const {
    auto word = [&](int dx) { return Words::template get<uint32_t>(p, 4 * dx, dy, 0); };
    int cells = offset / 4;
    return cells == 0  ? word(0)
           : cells > 0 ? __funnelshift_r(word(0), word(1), cells)
                       : __funnelshift_l(word(-1), word(0), -cells);
  }
};

template <int Y> class PackedResults {
public:
  MAPS_DEVICE explicit PackedResults(char *word) : word_(&at<uint32_t>(word) - 32 * Y) {}

  MAPS_DEVICE void begin() { word_ += 32 * Y; }
  MAPS_DEVICE void set(int p, int, uint32_t bits) { rows_[p] = bits; }

  template <bool Ragged, class B> MAPS_DEVICE void end(const B &band) {
    uint32_t mask = bitsIn(band.first, band.end);
#pragma unroll
    for (int row = 0; row < Y; ++row) {
      if (!Ragged && row < band.rows && mask == ~0u) word_[32 * row] = rows_[row];
      if (Ragged && row < band.rows && mask && mask != ~0u) setBits(word_ + 32 * row, mask, rows_[row]);
    }
  }

private:
  uint32_t *word_, rows_[Y];
};

template <int Gates, class Interior, class... Views>
MAPS_DEVICE void marchPacked(const Interior &stage, const Turn &turn, int warp, List<Views...>) {
  constexpr int rows = Gates <= 100 ? tallestBand : 1;
  withShare<packedColumns, rows, 2>(turn, warp, 0, [&](Band<packedColumns, rows, 2> band, int cell) {
    [&](auto &&...parts) {
#pragma unroll 1
      do {
        (parts.begin(), ...);
        stage.computeBits(Band<1, rows, 2>{}, parts...);
        (parts.template end<false>(band), ...);
        if ((turn.lo[0] | turn.hi[0]) % packedColumns) (parts.template end<true>(band), ...);
        band.advance();
      } while (band.rows > 0);
    }(std::conditional_t<Views::output, PackedResults<rows>, PackedWindow<Views, rows>>(
        device::sharedMemory() + 16 * turn.views[Views::number] + cell / 8)...);
  });
}

} // namespace maps::fuse
