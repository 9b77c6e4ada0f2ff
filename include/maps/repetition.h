// Runs several launches of one kernel in one pass, where each swaps the input and the output of the one before.
#pragma once

#include "maps/device/time_block.h"
#include "maps/device/time_patch.h"
#include "maps/device/time_tile.h"
#include "maps/launch/domain.h"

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
  /// For each schedule, whether the GPU has the shared memory.
  using Fits = FixedArray<bool, sizeof...(Schedules)>;

public:
  explicit Repeated(const Launcher &first)
      : stream_(first.stream()), stages_{{{at<Stage>(first.stage())}, {at<Stage>(first.stage())}}} {
    Views views;
    planOf(stages_[0], domain_, gpu_, views);
    auto members = stages_[1].arrays();
    using Pointer = Bytes<sizeof(void *), 1>;
    std::swap(at<Pointer>(members[views[First::state].array]), at<Pointer>(members[views[output].array]));
  }

  bool matches(int number, const Task &launch) const override {
    const Stage &stage = at<Stage>(launch.stage());
    const Interior &expected = stages_[(next_ + number) % 2];
    return sameBytes(expected.launch, stage.launch) && expected.hasArgumentsOf(stage);
  }

  int stateView() const override { return First::state; }

  const char *prepare(Footprint &footprint) override {
    gpu_ = host::currentGpu();
    for (const Interior &stage : stages_) {
      footprint = Launcher(stage, stream_).footprint();
      if (footprint.unsplittable) return footprint.unsplittable;
      domain_ = footprint.domain;
      Views views;
      if (const char *obstacle =
              planOf(stage, domain_, gpu_, views).settleRepeats(footprint, First::state, output, reachOf(ViewTypes())))
        return obstacle;
    }
    // Most lanes would idle in a narrow grid.
    if (gpu_.processors && (domain_.extent(0) < 48 || domain_.extent(1) < 16)) return "its grid is narrow";
    fits_ = {host::allowSharedMemory(reinterpret_cast<const void *>(device::repeated<Interior, Schedules>),
                                     Schedules::sharedBytes(ViewTypes()))...};
    if (!fits_[Fits::size() - 1]) return "the GPU has too little shared memory";
    return depth(INT32_MAX) > 1 ? nullptr : "its grid is small";
  }

  int depth(int most) const override {
    int steps = 1, number = 0;
    auto suits = [&](auto schedule) {
      int wanted = most < schedule.depth ? (most - 1) | 1 : schedule.depth;
      return fits_[number++] && wanted > 1 && schedule.takes(wanted, domain_, gpu_) && (steps = wanted);
    };
    (suits(Schedules()) || ...);
    return steps;
  }

  std::unique_ptr<Task> take(int steps) override {
    const Interior &stage = stages_[std::exchange(next_, 1 - next_)];
    if (steps == 1) return std::make_unique<Launcher>(stage, stream_);
    return std::make_unique<Steps>(stage, steps, domain_, stream_, fits_);
  }

private:
  template <class... V> static constexpr Box reachOf(List<V...>) {
    return device::Margin<typename device::Nth<First::state, V...>::Type>::box;
  }

  static Plan planOf(const Interior &stage, const Box &domain, host::Gpu gpu, Views &views) {
    views = device::describeAll(ViewTypes());
    Plan plan(domain, Stage::rank, views.data(), viewCount, gpu);
    stage.describe(plan);
    return plan;
  }

  class Steps final : public Task {
  public:
    Steps(const Interior &stage, int steps, const Box &domain, cudaStream_t stream, Fits fits)
        : stage_(stage), steps_(steps), domain_(domain), stream_(stream), fits_(fits) {}

    Footprint footprint() override {
      Footprint footprint = Launcher(stage_, stream_).footprint();
      Views views;
      planOf(stage_, domain_, gpu_, views).deepen(footprint, First::state, output, reachOf(ViewTypes()), steps_);
      return footprint;
    }

    Outcome run() override { return run(stage_, domain_, stream_); }
    Outcome run(const Box &part, void *const *arrays, cudaStream_t stream) override {
      Interior stage = stage_;
      for (void *member : stage.arrays()) std::memcpy(member, arrays++, sizeof(void *));
      return run(stage, part, stream);
    }

  private:
    Outcome run(const Interior &stage, const Box &part, cudaStream_t stream) const {
      int number = 0;
      ((fits_[number++] && launch<Schedules>(stage, part, stream)) || ...);
      return {"steps fused in registers", nullptr};
    }

    template <class Schedule> bool launch(const Interior &stage, const Box &part, cudaStream_t stream) const {
      if (!Schedule::takes(steps_, domain_, gpu_)) return false;
      Views views;
      Plan plan = planOf(stage, domain_, gpu_, views);
      device::Pass<Interior> pass{stage, {}, {}, steps_, 0, {}};
      auto blocks = unsigned(Schedule::arrange(plan, part, pass, gpu_));
      for (int number = 0; number < viewCount; ++number) pass.views[number] = pass.tiling.rowsOf(views[number]);
      void (*kernel)(device::Pass<Interior>) = device::repeated<Interior, Schedule>;
      host::launchEarly(reinterpret_cast<const void *>(kernel), blocks, Schedule::threads, &pass,
                        Schedule::sharedBytes(ViewTypes()), stream);
      return true;
    }

    Interior stage_;
    int steps_;
    Box domain_;
    cudaStream_t stream_;
    Fits fits_;
    host::Gpu gpu_ = host::currentGpu();
  };

  cudaStream_t stream_;
  /// As first launched, and with the two pointers swapped.
  FixedArray<Interior, 2> stages_;
  int next_ = 0;
  Fits fits_ = {};
  Box domain_;
  host::Gpu gpu_;
};

} // namespace maps
