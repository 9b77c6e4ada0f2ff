// The ways to run the steps of one row: in one lane, or with a whole warp.
#pragma once

#include "maps/sparse/streams.h"

namespace maps::sparse {

/// What a body lets a schedule do with a row's steps.
enum class Order {
  Serial,   ///< one lane runs them
  Gathered, ///< any lane may load for a step, and the row's own folds them in order
  Any,      ///< any lane may run a step, and the results are merged
};

/// The value that another lane has.
template <class T> MAPS_DEVICE T fromLane(T value, int other) {
  if constexpr (!std::is_empty_v<T>) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, static_cast<const void *>(&value), sizeof(T));
#pragma unroll
    for (unsigned &word : words) word = __shfl_sync(~0u, word, other);
    memcpy(static_cast<void *>(&value), words, sizeof(T));
  }
  return value;
}

/// How many steps' loads a lane keeps in flight, in about this many bytes of registers.
template <class Rows> MAPS_HOST_DEVICE constexpr int batchOf(int bytes) {
  if (!Rows::loadsAhead || std::is_empty_v<typename Rows::Edge>) return 1;
  const int fitting = bytes / int(sizeof(typename Rows::Edge)), most = Rows::isLight ? bytes / 8 : 4;
  return fitting < 1 ? 1 : fitting < most ? fitting : most;
}

/// A long row is summed in pieces, in an order that depends only on its length.
inline constexpr int shortestPiece = 1024, mostPieces = 4096;
MAPS_DEVICE int pieceOf(int steps) { return shortestPiece * ((steps - 1) / (shortestPiece * mostPieces) + 1); }
MAPS_DEVICE int piecesIn(int steps) { return (steps - 1) / pieceOf(steps) + 1; }

template <class Rows, int Batch> struct Walker {
  using Row = typename Rows::Row;
  using State = typename Rows::State;
  using Edge = typename Rows::Edge;

  /// Runs every `Stride`th step from `step` up to `end`, with a batch's loads in flight together. Returns `end`, or
  /// the first step of the batch in which the source's loop ended.
  template <int Stride, class Reader>
  MAPS_DEVICE int walk(const Row &row, State &state, const Reader &reader, int step, int end) const {
#pragma unroll 1
    for (; step < end; step += Batch * Stride) {
      Edge edges[Batch];
      bool ends = false;
#pragma unroll
      for (int k = 0; k < Batch; ++k)
        if (!ends && k * Stride < end - step) rows.gatherStep(reader, step + k * Stride, ends, row, edges[k]);
      ends = false;
#pragma unroll
      for (int k = 0; k < Batch; ++k)
        if (!ends && k * Stride < end - step) rows.foldStep(reader, step + k * Stride, ends, row, edges[k], state);
      if (ends) return step;
    }
    return end;
  }

  /// The warp loads for a batch of steps a lane, while the lane `owner` folds the batch before from `shared`.
  MAPS_DEVICE void relay(const Row &row, State &state, int steps, int owner, Edge *shared) const {
    constexpr int round = Batch * lanes;
#pragma unroll 1
    for (int step = -round; step < steps; step += round) {
      Edge edges[Batch];
      bool ends = false;
#pragma unroll
      for (int k = 0; k < Batch; ++k)
        if (const int next = step + round + k * lanes + lane(); next < steps)
          rows.gatherStep(Passing(), next, ends, row, edges[k]);
      if (const int count = min(steps - step, round); lane() == owner && step >= 0) {
#pragma unroll Batch
        for (int k = 0; k < count; ++k) rows.foldStep(InPlace(), step + k, ends, row, shared[k], state);
      }
      __syncwarp();
#pragma unroll
      for (int k = 0; k < Batch; ++k)
        if (step + round + k * lanes + lane() < steps) shared[k * lanes + lane()] = edges[k];
      __syncwarp();
    }
  }

  MAPS_DEVICE State neutral() const {
    State state{};
    rows.clearState(state);
    return state;
  }

  /// Gives every lane the result of one piece.
  MAPS_DEVICE State sumPiece(const Row &row, int steps, int number) const {
    const int length = pieceOf(steps), first = number * length;
    State sum = neutral();
    walk<lanes>(row, sum, Passing(), first + lane(), first + min(steps - first, length));
    return overLanes(sum);
  }

  MAPS_DEVICE State sumRow(const Row &row, int steps) const {
    State sum = neutral();
#pragma unroll 1
    for (int number = 0; number < piecesIn(steps); ++number) {
      const State piece = sumPiece(row, steps, number);
      if (steps <= shortestPiece) return piece;
      if (number % lanes == lane()) rows.mergeState(sum, piece);
    }
    return overLanes(sum);
  }

  MAPS_DEVICE State overLanes(State sum) const {
#pragma unroll
    for (int distance = 1; distance < lanes; distance *= 2) rows.mergeState(sum, fromLane(sum, lane() ^ distance));
    return sum;
  }

  const Rows &rows;
};

} // namespace maps::sparse
