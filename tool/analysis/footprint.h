// Which points of a launch do anything, and what memory each may touch, the user's edge logic included.
#pragma once

#include "analysis/address.h"
#include "analysis/evaluate.h"

namespace mapsc::analysis {

/// The points where no value of `where` is negative touch `bytes` bytes at `address`, plus any of each spread.
struct Touch {
  enum class Kind : std::uint8_t { Read, Write, MayWrite };
  /// stride * k, for first <= k <= last.
  struct Spread {
    Poly stride, first, last;
    auto operator<=>(const Spread &) const = default;
  };
  Kind kind = Kind::Read;
  AtomRef array = nullptr;
  std::vector<Poly> where;
  /// From the array's pointer; nothing for anywhere in its allocation.
  std::optional<Poly> address;
  std::int64_t bytes = 0;
  std::vector<Spread> spreads;
  /// The address is right only if none of these is negative at any of the points.
  std::vector<Poly> provided;
  /// It happens only where an index overflows.
  bool unlikely = false;
};

struct Footprint {
  /// A point at which one of these is negative stores nothing.
  std::vector<Poly> domain;
  std::vector<Touch> touches;
  /// Uniform values that must not be negative.
  std::set<Poly> preconditions;
  /// The first access to memory that is neither among the arguments nor only read by name.
  std::optional<ir::Location> stray;
  /// As in Evaluation.
  bool usesAddresses = false;
};

Footprint footprintOf(llvm::ArrayRef<Access> accesses, const Mapping &mapping, Algebra &algebra);

/// The affine pieces of one access, none of them joined. They hold under the preconditions of its footprint.
std::vector<Touch> piecesOf(const Access &access, const Mapping &mapping, Algebra &algebra);

/// The conditions that both lists imply.
std::vector<Poly> weakest(llvm::ArrayRef<Poly> a, llvm::ArrayRef<Poly> b);

/// The accesses, with stores of the same type to the same address on different paths joined into one.
std::vector<Access> withStoresJoined(llvm::ArrayRef<Access> accesses, Algebra &algebra);

/// Of values that differ only by a constant, keeps the least, which implies the others.
std::vector<Poly> strongest(llvm::ArrayRef<Poly> values);

} // namespace mapsc::analysis
