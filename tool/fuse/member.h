// Decides what part a kernel can take in a pass that it shares with others. See docs/fused-steps.md.
#pragma once

#include "analysis/views.h"
#include "fuse/flow.h"
#include "transform/bitslice.h"

#include <variant>

namespace mapsc::fuse {

/// How an interior runs on a tile in shared memory.
struct Residence {
  /// Why it cannot, or null.
  const char *obstacle = nullptr;
  int operations = 0;
  /// As in maps::fuse::Version and Outline.
  bool flat = false, copies = false;
  /// The arrays that it loads without a view.
  std::set<analysis::AtomRef> ordinary;
  /// The same for 32 cells of a bit each, where the body allows that.
  std::optional<transform::BitSliced> packed;
};

/// `code` has been staged, and still makes the `ordinary` accesses.
Residence residenceOf(const ir::Block &code, llvm::ArrayRef<analysis::View> views,
                      llvm::ArrayRef<analysis::Access> ordinary, int rank, ir::Pool &pool);

struct Member {
  Flow flow;
  /// If every load is 0 or 1, so is every store.
  bool keepsBits = false;
  /// What one point does, and the array of each access that it numbers.
  ir::Block point;
  int accesses = 0, stores = 0;
  std::map<int, analysis::AtomRef> arrayOfAccess;
};

/// `everywhere` and `point` are evaluations for any point, with and without unrolling. A refusal says why the
/// kernel's launches must run by themselves.
std::variant<Member, ir::Refusal> memberOf(const ir::Kernel &kernel, const analysis::Evaluation &everywhere,
                                           const analysis::Evaluation &point, const analysis::Mapping &mapping,
                                           analysis::Algebra &algebra);

/// For a member's evaluation with some arguments fixed. Empty where there would be too many.
std::vector<Piece> piecesOfVersion(const analysis::Evaluation &everywhere, const analysis::Mapping &mapping,
                                   analysis::Algebra &algebra);

} // namespace mapsc::fuse
