// The devices' partial results, and their way to the one device that adds them up.
#pragma once

#include "machine.h"
#include "maps/kernel.h"

namespace maps::runtime {

/// Each function works on the home stream, after all lanes; they must then be made to follow it.
class PartialStore {
public:
  explicit PartialStore(Machine &machine) : machine_(machine) {}

  /// False where there is no room. Between launches, each device's own results are zero.
  bool reserve(Index bytes);
  void release();

  Partials own(int device) const { return {memory_[device], 1}; }
  Partials collected(int device) const { return {memory_[device] + bytes_, devices()}; }

  /// Moves each device's own results to those that `device` has collected, and the other way round.
  void collect(int device, Index bytes);
  void handOut(int device, Index bytes);

private:
  int devices() const { return static_cast<int>(machine_.devices().size()); }
  void copy(int toDevice, char *to, int fromDevice, const char *from, Index bytes);
  void clear(int device, Index bytes);

  Machine &machine_;
  Index bytes_ = 0;
  /// For each device, its own results and then room for everyone's.
  std::vector<char *> memory_;
  /// On the home device.
  char *zeros_ = nullptr;
};

} // namespace maps::runtime
