// Checks a kernel's attributes against what its body does.
#pragma once

#include "analysis/views.h"

namespace mapsc::analysis {

/// With constant extents, another field lies a constant distance away too. Past this many points, it is taken for one.
inline constexpr std::int64_t farAway = 64;

/// The argument that holds an array's pointer, and where in it.
std::pair<int, std::int64_t> placeOf(AtomRef array);
/// The claims on an array; null where it has none.
const ir::Claims *claimsOn(AtomRef array, const ir::Kernel &kernel);
/// Whether every array that an access may touch has this claim.
bool isClaimed(const Access &access, const ir::Kernel &kernel, std::optional<ir::Claim> ir::Claims::*claim);
/// The user's name for an array.
std::string nameOf(AtomRef array);

/// How far an array is read from the point computed, in points, on the low and the high side of each axis.
struct Reach {
  std::array<std::int64_t, maxRank> below{}, above{};
  /// Some read's distance depends on an argument or on data.
  bool varies = false;
};

struct Verdict {
  std::vector<ir::Diagnostic> errors;
  std::map<AtomRef, Reach> reaches;
};

/// `everywhere` are the accesses of any point, and `interior` those of a point at which none of `bounds` is negative.
Verdict checkClaims(ir::Kernel &kernel, llvm::ArrayRef<Access> everywhere, llvm::ArrayRef<Access> interior,
                    llvm::ArrayRef<Poly> bounds, const Mapping &mapping, Algebra &algebra);

/// Where a radius or a reach is known only at the launch: uniform values, one of which is negative if a view is wider
/// than its window.
std::vector<Poly> windowConditions(ir::Kernel &kernel, llvm::ArrayRef<View> views, int rank, Algebra &algebra);

} // namespace mapsc::analysis
