// Holds launches back, so that the runtime sees a run of them before it issues any.
#pragma once

#include "splitter.h"

namespace maps::runtime {

/// The launches of one home device. One thread at a time has the devices, from acquire() to release().
class Queue {
public:
  /// Null while another thread has the devices. Waiting for it could deadlock the user's program.
  static Queue *acquire(int home);

  void push(Launch launch);
  /// Issues every launch and gathers. The queue is not the caller's after this.
  void release();

  Queue(const std::vector<int> &devices, int home) : splitter_(devices, home) {}

private:
  bool isHeldArray(const Allocation &variable) const;
  /// The one place where launches leave the queue.
  void drain();
  void gather();

  std::vector<Launch> launches_;
  Splitter splitter_;
};

} // namespace maps::runtime
