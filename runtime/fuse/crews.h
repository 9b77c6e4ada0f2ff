// Deals the warps of a 3-D pass out to its loads, its stores and its interiors, which all run at once.
#pragma once

#include "fuse/pass.h"

namespace maps::fuse {

/// Neighbouring warps. One that is alone may have other work too.
struct Crew {
  int first = 0, count = 0;
};

struct Crews {
  /// By buffer, and by launch.
  std::vector<Crew> loads, stores, interiors;
  /// The instructions of one step: for the busiest warp, and for all.
  double longest = 0, total = 0;
};

/// A tile has `height` rows of its own.
Crews crewsOf(const Scene &scene, const Pass &pass, Index height, int warps);

} // namespace maps::fuse
