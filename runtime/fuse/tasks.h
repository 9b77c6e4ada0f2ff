// Passes, moves and copies as tasks, which run whole or split like any launch.
#pragma once

#include "fuse/layout.h"
#include "fuse/probes.h"

namespace maps::fuse {

/// `stages` are those of the pass's launches, and `fresh` is as in Sink. The scene and the blueprint must outlive the
/// task. With `probes`, it must run at once.
std::unique_ptr<Task> passTask(const Scene &scene, const Blueprint &blueprint, const void *const *stages, bool fresh,
                               Spares &spares, Probes *probes, cudaStream_t stream);

std::unique_ptr<Task> moveTask(const Scene &scene, std::span<const Move> moves, const Spares &spares,
                               cudaStream_t stream);

std::unique_ptr<Task> copyTask(const CopyStage &copy, cudaStream_t stream);

} // namespace maps::fuse
