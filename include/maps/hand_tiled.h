// Turns the copy of a kernel that is tiled by hand into the runtime's Kernel. Its points are the source's blocks.
#pragma once

#include "maps/launch/block_footprint.h"
#include "maps/reduce/task.h"

namespace maps {
namespace device {

template <class Stage, int MaxThreads, class... Totals>
__global__ void __launch_bounds__(MaxThreads)
    wholeBlocks(const __grid_constant__ Stage stage,
                [[maybe_unused]] const __grid_constant__ reduce::Gathering<List<Totals...>> gathering, uint3 first) {
  stage.thread(threadIdx, {first.x + blockIdx.x, first.y + blockIdx.y, first.z + blockIdx.z},
               reduce::Untabled<Totals>(gathering.places[Totals::number])...);
}

} // namespace device

template <class Stage> class HandTiledLauncher final : public reduce::TotalsTask<Stage> {
  using Base = reduce::TotalsTask<Stage>;
  using Base::stage_, Base::stream_, Base::splitTotals_, Base::locate, Base::pointers, Base::settle;
  using Totals = reduce::Totals;

public:
  using Base::Base;

  Footprint footprint() override {
    Footprint footprint = describe();
    splitTotals_ = locate();
    if (!footprint.unsplittable) footprint.unsplittable = splitTotals_.failure();
    if (!footprint.unsplittable && splitTotals_.overlaps(footprint)) footprint.unsplittable = Base::overlap;
    if (!footprint.unsplittable) splitTotals_.split(footprint);
    return footprint;
  }

  Outcome run() override {
    Totals totals = locate();
    const Index bytes = totals.keepPartials(nullptr, false);
    const char *failure = bytes ? totals.failure() : nullptr;
    if (bytes && totals.sharesAllocation(pointers()) && totals.overlaps(describe())) failure = Base::overlap;
    const Workspace workspace(failure ? 0 : bytes, stream_);
    if (bytes && !failure && !workspace.memory()) failure = Base::noMemory;
    totals.keepPartials(workspace.memory(), false);
    launch(stage_, totals, grid(), stream_, typename Stage::Totals());
    if constexpr (Stage::Totals::size > 0)
      if (workspace.memory()) settle(totals, 1, 0, stream_);
    return {name, failure};
  }

  Outcome run(const Box &part, void *const *arrays, cudaStream_t stream) override {
    return runPhase(Phase::Compute, part, arrays, {}, stream);
  }

  Outcome runPhase(Phase phase, const Box &part, void *const *arrays, const Partials &partials,
                   cudaStream_t stream) override {
    Totals totals = Base::totalsIn(arrays);
    [[maybe_unused]] const Index bytes = totals.keepPartials(partials.memory, true);
    if (phase == Phase::Compute) launch(Base::stageOn(arrays), totals, part, stream, typename Stage::Totals());
    if constexpr (Stage::Totals::size > 0)
      if (phase == Phase::Merge) settle(totals, partials.sets, bytes, stream);
    return {name, nullptr};
  }

private:
  static constexpr const char *name = "its own blocks";
  /// Its address stands for the kernel.
  static inline char identity;

  Box grid() const { return {{}, {stage_.launch.grid.x, stage_.launch.grid.y, stage_.launch.grid.z}}; }

  Footprint describe() {
    if (!Base::observeNow()) return {Base::unreadable};
    const auto &[blocks, size] = stage_.launch;
    std::vector<Index> key{blocks.x, blocks.y, blocks.z};
    for (Index value : stage_.geometry()) key.push_back(value);
    Footprint footprint = blockFootprint(&identity, std::move(key), size, [&](uint3 thread) {
      Stage stage = stage_;
      stage.threadIdx = thread;
      Domain domain(maxRank);
      stage.bound(domain);
      Footprint own{domain.failure(), maxRank, grid()};
      Touches touches(own);
      if (!own.unsplittable) stage.touch(touches);
      return own;
    });
    footprint.arrays = pointers();
    return footprint;
  }

  template <class... T>
  static void launch(const Stage &stage, const Totals &totals, const Box &part, cudaStream_t stream, List<T...>) {
    const dim3 block = stage.launch.block;
    // Small blocks get the registers that they had.
    auto *kernel = block.x * block.y * block.z <= 256 ? device::wholeBlocks<Stage, 256, T...>
                                                      : device::wholeBlocks<Stage, 1024, T...>;
    // Where this fails, so does the launch.
    host::allowSharedMemory((const void *)kernel, stage.dynamicBytes, Stage::staticBytes);
    const dim3 blocks(unsigned(part.extent(0)), unsigned(part.extent(1)), unsigned(part.extent(2)));
    const uint3 first{unsigned(part.lo[0]), unsigned(part.lo[1]), unsigned(part.lo[2])};
    kernel<<<blocks, block, stage.dynamicBytes, stream>>>(stage, Base::gatheringOf(totals), first);
  }
};

template <class Stage> constexpr Kernel handTiledKernelOf(const char *name) {
  return kernelWith<HandTiledLauncher<Stage>>(name);
}

} // namespace maps
