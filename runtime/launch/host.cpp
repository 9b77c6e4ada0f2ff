#include "maps/launch/host.h"

#include "quietly.h"

#include <algorithm>

namespace maps::host {

bool allowSharedMemory(const void *kernel, std::size_t bytes) {
  constexpr std::size_t withoutAsking = 48 << 10;
  if (bytes <= withoutAsking) return true;
  // Always the device's limit, so that threads that launch one kernel with different needs cannot undo each other.
  int device = 0, most = 0;
  return runtime::quietly([&] { return cudaGetDevice(&device); }) && runtime::quietly([&] {
           return cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
         }) &&
         bytes <= static_cast<std::size_t>(most) && runtime::quietly([&] {
           return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most);
         });
}

Index *mappedValues(int count) {
  void *memory = nullptr;
  bool made = runtime::quietly([&] {
    // Some stream may be being captured, which otherwise forbids an allocation.
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    cudaError_t status = cudaHostAlloc(&memory, count * sizeof(Index), cudaHostAllocPortable | cudaHostAllocMapped);
    cudaThreadExchangeStreamCaptureMode(&mode);
    return status;
  });
  if (!made) return nullptr;
  std::fill_n(static_cast<Index *>(memory), count, 0);
  return static_cast<Index *>(memory);
}

} // namespace maps::host
