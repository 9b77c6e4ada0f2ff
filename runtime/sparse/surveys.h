// What the devices' rows read where data says, for as long as buffers stay split.
#pragma once

#include "buffers.h"
#include "maps/sparse/survey.h"
#include "pending.h"

#include <map>

namespace maps::sparse {

class Surveys {
public:
  explicit Surveys(int devices) : devices_(devices) {}

  /// Puts the ranges that each device's rows read in the place of reads that may be anywhere, if the launch follows
  /// only arrays that no split launch writes. The first time, the host waits while a kernel finds them.
  void refine(runtime::Launch &launch, runtime::Buffers &buffers, int home);
  void clear() { known_.clear(); }

private:
  std::vector<Access> take(const runtime::Launch &launch, const std::vector<int> &marked) const;

  int devices_;
  /// Empty where a survey has failed.
  std::map<std::pair<const Kernel *, std::string>, std::vector<Access>> known_;
};

} // namespace maps::sparse
