// Rows that are too long for one warp wait in a queue, and a second kernel spreads their pieces over the GPU.
#pragma once

#include "maps/sparse/row.h"

namespace maps::sparse {

/// Its memory starts zeroed, and is left so.
template <class Rows> struct Hubs {
  using Row = typename Rows::Row;
  using State = typename Rows::State;

  struct Header {
    unsigned long long taken;
    unsigned ended;
  };
  struct Piece {
    Row row;
    State start, sum;
    /// Of its row, or 0 where the row had no room.
    int steps;
    int number;
    /// In a row's first piece.
    unsigned finished;
  };

  /// Null where there is no queue.
  Header *header;
  Piece *pieces;
  int capacity;

  /// The whole warp calls this. After false, it must run the row itself.
  MAPS_DEVICE bool take(const Row &row, const State &state, int steps) const {
    if (!header) return false;
    const int count = piecesIn(steps);
    const Index first = __shfl_sync(~0u, lane() == 0 ? atomicAdd(&header->taken, count) : 0, 0);
    if (first + count > capacity) return false;
    for (int number = lane(); number < count; number += lanes)
      pieces[first + number] = {row, state, state, steps, number, 0};
    return true;
  }

  MAPS_DEVICE void run(const Rows &rows) const {
    const Index count = min(Index(header->taken), Index(capacity));
#pragma unroll 1
    for (unsigned index = blockIdx.x * blockWarps + threadIdx.x / lanes; index < count; index += gridDim.x * blockWarps)
      if (pieces[index].steps) runPiece(rows, pieces[index]);
    __syncthreads();
    if (threadIdx.x == 0 && count && atomicInc(&header->ended, gridDim.x - 1) == gridDim.x - 1) header->taken = 0;
  }

private:
  /// The warp that finishes a row's last piece also ends the row.
  static MAPS_DEVICE void runPiece(const Rows &rows, Piece &piece) {
    const Walker<Rows, batchOf<Rows>(64)> walker{rows};
    Row row = piece.row;
    const int count = piecesIn(piece.steps);
    Piece *first = &piece - piece.number;
    const State own = walker.sumPiece(row, piece.steps, piece.number);
    if (lane() == 0) piece.sum = own;
    __threadfence();
    __syncwarp();
    if (!__any_sync(~0u, lane() == 0 && int(atomicAdd(&first->finished, 1)) == count - 1)) return;
    __threadfence();
    __syncwarp();

    State state = first->start, sum = walker.neutral();
    for (int number = lane(); number < count; number += lanes) rows.mergeState(sum, first[number].sum);
    rows.mergeState(state, walker.overLanes(sum));
    void *noEdge = nullptr;
    int noSteps = 0;
    if (lane() == 0) rows.closeRow(noEdge, noSteps, row, state);
    __syncwarp();
    for (unsigned word = lane(); word < count * sizeof(Piece) / sizeof(int); word += lanes)
      reinterpret_cast<int *>(first)[word] = 0;
  }
};

} // namespace maps::sparse
