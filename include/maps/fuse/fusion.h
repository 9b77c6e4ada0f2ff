// Describes the kernels of a loop, and the passes that run them, to the runtime.
#pragma once

#include "maps/fuse/copy.h"
#include "maps/fuse/replay.h"
#include "maps/fuse/wavefront.h"

#include <utility>

namespace maps::fuse {

template <class V> constexpr bool isDense() {
  if constexpr (V::output) return V::dense;
  return false;
}
template <class... V> constexpr std::uint32_t denseViews(List<V...>) {
  return ((std::uint32_t(isDense<V>()) << V::number) | ...);
}

template <int Rank, class Chosen, class Stage> bool takeVersion(const Stage &stage, int number, Outline &outline) {
  using Interior = typename Chosen::Interior;
  auto views = device::describeAll(typename Interior::Views());
  Plan plan(outline.domain, Stage::rank, views.data(), int(views.size()), {});
  Interior{stage}.describe(plan);
  if (!Chosen::template suits<Rank> || plan.interior().empty()) return false;
  outline.version = number, outline.interior = plan.interior();
  outline.views.assign(views.begin(), views.end());
  outline.dense = denseViews(typename Interior::Views()), outline.ordinary = Chosen::ordinary;
  outline.speculable = Interior::speculable, outline.operations = Chosen::operations;
  outline.gates = Chosen::gates;
  return true;
}

template <int Rank, class Stage, class... Versions> void outlineOf(Stage stage, Outline &outline, List<Versions...>) {
  Domain domain(Stage::rank);
  stage.bound(domain);
  outline.obstacle = domain.failure(), outline.rank = Stage::rank, outline.domain = domain.box();
  outline.accesses = Stage::accesses;
  outline.keepsBits = Stage::keepsBits, outline.copies = Stage::copies, outline.ignoresPlace = Stage::ignoresPlace;
  outline.mayScan = mayScan<Rank, Stage>, outline.mayReplay = mayReplay<Rank, Stage>;
  for (void *member : stage.arrays())
    outline.arrays.push_back({at<char *>(member), int(static_cast<char *>(member) - reinterpret_cast<char *>(&stage))});
  if (outline.obstacle) return;
  Tracer tracer(outline);
  stage.trace(tracer);
  [[maybe_unused]] int number = 0;
  (void)(takeVersion<Rank, Versions>(stage, number++, outline) || ...);
}

template <int Rank, class Stage> constexpr Member memberOf(const Kernel &kernel) {
  return {&kernel, sizeof(Stage),
          [](const void *stage, Outline &outline) {
            outlineOf<Rank>(at<Stage>(stage), outline, typename Stage::Versions());
          },
          [](const void *stage, const void *other) { return at<Stage>(stage).hasOutlineOf(at<Stage>(other)); },
          [](const void *stage, const void *other, std::uint32_t arrays) {
            return at<Stage>(stage).aimsAs(at<Stage>(other), arrays);
          }};
}

template <class... V> constexpr int widestCell(List<V...>) { return std::max({V::cell...}); }
template <class... Versions> constexpr int widestCellOf(List<Versions...>) {
  return std::max({1, widestCell(typename Versions::Interior::Views())...});
}

template <class... Versions> constexpr bool packs(List<Versions...>) { return ((Versions::gates > 0) || ...); }

/// `kernels` are the generated code of `Members`.
template <class... Members, class... Kernels> const Fusion *fusionOf(const Kernels &...kernels) {
  constexpr int rank = std::max({(Members::Versions::size ? Members::rank : 1)...});
  constexpr int cell = std::max({(Members::rank == rank ? widestCellOf(typename Members::Versions()) : 1)...});
  // A lane's cells fill a wide access; but in 3-D, a narrower window leaves more rows and planes.
  constexpr int columns = std::clamp((rank == 3 ? 8 : 16) / (cell > 4 ? 8 : cell == 3 ? 4 : cell), 2, 8);
  static const Member members[] = {memberOf<rank, Members>(kernels)..., memberOf<rank, Copy<cell>>(copyKernel)};
  constexpr int packedCell =
      rank == 2 && cell <= 4 && cell != 3 && ((Members::keepsBits && packs(typename Members::Versions())) || ...) ? cell
                                                                                                                  : 0;
  void (*passStub)(Program) = nullptr, (*packedStub)(Program) = nullptr;
  if constexpr (rank == 3)
    passStub = wavefront<columns, Members..., Copy<cell>>;
  else
    passStub = pass<rank, columns, packedCell, Members..., Copy<cell>>;
  if constexpr (packedCell > 0) packedStub = pass<rank, packedColumns, packedCell, Members..., Copy<cell>>;
  void (*replayStub)(Program) = nullptr;
  if constexpr ((mayReplay<rank, Members> || ...)) replayStub = replay<rank, Members...>;
  void (*transferStub)(Transfers) = transfer<Transfers>;
  static const Fusion fusion{rank,
                             columns,
                             mostPlanes<Members...>,
                             members,
                             sizeof...(Members) + 1,
                             reinterpret_cast<const void *>(passStub),
                             reinterpret_cast<const void *>(replayStub),
                             reinterpret_cast<const void *>(transferStub),
                             reinterpret_cast<const void *>(packedStub),
                             packedCell};
  return &fusion;
}

} // namespace maps::fuse
