// Memory that CUDA knows of. A device address is only a name: the host cannot dereference it, it is never used twice,
// and its bytes live elsewhere.
#pragma once
#include "machine.h"

#include <cstddef>
#include <vector>

namespace mapsc::cpu {

inline std::uint64_t addressOf(const void *pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
inline void *pointerTo(std::uint64_t address) { return reinterpret_cast<void *>(address); }

class Allocation {
public:
  enum class Kind : std::uint8_t { Device, Variable, Pinned, Registered, Managed };

  Allocation(Kind kind, int device, std::uint64_t begin, std::uint64_t size)
      : kind(kind), device(device), begin(begin), size(size) {}

  [[nodiscard]] bool onDevice() const { return kind == Kind::Device || kind == Kind::Variable; }
  [[nodiscard]] bool holds(std::uint64_t address, std::uint64_t bytes) const {
    return bytes <= size && address - begin <= size - bytes;
  }

  // Memory is usable between commit and decommit, which a stream may do long after the calls that asked for them.
  void commit();
  void decommit();
  [[nodiscard]] bool usable() const { return data_ != nullptr; }

  // Where some usable bytes really are. A page is poisoned when it is first asked for, so untouched ones cost nothing.
  std::byte *bytesAt(std::uint64_t address, std::uint64_t bytes) {
    const std::uint64_t offset = address - begin;
    if (freshPages_ != 0) poisonFresh(offset, bytes);
    return data_ + offset;
  }

  // Says what is wrong with an access from a device, as in "4 bytes past the end of...".
  [[nodiscard]] std::string describeMisuse(std::uint64_t address, std::uint64_t bytes) const;

  const Kind kind;
  const int device;
  const std::uint64_t begin, size;
  const char *variable = nullptr;
  bool pooled = false;
  bool released = false; // as far as API calls are concerned

private:
  static constexpr std::uint64_t pageBytes = 4096;
  void poisonFresh(std::uint64_t offset, std::uint64_t bytes);

  std::byte *data_ = nullptr;
  std::uint64_t freshPages_ = 0;
  std::vector<bool> fresh_;
};

// These throw cudaErrorMemoryAllocation. Device memory is not yet committed.
Allocation &allocateDevice(Allocation::Kind kind, int device, std::uint64_t bytes);
Allocation &allocateHost(Allocation::Kind kind, std::uint64_t bytes);
void registerHost(void *pointer, std::uint64_t bytes);

// Returns the memory to its device's budget, or forgets host memory altogether.
void release(Allocation &allocation);

// The device allocation, even a freed one, at or near the address; or the host allocation that holds it; or null.
Allocation *allocationNear(std::uint64_t address);
// The unreleased allocation that holds the address, or null.
Allocation *allocationAt(const void *pointer);

std::uint64_t bytesInUse(int device);
// Releases what a reset of the device does: all that was allocated with it current, except from pools.
void releaseAll(int device);

} // namespace mapsc::cpu
