// Everything that has been worked out about a kernel, and the CUDA that says so.
#pragma once

#include "analysis/footprint.h"
#include "analysis/order.h"
#include "analysis/totals.h"
#include "fuse/member.h"
#include "schedule/schedule.h"
#include "schedule/time_tile.h"
#include "sparse/rows.h"
#include "staging/body.h"
#include "transform/jam.h"

namespace mapsc::emit {

/// The body for the points that are far from every edge.
struct Interior {
  /// The arguments whose values this version is specialised for.
  analysis::FixedArguments fixed;
  /// It is right where none of these is negative.
  std::vector<analysis::Poly> bounds;
  std::vector<analysis::View> views;
  transform::Jammed body;
  /// What finds the slots that a point will take, where a block can take them together.
  std::optional<transform::Jammed> tally;
  /// It may run on the unused values past the interior's last column: no address or loop depends on the point.
  bool speculable = false;
  std::vector<schedule::Schedule> schedules;
  /// For each multiprocessor; a smaller grid runs untiled.
  int fewestPoints = 0;
  /// Only for a kernel that a loop launches.
  schedule::Fusion fusion;
  fuse::Residence residence;
  /// What any point touches when the arguments have their `fixed` values, for a version that a pass has.
  std::vector<fuse::Piece> pieces;
};

struct Stage {
  std::string name;
  /// What one of the launch's threads does, and what one point does.
  ir::Block thread, point;
  /// The arrays that are claimed to be `scatter`, and that only plain stores touch.
  std::vector<analysis::AtomRef> scattered;
  analysis::Totals totals;
  /// What finds the slots that a point will take, where devices can share a list.
  std::optional<ir::Block> tally;
  analysis::Mapping mapping;
  analysis::Footprint footprint;
  /// The points are the launch's threads, and can run in any order, if none of these is negative anywhere in the
  /// domain, the cells are distinct and the pairs are apart.
  std::vector<analysis::Poly> preconditions;
  std::vector<analysis::Independence::Cells> cells;
  /// A window is too narrow if one of these is negative.
  std::vector<analysis::Poly> windows;
  analysis::ArrayPairs ordered;
  std::vector<analysis::AtomRef> arrays;
  /// The values in device memory that are taken not to change during a launch.
  std::vector<analysis::AtomRef> loaded;
  /// The launcher takes the first that suits the launch.
  std::vector<Interior> interiors;
  /// The same for bodies whose loads are staged by a block. A stage has one kind or the other.
  std::vector<staging::Body> staged;
  /// Or it has neither, and its loop runs over the edges of a sparse structure.
  std::optional<sparse::Rows> rows;
  /// Set where a loop launches it, and it can share a pass.
  std::optional<fuse::Member> member;
  /// Some product is fused with a sum.
  bool contracts = false;

  /// An interior that a pass can run on its tiles, or null.
  const Interior *resident() const {
    auto found = llvm::find_if(interiors, [](const Interior &interior) { return !interior.residence.obstacle; });
    return member && found != interiors.end() ? &*found : nullptr;
  }
};

/// The text of `namespace <space>`, which defines `const maps::Kernel kernel`.
std::string toCuda(const Stage &stage, llvm::StringRef space);

} // namespace mapsc::emit
