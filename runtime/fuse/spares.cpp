#include "fuse/spares.h"

#include "machine.h"
#include "quietly.h"
#include "relaxed_capture.h"

#include <utility>

namespace maps::fuse {
namespace {

/// A cell has the same address modulo this in both copies.
constexpr std::uintptr_t alignment = 256;

void giveBack(char *memory, cudaStream_t stream) {
  if (!memory) return;
  const runtime::RelaxedCapture relaxed;
  runtime::require(cudaFreeAsync(memory, stream));
}

} // namespace

char *Spares::allocate(Index bytes, cudaStream_t stream) {
  void *memory = nullptr;
  const bool made = runtime::quietly([&] {
    const runtime::RelaxedCapture relaxed;
    int device = 0;
    cudaGetDevice(&device);
    const cudaError_t status = pool_ ? cudaSuccess : runtime::createPool(device, pool_);
    return status ? status : cudaMallocFromPoolAsync(&memory, bytes, pool_, stream);
  });
  return made ? static_cast<char *>(memory) : nullptr;
}

bool Spares::reserve(const Scene &scene, int slot, cudaStream_t stream) {
  const Allocation range = scene.slots[slot].range();
  char *memory = allocate(static_cast<Index>(range.end - range.begin + range.begin % alignment), stream);
  if (!memory) return false;
  scene_ = &scene;
  memory_.resize(scene.slots.size());
  memory_[slot] = memory;
  return true;
}

char *Spares::table(Use use, Index bytes, cudaStream_t stream) {
  Table &table = tables_[use];
  if (bytes <= table.bytes) return table.memory;
  giveBack(table.memory, stream);
  table.memory = allocate(bytes, stream);
  table.bytes = table.memory ? bytes : 0;
  return table.memory;
}

void Spares::release(cudaStream_t stream) {
  for (char *memory : memory_) giveBack(memory, stream);
  for (Table &table : tables_) giveBack(std::exchange(table, {}).memory, stream);
  memory_.clear();
  scene_ = nullptr;
}

char *Spares::cornerOf(const Scene &scene, int slot, Place place) const {
  const std::uintptr_t home = scene.slots[slot].range().begin;
  return place == Place::Spare ? memory_[slot] + home % alignment : reinterpret_cast<char *>(home);
}

} // namespace maps::fuse
