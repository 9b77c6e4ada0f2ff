#include "driver.h"
#include "machine.h"
#include "maps/reduce/place.h"
#include "quietly.h"
#include "relaxed_capture.h"

#include <bit>
#include <map>
#include <tuple>

namespace maps::reduce {
namespace {

/// Past these, memory comes from a pool for each launch. A graph always keeps its own.
constexpr Index largestKept = Index{8} << 20;
constexpr std::size_t mostKept = 256;

struct Kept {
  void *memory = nullptr;
  std::uint64_t id = 0;
  /// Two threads that share a stream must not interleave the kernels of their launches.
  std::mutex inUse;
};

struct Store {
  std::mutex mutex;
  /// By device, by the number of the stream or of its capture, by the capturing stream, and by size.
  std::map<std::tuple<int, unsigned long long, cudaStream_t, Index>, Kept> kept;
  std::map<int, cudaMemPool_t> pools;
};

} // namespace

Workspace::Workspace(Index bytes, cudaStream_t stream) : stream_(stream) {
  if (bytes == 0) return;
  // Never destroyed, since static destructors may launch kernels.
  static auto *const store = new Store;
  int device = 0;
  cudaGetDevice(&device);
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  unsigned long long number = 0;
  // Both fail only where the launch will.
  if (cudaStreamGetCaptureInfo(stream, &capture, &number) || (!capture && cudaStreamGetId(stream, &number))) return;

  const auto size = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(bytes)));
  const std::tuple key(device, number, capture ? stream : nullptr, size);
  std::unique_lock lock(store->mutex);
  void *memory = nullptr;
  if (capture || (size <= largestKept && (store->kept.size() < mostKept || store->kept.contains(key)))) {
    Kept &kept = store->kept[key];
    lock.unlock();
    lock_ = std::unique_lock(kept.inUse);
    // cudaDeviceReset frees it.
    if (!kept.memory || runtime::allocationId(kept.memory) != kept.id) {
      const bool made = runtime::quietly([&] {
        const runtime::RelaxedCapture relaxed;
        return cudaMalloc(&memory, size);
      });
      if (!made) return;
      cudaMemsetAsync(memory, 0, size, stream);
      kept.memory = memory, kept.id = runtime::allocationId(memory);
    }
    memory_ = static_cast<char *>(kept.memory);
    return;
  }
  const runtime::RelaxedCapture relaxed;
  cudaMemPool_t &pool = store->pools[device];
  if (!pool && !runtime::quietly([&] { return runtime::createPool(device, pool); })) return;
  if (!runtime::quietly([&] { return cudaMallocFromPoolAsync(&memory, bytes, pool, stream); })) return;
  cudaMemsetAsync(memory, 0, bytes, stream);
  memory_ = static_cast<char *>(memory);
}

Workspace::~Workspace() {
  if (!memory_ || lock_) return;
  const runtime::RelaxedCapture relaxed;
  cudaFreeAsync(memory_, stream_);
}

} // namespace maps::reduce
