// A launch that has been accepted, and not yet issued.
#pragma once

#include "log.h"

#include <optional>

namespace maps::runtime {

/// A launch that the original kernel accepts, with its argument values; or a task that stands for several.
struct Launch {
  const Target *target = nullptr;
  /// The outermost loop around it, or null.
  const Site *loop = nullptr;
  cudaStream_t stream = nullptr;
  std::unique_ptr<Task> task;
  const void *mergeKernel = nullptr;

  /// For a task that fusion has made: the launches that it runs, if any.
  std::optional<std::vector<const Target *>> covers = std::nullopt;
  /// As in Report.
  const char *notFused = nullptr;
  /// Set once it waits to be split.
  Footprint footprint = {};

  /// A launch of `task` in the place of these, or before this one if there are none.
  Launch standingFor(std::unique_ptr<Task> task, std::span<const Launch> launches) const;
  void log(Report report) const;
};

} // namespace maps::runtime
