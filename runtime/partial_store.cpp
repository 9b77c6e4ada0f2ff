#include "partial_store.h"

#include <algorithm>
#include <utility>

namespace maps::runtime {

bool PartialStore::reserve(Index bytes) {
  if (bytes <= bytes_) return true;
  release();
  zeros_ = machine_.allocate(machine_.home(), bytes);
  for (const int physical : machine_.devices()) memory_.push_back(machine_.allocate(physical, bytes * (devices() + 1)));
  if (!zeros_ || std::ranges::count(memory_, nullptr) != 0) return false;
  bytes_ = bytes;
  require(cudaMemsetAsync(zeros_, 0, bytes, machine_.homeStream()));
  for (int device = 0; device < devices(); ++device) clear(device, bytes);
  return true;
}

void PartialStore::release() {
  machine_.join();
  for (char *memory : std::exchange(memory_, {})) machine_.free(memory);
  machine_.free(std::exchange(zeros_, nullptr));
  bytes_ = 0;
}

void PartialStore::collect(int device, Index bytes) {
  machine_.join();
  for (int other = 0; other < devices(); ++other) {
    copy(device, collected(device).memory + other * bytes, other, own(other).memory, bytes);
    clear(other, bytes);
  }
}

void PartialStore::handOut(int device, Index bytes) {
  machine_.join();
  for (int other = 0; other < devices(); ++other)
    copy(other, own(other).memory, device, collected(device).memory + other * bytes, bytes);
}

void PartialStore::copy(int toDevice, char *to, int fromDevice, const char *from, Index bytes) {
  require(cudaMemcpyPeerAsync(to, machine_.devices()[toDevice], from, machine_.devices()[fromDevice], bytes,
                              machine_.homeStream()));
}

void PartialStore::clear(int device, Index bytes) {
  require(cudaMemcpyPeerAsync(own(device).memory, machine_.devices()[device], zeros_, machine_.home(), bytes,
                              machine_.homeStream()));
}

} // namespace maps::runtime
