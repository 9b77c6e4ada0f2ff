// A body with a loop over each point's edges, cut at that loop so that a warp can share the work.
#pragma once

#include "analysis/evaluate.h"

namespace mapsc::sparse {

/// As maps::sparse::Order.
enum class Order : std::uint8_t { Serial, Gathered, Any };

enum class Role : std::uint8_t { Offsets, Indices, EdgeValues, NodeValues };

/// An array whose elements a row takes one after another. All of a body's streams are at the same edge.
struct Stream {
  analysis::AtomRef array;
  /// Of edge 0, in bytes from the array's pointer.
  analysis::Poly origin;
  std::int64_t stride;
};

/// What finds the addresses that a point reads where data says.
struct Survey {
  /// A store stands for each such read, and has the negative of its number.
  ir::Block code;
  std::map<std::int64_t, analysis::AtomRef> marked;
  /// The arrays that the code itself reads.
  std::set<analysis::AtomRef> structure;
};

struct Rows {
  std::vector<Stream> streams;
  /// A 32-bit index into them could wrap.
  bool mayWrap = false;
  /// Stream 0 holds nothing but indices of 32 or 64 bits.
  bool narrows = false;
  Order order = Order::Serial;
  /// Why the order is not Any.
  std::optional<ir::Refusal> ordered;
  /// A step may load before the last one has been folded.
  bool loadsAhead = true;
  /// The loop lies in another, so `close` may come to it again, and then ends as `open` does.
  bool resumes = false;
  /// A step does little beside its loads.
  bool light = false;

  /// What the loop only reads or leaves alone, what it changes, and what one step loads.
  ir::VariableSet row, state, edge;
  /// The parameters of the functions below.
  ir::VariableRef first, steps, step, ends, reader;
  /// `open` runs a point up to its loop, and gives the count and the first address in stream 0; or runs all of it.
  /// `gather` and `fold` are the two halves of a step, and `close` is what follows the loop.
  ir::Block open, gather, fold, close;
  /// For Order::Any: these make the state neutral, and add to it another that has the variables `others`.
  ir::Block clear, merge;
  ir::VariableSet others;

  std::map<analysis::AtomRef, Role> roles;
  /// Data chooses the rows.
  bool followsFrontier = false;
  std::optional<Survey> survey;
};

} // namespace mapsc::sparse
