#include "maps/launch/slices.h"

#include "driver.h"
#include "maps/launch/host.h"
#include "pool.h"
#include "quietly.h"
#include "relaxed_capture.h"

#include <dlfcn.h>
#include <library_types.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <string_view>

namespace maps::sliced {
namespace {

/// Below these, slicing and adding up take longer than the tensor cores save. Measured on an H100.
constexpr Index fewestLines = 512, fewestSteps = 512;
constexpr double leastWork = 0x1p31;
/// With more, a sum of products of bytes could overflow.
constexpr Index mostSteps = INT32_MAX / (slices * 128 * 128);

/// cuBLAS is loaded at its first use, so that no program needs it to build or to run.
struct Blas {
  static constexpr int asItIs = 0, transposed = 1, computeInIntegers = 72, anyAlgorithm = -1;
  int (*create)(void **handle) = nullptr;
  int (*setStream)(void *handle, cudaStream_t stream) = nullptr;
  int (*gemm)(void *handle, int, int, int m, int n, int k, const void *alpha, const void *a, cudaDataType, int lda,
              const void *b, cudaDataType, int ldb, const void *beta, void *c, cudaDataType, int ldc, int compute,
              int algorithm) = nullptr;

  Blas() {
    void *library = dlopen("libcublas.so.13", RTLD_LAZY);
    if (!library) return;
    create = reinterpret_cast<decltype(create)>(dlsym(library, "cublasCreate_v2"));
    setStream = reinterpret_cast<decltype(setStream)>(dlsym(library, "cublasSetStream_v2"));
    gemm = reinterpret_cast<decltype(gemm)>(dlsym(library, "cublasGemmEx"));
  }
};

const Blas &blas() {
  static const Blas loaded;
  return loaded;
}

struct Device {
  /// Held from setting the handle's stream until its last call.
  std::mutex inUse;
  void *handle = nullptr;
  bool unsuited = false;
  /// cudaDeviceReset ends the handle, and frees this.
  void *canary = nullptr;
  std::uint64_t canaryId = 0;
};

Device &currentDevice(int &number) {
  static std::mutex mutex;
  // Never destroyed, since static destructors may launch kernels.
  static auto *const devices = new std::map<int, Device>;
  cudaGetDevice(&number);
  const std::scoped_lock lock(mutex);
  return (*devices)[number];
}

bool hasTensorCores(int number) {
  cudaDeviceProp properties{};
  return cudaGetDeviceProperties(&properties, number) == cudaSuccess && properties.major >= 8 &&
         !std::string_view(properties.name).starts_with("mapsc");
}

bool prepareHandle(Device &device, int number) {
  if (device.unsuited) return false;
  if (device.handle && runtime::allocationId(device.canary) == device.canaryId) return true;
  device.unsuited = !hasTensorCores(number) || !blas().create || !blas().setStream || !blas().gemm;
  device.handle = nullptr;
  if (device.unsuited || !runtime::quietly([&] { return cudaMalloc(&device.canary, 1); })) return false;
  device.canaryId = runtime::allocationId(device.canary);
  device.unsuited = blas().create(&device.handle) != 0;
  return !device.unsuited;
}

bool isCapturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  return !runtime::quietly([&] { return cudaStreamIsCapturing(stream, &status); }) || status;
}

Index roundedUp(Index count, Index unit) { return ceilDiv(count, unit) * unit; }

} // namespace

Workspace::Workspace(const StagedPlan &plan, cudaStream_t stream) : stream_(stream) {
  const Box &box = plan.interior();
  const Index steps = plan.steps(), rows = box.extent(1), columns = box.extent(0);
  const bool always = host::currentGpu().processors == 0;
  const bool large = std::min(rows, columns) >= fewestLines && steps >= fewestSteps &&
                     static_cast<double>(box.points()) * static_cast<double>(steps) >= leastWork;
  if (!(large || always) || steps > mostSteps || isCapturing(stream)) return;

  // cuBLAS has its fastest kernels for aligned sizes. Nothing reads the sums of the lines that this adds.
  const Index padded = roundedUp(steps, 128), pitch = roundedUp(columns, 32), height = roundedUp(rows, 32);
  const Index sumBytes = slices * pitch * height * Index{sizeof(int)}, digitBytes = slices * padded * (height + pitch);
  int number = 0;
  Device &device = currentDevice(number);
  const std::scoped_lock lock(device.inUse);
  const runtime::RelaxedCapture relaxed;
  if (!always && !prepareHandle(device, number)) return;
  void *memory = runtime::borrow(sumBytes + digitBytes + (rows + columns) * Index{sizeof(Scale)}, stream);
  if (!memory) return;

  auto *digits = static_cast<signed char *>(memory) + sumBytes;
  auto *scales = reinterpret_cast<Scale *>(digits + digitBytes);
  auto factor = [&](int axis, Index linesBefore, Index scalesBefore) {
    const auto &[address, stride] = plan.factor(axis);
    return Factor{reinterpret_cast<const char *>(address.constant + address.slope[axis] * box.lo[axis]),
                  address.slope[axis],
                  stride,
                  static_cast<int>(box.extent(axis)),
                  digits + linesBefore * slices * padded,
                  scales + scalesBefore};
  };
  product_ = {factor(1, 0, 0),
              factor(0, height, rows),
              static_cast<int>(steps),
              static_cast<int>(padded),
              static_cast<int *>(memory),
              pitch,
              pitch * height};
  library_ = always ? nullptr : device.handle;
}

Workspace::~Workspace() { runtime::giveBack(product_.sums, stream_); }

bool Workspace::multiply() const {
  constexpr int one = 1, zero = 0;
  const auto &[rows, columns, steps, padded, sums, pitch, plane] = product_;
  const int width = static_cast<int>(pitch), height = static_cast<int>(plane / pitch), line = slices * padded;
  int number = 0;
  const std::scoped_lock lock(currentDevice(number).inUse);
  const runtime::RelaxedCapture relaxed;
  bool done = blas().setStream(library_, stream_) == 0;
  for (int group = 0; done && group < slices; ++group)
    done = blas().gemm(library_, Blas::transposed, Blas::asItIs, width, height, (group + 1) * padded, &one,
                       columns.digits + static_cast<Index>(slices - 1 - group) * padded, CUDA_R_8I, line, rows.digits,
                       CUDA_R_8I, line, &zero, sums + group * plane, CUDA_R_32I, width, Blas::computeInIntegers,
                       Blas::anyAlgorithm) == 0;
  return done;
}

} // namespace maps::sliced
