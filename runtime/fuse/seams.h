// Finds the launches whose edge logic only wraps their taps round a periodic frame. A window shows such a frame with no
// seam, so their interior serves for their rim too.
#pragma once

#include "fuse/scene.h"

namespace maps::fuse {

/// Widens the role's interior over each periodic axis, if that changes nothing. The scene's periods must be known.
void removeSeams(Scene &scene, Role &role);

} // namespace maps::fuse
