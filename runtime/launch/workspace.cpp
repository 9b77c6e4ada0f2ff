#include "maps/launch/workspace.h"

#include "driver.h"
#include "pool.h"
#include "quietly.h"
#include "relaxed_capture.h"

#include <bit>
#include <list>
#include <map>

namespace maps {
namespace {

/// Past these, memory comes from the pool for each launch. A graph cannot do that: with memory nodes, it could be
/// neither cloned nor instantiated twice.
constexpr Index largestKept = Index{8} << 20;
constexpr std::size_t mostKept = 256;

/// Whose launches use a piece of memory, one after another.
struct Owner {
  int device;
  Index size;
  /// Of the stream, or of its capture.
  unsigned long long number = 0;
  cudaStream_t capturing = nullptr;
  auto operator<=>(const Owner &) const = default;
};

struct Kept {
  Owner owner;
  void *memory = nullptr;
  std::uint64_t id = 0;
  /// Two threads that share a stream must not interleave the kernels of their launches.
  std::mutex inUse;

  /// cudaDeviceReset frees it.
  bool exists() const { return memory && runtime::allocationId(memory) == id; }
};

struct Store {
  std::mutex mutex;
  std::list<Kept> all;
  std::map<Owner, Kept *> ofStreams, ofGraphs;
  /// Their graphs are gone. CUDA allows no call where it says so, and cudaFree would wait for the device.
  std::vector<Kept *> vacant;

  Kept &add(const Owner &owner) {
    const auto suits = [&](const Kept *kept) {
      return kept->owner.device == owner.device && kept->owner.size == owner.size;
    };
    const auto found = std::ranges::find_if(vacant, suits);
    Kept &kept = found == vacant.end() ? all.emplace_back() : **found;
    std::erase(vacant, &kept);
    kept.owner = owner;
    return kept;
  }
};

Store &store() {
  // Never destroyed, since static destructors may launch kernels.
  static auto *const store = new Store;
  return *store;
}

void vacate(void *entry) {
  auto *kept = static_cast<Kept *>(entry);
  const std::scoped_lock lock(store().mutex);
  store().ofGraphs.erase(kept->owner);
  store().vacant.push_back(kept);
}

/// The graph's clones and instances inherit this, and CUDA holds it until their last launch has ended.
void vacateAfter(cudaGraph_t graph, Kept &kept) {
  runtime::quietly([&] {
    cudaUserObject_t object = nullptr;
    const cudaError_t status = cudaUserObjectCreate(&object, &kept, vacate, 1, cudaUserObjectNoDestructorSync);
    return status ? status : cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
  });
}

} // namespace

Workspace::Workspace(Index bytes, cudaStream_t stream) : stream_(stream) {
  if (bytes == 0) return;
  Owner owner{0, static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(bytes)))};
  cudaGetDevice(&owner.device);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaGraph_t graph = nullptr;
  // Both fail only where the launch will.
  if (cudaStreamGetCaptureInfo(stream, &capture, &owner.number, &graph) ||
      (!capture && cudaStreamGetId(stream, &owner.number)))
    return;
  if (capture) owner.capturing = stream;

  std::unique_lock lock(store().mutex);
  auto &owners = capture ? store().ofGraphs : store().ofStreams;
  const bool isNew = !owners.contains(owner);
  if (isNew && !capture && (owner.size > largestKept || owners.size() >= mostKept)) {
    lock.unlock();
    memory_ = runtime::borrow(bytes, stream);
    if (memory_) cudaMemsetAsync(memory_, 0, bytes, stream);
    return;
  }
  Kept &kept = *(isNew ? owners[owner] = &store().add(owner) : owners[owner]);
  lock.unlock();
  lock_ = std::unique_lock(kept.inUse);
  if (isNew && capture) vacateAfter(graph, kept);
  const bool existed = kept.exists();
  if (!existed) {
    const bool made = runtime::quietly([&] {
      const runtime::RelaxedCapture relaxed;
      return cudaMalloc(&kept.memory, owner.size);
    });
    kept.id = made ? runtime::allocationId(kept.memory) : 0;
    if (!made) kept.memory = nullptr;
  }
  memory_ = static_cast<char *>(kept.memory);
  // A graph that never ran has not cleared it. Besides, cudaGraphExecUpdate needs each capture to have the same nodes.
  if (memory_ && (isNew || !existed)) cudaMemsetAsync(memory_, 0, owner.size, stream);
}

Workspace::~Workspace() {
  if (!lock_) runtime::giveBack(memory_, stream_);
}

} // namespace maps
