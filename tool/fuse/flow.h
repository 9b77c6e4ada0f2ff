// What a fused pass must know to run a kernel's points on a tile: exactly which cells each touches, and what depends on
// them.
#pragma once

#include "analysis/footprint.h"

namespace mapsc::fuse {

/// The points p of `where` touch address(p + step) for steps in [lo, hi], and only where p + step meets `reached`.
struct Piece : analysis::Touch {
  std::array<std::int64_t, analysis::maxRank> lo{}, hi{};
  std::vector<analysis::Poly> reached;
  /// A bit for each of the kernel's stores: the one that this is, or those that depend on this load.
  std::uint32_t stores = 0;
  /// Which access it is a piece of, where Flow::ignoresPlace.
  int site = 0;
};

struct ArrayFlow {
  /// Arrays have the same number, from 0, if a point accesses each only at one and the same offset.
  int index = -1;
  /// Its values decide an address, a loop, or whether another array is loaded.
  bool steers = false;
  /// Each value that is loaded from it goes only into a store to the same element.
  bool cellwise = true;
  /// The most loads that a point makes from it; -1 where it is stored to, or loaded in a loop.
  int loads = 0;
  /// The arguments that decide where it is accessed.
  ir::VariableSet aims;
};

struct Flow {
  std::vector<Piece> pieces;
  /// Past its guard, only addresses depend on the point. No piece then joins those of two accesses.
  bool ignoresPlace = false;
  std::map<analysis::AtomRef, ArrayFlow> arrays;
};

/// `evaluation` is for any point, and each of its accesses is to one array among the arguments, or reads a variable.
Flow flowOf(const analysis::Evaluation &evaluation, const analysis::Mapping &mapping, analysis::Algebra &algebra);

} // namespace mapsc::fuse
