// cudart's copies and fills. Each returns as early as CUDA's rules allow it to.
#include "memory.h"
#include "modules.h"
#include "streams.h"

#include <cstring>
#include <optional>

using namespace mapsc::cpu;

namespace {

// One end of a copy.
struct Rows {
  std::uint64_t address, pitch, slicePitch;
  int device = -1; // where the caller says that it is
};

Rows rows(const void *pointer, std::uint64_t pitch, int device = -1) { return {addressOf(pointer), pitch, 0, device}; }

Rows rows(const cudaPitchedPtr &pointer, cudaPos at, cudaExtent extent, int device = -1) {
  require(at.x + extent.width <= pointer.pitch || (extent.height <= 1 && extent.depth <= 1));
  require(extent.depth <= 1 || at.y + extent.height <= pointer.ysize);
  const std::uint64_t slicePitch = pointer.pitch * pointer.ysize;
  return {addressOf(pointer.ptr) + at.z * slicePitch + at.y * pointer.pitch + at.x, pointer.pitch, slicePitch, device};
}

bool isEmpty(cudaExtent extent) { return extent.width == 0 || extent.height == 0 || extent.depth == 0; }

// Null for pageable memory.
const Allocation *validate(const Rows &rows, cudaExtent extent) {
  require(rows.address != 0);
  require(extent.height == 1 || (extent.width <= rows.pitch && rows.pitch <= limits::pitch),
          cudaErrorInvalidPitchValue);
  const Allocation *allocation = allocationNear(rows.address);
  const std::uint64_t span = (extent.depth - 1) * rows.slicePitch + (extent.height - 1) * rows.pitch + extent.width;
  require(!allocation || (!allocation->released && allocation->holds(rows.address, span)));
  require(rows.device < 0 || (allocation && (!allocation->onDevice() || allocation->device == rows.device)));
  return allocation;
}

std::byte *rowAt(const Rows &rows, cudaExtent extent, std::uint64_t row, bool pageable) {
  const std::uint64_t address = rows.address + row / extent.height * rows.slicePitch + row % extent.height * rows.pitch;
  if (pageable) return static_cast<std::byte *>(pointerTo(address));
  Allocation *allocation = allocationNear(address);
  if (!allocation || !allocation->usable())
    fault("a copy or fill touched memory " +
          (allocation ? allocation->describeMisuse(address, extent.width) : "that has been freed") +
          "; order it with an event");
  return allocation->bytesAt(address, extent.width);
}

void copyRows(const Rows &to, bool toPageable, const Rows &from, bool fromPageable, cudaExtent extent) {
  for (std::uint64_t row = 0; row < extent.height * extent.depth; ++row)
    std::memmove(rowAt(to, extent, row, toPageable), rowAt(from, extent, row, fromPageable), extent.width);
}

bool onDevice(const Allocation *allocation) { return allocation && allocation->onDevice(); }

void validateDirection(cudaMemcpyKind kind, const Allocation *to, const Allocation *from) {
  require(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (kind == cudaMemcpyDefault) return;
  auto agrees = [](const Allocation *allocation, bool saysDevice) {
    return saysDevice ? allocation != nullptr : !onDevice(allocation);
  };
  require(agrees(to, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice) &&
          agrees(from, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice));
}

// The stream of an Async call, or nothing for its synchronous twin.
using Async = std::optional<cudaStream_t>;

void copy(const Rows &to, const Rows &from, cudaExtent extent, cudaMemcpyKind kind, Async async) {
  Stream &stream = streamOf(async.value_or(nullptr));
  if (isEmpty(extent)) return;
  const Allocation *target = validate(to, extent), *source = validate(from, extent);
  validateDirection(kind, target, source);
  if (!source && onDevice(target) && !captureOf(stream)) {
    // Pageable memory is staged before the call returns, but even cudaMemcpy does not wait for it to arrive.
    if (!async) synchronize(stream);
    auto staged = std::make_shared<std::vector<std::byte>>(extent.width * extent.height * extent.depth);
    auto stage = [=] { return Rows{addressOf(staged->data()), extent.width, extent.width * extent.height}; };
    copyRows(stage(), true, from, true, extent);
    enqueue(stream, [=] { copyRows(to, false, stage(), true, extent); });
    return;
  }
  enqueue(stream,
          [=, toPageable = !target, fromPageable = !source] { copyRows(to, toPageable, from, fromPageable, extent); });
  const bool waits = async ? (!target || !source) && !captureOf(stream) : !onDevice(target) || !onDevice(source);
  if (waits) synchronize(stream);
}

// Without a stream, a peer copy is ordered against all work on the devices concerned.
void copyPeer(const Rows &to, const Rows &from, cudaExtent extent, Async async) {
  requireDevice(to.device);
  requireDevice(from.device);
  if (!async)
    for (const int device : {to.device, from.device, currentDevice()}) synchronizeDevice(device);
  copy(to, from, extent, cudaMemcpyDeviceToDevice, async);
  if (!async) synchronize(streamOf(nullptr));
}

void fill(const Rows &to, int value, cudaExtent extent, Async async) {
  Stream &stream = streamOf(async.value_or(nullptr));
  if (isEmpty(extent)) return;
  const Allocation *target = validate(to, extent);
  require(target != nullptr);
  enqueue(stream, [=] {
    for (std::uint64_t row = 0; row < extent.height * extent.depth; ++row)
      std::memset(rowAt(to, extent, row, false), value, extent.width);
  });
  if (!async && !target->onDevice()) synchronize(stream);
}

cudaError_t copy2D(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width, size_t height,
                   cudaMemcpyKind kind, Async async) {
  return api([&] {
    require(width <= toPitch && width <= fromPitch, cudaErrorInvalidPitchValue);
    copy(rows(to, toPitch), rows(from, fromPitch), {width, height, 1}, kind, async);
  });
}

cudaError_t copy3D(const cudaMemcpy3DParms *p, Async async) {
  return api([&] {
    require(p && !p->srcArray && !p->dstArray);
    copy(rows(p->dstPtr, p->dstPos, p->extent), rows(p->srcPtr, p->srcPos, p->extent), p->extent, p->kind, async);
  });
}

cudaError_t copy3DPeer(const cudaMemcpy3DPeerParms *p, Async async) {
  return api([&] {
    require(p && !p->srcArray && !p->dstArray);
    copyPeer(rows(p->dstPtr, p->dstPos, p->extent, p->dstDevice), rows(p->srcPtr, p->srcPos, p->extent, p->srcDevice),
             p->extent, async);
  });
}

Rows symbolRows(const void *symbol, size_t offset, size_t bytes) {
  const Allocation &variable = variableOf(symbol, currentDevice());
  require(variable.holds(variable.begin + offset, bytes));
  return {variable.begin + offset, bytes, 0};
}

} // namespace

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, cudaMemcpyKind kind) {
  return copy2D(dst, count, src, count, count, 1, kind, {});
}
cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy2D(dst, count, src, count, count, 1, kind, stream);
}
cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  return copy2D(dst, dpitch, src, spitch, width, height, kind, {});
}
cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
                              cudaMemcpyKind kind, cudaStream_t stream) {
  return copy2D(dst, dpitch, src, spitch, width, height, kind, stream);
}
cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *p) { return copy3D(p, {}); }
cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *p, cudaStream_t stream) { return copy3D(p, stream); }

cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count) {
  return api([&] { copyPeer(rows(dst, count, dstDevice), rows(src, count, srcDevice), {count, 1, 1}, {}); });
}
cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice, size_t count,
                                cudaStream_t stream) {
  return api([&] { copyPeer(rows(dst, count, dstDevice), rows(src, count, srcDevice), {count, 1, 1}, stream); });
}
cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms *p) { return copy3DPeer(p, {}); }
cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *p, cudaStream_t stream) { return copy3DPeer(p, stream); }

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset, cudaMemcpyKind kind) {
  return api([&] { copy(symbolRows(symbol, offset, count), rows(src, count), {count, 1, 1}, kind, {}); });
}
cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return api([&] { copy(symbolRows(symbol, offset, count), rows(src, count), {count, 1, 1}, kind, stream); });
}
cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset, cudaMemcpyKind kind) {
  return api([&] { copy(rows(dst, count), symbolRows(symbol, offset, count), {count, 1, 1}, kind, {}); });
}
cudaError_t cudaMemcpyFromSymbolAsync(void *dst, const void *symbol, size_t count, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return api([&] { copy(rows(dst, count), symbolRows(symbol, offset, count), {count, 1, 1}, kind, stream); });
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count) { return cudaMemset2D(devPtr, count, value, count, 1); }
cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream) {
  return cudaMemset2DAsync(devPtr, count, value, count, 1, stream);
}
cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height) {
  return api([&] { fill(rows(devPtr, pitch), value, {width, height, 1}, {}); });
}
cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return api([&] { fill(rows(devPtr, pitch), value, {width, height, 1}, stream); });
}
cudaError_t cudaMemset3D(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent) {
  return api([&] { fill(rows(pitchedDevPtr, {}, extent), value, extent, {}); });
}
cudaError_t cudaMemset3DAsync(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent, cudaStream_t stream) {
  return api([&] { fill(rows(pitchedDevPtr, {}, extent), value, extent, stream); });
}
