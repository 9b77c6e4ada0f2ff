// Turns a generated stage with totals into the runtime's Kernel.
#pragma once

#include "maps/reduce/task.h"

#include <cmath>

namespace maps::reduce {

template <class Stage, class... Interiors> class Launcher : public TotalsTask<Stage> {
  using Base = TotalsTask<Stage>;
  using Base::splitTotals_, Base::locate, Base::pointers;
  using Gathering = GatheringOf<Stage>;

protected:
  using Base::stage_, Base::stream_, Base::domainOf, Base::recall, Base::threadsOf;

public:
  using Base::Base;

  Footprint footprint() override {
    Footprint footprint = Base::footprint();
    if (footprint.unsplittable) return footprint;
    splitTotals_ = locate();
    footprint.unsplittable =
        splitTotals_.failure() ? splitTotals_.failure() : domainOf(nullptr, splitTotals_.accesses()).failure();
    if (!footprint.unsplittable && !splitTotals_.layOut(1, 1, false).count) footprint.unsplittable = noRoom;
    if (!footprint.unsplittable) splitTotals_.split(footprint);
    return footprint;
  }

  Outcome run() override {
    Totals totals = locate();
    auto [seen, failure] = recall();
    // A stale extent could hide that two arrays overlap.
    const bool mayOverlap = Stage::observations > 0 && totals.sharesAllocation(pointers());
    if (totals.failure() || mayOverlap) return runUngathered(mayOverlap ? Base::overlap : totals.failure());
    Box points;
    if (!failure) {
      Domain domain = domainOf(nullptr, totals.accesses());
      points = domain.box(), failure = domain.failure();
    }
    if (failure && totals.sharesAllocation(pointers())) return runUngathered(failure);

    const Index bytes = totals.keepPartials(nullptr, false);
    const Workspace workspace(bytes ? bytes + alignment : 0, stream_);
    if (bytes && !workspace.memory()) return runUngathered(Base::noMemory);
    if (bytes) totals.keepPartials(workspace.memory() + alignment, false);
    const bool settlesItself = totals.mostPartials() <= Gathering::threads;
    Run run{stage_, totals, stream_, seen, settlesItself ? reinterpret_cast<unsigned *>(workspace.memory()) : nullptr};
    Outcome outcome{"the source's threads with totals", failure};
    if (failure || !run.tile(points, outcome)) {
      if constexpr (Stage::observations > 0)
        if (seen) observe<Stage><<<1, 1, 0, stream_>>>(seen, stage_);
      if (!hasTables || !run.threads(failure ? 0 : points.points()))
        return runUngathered(hasTables ? noRoom : outcome.fallback);
    }
    if constexpr (!onlyCounters)
      if (!settlesItself) Base::settle(totals, 1, 0, stream_);
    return outcome;
  }

  /// A task with totals is split in phases.
  Outcome run(const Box &, void *const *, cudaStream_t) override { return {nullptr, "it has totals"}; }

  Outcome runPhase(Phase phase, const Box &part, void *const *arrays, const Partials &partials,
                   cudaStream_t stream) override {
    const Stage stage = Base::stageOn(arrays);
    Totals totals = Base::totalsIn(arrays);
    [[maybe_unused]] const Index bytes = totals.keepPartials(partials.memory, true);
    Run run{stage, totals, stream, nullptr, nullptr};
    Outcome outcome{"point by point with totals", nullptr};
    if constexpr (!onlyCounters)
      if (phase == Phase::Merge) Base::settle(totals, partials.sets, bytes, stream);
    if (phase == Phase::Compute && !run.tile(part, outcome)) run.points(stage, part);
    if constexpr (Stage::tallies) {
      if (phase == Phase::Tally) run.points(Tallied<Stage>{stage}, part);
      if (phase == Phase::Deal) dealSlots<<<1, 1, 0, stream>>>(run.gathering(0), partials.sets, bytes);
    }
    return outcome;
  }

private:
  static constexpr Index alignment = 256;
  static constexpr const char *noRoom = "its totals do not fit in shared memory";

  template <class... T> static constexpr bool allCount(List<T...>) { return (T::counts && ...); }
  template <class... T> static constexpr bool anyTable(List<T...>) {
    return ((T::bins || (T::resident && !T::counts)) || ...);
  }
  static constexpr bool onlyCounters = allCount(typename Stage::Totals()),
                        hasTables = anyTable(typename Stage::Totals());

  /// One kernel's launch. Its functions return false where they launch nothing.
  struct Run {
    const Stage &stage;
    Totals &totals;
    cudaStream_t stream;
    Index *seen;
    unsigned *ended;

    Gathering gathering(std::size_t sharedBytes) const {
      Gathering gathering = Base::gatheringOf(totals);
      gathering.sharedSize = int(sharedBytes / 16), gathering.ended = ended;
      return gathering;
    }

    /// Calls `start` with the blocks, the shared memory and the totals for `pieces` pieces of work.
    template <class Start> bool launch(const void *kernel, Index pieces, Index updates, bool tiled, Start start) {
      const Blocks blocks = totals.layOut(pieces, updates, tiled);
      if (!blocks.count || !host::allowSharedMemory(kernel, blocks.sharedBytes)) return false;
      start(blocks.count, blocks.sharedBytes, gathering(blocks.sharedBytes));
      return true;
    }

    bool threads(Index points) {
      const dim3 grid = stage.launch.grid, block = stage.launch.block;
      const unsigned size = block.x * block.y * block.z, side = std::max(Gathering::threads / size, 1u);
      const Index pieces = Index(std::min(std::ceil(double(grid.x) * grid.y * grid.z / side), 0x1p40));
      // A loop that is no axis may make any number of updates.
      const Index updates =
          Stage::updatesInLoop && !(Stage::loops && points) ? INT64_MAX : std::max(pieces * side * size, points);
      auto *kernel = gatherThreads<Stage>;
      return launch((const void *)kernel, pieces, updates, false,
                    [&](unsigned blocks, std::size_t shared, Gathering gathering) {
                      kernel<<<blocks, side * size, shared, stream>>>(stage, gathering, side);
                    });
    }

    template <class Body> bool points(const Body &body, const Box &part) {
      const Rim rim = rimOf(part, {}, Gathering::threads);
      auto *kernel = gatherPoints<Body>;
      return launch((const void *)kernel, rim.blocks, part.points(), false,
                    [&](unsigned blocks, std::size_t shared, Gathering gathering) {
                      kernel<<<blocks, Gathering::threads, shared, stream>>>(body, gathering, rim);
                    });
    }

    bool tile([[maybe_unused]] const Box &part, [[maybe_unused]] Outcome &outcome) {
      return (tileWith<Interiors>(part, outcome, typename Interiors::Schedules()) || ...);
    }

    template <class Interior, class... Schedules> bool tileWith(const Box &part, Outcome &outcome, List<Schedules...>) {
      // A source with a loop for an axis has few threads, and so gains sooner.
      const bool loops = 2 * threadsOf(stage) < double(part.points());
      const host::Gpu gpu = host::currentGpu();
      // Updates that go to memory need every multiprocessor more than they need wide loads.
      const int fewest = loops ? 64 : totals.hasManyBins() ? 64 * Gathering::threads : Interior::fewestPoints;
      if (part.points() < Index(gpu.processors) * fewest) return false;
      const Interior interior{stage};
      auto views = describeAll(typename Interior::Views());
      Plan plan(part, Stage::rank, views.data(), int(views.size()), gpu);
      interior.describe(plan);
      if (const char *failure = plan.settle()) outcome.fallback = failure;
      return !outcome.fallback && !plan.interior().empty() && (gather<Schedules>(interior, plan, outcome) || ...);
    }

    template <class Schedule, class Interior> bool gather(const Interior &interior, Plan plan, Outcome &outcome) {
      Work<Interior, Schedule> work{interior, {}, {}, {}, {}, seen};
      const Index tiles = Schedule::arrange(plan, work, typename Interior::Views());
      if (tiles == 0) return false;
      const Box covered = work.tiling.covered(plan);
      work.rim = rimOf(plan.part(), covered, Gathering::threads);
      for (int number = 0; number < Interior::Views::size; ++number)
        work.views[number] = work.tiling.rowsOf(plan[number]);
      auto *kernel = gatherTiles<Interior, Schedule>;
      if (tiles + work.rim.blocks > INT32_MAX ||
          !launch((const void *)kernel, tiles + work.rim.blocks, plan.part().points(), true,
                  [&](unsigned blocks, std::size_t shared, Gathering gathering) {
                    kernel<<<blocks, Gathering::threads, shared, stream>>>(work, gathering, unsigned(tiles));
                  }))
        return false;
      outcome.schedule = Schedule::name;
      outcome.mostlyRim = 2 * covered.points() < plan.part().points();
      return true;
    }
  };

  Outcome runUngathered(const char *failure) const {
    using Plain = Ungathered<Stage>;
    untiled<Plain, 1024><<<stage_.launch.grid, stage_.launch.block, 0, stream_>>>(Plain{stage_}, nullptr);
    return {"untiled", failure};
  }
};

template <class Stage, class... Interiors> constexpr Kernel kernelOf(const char *name) {
  return kernelWith<Launcher<Stage, Interiors...>>(name);
}

} // namespace maps::reduce
