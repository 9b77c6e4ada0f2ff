// Which of a body's accesses must stay in order.
#pragma once

#include "analysis/address.h"
#include "analysis/evaluate.h"

namespace mapsc::analysis {

/// Whether accesses[later] can run after the store accesses[store], in one thread.
bool canFollow(llvm::ArrayRef<Access> accesses, std::size_t store, std::size_t later);

/// The pairs of arrays that must not overlap, if loads are to be hoisted, stores deferred, and the iterations of lifted
/// loops run in any order. A source with no race needs no more: only a thread's own accesses have an order.
using ArrayPairs = std::vector<std::pair<AtomRef, AtomRef>>;
ArrayPairs orderedPairs(llvm::ArrayRef<Access> accesses, bool lifted);

/// The access, if any, that keeps stores from being deferred: it is not to an array among the arguments, and its order
/// matters.
const Access *unorderable(llvm::ArrayRef<Access> accesses, bool lifted);

/// The arrays and __device__ variables that integers are loaded from, and that nothing is stored to by name.
std::set<AtomRef> steadyRoots(llvm::ArrayRef<Access> accesses);

/// What the launcher must find for the iterations of lifted loops to touch different elements of one array.
struct Independence {
  /// Each point's `bytes` at `address`, and those `distances` away from them, belong to no other point.
  struct Cells {
    Poly address;
    std::int64_t bytes = 0;
    std::set<Poly> distances;
  };
  std::vector<Cells> cells;
  std::vector<Poly> conditions;
};

/// Nothing where an iteration may touch what another stores.
std::optional<Independence> independenceOf(llvm::ArrayRef<Access> accesses, const Mapping &mapping, Algebra &algebra);

} // namespace mapsc::analysis
