// Runs several launches of one kernel in one pass, where each swaps the input and the output of the one before.
#pragma once

#include "maps/device/time_block.h"
#include "maps/device/time_patch.h"
#include "maps/device/time_tile.h"
#include "maps/launch/domain.h"

#include <array>
#include <utility>

namespace maps {

template <class T> bool sameBytes(const T &a, const T &b) { return std::memcmp(&a, &b, sizeof(T)) == 0; }

template <class Launcher, class Stage, class Interior, class = typename Interior::Fused> class Repeated;

template <class Launcher, class Stage, class Interior, class... Schedules>
class Repeated<Launcher, Stage, Interior, List<Schedules...>> final : public Repetition {
  using First = typename device::Nth<0, Schedules...>::Type;
  using ViewTypes = typename Interior::Views;
  using Views = decltype(device::describeAll(ViewTypes()));
  static constexpr int viewCount = ViewTypes::size, output = viewCount - 1;

public:
  Repeated(const Config &config, void **arguments)
      : stream_(config.namedStream()), stages_{{{{config, arguments}}, {{config, arguments}}}} {
    Views views;
    planOf(stages_[0], views);
    auto members = stages_[1].arrays();
    using Pointer = Bytes<sizeof(void *), 1>;
    std::swap(at<Pointer>(members[views[First::state].array]), at<Pointer>(members[views[output].array]));
  }

  bool matches(int number, const Config &config, void **arguments) const override {
    const Interior &expected = stages_[(next_ + number) % 2];
    return config.namedStream() == stream_ && sameBytes(expected.launch, Shape{config.grid, config.block}) &&
           expected.hasArgumentsOf(Stage(config, arguments));
  }

  const char *prepare(Footprint &footprint) override {
    gpu_ = host::currentGpu();
    for (const Interior &stage : stages_) {
      footprint = Launcher(stage, stream_).footprint();
      if (footprint.unsplittable) return footprint.unsplittable;
      domain_ = footprint.domain;
      Views views;
      if (const char *obstacle =
              planOf(stage, views).settleRepeats(footprint, First::state, output, reachOf(ViewTypes())))
        return obstacle;
    }
    // Most lanes would idle in a narrow grid.
    if (gpu_.processors && (domain_.extent(0) < 48 || domain_.extent(1) < 16)) return "its grid is narrow";
    if (!(host::allowSharedMemory(reinterpret_cast<const void *>(device::repeated<Interior, Schedules>),
                                  Schedules::sharedBytes(ViewTypes())) &&
          ...))
      return "the GPU has too little shared memory";
    return depth(INT32_MAX) > 1 ? nullptr : "its grid is small";
  }

  int depth(int most) const override {
    int steps = 1;
    auto suits = [&](auto schedule) {
      int wanted = most < schedule.depth ? (most - 1) | 1 : schedule.depth;
      return wanted > 1 && schedule.takes(wanted, domain_, gpu_) && (steps = wanted);
    };
    (suits(Schedules()) || ...);
    return steps;
  }

  Outcome run(int steps) override {
    const Interior &stage = stages_[std::exchange(next_, 1 - next_)];
    if (steps == 1) return Launcher(stage, stream_).run();
    (launch<Schedules>(stage, steps) || ...);
    return {"steps fused in registers", nullptr};
  }

private:
  template <class... V> static constexpr Box reachOf(List<V...>) {
    return device::Margin<typename device::Nth<First::state, V...>::Type>::box;
  }

  Plan planOf(const Interior &stage, Views &views) const {
    views = device::describeAll(ViewTypes());
    Plan plan(domain_, Stage::rank, views.data(), viewCount, gpu_);
    stage.describe(plan);
    return plan;
  }

  template <class Schedule> bool launch(const Interior &stage, int steps) const {
    if (!Schedule::takes(steps, domain_, gpu_)) return false;
    Views views;
    Plan plan = planOf(stage, views);
    device::Pass<Interior> pass{stage, {}, {}, steps, 0, {}};
    auto blocks = unsigned(Schedule::arrange(plan, domain_, pass, gpu_));
    for (int number = 0; number < viewCount; ++number) pass.views[number] = pass.tiling.rowsOf(views[number]);
    device::repeated<Interior, Schedule>
        <<<blocks, Schedule::threads, Schedule::sharedBytes(ViewTypes()), stream_>>>(pass);
    return true;
  }

  cudaStream_t stream_;
  /// As first launched, and with the two pointers swapped.
  std::array<Interior, 2> stages_;
  int next_ = 0;
  Box domain_;
  host::Gpu gpu_;
};

} // namespace maps
