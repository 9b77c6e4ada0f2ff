#include "fuse/boxes.h"
#include "maps/fuse/outline.h"

namespace maps::fuse {

Tracer::Tracer(Outline &outline) : outline_(outline) { footprint_.domain = outline.domain; }

void Tracer::add(const Touches &, std::uint32_t stores, const Box &steps, Touches::Where reached) {
  if (footprint_.accesses.empty()) return;
  Piece piece{footprint_.accesses.back(), steps, spread(footprint_.accesses.back().where, steps), stores, site};
  footprint_.accesses.clear();
  for (const Constraint &constraint : reached) piece.reached = boxAround(piece.reached, constraint);
  if (!piece.reached.empty()) outline_.pieces.push_back(piece);
}

void Tracer::array(int number, int index, bool steers, bool cellwise, int loads) {
  ArrayUse &use = outline_.arrays[number];
  use.index = index, use.steers = steers, use.cellwise = cellwise, use.loads = loads;
}

} // namespace maps::fuse
