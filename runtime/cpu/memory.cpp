#include "memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>

namespace mapsc::cpu {
namespace {

using Kind = Allocation::Kind;

constexpr std::uint64_t spaceBytes = 1ULL << 43, granuleBytes = 1 << 20, alignment = 256;

// Plain globals, since every access of a kernel reads them.
std::uint64_t spaceBegin = 0;
Allocation **granuleOwners = nullptr;
struct sigaction previousHandler;

struct Heaps {
  std::deque<Allocation> device;
  std::map<std::uint64_t, Allocation, std::greater<>> host;
  std::map<int, std::uint64_t> inUse;
  std::uint64_t nextGranule = 0, requests = 0;
};

void *reserve(std::uint64_t bytes, int protection) {
  void *pages = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED)
    fault(text("cannot reserve ", bytes, " bytes of address space; lift the limit with 'ulimit -v unlimited'"));
  return pages;
}

void onSegmentationFault(int signal, siginfo_t *info, void * /*context*/) {
  const Allocation *allocation = allocationNear(addressOf(info->si_addr));
  if (allocation && allocation->onDevice())
    fault(text("the host dereferenced ", info->si_addr, ", which is memory of device ", allocation->device,
               "; copy it with cudaMemcpy"));
  // Returning repeats the access, under the handler that the program had.
  sigaction(signal, &previousHandler, nullptr);
}

void reserveDeviceSpace() {
  spaceBegin = addressOf(reserve(spaceBytes, PROT_NONE));
  granuleOwners =
      static_cast<Allocation **>(reserve(spaceBytes / granuleBytes * sizeof(void *), PROT_READ | PROT_WRITE));
  struct sigaction handler{};
  handler.sa_sigaction = onSegmentationFault;
  handler.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &handler, &previousHandler);
}

std::byte *hostBytes(std::uint64_t bytes) {
  return static_cast<std::byte *>(std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment));
}

Allocation &addHost(Kind kind, void *pointer, std::uint64_t bytes) {
  const std::uint64_t begin = addressOf(pointer);
  Allocation &allocation = forever<Heaps>().host.try_emplace(begin, kind, currentDevice(), begin, bytes).first->second;
  allocation.commit();
  return allocation;
}

} // namespace

void Allocation::commit() {
  if (usable()) return;
  data_ = onDevice() ? hostBytes(size) : static_cast<std::byte *>(pointerTo(begin));
  if (!data_) fault(text("the host has no room for ", size, " bytes of device memory; lower MAPS_CPU_MEMORY"));
  freshPages_ = onDevice() ? (size + pageBytes - 1) / pageBytes : 0;
  fresh_.assign(freshPages_, true);
}

void Allocation::decommit() {
  if (kind != Kind::Registered) std::free(data_);
  data_ = nullptr;
  fresh_ = std::vector<bool>();
}

void Allocation::poisonFresh(std::uint64_t offset, std::uint64_t bytes) {
  for (std::uint64_t page = offset / pageBytes; page * pageBytes < offset + bytes; ++page) {
    if (!fresh_[page]) continue;
    fresh_[page] = false;
    --freshPages_;
    std::memset(data_ + page * pageBytes, poison, std::min(pageBytes, size - page * pageBytes));
  }
}

std::string Allocation::describeMisuse(std::uint64_t address, std::uint64_t bytes) const {
  const std::string what =
      variable ? text("the ", size, "-byte variable '", variable, "'") : text("a ", size, "-byte allocation");
  const std::string where = text("at offset ", static_cast<std::int64_t>(address - begin), " of ", what);
  if (!usable()) return where + (released ? " that has been freed" : " that its stream has not yet made");
  if (!holds(address, bytes)) return where + ", out of bounds";
  return text(where, " that belongs to device ", device);
}

Allocation &allocateDevice(Kind kind, int device, std::uint64_t bytes) {
  auto &heaps = forever<Heaps>();
  if (!granuleOwners) reserveDeviceSpace();
  if (kind == Kind::Device)
    require(++heaps.requests != settings().failingAllocation && bytes <= settings().memoryBytes - heaps.inUse[device],
            cudaErrorMemoryAllocation);
  // Half a granule or more on each side belongs to nothing, so a stray access is blamed on the right allocation.
  const std::uint64_t first = heaps.nextGranule, granules = (bytes + alignment) / granuleBytes + 2;
  require(first + granules <= spaceBytes / granuleBytes, cudaErrorMemoryAllocation);
  heaps.nextGranule += granules;
  if (kind == Kind::Device) heaps.inUse[device] += bytes;
  // It is aligned as far as CUDA promises, and no further.
  Allocation &allocation =
      heaps.device.emplace_back(kind, device, spaceBegin + first * granuleBytes + granuleBytes / 2 + alignment, bytes);
  std::fill_n(granuleOwners + first, granules, &allocation);
  return allocation;
}

Allocation &allocateHost(Kind kind, std::uint64_t bytes) {
  std::byte *data = bytes < spaceBytes ? hostBytes(bytes) : nullptr;
  require(data != nullptr, cudaErrorMemoryAllocation);
  // The host's own accesses are not seen, so poison cannot wait for them; the rest of a large allocation stays
  // unbacked.
  std::memset(data, poison, std::min<std::uint64_t>(bytes, 64 << 20));
  return addHost(kind, data, bytes);
}

void registerHost(void *pointer, std::uint64_t bytes) {
  const auto &host = forever<Heaps>().host;
  const auto below = host.lower_bound(addressOf(pointer) + bytes - 1);
  require(below == host.end() || below->first + below->second.size <= addressOf(pointer),
          cudaErrorHostMemoryAlreadyRegistered);
  addHost(Kind::Registered, pointer, bytes);
}

void release(Allocation &allocation) {
  auto &heaps = forever<Heaps>();
  allocation.released = true;
  if (allocation.kind == Kind::Device) heaps.inUse[allocation.device] -= allocation.size;
  if (!allocation.onDevice()) heaps.host.erase(std::uint64_t{allocation.begin});
}

Allocation *allocationNear(std::uint64_t address) {
  if (granuleOwners && address - spaceBegin < spaceBytes) return granuleOwners[(address - spaceBegin) / granuleBytes];
  auto &host = forever<Heaps>().host;
  const auto below = host.lower_bound(address);
  return below != host.end() && below->second.holds(address, 1) ? &below->second : nullptr;
}

Allocation *allocationAt(const void *pointer) {
  Allocation *allocation = allocationNear(addressOf(pointer));
  return allocation && !allocation->released && allocation->holds(addressOf(pointer), 1) ? allocation : nullptr;
}

std::uint64_t bytesInUse(int device) { return forever<Heaps>().inUse[device]; }

void releaseAll(int device) {
  auto drop = [&](Allocation &allocation) {
    if (allocation.device != device || allocation.released || allocation.pooled) return;
    allocation.decommit();
    release(allocation);
  };
  auto &heaps = forever<Heaps>();
  std::ranges::for_each(heaps.device, drop);
  for (auto next = heaps.host.begin(); next != heaps.host.end();) drop(next++->second);
}

} // namespace mapsc::cpu
