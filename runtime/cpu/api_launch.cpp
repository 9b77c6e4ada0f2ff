// cudart's kernels: launches, attributes and symbols.
#include "grid.h"
#include "modules.h"
#include "streams.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>

using namespace mapsc::cpu;

namespace {

struct Configuration {
  dim3 grid, block;
  size_t shared;
  cudaStream_t stream;
};

// A stack, because a launch's arguments may themselves launch. It wraps round, because they may also throw.
thread_local std::array<Configuration, 16> configurations;
thread_local std::size_t configurationCount = 0;

bool within(dim3 size, unsigned x, unsigned y, unsigned z) {
  return size.x - 1 < x && size.y - 1 < y && size.z - 1 < z;
}

void validate(const Kernel &kernel, dim3 grid, dim3 block, size_t shared) {
  require(within(grid, limits::gridX, limits::gridYZ, limits::gridYZ) &&
              within(block, limits::threadsPerBlock, limits::threadsPerBlock, limits::blockZ) &&
              volume(block) <= limits::threadsPerBlock,
          cudaErrorInvalidConfiguration);
  require(volume(block) <= static_cast<size_t>(kernel.maxThreads()));
  require(shared <= static_cast<size_t>(kernel.maxDynamicShared(currentDevice())));
}

std::vector<std::byte> pack(const Table<Parameter> &parameters, void **arguments) {
  require(arguments || parameters.size == 0);
  std::vector<std::byte> packed;
  for (const Parameter &parameter : parameters) {
    packed.resize(parameter.offset + parameter.bytes);
    std::memcpy(packed.data() + parameter.offset, *arguments++, parameter.bytes);
  }
  return packed;
}

} // namespace

extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  configurations[configurationCount++ % configurations.size()] = {grid, block, shared, stream};
  return 0;
}

// Calling a kernel's stub with no configuration gives an empty grid, which the launch rejects.
extern "C" cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream) {
  const Configuration top = configurationCount != 0 ? configurations[--configurationCount % configurations.size()]
                                                    : Configuration{0, 0, 0, nullptr};
  std::tie(*grid, *block, *shared, *stream) = std::tie(top.grid, top.block, top.shared, top.stream);
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                             cudaStream_t stream) {
  return api([&] {
    const Kernel &kernel = kernelOf(func);
    Stream &queue = streamOf(stream);
    require(queue.device == currentDevice(), cudaErrorInvalidResourceHandle);
    validate(kernel, gridDim, blockDim, sharedMem);
    Grid grid{kernel.image,
              kernel.module->image,
              variablesOn(*kernel.module, queue.device).data(),
              queue.device,
              gridDim,
              blockDim,
              sharedMem,
              pack(kernel.image->parameters, args)};
    enqueue(queue, [grid = std::move(grid)] { runGrid(grid); });
  });
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args) {
  const cudaError_t error = api([&] {
    require(config != nullptr);
    for (unsigned i = 0; i < config->numAttrs; ++i) {
      const cudaLaunchAttributeID id = config->attrs[i].id;
      require(id != cudaLaunchAttributeCooperative && id != cudaLaunchAttributeClusterDimension, cudaErrorNotSupported);
    }
  });
  return error ? error
               : cudaLaunchKernel(func, config->gridDim, config->blockDim, args, config->dynamicSmemBytes,
                                  config->stream);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attr, const void *func) {
  return api([&] {
    const Kernel &kernel = kernelOf(func);
    output(attr, cudaFuncAttributes{});
    attr->sharedSizeBytes = kernel.image->staticSharedBytes;
    attr->maxThreadsPerBlock = kernel.maxThreads();
    attr->maxDynamicSharedSizeBytes = kernel.maxDynamicShared(currentDevice());
    attr->numRegs = limits::registers / limits::threadsPerProcessor;
    attr->ptxVersion = attr->binaryVersion = 90;
    attr->preferredShmemCarveout = cudaSharedmemCarveoutDefault;
  });
}

cudaError_t cudaFuncSetAttribute(const void *func, cudaFuncAttribute attr, int value) {
  return api([&] {
    Kernel &kernel = kernelOf(func);
    if (attr != cudaFuncAttributeMaxDynamicSharedMemorySize) return;
    require(value >= 0 && value + kernel.image->staticSharedBytes <= limits::sharedOptIn);
    kernel.dynamicSharedOptIn[currentDevice()] = value;
  });
}

cudaError_t cudaFuncSetCacheConfig(const void *func, cudaFuncCache /*cacheConfig*/) {
  return api([&] { kernelOf(func); });
}
cudaError_t cudaFuncGetName(const char **name, const void *func) {
  return api([&] { output(name, kernelOf(func).image->symbol); });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func, int blockSize,
                                                          size_t dynamicSMemSize) {
  return api([&] {
    const Kernel &kernel = kernelOf(func);
    require(blockSize > 0);
    output(numBlocks, 0);
    if (blockSize > kernel.maxThreads() ||
        dynamicSMemSize > static_cast<size_t>(kernel.maxDynamicShared(currentDevice())))
      return;
    const int warps = (blockSize + limits::warpSize - 1) / limits::warpSize;
    const int shared = static_cast<int>(kernel.image->staticSharedBytes + dynamicSMemSize) + limits::sharedReserved;
    *numBlocks = std::min({limits::blocksPerProcessor, limits::threadsPerProcessor / limits::warpSize / warps,
                           limits::sharedPerProcessor / shared});
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func, int blockSize,
                                                                   size_t dynamicSMemSize, unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize);
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol) {
  return api([&] { output(devPtr, pointerTo(variableOf(symbol, currentDevice()).begin)); });
}
cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol) {
  return api([&] { output(size, variableOf(symbol, currentDevice()).size); });
}
