// The interior's accesses, gathered into views that a schedule can load ahead and store late.
#pragma once

#include "analysis/address.h"
#include "analysis/evaluate.h"

namespace mapsc::analysis {

/// A grid of cells in one array, one cell for each point. Fields, planes and the rows between those of a coarser grid
/// are views of their own; channels and a struct's members lie within a cell.
struct View {
  struct Span {
    std::int64_t lo = 0, hi = 0;
    std::int64_t size() const { return hi - lo; }
  };
  /// Of the point's own cell. Its stride along x is the cell's size.
  Address address;
  bool output = false;
  std::int64_t cell = 0;
  /// Of every cell, by the types that the source accesses it as.
  std::int64_t alignment = 1;
  /// The size of the narrowest access.
  std::int64_t grain = 8;
  /// Every point stores every byte of its cell.
  bool dense = false;
  /// Half open, around the point's cell: bytes along x, then rows and planes.
  std::array<Span, maxRank> reach;
  /// Where the reach depends on an argument: each tap lies between the least and the greatest of these.
  std::array<std::set<Poly>, maxRank> runTimeReach;
  /// Some tap's place along x is chosen by a loop that was not unrolled.
  bool indexedAlongX = false;
  /// How many different elements a point accesses.
  int taps = 0;

  bool hasFixedReach() const;
};

/// An access that goes through a view.
struct Tap {
  int view;
  /// From the point's cell: bytes along x, then rows and planes.
  Strides offset;
};

struct Views {
  std::vector<View> views;
  /// By index into Evaluation::accesses. An access that is not here stays an ordinary load or store.
  std::map<std::size_t, Tap> taps;
  /// Uniform values that must not be negative.
  std::set<Poly> preconditions;
};

/// The largest cell, in bytes, that a view can have.
inline constexpr std::int64_t maxCell = 64;

/// `live` are the indices of the accesses that are still in the code.
Views findViews(llvm::ArrayRef<Access> accesses, const std::set<std::size_t> &live, const Mapping &mapping,
                const Edges &edges, Algebra &algebra);

} // namespace mapsc::analysis
