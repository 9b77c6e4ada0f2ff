// What generated code tells the runtime under --check, and the kernel that runs its instrumented bodies.
#pragma once

#include "maps/check/watch.h"
#include "maps/contraction.h"

namespace maps::check {

/// A pointer among the launch's arguments.
struct Pointer {
  const char *name;
  int argument;
  std::size_t offset;
  bool used, written, injective;
};

struct Audit {
  std::vector<Pointer> pointers;
  std::vector<Use> uses;
  int rank, frames;
  /// False where the body reads what atomics have left, apart from slots, so that two runs of the original may differ
  /// anywhere.
  bool repeats;
  /// Whether nvcc may have fused the original's products, which generated code under --check never does.
  bool (*originalFuses)();
  cudaError_t (*launch)(const Config &config, void **arguments, const Watch &watch);
};

#ifdef __CUDACC__
/// One thread's, or one point's, way to memory.
class Watcher {
public:
  __device__ Watcher(const Watch &watch, Writer number) : watch_(watch), number_(number) {}

  Index point[maxRank] = {};

  /// Tests an access, and returns the address to make it at.
  __device__ __noinline__ void *at(const void *pointer, int number, double term = 0) const {
    const Use &use = watch_.uses[number];
    auto address = reinterpret_cast<std::uintptr_t>(pointer);
    Fault fault{Fault::Kind::Allocation, number, number_, address, noWriter, 0, 0, 0};
    const Array *array = &watch_.arrays[use.array];
    bool mayBeElsewhere = use.target == Use::Target::Anywhere || array->begin == array->end;
    for (int other = 0; use.target != Use::Target::OneArray && other < watch_.arrayCount; ++other) {
      if (!array->holds(address, use.bytes)) array = &watch_.arrays[other];
      mayBeElsewhere |= array->pointer && array->begin == array->end;
    }
    if (!array->holds(address, use.bytes)) {
      if (mayBeElsewhere) return const_cast<void *>(pointer);
      report(fault);
      return watch_.faults->elsewhere;
    }
    if (use.atomic && watch_.pass == Pass::RecordWriters) followUpdate(*array, use, fault, term);
    if (watch_.pass != Pass::TestPoints)
      followWriters(*array, use, fault);
    else if (use.framed)
      testReach(*array, use, fault);
    return const_cast<void *>(pointer);
  }

  __device__ bool tests(bool holds, int number) const {
    atomicOr(&watch_.faults->outcomes, 1u << (2 * number + holds));
    return holds;
  }

private:
  __device__ void followUpdate(const Array &array, const Use &use, Fault fault, double term) const {
    fault.kind = Fault::Kind::Bins;
    const Index offset = fault.address - array.pointer;
    if (array.binBytes && use.target == Use::Target::OneArray && (offset < 0 || offset / array.binBytes >= array.bins))
      report(fault);
    if (!use.sums || !array.terms) return;
    Terms &terms = array.terms[(fault.address - array.begin) / watch_.grain];
    atomicAdd(&terms.sum, term), atomicAdd(&terms.size, fabs(term)), atomicAdd(&terms.count, 1.0);
  }

  __device__ void report(const Fault &fault) const {
    Faults &faults = *watch_.faults;
    if (atomicMin(&faults.least, number_) <= number_) return;
    if (unsigned slot = atomicAdd(&faults.count, 1); slot < Faults::capacity) faults.found[slot] = fault;
  }

  __device__ void followWriters(const Array &array, const Use &use, Fault fault) const {
    if (!array.writers) return;
    fault.kind = Fault::Kind::Race;
    Index offset = fault.address - array.begin;
    for (Index piece = offset / watch_.grain; piece * watch_.grain < offset + use.bytes; ++piece) {
      if (watch_.pass == Pass::RecordWriters) {
        if (use.stores) atomicMin(&array.writers[piece], number_ << useBits | fault.use);
        continue;
      }
      fault.writer = array.writers[piece];
      // Without `injective`, several threads may well set one flag.
      if (fault.writer != noWriter && fault.writer >> useBits != number_ && (!use.stores || array.injective) &&
          !watch_.uses[fault.writer & ((1U << useBits) - 1)].atomic)
        return report(fault);
    }
  }

  __device__ static Index floorOf(Index value, Index divisor) { return value / divisor - (value % divisor < 0); }

  /// The coordinates of the point of `box` that lies `bytes` past point 0; false where none does.
  __device__ bool locate(const Frame &frame, const Box &box, Index bytes, Index *target) const {
    bool done[maxRank] = {};
    for (int axis = 0; axis < maxRank; ++axis) bytes -= frame.stride[axis] * box.lo[axis];
    for (int turn = 0; turn < maxRank; ++turn) {
      int slowest = -1;
      for (int axis = 0; axis < maxRank; ++axis)
        if (!done[axis] && (slowest < 0 || frame.stride[axis] >= frame.stride[slowest])) slowest = axis;
      done[slowest] = true;
      Index stride = frame.stride[slowest];
      target[slowest] = point[slowest];
      if (stride == 0) continue;
      // Axes that run backwards, or into one another, give an address no one place.
      if (stride < 0) return false;
      for (int axis = 0; axis < maxRank; ++axis)
        if (!done[axis] && frame.stride[axis] * box.extent(axis) > stride) return false;
      Index steps = floorOf(bytes, stride);
      if (steps < 0 || steps >= box.extent(slowest)) return false;
      target[slowest] = box.lo[slowest] + steps;
      bytes -= steps * stride;
    }
    return true;
  }

  /// An access is at fault if some frame finds it too far from the point, and none finds it near.
  __device__ void testReach(const Array &array, const Use &use, Fault fault) const {
    for (const Frame *frame = watch_.frames; frame != watch_.frames + watch_.frameCount; ++frame) {
      if (frame->array != use.array) continue;
      Index bytes = fault.address - array.pointer - frame->base, width[maxRank], target[maxRank];
      Box window;
      for (int axis = 0; axis < maxRank; ++axis) {
        Index lo = frame->lo[axis], hi = frame->hi[axis], stride = frame->stride[axis];
        if (axis == 0 && stride <= 0) bytes -= lo;
        if (axis == 0 && stride > 0) lo = floorOf(lo, stride), hi = floorOf(hi, stride);
        Index half = frame->middle ? (hi - lo) / 2 : 0;
        width[axis] = hi - lo - 2 * half;
        bytes -= stride * (lo + half);
        window.lo[axis] = point[axis] - frame->radius[axis];
        window.hi[axis] = point[axis] + width[axis] + frame->radius[axis] + 1;
      }
      if (locate(*frame, window, bytes, target)) return;
      // Outside the domain lie halos and other fields, of which this frame knows nothing.
      if (!locate(*frame, watch_.domain, bytes, target)) continue;
      bool near = true;
      for (int axis = 0; axis < maxRank && near; ++axis) {
        // Around the edge, if that is shorter, since a window may wrap.
        Index extent = watch_.domain.extent(axis), radius = frame->radius[axis], steps = target[axis] - point[axis];
        near = (steps + radius + extent) % extent <= width[axis] + 2 * radius;
        if (near || fault.kind == Fault::Kind::Reach) continue;
        fault.kind = Fault::Kind::Reach;
        fault.axis = axis;
        fault.distance = steps > 0 ? steps - width[axis] : steps;
        fault.radius = radius;
      }
      if (near) return;
    }
    if (fault.kind == Fault::Kind::Reach) report(fault);
  }

  const Watch &watch_;
  Writer number_;
};

template <class Bodies>
__global__ void __launch_bounds__(1024)
    audit(const __grid_constant__ Bodies bodies, const __grid_constant__ Watch watch) {
  Writer block = (Writer(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  Writer thread = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (watch.pass == Pass::Describe) return bodies.describe(watch);
  if (watch.pass != Pass::TestPoints) return bodies.thread(Watcher(watch, thread), threadIdx, blockIdx);
  for (Index number = thread; number < watch.domain.points(); number += Index(gridDim.x) * blockDim.x) {
    Watcher watcher(watch, number);
    Index rest = number;
    for (int axis = 0; axis < maxRank; rest /= watch.domain.extent(axis++))
      watcher.point[axis] = watch.domain.lo[axis] + rest % watch.domain.extent(axis);
    bodies.point(watcher, int(watcher.point[0]), int(watcher.point[1]), int(watcher.point[2]));
  }
}

template <class Bodies> cudaError_t launchAudit(const Config &config, void **arguments, const Watch &watch) {
  constexpr Index threads = 256, mostBlocks = 4096;
  Bodies bodies(config, arguments);
  dim3 grid, block;
  if (watch.pass == Pass::TestPoints) {
    Index blocks = watch.domain.points() / threads + 1;
    grid.x = unsigned(blocks < mostBlocks ? blocks : mostBlocks);
    block.x = threads;
  } else if (watch.pass != Pass::Describe) {
    grid = config.grid;
    block = config.block;
  }
  void *parameters[] = {&bodies, const_cast<Watch *>(&watch)};
  void (*stub)(Bodies, Watch) = audit<Bodies>;
  return cudaLaunchKernel(reinterpret_cast<const void *>(stub), grid, block, parameters, 0, config.stream);
}

constexpr Kernel audited(Kernel kernel, const Audit &(*audit)()) {
  kernel.audit = audit;
  return kernel;
}
#endif

} // namespace maps::check
