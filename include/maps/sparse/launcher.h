// Turns a generated stage with rows into the runtime's Kernel.
#pragma once

#include "maps/launch/stage_task.h"
#include "maps/launch/workspace.h"
#include "maps/sparse/warp.h"

namespace maps::sparse {

/// `Plain` is the launcher that the stage would have without its rows. It takes the launches that fail a test, and
/// the phases of one that is split with totals.
template <class Stage, class Rows, class Plain> class Launcher final : public Plain, Surveyor {
  using Base = StageTask<Stage>;

public:
  using Plain::Plain;

  Footprint footprint() override { return footprint_ = Plain::footprint(); }
  Surveyor *surveyor() override { return Rows::surveys ? this : nullptr; }

  Outcome run() override {
    const auto [seen, failure] = Base::recall();
    if (failure) return Plain::run();
    const Domain domain = Base::domainOf(nullptr);
    if (domain.failure() || !suits(domain.box())) return Plain::run();
    return launch(Base::stage_, Sources(domain.box(), strides.items), Base::stream_, seen);
  }

  Outcome run(const Box &part, void *const *arrays, cudaStream_t stream) override {
    if (!suits(part)) return Plain::run(part, arrays, stream);
    return launch(Base::stageOn(arrays), Sources(part, strides.items, &footprint_), stream, nullptr);
  }

private:
  template <class... Streams> static constexpr FixedArray<int, sizeof...(Streams)> stridesOf(List<Streams...>) {
    return {Streams::stride...};
  }
  static constexpr auto strides = stridesOf(typename Rows::Streams());

  static bool suits(const Box &part) { return !part.empty() && part.points() <= maxCoordinate; }

  static Outcome launch(const Stage &stage, Sources sources, cudaStream_t stream, Index *seen) {
    constexpr bool hasHubs = Rows::stepOrder == Order::Any && !Rows::resumes;
    const Rows rows{stage};
    rows.place(sources);
    const auto [layout, pieces] =
        sources.choose({reinterpret_cast<const void *>(runRows<Rows, false>), isFlat<Rows>, hasHubs, Rows::mayWrap});
    Work<Rows> work{rows, layout, {}, seen};
    if constexpr (Rows::narrows && !isFlat<Rows>) {
      using Word = std::conditional_t<strides.items[0] == 4, int, Index>;
      if (layout.span && findNarrowed(work.layout, sizeof(Word), stream))
        narrow<Word>
            <<<unsigned((layout.hi - layout.lo) / (Narrowed::group * blockWarps) + 1), blockThreads, 0, stream>>>(
                work.layout);
    }

    using Queue = Hubs<Rows>;
    constexpr Index headerBytes = 256, mostBytes = Index(4) << 20;
    const Index capacity = std::min<Index>(pieces, (mostBytes - headerBytes) / sizeof(typename Queue::Piece));
    const Workspace queue(capacity ? headerBytes + capacity * sizeof(typename Queue::Piece) : 0, stream);
    if (char *memory = queue.memory())
      work.hubs = {reinterpret_cast<typename Queue::Header *>(memory),
                   reinterpret_cast<typename Queue::Piece *>(memory + headerBytes), int(capacity)};

    layout.span ? start<!isFlat<Rows>>(work, stream) : start<false>(work, stream);
    if constexpr (hasHubs)
      if (queue.memory())
        host::launchEarly(reinterpret_cast<const void *>(runHubs<Rows>),
                          hubResidents * std::max(host::currentGpu().processors, 1), blockThreads, &work, 0, stream);
    return {isFlat<Rows>                  ? "edges dealt out to lanes"
            : work.layout.narrowed.halves ? "staged edges with narrow indices"
            : layout.span                 ? "staged edges"
                                          : "short rows",
            nullptr};
  }

  template <bool Stages> static void start(Work<Rows> &work, cudaStream_t stream) {
    work.layout.warpBytes = std::max(work.layout.warpBytes, Warp<Rows, Stages>::relayBytes);
    runRows<Rows, Stages><<<work.layout.blocks(), blockThreads, blockWarps * work.layout.warpBytes, stream>>>(work);
  }

  Survey survey() const override {
    Survey survey;
    survey.dependsOn(Base::stage_.launch);
    if constexpr (Rows::surveys) Rows{Base::stage_}.describe(survey);
    return survey;
  }

  void mark([[maybe_unused]] const Box &part, [[maybe_unused]] const Marks &marks) const override {
    if constexpr (Rows::surveys)
      markRows<<<unsigned(part.points() / blockThreads + 1), blockThreads, 0, Base::stream_>>>(
          Rows{Base::stage_}, marks, int(part.lo[0]), int(part.points()));
  }

  void keepTo(const Footprint &footprint) override { footprint_ = footprint; }

  Footprint footprint_;
};

template <class Stage, class Rows, class Plain> constexpr Kernel kernelOf(const char *name) {
  return kernelWith<Launcher<Stage, Rows, Plain>>(name);
}

} // namespace maps::sparse
