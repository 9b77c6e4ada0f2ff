// Turns a generated stage into the runtime's Kernel: tests the preconditions, picks a schedule, and launches it.
#pragma once

#include "maps/device/shared_tile.h"
#include "maps/device/stream.h"
#include "maps/device/sweep.h"
#include "maps/device/transpose.h"
#include "maps/fuse/fusion.h"
#include "maps/launch/declined.h"
#include "maps/launch/stage_task.h"
#include "maps/repetition.h"

namespace maps {

template <class Stage, class... Interiors> class Launcher : public StageTask<Stage> {
  using Base = StageTask<Stage>;

protected:
  using Base::stage_, Base::stream_, Base::domainOf, Base::recall, Base::threadsOf;

public:
  using Base::Base;

  Outcome run() override {
    // With no more points than threads, a small launch is known for one before any of its geometry is worked out.
    if constexpr (!Stage::loops && sizeof...(Interiors) > 0)
      if (threadsOf(stage_) < double(host::currentGpu().processors) * std::min({Interiors::fewestPoints...})) {
        runUntiled(nullptr);
        return {smallGrid, nullptr};
      }
    auto [seen, failure] = recall();
    Outcome outcome{"untiled", failure};
    if constexpr (sizeof...(Interiors) > 0)
      if (!outcome.fallback && tileWhole(seen, outcome)) return outcome;
    runUntiled(seen);
    return outcome;
  }

  Outcome run(const Box &part, void *const *arrays, cudaStream_t stream) override {
    const Stage stage = Base::stageOn(arrays);
    Outcome outcome{"point by point", nullptr};
    if (part.empty() || tile(stage, part, stream, nullptr, outcome)) return outcome;
    Rim rim = rimOf(part, {}, device::pointThreads);
    device::points<<<rim.blocks, device::pointThreads, 0, stream>>>(stage, rim);
    return outcome;
  }

private:
  static constexpr const char *smallGrid = "untiled, as the grid is small";

  void runUntiled(Index *seen) const {
    auto *untiled = device::untiled<Stage, 1024>;
    // Where this is all that ever runs, small blocks get the registers that they had.
    dim3 block = stage_.launch.block;
    if constexpr (sizeof...(Interiors) == 0)
      if (block.x * block.y * block.z <= 256) untiled = device::untiled<Stage, 256>;
    untiled<<<stage_.launch.grid, block, 0, stream_>>>(stage_, seen);
  }

  /// Planning costs as much as a small launch does, so one like those that no schedule has suited is not planned.
  bool tileWhole(Index *seen, Outcome &outcome) {
    thread_local Declined declined;
    Index key = mixed(host::currentGpu().processors, Index(std::min(threadsOf(stage_), 0x1p40)) << 16);
    for (Index value : stage_.geometry()) key = mixed(key, value);
    for (void *member : stage_.arrays()) {
      Index address = 0;
      unpack(address, member);
      key = mixed(key, address % 256);
    }
    if (const char *untiled = declined.find(key)) {
      outcome.schedule = untiled;
      return false;
    }
    Domain domain = domainOf(nullptr);
    outcome.fallback = domain.failure();
    if (!outcome.fallback && tile(stage_, domain.box(), stream_, seen, outcome)) return true;
    if (!outcome.fallback) declined.add(key, outcome.schedule);
    return false;
  }

  /// Launches `part` with the first version of the interior that suits it, if any does.
  static bool tile([[maybe_unused]] const Stage &stage, [[maybe_unused]] const Box &part,
                   [[maybe_unused]] cudaStream_t stream, [[maybe_unused]] Index *seen,
                   [[maybe_unused]] Outcome &outcome) {
    return (tileWith<Interiors>(stage, part, stream, seen, outcome) || ...);
  }

  template <class Interior, std::enable_if_t<isStaged<typename Interior::Views>, int> = 0>
  static bool tileWith(const Stage &stage, const Box &part, cudaStream_t stream, Index *seen, Outcome &outcome) {
    return device::launchStaged(Interior{stage}, part, stream, seen, outcome, typename Interior::Schedules());
  }

  template <class Interior, std::enable_if_t<!isStaged<typename Interior::Views>, int> = 0>
  static bool tileWith(const Stage &stage, const Box &part, cudaStream_t stream, Index *seen, Outcome &outcome) {
    // A source with a loop for an axis has few threads, and so gains sooner.
    bool loops = 2 * threadsOf(stage) < double(part.points());
    host::Gpu gpu = host::currentGpu();
    if (part.points() < Index(gpu.processors) * (loops ? 64 : Interior::fewestPoints)) {
      outcome.schedule = smallGrid;
      return false;
    }
    Interior interior{stage};
    auto views = device::describeAll(typename Interior::Views());
    Plan plan(part, Stage::rank, views.data(), int(views.size()), gpu);
    interior.describe(plan);
    if (const char *failure = plan.settle()) outcome.fallback = failure;
    if (outcome.fallback || plan.interior().empty()) return false;
    return firstSuited(interior, plan, stream, seen, outcome, typename Interior::Schedules());
  }

  template <class Interior, class... Schedules>
  static bool firstSuited(const Interior &interior, const Plan &plan, cudaStream_t stream, Index *seen,
                          Outcome &outcome, List<Schedules...>) {
    return (launch<Schedules>(interior, plan, stream, seen, outcome) || ...);
  }

  template <class Schedule, class Interior>
  static bool launch(const Interior &interior, Plan plan, cudaStream_t stream, Index *seen, Outcome &outcome) {
    device::Work<Interior, Schedule> work{interior, {}, {}, {}, {}, seen};
    std::size_t sharedBytes = 0;
    Index tiles = Schedule::arrange(plan, work, sharedBytes, typename Interior::Views());
    if (tiles == 0) return false;
    const Box covered = work.tiling.covered(plan);
    work.rim = rimOf(plan.part(), covered, Schedule::threads);
    for (int number = 0; number < Interior::Views::size; ++number)
      work.views[number] = work.tiling.rowsOf(plan[number]);
    auto *kernel = device::tiled<Interior, Schedule>;
    if (tiles + work.rim.blocks > INT32_MAX ||
        !host::allowSharedMemory(reinterpret_cast<const void *>(kernel), sharedBytes))
      return false;
    kernel<<<unsigned(tiles) + work.rim.blocks, Schedule::threads, sharedBytes, stream>>>(work);
    outcome.schedule = Schedule::name;
    outcome.mostlyRim = 2 * covered.points() < plan.part().points();
    return true;
  }
};

template <class Stage, class... Interiors> constexpr Kernel kernelOf(const char *name) {
  return kernelWith<Launcher<Stage, Interiors...>>(name);
}

/// As kernelOf, for a stage whose one interior has a schedule for several steps.
template <class Stage, class Interior> constexpr Kernel repeatingKernelOf(const char *name) {
  Kernel kernel = kernelOf<Stage, Interior>(name);
  kernel.repeat = [](const Task &first) -> std::unique_ptr<Repetition> {
    using Bound = Launcher<Stage, Interior>;
    return std::make_unique<Repeated<Bound, Stage, Interior>>(static_cast<const Bound &>(first));
  };
  return kernel;
}

} // namespace maps
