#include "fuse/spares.h"

#include "pool.h"

#include <utility>

namespace maps::fuse {
namespace {

/// A cell has the same address modulo this in both copies.
constexpr std::uintptr_t alignment = 256;

} // namespace

bool Spares::reserve(const Scene &scene, int slot, cudaStream_t stream) {
  const Allocation range = scene.slots[slot].range();
  char *memory = runtime::borrow(static_cast<Index>(range.end - range.begin + range.begin % alignment), stream);
  if (!memory) return false;
  scene_ = &scene;
  memory_.resize(scene.slots.size());
  memory_[slot] = memory;
  return true;
}

char *Spares::table(Use use, Index bytes, cudaStream_t stream) {
  Table &table = tables_[use];
  if (bytes <= table.bytes) return table.memory;
  runtime::giveBack(table.memory, stream);
  table.memory = runtime::borrow(bytes, stream);
  table.bytes = table.memory ? bytes : 0;
  return table.memory;
}

void Spares::release(cudaStream_t stream) {
  for (char *memory : memory_) runtime::giveBack(memory, stream);
  for (Table &table : tables_) runtime::giveBack(std::exchange(table, {}).memory, stream);
  memory_.clear();
  scene_ = nullptr;
}

char *Spares::cornerOf(const Scene &scene, int slot, Place place) const {
  const std::uintptr_t home = scene.slots[slot].range().begin;
  return place == Place::Spare ? memory_[slot] + home % alignment : reinterpret_cast<char *>(home);
}

} // namespace maps::fuse
