#include "queue.h"

#include "devices.h"
#include "driver.h"
#include "relaxed_capture.h"

#include <algorithm>

namespace maps::runtime {
namespace {

/// Enough to see a few steps of a loop, and so its segments and halos; few enough that the GPU starts early.
constexpr std::size_t capacity = 16;

std::atomic_flag devicesInUse;

} // namespace

Queue *Queue::acquire(int home) {
  if (devicesInUse.test_and_set(std::memory_order_acquire)) return nullptr;
  // Never destroyed, since static destructors may launch kernels.
  static auto *const queues = new std::map<int, Queue>;
  return &queues->try_emplace(home, requestedDevices(), home).first->second;
}

void Queue::push(Launch launch) {
  launch.footprint = launch.task->footprint();
  // The footprint may rest on extents that a launch in the queue has yet to change.
  if (launch.task->extents().second > 0 && std::ranges::any_of(launch.footprint.symbols, [&](const Symbol &symbol) {
        return isHeldArray(rangeOf(symbol));
      })) {
    gather();
    launch.footprint = launch.task->footprint();
  }
  if (std::ranges::any_of(launch.footprint.symbols, hostCanTouch, &Symbol::handle))
    launch.footprint.unsplittable = "it reads a managed variable";
  launches_.push_back(std::move(launch));
  if (launches_.size() == capacity || !splitter_.mayHoldBack(launches_.back())) drain();
}

void Queue::drain() {
  const RelaxedCapture relaxed;
  splitter_.run(launches_);
  launches_.clear();
}

bool Queue::isHeldArray(const Allocation &variable) const {
  const auto isInside = [&](const void *array) { return variable.holds(reinterpret_cast<std::uintptr_t>(array)); };
  return std::ranges::any_of(launches_,
                             [&](const Launch &held) { return std::ranges::any_of(held.footprint.arrays, isInside); });
}

void Queue::gather() {
  drain();
  const RelaxedCapture relaxed;
  splitter_.finish();
}

void Queue::release() {
  gather();
  devicesInUse.clear(std::memory_order_release);
}

} // namespace maps::runtime
