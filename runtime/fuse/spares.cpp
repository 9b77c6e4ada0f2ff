#include "fuse/spares.h"

#include "machine.h"
#include "quietly.h"
#include "relaxed_capture.h"

#include <utility>

namespace maps::fuse {
namespace {

/// A cell has the same address modulo this in both copies.
constexpr std::uintptr_t alignment = 256;

} // namespace

bool Spares::reserve(const Scene &scene, int slot, cudaStream_t stream) {
  const Allocation range = scene.slots[slot].range();
  void *memory = nullptr;
  const bool made = runtime::quietly([&] {
    const runtime::RelaxedCapture relaxed;
    int device = 0;
    cudaGetDevice(&device);
    const cudaError_t status = pool_ ? cudaSuccess : runtime::createPool(device, pool_);
    return status ? status
                  : cudaMallocFromPoolAsync(&memory, range.end - range.begin + range.begin % alignment, pool_, stream);
  });
  if (!made) return false;
  scene_ = &scene;
  memory_.resize(scene.slots.size());
  memory_[slot] = static_cast<char *>(memory);
  return true;
}

void Spares::release(cudaStream_t stream) {
  if (!std::exchange(scene_, nullptr)) return;
  const runtime::RelaxedCapture relaxed;
  for (char *memory : memory_)
    if (memory) runtime::require(cudaFreeAsync(memory, stream));
  memory_.clear();
}

char *Spares::cornerOf(const Scene &scene, int slot, Place place) const {
  const std::uintptr_t home = scene.slots[slot].range().begin;
  return place == Place::Spare ? memory_[slot] + home % alignment : reinterpret_cast<char *>(home);
}

} // namespace maps::fuse
