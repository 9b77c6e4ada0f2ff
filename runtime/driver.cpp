#include "driver.h"

#include "quietly.h"

#include <cudaTypedefs.h>

namespace maps {
namespace {

/// Null where there is no driver. Asking cudart for the function saves linking libcuda.
template <class Function> Function driverFunction(const char *name) {
  void *function = nullptr;
  runtime::quietly([&] { return cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableLegacyStream); });
  return reinterpret_cast<Function>(function);
}

} // namespace

Allocation allocationOf(const void *address) {
  static const auto getRange = driverFunction<PFN_cuMemGetAddressRange_v3020>("cuMemGetAddressRange");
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

bool runtime::isPartOfReservation(const Allocation &allocation) {
  static const auto getAttribute = driverFunction<PFN_cuPointerGetAttribute_v4000>("cuPointerGetAttribute");
  std::size_t reserved = 0;
  return getAttribute && getAttribute(&reserved, CU_POINTER_ATTRIBUTE_RANGE_SIZE, allocation.begin) == CUDA_SUCCESS &&
         reserved > allocation.end - allocation.begin;
}

unsigned long long runtime::currentContextId() {
  static const auto getId = driverFunction<PFN_cuCtxGetId_v12000>("cuCtxGetId");
  unsigned long long id = 0;
  return getId && getId(nullptr, &id) == CUDA_SUCCESS ? id : 0;
}

} // namespace maps
