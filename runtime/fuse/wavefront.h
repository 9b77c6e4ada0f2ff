// How far behind each other the launches of a 3-D pass go through a column's planes. See <maps/fuse/wavefront.h>.
#pragma once

#include "fuse/scene.h"

namespace maps::fuse {

/// All count planes from the newest that has arrived.
struct Wavefront {
  /// By launch.
  std::vector<int> lags;
  int storeLag = 0;
  /// The planes that a window holds, with those on their way.
  int ring = 1;
};

Wavefront wavefrontOf(std::span<const Role *const> roles);

} // namespace maps::fuse
