// Finds the allocation behind a pointer.
#include "maps/kernel.h"
#include "quietly.h"

#include <cudaTypedefs.h>

namespace maps {

Allocation allocationOf(const void *address) {
  // Only the driver knows. Asking cudart for the function saves linking libcuda.
  static const auto getRange = [] {
    void *function = nullptr;
    runtime::quietly([&] {
      return cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &function, 12000, cudaEnableLegacyStream);
    });
    return reinterpret_cast<PFN_cuMemGetAddressRange_v3020>(function);
  }();
  if (!getRange) return {};

  CUdeviceptr begin = 0;
  std::size_t bytes = 0;
  const auto ask = [&] { return getRange(&begin, &bytes, reinterpret_cast<CUdeviceptr>(address)); };
  CUresult status = ask();
  // A thread has no context until cudart first needs one there.
  if (int device = 0; status == CUDA_ERROR_INVALID_CONTEXT && cudaGetDevice(&device) == cudaSuccess &&
                      cudaSetDevice(device) == cudaSuccess)
    status = ask();
  return status == CUDA_SUCCESS ? Allocation{begin, begin + bytes} : Allocation{};
}

} // namespace maps
