// What every launcher does with a generated stage: it binds the arguments, finds the extents and tests the domain.
#pragma once

#include "maps/device/grid.h"
#include "maps/launch/declined.h"
#include "maps/launch/domain.h"
#include "maps/launch/host.h"
#include "maps/launch/sources.h"

namespace maps {

template <class T> void unpack(T &member, const void *argument, std::size_t offset = 0) {
  std::memcpy(static_cast<void *>(&member), static_cast<const char *>(argument) + offset, sizeof(T));
}

template <class Stage> class StageTask : public Task {
public:
  StageTask(const Config &config, void **arguments) : stage_(config, arguments), stream_(config.namedStream()) {}
  StageTask(const Stage &stage, cudaStream_t stream) : stage_(stage), stream_(stream) {}

  const void *stage() const override { return &stage_; }
  cudaStream_t stream() const { return stream_; }

  std::pair<Index *, int> extents() override {
    if constexpr (Stage::observations > 0) return {stage_.observed, Stage::observations};
    return {};
  }
  bool readExtents() override { return !Stage::loadsExtents && observeNow(); }

  Footprint footprint() override {
    Footprint footprint;
    // A launch that is still queued may change an extent in device memory.
    footprint.unsplittable = Stage::loadsExtents ? "its extents are in device memory"
                             : observeNow()      ? nullptr
                                                 : unreadable;
    if (footprint.unsplittable) return footprint;
    Domain domain = domainOf(&footprint);
    if (domain.failure()) footprint.unsplittable = domain.failure();
    return footprint;
  }

protected:
  static constexpr const char *unreadable = "its extents could not be read";

  static double threadsOf(const Stage &stage) {
    const auto &[grid, block] = stage.launch;
    return double(grid.x) * grid.y * grid.z * block.x * block.y * block.z;
  }

  /// The stage with a device's own arrays.
  Stage stageOn(void *const *arrays) const {
    Stage stage = stage_;
    for (void *member : stage.arrays()) std::memcpy(member, arrays++, sizeof(void *));
    return stage;
  }

  /// Tests what must hold for the points to run in any order. Fills in `wanted`, if it is given. `more` are
  /// accesses that the stage does not list.
  Domain domainOf(Footprint *wanted, const std::vector<Access> &more = {}) {
    Domain domain(Stage::rank);
    stage_.bound(domain);
    if (domain.failure() || (!wanted && !domain.needsFootprint())) return domain;
    Footprint own, &footprint = wanted ? *wanted : own;
    footprint.rank = Stage::rank;
    footprint.domain = domain.box();
    for (void *member : stage_.arrays()) unpack(footprint.arrays.emplace_back(), member);
    Touches touches(footprint);
    stage_.touch(touches);
    footprint.accesses.insert(footprint.accesses.end(), more.begin(), more.end());
    domain.testOverlaps(footprint);
    return domain;
  }

  /// Gives the stage the extents that a kernel last reported. Returns where the next one reports them, and any reason
  /// not to plan with them.
  std::pair<Index *, const char *> recall() {
    [[maybe_unused]] Index key = Index(stage_.launch.grid.x) * stage_.launch.grid.y * stage_.launch.grid.z;
    if constexpr (Stage::loadsExtents) {
      Sources sources;
      stage_.locate(sources);
      if (sources.failure()) return {nullptr, sources.failure()};
      key = mixed(sources.key(), key);
    }
    if constexpr (Stage::observations > 0) {
      auto [seen, settled] = host::lastSeen(reinterpret_cast<const void *>(device::observe<Stage>), &stage_,
                                            stage_.observed, Stage::observations, key);
      return {seen, !seen ? unreadable : settled ? nullptr : "its extents keep changing"};
    }
    return {};
  }

  bool observeNow() {
    if constexpr (Stage::observations > 0) {
      Index *seen = recall().first;
      if (!seen) return false;
      device::observe<Stage><<<1, 1, 0, stream_>>>(seen, stage_);
      return cudaStreamSynchronize(stream_) == cudaSuccess && recall().first;
    }
    return true;
  }

  Stage stage_;
  cudaStream_t stream_;
};

/// The Kernel whose launches are tasks of this type.
template <class Bound> constexpr Kernel kernelWith(const char *name) {
  return {name, [](const Config &config, void **arguments) { return Bound(config, arguments).run(); },
          [](const Config &config, void **arguments) -> std::unique_ptr<Task> {
            return std::make_unique<Bound>(config, arguments);
          }};
}

} // namespace maps
