// MAPS_LOG: what ran at each site, printed at exit.
#pragma once

#include "target.h"

#include <span>

namespace maps::runtime {

/// How one launch ran.
struct Report {
  Outcome outcome;
  /// The devices that computed a part; empty where it ran whole on the user's buffers.
  std::span<const int> devices = {};
  /// Why it ran whole although MAPS_DEVICES asks otherwise.
  const char *notSplit = nullptr;
  /// What it fetched from other logical devices.
  Index haloBytes = 0;
  /// Why it ran by itself although it is in a loop; or, in a pass, why that took no more launches.
  const char *notFused = nullptr;
  bool isPass = false;
};

bool isLogging();

/// Both do nothing unless MAPS_LOG is set. `loop` is the outermost loop around the launch, or null.
void logLaunch(const Target &target, const Site *loop, const Report &report);
void logLoopEntry(const Site &loop);

} // namespace maps::runtime
