#pragma once

#include "staging/body.h"

namespace mapsc::staging {

/// In a sweep, replaces rsqrtf by a quarter of its instructions where its argument cannot be subnormal, as for squares
/// plus a softening. The bits are the same. What that asks of the kernel's arguments goes to the body's conditions.
void shortenRoots(Body &body);

} // namespace mapsc::staging
