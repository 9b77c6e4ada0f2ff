// cudart's devices and peer access.
#include "memory.h"
#include "modules.h"
#include "streams.h"

#include <cstdio>
#include <set>

using namespace mapsc::cpu;

namespace {

using PeerLinks = std::set<std::pair<int, int>>;

cudaDeviceProp propertiesOf(int device) {
  requireDevice(device);
  cudaDeviceProp p{};
  std::snprintf(p.name, sizeof p.name, "mapsc CPU executor");
  p.uuid.bytes[0] = static_cast<char>(device);
  p.pciBusID = device;
  p.major = 9;
  p.totalGlobalMem = settings().memoryBytes;
  p.totalConstMem = 64 << 10;
  p.l2CacheSize = 50 << 20;
  p.memPitch = limits::pitch;
  p.textureAlignment = limits::pitchAlignment;
  p.warpSize = limits::warpSize;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = limits::threadsPerBlock;
  p.maxThreadsDim[2] = limits::blockZ;
  p.maxGridSize[0] = limits::gridX;
  p.maxGridSize[1] = p.maxGridSize[2] = limits::gridYZ;
  p.sharedMemPerBlock = limits::sharedPerBlock;
  p.sharedMemPerBlockOptin = limits::sharedOptIn;
  p.sharedMemPerMultiprocessor = limits::sharedPerProcessor;
  p.reservedSharedMemPerBlock = limits::sharedReserved;
  p.regsPerBlock = p.regsPerMultiprocessor = limits::registers;
  p.multiProcessorCount = limits::processors;
  p.maxThreadsPerMultiProcessor = limits::threadsPerProcessor;
  p.maxBlocksPerMultiProcessor = limits::blocksPerProcessor;
  p.unifiedAddressing = p.canMapHostMemory = p.hostRegisterSupported = p.managedMemory = p.concurrentManagedAccess = 1;
  p.concurrentKernels = p.asyncEngineCount = p.streamPrioritiesSupported = p.memoryPoolsSupported = 1;
  return p;
}

// What is not listed is a feature that the executor lacks, or a speed that it does not have.
std::size_t attributeOf(const cudaDeviceProp &p, cudaDeviceAttr attribute) {
  require(attribute > 0 && attribute < cudaDevAttrMax);
  switch (attribute) {
  case cudaDevAttrComputeCapabilityMajor: return p.major;
  case cudaDevAttrComputeCapabilityMinor: return p.minor;
  case cudaDevAttrPciBusId: return p.pciBusID;
  case cudaDevAttrTotalConstantMemory: return p.totalConstMem;
  case cudaDevAttrL2CacheSize: return p.l2CacheSize;
  case cudaDevAttrMaxPitch: return p.memPitch;
  case cudaDevAttrTextureAlignment: return p.textureAlignment;
  case cudaDevAttrWarpSize: return p.warpSize;
  case cudaDevAttrMaxThreadsPerBlock: return p.maxThreadsPerBlock;
  case cudaDevAttrMaxBlockDimX: return p.maxThreadsDim[0];
  case cudaDevAttrMaxBlockDimY: return p.maxThreadsDim[1];
  case cudaDevAttrMaxBlockDimZ: return p.maxThreadsDim[2];
  case cudaDevAttrMaxGridDimX: return p.maxGridSize[0];
  case cudaDevAttrMaxGridDimY: return p.maxGridSize[1];
  case cudaDevAttrMaxGridDimZ: return p.maxGridSize[2];
  case cudaDevAttrMaxSharedMemoryPerBlock: return p.sharedMemPerBlock;
  case cudaDevAttrMaxSharedMemoryPerBlockOptin: return p.sharedMemPerBlockOptin;
  case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return p.sharedMemPerMultiprocessor;
  case cudaDevAttrReservedSharedMemoryPerBlock: return p.reservedSharedMemPerBlock;
  case cudaDevAttrMaxRegistersPerBlock: return p.regsPerBlock;
  case cudaDevAttrMaxRegistersPerMultiprocessor: return p.regsPerMultiprocessor;
  case cudaDevAttrMultiProcessorCount: return p.multiProcessorCount;
  case cudaDevAttrMaxThreadsPerMultiProcessor: return p.maxThreadsPerMultiProcessor;
  case cudaDevAttrMaxBlocksPerMultiprocessor: return p.maxBlocksPerMultiProcessor;
  case cudaDevAttrUnifiedAddressing: return p.unifiedAddressing;
  case cudaDevAttrCanMapHostMemory: return p.canMapHostMemory;
  case cudaDevAttrHostRegisterSupported: return p.hostRegisterSupported;
  case cudaDevAttrManagedMemory: return p.managedMemory;
  case cudaDevAttrConcurrentManagedAccess: return p.concurrentManagedAccess;
  case cudaDevAttrConcurrentKernels: return p.concurrentKernels;
  case cudaDevAttrAsyncEngineCount: return p.asyncEngineCount;
  case cudaDevAttrStreamPrioritiesSupported: return p.streamPrioritiesSupported;
  case cudaDevAttrMemoryPoolsSupported: return p.memoryPoolsSupported;
  default: return 0;
  }
}

} // namespace

cudaError_t cudaGetDeviceCount(int *count) {
  return api([&] { output(count, settings().devices); });
}
cudaError_t cudaGetDevice(int *device) {
  return api([&] { output(device, currentDevice()); });
}

cudaError_t cudaSetDevice(int device) {
  return api([&] {
    requireDevice(device);
    currentDevice() = device;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *prop, int device) {
  return api([&] { output(prop, propertiesOf(device)); });
}
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attr, int device) {
  return api([&] { output(value, attributeOf(propertiesOf(device), attr)); });
}
cudaError_t cudaDriverGetVersion(int *driverVersion) {
  return api([&] { output(driverVersion, CUDART_VERSION); });
}
cudaError_t cudaRuntimeGetVersion(int *runtimeVersion) { return cudaDriverGetVersion(runtimeVersion); }

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority) {
  if (leastPriority) *leastPriority = 0;
  if (greatestPriority) *greatestPriority = limits::highestPriority;
  return cudaSuccess;
}

// These tune a GPU, and change no result.
cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*cacheConfig*/) { return cudaSuccess; }
cudaError_t cudaDeviceSetLimit(cudaLimit /*limit*/, size_t /*value*/) { return cudaSuccess; }

cudaError_t cudaDeviceSynchronize() {
  return api([] {
    requireNoStrictCapture();
    synchronizeDevice(currentDevice());
  });
}

cudaError_t cudaDeviceReset() {
  return api([] {
    synchronizeDevice(currentDevice());
    destroyStreams(currentDevice());
    destroyEvents(currentDevice());
    releaseAll(currentDevice());
    unloadModules(currentDevice());
    std::erase_if(forever<PeerLinks>(),
                  [](auto link) { return link.first == currentDevice() || link.second == currentDevice(); });
  });
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice) {
  return api([&] {
    requireDevice(device);
    requireDevice(peerDevice);
    output(canAccessPeer, settings().peerAccess && device != peerDevice);
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
  return api([&] {
    requireDevice(peerDevice);
    require(flags == 0);
    require(peerDevice != currentDevice(), cudaErrorInvalidDevice);
    require(settings().peerAccess, cudaErrorPeerAccessUnsupported);
    require(forever<PeerLinks>().emplace(currentDevice(), peerDevice).second, cudaErrorPeerAccessAlreadyEnabled);
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peerDevice) {
  return api([&] {
    requireDevice(peerDevice);
    require(forever<PeerLinks>().erase({currentDevice(), peerDevice}) == 1, cudaErrorPeerAccessNotEnabled);
  });
}
