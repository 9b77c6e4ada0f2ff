// cudart's allocations and memory pools, and the driver's queries about pointers.
#include "memory.h"
#include "streams.h"

#include <cuda.h>

#include <algorithm>
#include <cstring>
#include <list>
#include <map>
#include <string_view>

using namespace mapsc::cpu;
using Kind = Allocation::Kind;

// A pool keeps nothing back, so that a use after a free is always caught.
struct CUmemPoolHandle_st {
  int device;
  std::uint64_t releaseThreshold = 0;
};

namespace {

using Pools = std::list<CUmemPoolHandle_st>;

CUmemPoolHandle_st &poolOf(cudaMemPool_t handle) {
  require(std::ranges::any_of(forever<Pools>(), [&](const auto &pool) { return &pool == handle; }));
  return *handle;
}

cudaMemPool_t defaultPool(int device) {
  requireDevice(device);
  cudaMemPool_t &pool = forever<std::map<int, cudaMemPool_t>>()[device];
  if (!pool) pool = &forever<Pools>().emplace_back(CUmemPoolHandle_st{device});
  return pool;
}

cudaError_t allocate(void **result, Kind kind, std::uint64_t bytes) {
  return api([&] {
    requireNoStrictCapture();
    output(result, nullptr);
    if (bytes == 0) return;
    Allocation &allocation =
        kind == Kind::Device ? allocateDevice(kind, currentDevice(), bytes) : allocateHost(kind, bytes);
    allocation.commit();
    *result = pointerTo(allocation.begin);
  });
}

void allocateInStream(void **result, std::uint64_t bytes, int device, Stream &stream) {
  output(result, nullptr);
  if (bytes == 0) return;
  Allocation &allocation = allocateDevice(Kind::Device, device, bytes);
  allocation.pooled = true;
  enqueue(stream, [&allocation] { allocation.commit(); });
  *result = pointerTo(allocation.begin);
}

Allocation &allocationStartingAt(const void *pointer, std::initializer_list<Kind> kinds,
                                 cudaError_t error = cudaErrorInvalidValue) {
  Allocation *allocation = allocationAt(pointer);
  require(allocation && allocation->begin == addressOf(pointer) && std::ranges::count(kinds, allocation->kind) != 0,
          error);
  return *allocation;
}

// Waits for the devices that can use the memory directly, and no others.
void freeNow(Allocation &allocation) {
  requireNoStrictCapture();
  for (int device = 0; device < settings().devices; ++device)
    if (!allocation.onDevice() || device == allocation.device) synchronizeDevice(device);
  allocation.decommit();
  release(allocation);
}

CUresult getAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr pointer) {
  CUresult result = CUDA_ERROR_NOT_FOUND;
  api([&] {
    const Allocation *allocation = allocationAt(pointerTo(pointer));
    if (!allocation) return;
    if (base) *base = allocation->begin;
    if (size) *size = allocation->size;
    result = CUDA_SUCCESS;
  });
  return result;
}

// Memory that CUDA does not know has zero for every attribute.
bool readAttribute(const Allocation *known, CUdeviceptr pointer, CUpointer_attribute attribute, void *data) {
  auto give = [&](auto value) {
    if (!known) value = {};
    std::memcpy(data, &value, sizeof value);
    return true;
  };
  const Allocation unknown(Kind::Registered, 0, 0, 0);
  const Allocation &allocation = known ? *known : unknown;
  const bool managed = allocation.kind == Kind::Managed;
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return give(unsigned{allocation.onDevice() || managed ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST});
  case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give(static_cast<unsigned>(managed));
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(allocation.device);
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return give(pointer);
  case CU_POINTER_ATTRIBUTE_HOST_POINTER: return give(allocation.onDevice() ? 0 : pointer);
  case CU_POINTER_ATTRIBUTE_BUFFER_ID:
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(allocation.begin);
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(allocation.size);
  default: return false;
  }
}

CUresult getPointerAttributes(unsigned count, CUpointer_attribute *attributes, void **data, CUdeviceptr pointer) {
  CUresult result = CUDA_SUCCESS;
  api([&] {
    for (unsigned i = 0; i < count; ++i)
      if (!readAttribute(allocationAt(pointerTo(pointer)), pointer, attributes[i], data[i]))
        result = CUDA_ERROR_NOT_SUPPORTED;
  });
  return result;
}

} // namespace

cudaError_t cudaMalloc(void **devPtr, size_t size) { return allocate(devPtr, Kind::Device, size); }
cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned /*flags*/) {
  return allocate(devPtr, Kind::Managed, size);
}
cudaError_t cudaMallocHost(void **ptr, size_t size) { return allocate(ptr, Kind::Pinned, size); }
cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned /*flags*/) { return allocate(pHost, Kind::Pinned, size); }

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height) {
  constexpr size_t step = limits::pitchAlignment;
  const size_t rowBytes = (width + step - 1) / step * step;
  if (const cudaError_t error = api([&] { output(pitch, rowBytes); })) return error;
  size_t bytes = 0;
  return cudaMalloc(devPtr, rowBytes < width || __builtin_mul_overflow(rowBytes, height, &bytes) ? SIZE_MAX : bytes);
}

cudaError_t cudaMalloc3D(cudaPitchedPtr *pitchedDevPtr, cudaExtent extent) {
  if (const cudaError_t error =
          api([&] { output(pitchedDevPtr, cudaPitchedPtr{nullptr, 0, extent.width, extent.height}); }))
    return error;
  return cudaMallocPitch(&pitchedDevPtr->ptr, &pitchedDevPtr->pitch, extent.width, extent.height * extent.depth);
}

cudaError_t cudaFree(void *devPtr) {
  return api([&] {
    if (devPtr) freeNow(allocationStartingAt(devPtr, {Kind::Device, Kind::Managed}));
  });
}

cudaError_t cudaFreeHost(void *ptr) {
  return api([&] {
    if (ptr) freeNow(allocationStartingAt(ptr, {Kind::Pinned}));
  });
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned /*flags*/) {
  return api([&] {
    require(ptr && size != 0);
    registerHost(ptr, size);
  });
}

cudaError_t cudaHostUnregister(void *ptr) {
  return api([&] { freeNow(allocationStartingAt(ptr, {Kind::Registered}, cudaErrorHostMemoryNotRegistered)); });
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags) {
  return api([&] {
    const Allocation *allocation = allocationAt(pHost);
    require(allocation && !allocation->onDevice() && flags == 0);
    output(pDevice, pHost);
  });
}

// Managed memory never moves, so hints about it need only be valid.
cudaError_t cudaMemAdvise(const void *devPtr, size_t count, cudaMemoryAdvise /*advice*/, cudaMemLocation /*location*/) {
  return api([&] {
    const Allocation *allocation = allocationAt(devPtr);
    require(allocation && allocation->kind == Kind::Managed && allocation->holds(addressOf(devPtr), count));
  });
}
cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, cudaMemLocation location, unsigned /*flags*/,
                                 cudaStream_t /*stream*/) {
  return cudaMemAdvise(devPtr, count, cudaMemAdviseSetPreferredLocation, location);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
  return api([&] {
    if (free) *free = settings().memoryBytes - bytesInUse(currentDevice());
    if (total) *total = settings().memoryBytes;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *attributes, const void *ptr) {
  return api([&] {
    output(attributes, cudaPointerAttributes{});
    attributes->device = cudaInvalidDeviceId;
    attributes->hostPointer = const_cast<void *>(ptr);
    const Allocation *allocation = allocationAt(ptr);
    if (!allocation) return;
    attributes->type = allocation->kind == Kind::Managed ? cudaMemoryTypeManaged : cudaMemoryTypeHost;
    attributes->device = allocation->device;
    attributes->devicePointer = const_cast<void *>(ptr);
    if (!allocation->onDevice()) return;
    attributes->type = cudaMemoryTypeDevice;
    attributes->hostPointer = nullptr;
  });
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream) {
  return api([&] { allocateInStream(devPtr, size, streamOf(hStream).device, streamOf(hStream)); });
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream) {
  return api([&] { allocateInStream(ptr, size, poolOf(memPool).device, streamOf(stream)); });
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream) {
  return api([&] {
    if (!devPtr) return;
    Allocation &allocation = allocationStartingAt(devPtr, {Kind::Device});
    enqueue(streamOf(hStream), [&allocation] {
      if (!allocation.usable())
        fault("cudaFreeAsync ran before the allocation that it frees; order their streams with an event");
      allocation.decommit();
    });
    release(allocation);
  });
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device) {
  return api([&] { output(memPool, defaultPool(device)); });
}
cudaError_t cudaDeviceGetMemPool(cudaMemPool_t *memPool, int device) {
  return cudaDeviceGetDefaultMemPool(memPool, device);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const cudaMemPoolProps *poolProps) {
  return api([&] {
    require(poolProps && poolProps->allocType == cudaMemAllocationTypePinned &&
            poolProps->location.type == cudaMemLocationTypeDevice);
    requireDevice(poolProps->location.id);
    output(memPool, &forever<Pools>().emplace_back(CUmemPoolHandle_st{poolProps->location.id}));
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
  return api([&] {
    require(memPool != defaultPool(poolOf(memPool).device));
    forever<Pools>().remove_if([&](const auto &pool) { return &pool == memPool; });
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t /*minBytesToKeep*/) {
  return api([&] { poolOf(memPool); });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void *value) {
  return api([&] {
    CUmemPoolHandle_st &pool = poolOf(memPool);
    require(value != nullptr);
    if (attr == cudaMemPoolAttrReleaseThreshold) pool.releaseThreshold = *static_cast<std::uint64_t *>(value);
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void *value) {
  return api([&] {
    require(attr == cudaMemPoolAttrReleaseThreshold, cudaErrorNotSupported);
    output(static_cast<std::uint64_t *>(value), poolOf(memPool).releaseThreshold);
  });
}

cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool, const cudaMemAccessDesc *descList, size_t count) {
  return api([&] {
    for (size_t i = 0; i < count; ++i) {
      requireDevice(descList[i].location.id);
      require(settings().peerAccess || descList[i].location.id == poolOf(memPool).device, cudaErrorInvalidDevice);
    }
  });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr, unsigned /*cudaVersion*/,
                                             unsigned long long /*flags*/,
                                             cudaDriverEntryPointQueryResult *driverStatus) {
  return api([&] {
    require(symbol != nullptr);
    output(funcPtr, nullptr);
    if (std::string_view(symbol) == "cuMemGetAddressRange") *funcPtr = reinterpret_cast<void *>(getAddressRange);
    if (std::string_view(symbol) == "cuPointerGetAttributes") *funcPtr = reinterpret_cast<void *>(getPointerAttributes);
    if (driverStatus) *driverStatus = *funcPtr ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  });
}
