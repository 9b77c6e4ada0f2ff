// Runs a step that copies its result back as if it swapped its two buffers, which the register schedules can fuse.
//
// After the first copy, the buffers agree on every cell that the kernel reads and does not write. From then on only the
// last step must be run as written, since it is the one that leaves its result in both.
#pragma once

#include "fuse/repeats.h"
#include "fuse/scene.h"

namespace maps::fuse {

class Rotation {
public:
  /// Starts a run with two steps, each a kernel and a copy, unless they do not suit one. The scene has both. One more
  /// such step must come before them, and be issued before this takes another launch.
  bool start(std::span<runtime::Launch> launches, const Scene &scene, const Entry &kernel, const Entry &copy);
  /// Takes the launch if it continues the run.
  bool take(runtime::Launch &launch);
  /// Issues every launch that is held back, and ends the run.
  void flush();

private:
  void run(int steps);

  std::unique_ptr<Repetition> repetition_;
  const Kernel *kernel_ = nullptr;
  const Member *copy_ = nullptr;
  /// The launches that are held back, oldest first. There are at least two steps of them until the end.
  std::vector<runtime::Launch> waiting_;
  int depth_ = 0;
  /// The newest values are in the kernel's output.
  bool swapped_ = false;
};

} // namespace maps::fuse
