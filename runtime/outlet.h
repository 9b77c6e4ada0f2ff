// Where a thread's tasks go once nothing more is to be fused with them: to its device, or to the queue that splits
// them.
#pragma once

#include "queue.h"

namespace maps::runtime {

/// Whether MAPS_DEVICES asks for more than the `home` device.
bool usesOtherDevices(int home);

void issue(Launch launch);
/// Issues all that waits to be split, and gathers.
void gather();

} // namespace maps::runtime
