// What every launcher does with a stage's totals.
#pragma once

#include "maps/launch/stage_task.h"
#include "maps/launch/workspace.h"
#include "maps/reduce/gather.h"

namespace maps::reduce {

template <class Stage> class TotalsTask : public StageTask<Stage> {
public:
  using StageTask<Stage>::StageTask;

protected:
  using StageTask<Stage>::stage_;
  static constexpr const char *overlap = "its pointers overlap", *noMemory = "out of device memory";

  template <class... T> static constexpr FixedArray<TotalType, sizeof...(T)> typesOf(List<T...>) {
    return {TotalType{sizeof(typename T::Operation::Value), sizeof(typename T::Operation::Word),
                      sizeof(typename T::Operation::Limb), T::Operation::words, T::Operation::settles, T::resident,
                      T::bins, T::counts}...};
  }
  static constexpr auto types = typesOf(typename Stage::Totals());

  Totals locate() const {
    Totals totals(types.items, types.size());
    if constexpr (types.size() > 0) stage_.locate(totals);
    return totals;
  }

  std::vector<void *> pointers() {
    std::vector<void *> pointers;
    for (void *member : stage_.arrays()) unpack(pointers.emplace_back(), member);
    return pointers;
  }

  /// The totals of a split launch, on a device that has these arrays.
  Totals totalsIn(void *const *arrays) {
    Totals totals = splitTotals_;
    totals.move(pointers(), arrays);
    return totals;
  }

  static GatheringOf<Stage> gatheringOf(const Totals &totals) {
    GatheringOf<Stage> gathering{};
    for (int number = 0; number < types.size(); ++number) gathering.places[number] = totals[number];
    return gathering;
  }

  /// Adds `sets` partial results that lie `bytes` apart to the arrays.
  static void settle(const Totals &totals, int sets, Index bytes, cudaStream_t stream) {
    constexpr int threads = 128;
    Settling<typename Stage::Totals> settling{gatheringOf(totals), sets, bytes};
    auto *kernel = settleTotals<typename Stage::Totals>;
    host::launchEarly((const void *)kernel, unsigned(std::min<Index>(totals.mostPartials() / threads + 1, 4096)),
                      threads, &settling, 0, stream);
  }

  /// As footprint() has widened them.
  Totals splitTotals_{types.items, types.size()};
};

} // namespace maps::reduce
