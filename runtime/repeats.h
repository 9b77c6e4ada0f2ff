// Finds, on one device, the launches of a loop that repeat with two pointers swapped, and runs them in fused passes.
#pragma once

#include "target.h"

namespace maps::runtime {

class Repeats {
public:
  /// Runs the launch now or later. Its kernel has Kernel::repeat.
  void submit(const Target &target, const Site &loop, const Config &config, void **arguments);
  /// Issues every launch that is held back. What follows may change any buffer.
  void flush();

private:
  void run(int steps);
  const char *prepare();

  std::unique_ptr<Repetition> repetition_;
  const Site *loop_ = nullptr;
  /// The launches that are held back, oldest first.
  std::vector<const Target *> waiting_;
  const Kernel *kernel_ = nullptr;
  /// The error that was pending after the first launch, and so may be its own.
  cudaError_t error_ = cudaSuccess;
  /// The launches in a pass; 0 until one has been repeated.
  int depth_ = 0;
  /// Why they run one by one.
  const char *obstacle_ = nullptr;
};

} // namespace maps::runtime
