#include "fuse/slides.h"

#include <algorithm>
#include <utility>

namespace maps::fuse {
namespace {

bool coversGrid(const Outline &outline, int rank) {
  // In a 1-D loop, a row of receivers has the grid's rank.
  constexpr Index mostReceivers = 1024;
  const auto isWindow = [](const View &view) { return view.reach.extent(0) > view.cell; };
  return outline.rank == rank &&
         (rank > 1 || outline.domain.points() > mostReceivers || std::ranges::any_of(outline.views, isWindow));
}

} // namespace

/// Whether the pointer has moved within an allocation that holds no grid.
bool Slides::follow(Track &track, std::uintptr_t pointer) const {
  if (grids_.contains(pointer)) return false;
  const std::uintptr_t last = std::exchange(track.last, pointer);
  if (!track.allocation.holds(pointer)) {
    if (!last || last == pointer) return false;
    track.allocation = allocationOf(reinterpret_cast<const void *>(pointer));
    track.slides = track.allocation.holds(last);
  } else {
    track.slides |= last != pointer;
  }
  const auto grid = grids_.lower_bound(track.allocation.begin);
  return track.slides && (grid == grids_.end() || !track.allocation.holds(*grid));
}

void Slides::anchor(const Member &member, int rank, Outline &outline) {
  if (coversGrid(outline, rank))
    for (const View &view : outline.views)
      grids_.insert(reinterpret_cast<std::uintptr_t>(outline.arrays[view.array].pointer));

  for (int array = 0; array < std::ssize(outline.arrays); ++array) {
    ArrayUse &use = outline.arrays[array];
    Track &track = tracks_[{&member, array}];
    if (!follow(track, reinterpret_cast<std::uintptr_t>(use.pointer))) continue;
    const auto offset = static_cast<Index>(track.last - track.allocation.begin);
    use.pointer -= offset, use.slides = true;
    for (Piece &piece : outline.pieces)
      if (piece.array == array && !piece.anywhere) piece.address.constant += offset;
  }
}

void Slides::distrust() {
  for (auto &[key, track] : tracks_) track.allocation = {};
}

} // namespace maps::fuse
