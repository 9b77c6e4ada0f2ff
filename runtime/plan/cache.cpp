#include "plan/cache.h"

namespace maps::runtime {
namespace {

// Only a loop whose footprints keep changing comes near these.
constexpr std::size_t maxEntries = 2048, maxStateSizePerDevice = 4096;

std::vector<Index> keyOf(const Work &work, const std::vector<Layout> &layouts) {
  std::vector<Index> key;
  key.reserve(sizeof(Access) / sizeof(Index) * (work.accesses.size() + work.bufferBytes.size() + 1));
  const auto add = [&](std::span<const Index> values) { key.insert(key.end(), values.begin(), values.end()); };
  key.insert(key.end(), {std::ssize(work.accesses), std::ssize(work.bufferBytes)});
  add(work.domain.lo);
  add(work.domain.hi);
  for (const Access &access : work.accesses) {
    key.insert(key.end(), {access.array, static_cast<Index>(access.kind), access.address.constant, access.bytes});
    add(access.address.slope);
    add(access.where.lo);
    add(access.where.hi);
  }
  add(work.bufferBytes);
  for (const Layout &layout : layouts) {
    key.push_back(layout.points);
    add(layout.cuts);
  }
  return key;
}

} // namespace

bool PlanCache::remembersTooMuch() const { return partitions_.size() + plans_.size() > maxEntries; }

bool PlanCache::isFull() const {
  return remembersTooMuch() || state_->size() > maxStateSizePerDevice * topology_.devices;
}

void PlanCache::restart() {
  if (remembersTooMuch()) {
    plans_.clear();
    expectations_.clear();
    partitions_.clear();
    states_.clear();
  }
  state_ = intern({});
}

const Partition &PlanCache::partition(const Work &work) {
  const auto [entry, isNew] = partitions_.try_emplace(keyOf(work, state_->layouts));
  if (isNew) entry->second = runtime::partition(work, topology_.devices, state_->layouts);
  return entry->second;
}

void PlanCache::expect(const Partition &launch) {
  const State *&next = expectations_[{state_, &launch}];
  if (!next) {
    State state = *state_;
    runtime::expect(state, launch);
    next = intern(std::move(state));
  }
  state_ = next;
}

const Plan &PlanCache::plan(const Partition &launch) {
  auto &[plan, next] = plans_[{state_, &launch}];
  if (!next) {
    State state = *state_;
    plan = runtime::plan(topology_, state, launch);
    next = intern(std::move(state));
    ++misses_;
  }
  state_ = next;
  return plan;
}

} // namespace maps::runtime
