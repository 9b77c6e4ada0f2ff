// One launch under --check.
#pragma once

#include "target.h"

#include <functional>

namespace maps::check {

/// Audits the launch and runs the original, both on copies of what it writes. Then calls `launch`, which must leave
/// the generated code in the stream and the buffers whole, and compares. The first fault ends the program.
void checkLaunch(const runtime::Target &target, const Config &config, void **arguments,
                 const std::function<void()> &launch);

} // namespace maps::check
