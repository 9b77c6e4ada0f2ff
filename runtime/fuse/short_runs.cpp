#include "fuse/short_runs.h"

#include <algorithm>
#include <utility>

namespace maps::fuse {
namespace {

constexpr int shortRun = 8, wastedRuns = 4, skippedRuns = 256;
/// Planning takes about 20 microseconds, in which the GPU runs a launch of this size.
constexpr double smallThreads = 4e6;

} // namespace

bool ShortRuns::skips(const Site &statement, const Config &config) {
  if (!record_) {
    record_ = std::ranges::find(records_, &statement, &Record::statement);
    if (record_ == records_.end()) *(record_ = &records_[oldest_++ % records_.size()]) = {&statement};
  }
  const auto volume = [](dim3 size) { return static_cast<double>(size.x) * size.y * size.z; };
  threads_ = std::max(threads_, volume(config.grid) * volume(config.block));
  return ++launches_ <= shortRun && record_->skips > 0 && threads_ <= record_->threads;
}

void ShortRuns::end(const RunSummary *summary) {
  Record *record = std::exchange(record_, nullptr);
  const Index launches = std::exchange(launches_, 0);
  const double threads = std::exchange(threads_, 0);
  if (!record) return;
  if (!summary) {
    --record->skips;
  } else if (launches > shortRun || threads > smallThreads || (summary->fused && !summary->planned)) {
    *record = {record->statement};
  } else if (++record->wasted >= wastedRuns) {
    *record = {record->statement, 0, skippedRuns, threads};
  }
}

} // namespace maps::fuse
