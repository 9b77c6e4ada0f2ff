#pragma once

#include "staging/body.h"

namespace mapsc::staging {

/// Fills in a body's schedules and limits. It gets no schedule where its strands do not fit in shared memory.
void chooseSchedules(Body &body);

} // namespace mapsc::staging
