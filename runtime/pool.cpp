#include "pool.h"

#include "machine.h"
#include "quietly.h"
#include "relaxed_capture.h"

#include <mutex>

namespace maps::runtime {

char *borrow(Index bytes, cudaStream_t stream) {
  static std::mutex mutex;
  // Never destroyed, since static destructors may launch kernels. A pool outlives cudaDeviceReset.
  static auto *const pools = new std::map<int, cudaMemPool_t>;
  void *memory = nullptr;
  const bool made = quietly([&] {
    const RelaxedCapture relaxed;
    int device = 0;
    cudaGetDevice(&device);
    const std::scoped_lock lock(mutex);
    cudaMemPool_t &pool = (*pools)[device];
    const cudaError_t status = pool ? cudaSuccess : createPool(device, pool);
    return status ? status : cudaMallocFromPoolAsync(&memory, bytes, pool, stream);
  });
  return made ? static_cast<char *>(memory) : nullptr;
}

void giveBack(void *memory, cudaStream_t stream) {
  if (!memory) return;
  const RelaxedCapture relaxed;
  require(cudaFreeAsync(memory, stream));
}

} // namespace maps::runtime
