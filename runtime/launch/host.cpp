#include "maps/launch/host.h"

#include "driver.h"
#include "quietly.h"
#include "relaxed_capture.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

namespace maps::host {

constexpr std::size_t withoutAsking = 48 << 10;

Gpu currentGpu() {
  thread_local int known = -1;
  thread_local Gpu gpu;
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess || device == known) return gpu;
  known = device;
  cudaDeviceGetAttribute(&gpu.cacheBytes, cudaDevAttrL2CacheSize, device);
  cudaDeviceGetAttribute(&gpu.processors, cudaDevAttrMultiProcessorCount, device);
  cudaDeviceGetAttribute(&gpu.sharedBytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  const char *schedule = std::getenv("MAPS_SCHEDULE");
  if (schedule && std::string_view(schedule) == "tiled") gpu.processors = 0;
  return gpu;
}

bool allowSharedMemory(const void *kernel, std::size_t bytes, std::size_t staticBytes) {
  if (bytes + staticBytes <= withoutAsking) return true;
  // Always the device's limit, so that threads that launch one kernel with different needs cannot undo each other.
  int device = 0, most = 0;
  return runtime::quietly([&] { return cudaGetDevice(&device); }) && runtime::quietly([&] {
           return cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
         }) &&
         bytes + staticBytes <= static_cast<std::size_t>(most) && runtime::quietly([&] {
           return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       most - static_cast<int>(staticBytes));
         });
}

namespace {

struct KnownKernel {
  const void *kernel = nullptr;
  int device = 0;
  bool waits = false, hasMemory = false;
};
thread_local std::array<KnownKernel, 16> knownKernels;

} // namespace

void launchEarly(const void *kernel, dim3 grid, int threads, void *argument, std::size_t sharedBytes,
                 cudaStream_t stream) {
  int device = 0;
  cudaGetDevice(&device);
  auto *known = std::ranges::find_if(
      knownKernels, [&](const KnownKernel &each) { return each.kernel == kernel && each.device == device; });
  if (known == knownKernels.end()) {
    cudaFuncAttributes code{};
    runtime::quietly([&] { return cudaFuncGetAttributes(&code, kernel); });
    std::shift_right(knownKernels.begin(), knownKernels.end(), 1);
    *(known = knownKernels.begin()) = {kernel, device, code.ptxVersion >= 90};
  }
  if (sharedBytes > withoutAsking && !known->hasMemory) known->hasMemory = allowSharedMemory(kernel, sharedBytes);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid, dim3(threads), sharedBytes, stream, &early, known->waits};
  cudaLaunchKernelExC(&config, kernel, &argument);
}

void forgetKernels() {
  for (KnownKernel &known : knownKernels) known.hasMemory = false;
}

Index *mappedValues(int count) {
  void *memory = nullptr;
  bool made = runtime::quietly([&] {
    const runtime::RelaxedCapture relaxed;
    return cudaHostAlloc(&memory, count * sizeof(Index), cudaHostAllocPortable | cudaHostAllocMapped);
  });
  if (!made) return nullptr;
  std::fill_n(static_cast<Index *>(memory), count, 0);
  return static_cast<Index *>(memory);
}

bool runAlone(const void *kernel, void **arguments) {
  return runtime::quietly([&] {
    const runtime::RelaxedCapture relaxed;
    cudaStream_t stream = nullptr;
    if (const cudaError_t error = cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) return error;
    cudaError_t status = cudaLaunchKernel(kernel, dim3(), dim3(), arguments, 0, stream);
    if (status == cudaSuccess) status = cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    return status;
  });
}

Seen lastSeen(const void *kernel, void *stage, Index *latest, int count, Index key) {
  // Enough for the levels of a multigrid. Any further grids share one set of values.
  constexpr std::size_t mostGrids = 32;
  // A launch with stale values is slow. Each change adds to the doubt in them, and each launch without one takes 1 off.
  constexpr int doubtOfChange = 8, tolerableDoubt = 16, mostDoubt = 64;
  struct Mapped {
    Index *values = nullptr;
    std::uint64_t id = 0;
    std::vector<Index> previous;
    int doubt = 0;
  };
  static std::mutex mutex;
  // Never destroyed, since static destructors may launch kernels.
  static auto *const all = new std::map<std::pair<const void *, int>, std::map<Index, Mapped>>;
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) return {};
  const std::scoped_lock lock(mutex);
  auto &grids = (*all)[{kernel, device}];
  auto &[values, id, previous, doubt] = grids[grids.size() < mostGrids || grids.contains(key) ? key : 0];
  // cudaDeviceReset frees them, and a later allocation may take their address.
  if (!values || runtime::allocationId(values) != id) {
    values = mappedValues(count);
    if (!values) return {};
    id = runtime::allocationId(values);
    std::array arguments = {static_cast<void *>(&values), stage};
    // Where this fails they stay zero, and the first launch corrects them.
    if (stage) runAlone(kernel, arguments.data());
  }
  std::copy_n(static_cast<volatile Index *>(values), count, latest);
  bool changed = !std::equal(previous.begin(), previous.end(), latest);
  doubt = std::clamp(changed ? doubt + doubtOfChange : doubt - 1, 0, mostDoubt);
  previous.assign(latest, latest + count);
  return {values, doubt <= tolerableDoubt};
}

} // namespace maps::host
