// Checks and translates the memory accesses of a running kernel.
#include "grid.h"
#include "memory.h"

#include <algorithm>
#include <cstring>

namespace mapsc::cpu {
namespace {

struct SharedVariable {
  std::vector<std::byte> *storage;
  std::byte *data;
  std::uint64_t size, blockSerial;
};
SharedVariable sharedVariables[sharedSlots];

struct Access {
  const char *site;
  std::uint64_t address, bytes;
  std::uint32_t flags;

  [[noreturn, gnu::cold]] void fail(const std::string &where) const {
    kernelFault(site,
                text((flags & Writes) != 0 ? "writes " : "reads ", bytes, bytes == 1 ? " byte " : " bytes ", where));
  }
};

// A block's first touch of a variable poisons it.
void claim(SharedVariable &variable, std::uint64_t slot) {
  const Table<std::uint64_t> &sizes = running.grid->image->sharedBytes;
  variable.size = slot < sizes.size ? sizes.first[slot] : 0;
  if (slot == 0) variable.size = running.grid->dynamicSharedBytes;
  if (!variable.storage) variable.storage = new std::vector<std::byte>;
  variable.storage->assign(variable.size, std::byte{poison});
  variable.data = variable.storage->data();
  variable.blockSerial = running.blockSerial;
}

[[noreturn, gnu::noinline]] void failShared(Access access) {
  // The end of a slot is too far out for any variable, so it is taken as just before the next one.
  constexpr std::uint64_t margin = sharedSlotBytes - limits::sharedOptIn;
  const std::uint64_t slot = std::min((access.address + margin - sharedWindow) / sharedSlotBytes, sharedSlots - 1);
  claim(sharedVariables[slot], slot);
  access.fail(text("at offset ", static_cast<std::int64_t>(access.address - sharedWindow - slot * sharedSlotBytes),
                   " of ", sharedVariables[slot].size, slot == 0 ? " bytes of dynamic" : " bytes of static",
                   " shared memory, out of bounds"));
}

bool isShared(std::uint64_t address) { return address - sharedWindow < sharedSlots * sharedSlotBytes; }

void *translateShared(Access access) {
  const std::uint64_t slot = (access.address - sharedWindow) / sharedSlotBytes,
                      offset = access.address % sharedSlotBytes;
  SharedVariable &variable = sharedVariables[slot];
  if (variable.blockSerial != running.blockSerial) [[unlikely]]
    claim(variable, slot);
  if (access.bytes > variable.size || offset > variable.size - access.bytes) failShared(access);
  return variable.data + offset;
}

[[gnu::noinline]] void *translateUnknown(Access access, const Allocation *near) {
  if (access.bytes == 0) return nullptr;
  if (near) access.fail(near->describeMisuse(access.address, access.bytes));
  if (onOwnStack(access.address)) return pointerTo(access.address);
  // The optimiser may turn a choice between a parameter and a load into a choice between their addresses.
  const std::vector<std::byte> &parameters = running.grid->parameters;
  if (access.address - reinterpret_cast<std::uintptr_t>(parameters.data()) < parameters.size())
    return pointerTo(access.address);
  if (isShared(access.address + sharedSlotBytes)) failShared(access);
  access.fail(
      text("at ", pointerTo(access.address), ", which is in no allocation; a kernel cannot use pageable host memory"));
}

[[noreturn, gnu::noinline]] void failMisaligned(Access access, std::uint64_t alignment) {
  access.fail(text("at ", pointerTo(access.address), ", which is misaligned; it must be a multiple of ", alignment));
}

} // namespace

void *mapscCpuAccess(const char *site, std::uint64_t address, std::uint64_t bytes, std::uint64_t alignment,
                     std::uint32_t flags) {
  if ((flags & Polls) != 0) [[unlikely]]
    notePoll();
  if ((address & (alignment - 1)) != 0) failMisaligned({site, address, bytes, flags}, alignment);
  if (isShared(address)) return translateShared({site, address, bytes, flags});
  Allocation *allocation = allocationNear(address);
  if (allocation && allocation->holds(address, bytes) && allocation->usable() &&
      (allocation->device == running.grid->device || !allocation->onDevice())) [[likely]]
    return allocation->bytesAt(address, bytes);
  return translateUnknown({site, address, bytes, flags}, allocation);
}

void mapscCpuCheckLocal(const char *site, std::uint64_t offset, std::uint64_t bytes, std::uint64_t objectBytes) {
  if (bytes > objectBytes || offset > objectBytes - bytes)
    kernelFault(site, text("touches offset ", static_cast<std::int64_t>(offset), " of a ", objectBytes,
                           "-byte local variable, out of bounds"));
}

// The copy may land at any time up to its wait, so until then its destination holds neither the old bytes nor the new.
void mapscCpuCopyAsync(const char *site, std::uint64_t to, std::uint64_t from, std::uint32_t bytes,
                       std::uint32_t sourceBytes) {
  if (!isShared(to) || isShared(from))
    kernelFault(site, "has a cp.async that does not go from global to shared memory");
  if ((bytes != 4 && bytes != 8 && bytes != 16) || sourceBytes > bytes)
    kernelFault(site, text("has a cp.async of ", sourceBytes, " into ", bytes, " bytes; copy at most 4, 8 or 16"));
  void *target = mapscCpuAccess(site, to, bytes, bytes, Writes);
  const void *source = sourceBytes != 0 ? mapscCpuAccess(site, from, sourceBytes, bytes, Reads) : target;
  std::memset(target, poison, bytes);
  running.thread->copies.push_back({target, source, bytes, sourceBytes, running.thread->committedGroups});
}

void mapscCpuCommitCopies(const char * /*site*/) { ++running.thread->committedGroups; }

void mapscCpuWaitCopies(const char * /*site*/, std::uint32_t groupsLeft) {
  Thread &thread = *running.thread;
  std::erase_if(thread.copies, [&](const AsyncCopy &copy) {
    if (copy.group + groupsLeft >= thread.committedGroups) return false;
    std::memset(copy.to, 0, copy.bytes);
    std::memcpy(copy.to, copy.from, copy.sourceBytes);
    return true;
  });
}

} // namespace mapsc::cpu
