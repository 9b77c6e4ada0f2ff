// How each array lies over the grid, so that --check can tell how far an access is from the point computed.
#pragma once

#include "driver/plan_kernel.h"

namespace mapsc::check {

/// Tells one load or store of the source from the others, in any copy of the body.
using UseKey = std::vector<std::uint64_t>;
UseKey keyOf(const ir::Location &location, bool stores);

/// As maps::check::Frame, with uniform values. Each axis runs from the least of its `ends` to the greatest.
struct Frame {
  analysis::AtomRef array = nullptr;
  analysis::Poly base;
  analysis::Strides strides;
  std::array<std::set<analysis::Poly>, analysis::maxRank> ends;
  bool middle = false;
  analysis::Strides radii;
  /// It comes from an access whose place depends on data.
  bool displaced = false;
};

struct Frames {
  /// For the arrays whose claims give a radius.
  std::vector<Frame> claimed;
  /// The accesses to test against those.
  std::set<UseKey> framed;
  /// Any array's strides, for naming its elements.
  std::map<analysis::AtomRef, analysis::Strides> strides;
};

Frames findFrames(ir::Kernel &kernel, const KernelPlan &plan, analysis::Algebra &algebra);

} // namespace mapsc::check
