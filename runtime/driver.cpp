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

/// For attributes of 64 bits; 0 where CUDA does not know the address.
std::uint64_t attributeOf(CUdeviceptr address, CUpointer_attribute attribute) {
  static const auto get = driverFunction<PFN_cuPointerGetAttributes_v7000>("cuPointerGetAttributes");
  std::uint64_t value = 0;
  void *result = &value;
  return get && get(1, &attribute, &result, address) == CUDA_SUCCESS ? value : 0;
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
  return attributeOf(allocation.begin, CU_POINTER_ATTRIBUTE_RANGE_SIZE) > allocation.end - allocation.begin;
}

bool runtime::hostCanTouch(const void *address) {
  cudaPointerAttributes attributes{};
  quietly([&] { return cudaPointerGetAttributes(&attributes, address); });
  return attributes.type == cudaMemoryTypeManaged || attributes.type == cudaMemoryTypeHost;
}

bool runtime::isPlainMemoryOf(int device, const void *pointer) {
  cudaPointerAttributes attributes{};
  return quietly([&] { return cudaPointerGetAttributes(&attributes, pointer); }) &&
         attributes.type == cudaMemoryTypeDevice && attributes.device == device;
}

// Memory that CUDA does not know is the host's, as with heterogeneous memory management.
bool runtime::isHiddenFromHost(const void *address) { return allocationId(address) != 0 && !hostCanTouch(address); }

Allocation runtime::rangeOf(const Symbol &symbol) {
  void *address = nullptr;
  if (!quietly([&] { return cudaGetSymbolAddress(&address, symbol.handle); })) return {};
  const auto begin = reinterpret_cast<std::uintptr_t>(address);
  return {begin, begin + symbol.bytes};
}

bool runtime::mayLeadOutside(const void *pointer, const Allocation &allocation) {
  constexpr std::uintptr_t lastShare = 16;
  return allocation.end - reinterpret_cast<std::uintptr_t>(pointer) < (allocation.end - allocation.begin) / lastShare;
}

std::uint64_t runtime::allocationId(const void *address) {
  return attributeOf(reinterpret_cast<CUdeviceptr>(address), CU_POINTER_ATTRIBUTE_BUFFER_ID);
}

} // namespace maps
