#include "fuse/seams.h"

#include "fuse/boxes.h"
#include "fuse/placement.h"

#include <map>

namespace maps::fuse {
namespace {

using Place = std::array<Index, maxRank + 1>;

/// The one slot that an array's views lie in; -1 if it has no view, and nothing if they lie in several.
std::optional<int> slotOf(const Role &role, int array) {
  int slot = -1;
  for (std::size_t view = 0; view < role.entry->outline.views.size(); ++view) {
    if (role.entry->outline.views[view].array != array) continue;
    if (slot >= 0 && slot != role.slotOfView[view]) return std::nullopt;
    slot = static_cast<unsigned char>(role.slotOfView[view]);
  }
  return slot;
}

/// The offset from each of the points to what a piece touches, round the frame; or, with no slot, its one address.
std::optional<Place> placeOf(const Scene &scene, const Role &role, const Piece &piece, const Box &points) {
  const std::optional<int> slot = slotOf(role, piece.array);
  if (!slot || role.isAnywhere(piece)) return std::nullopt;
  if (*slot < 0)
    return piece.address.min(points) == piece.address.max(points) ? std::optional(Place{piece.address.min(points)})
                                                                  : std::nullopt;
  const std::optional<Placement> placement =
      place(scene.slots[*slot], scene.fusion->rank, role.addressOf(piece), piece.bytes, piece.reached);
  if (!placement) return std::nullopt;
  const Box offsets = offsetsBetween(Placement::shiftedBy(role.form.shift), *placement, points, piece.steps);
  if (offsets.points() != 1) return std::nullopt;
  Place place{placement->byte};
  for (int axis = 0; axis < maxRank; ++axis)
    place[axis + 1] = offsets.lo[axis] - quotient(offsets.lo[axis], scene.period[axis]) * scene.period[axis];
  return place;
}

} // namespace

void removeSeams(Scene &scene, Role &role) {
  const Outline &outline = role.entry->outline;
  Form &form = role.form;
  if (form.aim != Aim::Grid || !outline.speculable || std::ranges::none_of(scene.period, std::identity())) return;
  Box cells, points;
  for (int axis = 0; axis < maxRank; ++axis) {
    const Cuboid &range = scene.period[axis] ? form.domain : form.interior;
    cells.lo[axis] = range.lo[axis], cells.hi[axis] = range.hi[axis];
    points.lo[axis] = range.lo[axis] - form.shift[axis], points.hi[axis] = range.hi[axis] - form.shift[axis];
    if (scene.period[axis] && cells.extent(axis) != scene.period[axis]) return;
  }
  if (!outline.ignoresPlace || !std::ranges::all_of(role.uses, [&](const Use &use) {
        return use.written.empty() || contains(use.dense, cells);
      }))
    return;

  std::map<int, Place> places;
  for (const Piece &piece : outline.pieces) {
    const Box where = role.hasRim() ? intersect(piece.where, points) : Box();
    if (where.empty()) continue;
    const std::optional<Place> place = placeOf(scene, role, piece, where);
    if (!place || piece.kind == Access::Kind::MayWrite ||
        places.try_emplace(piece.site, *place).first->second != *place)
      return;
  }

  constexpr int far = 1 << 30;
  form.seamless = true;
  for (int axis = 0; axis < maxRank; ++axis) {
    if (!scene.period[axis]) continue;
    form.interior.lo[axis] = -far, form.interior.hi[axis] = far;
    for (std::size_t view = 0; view < outline.views.size(); ++view) {
      Box &held = scene.slots[role.slotOfView[view]].cells;
      held.lo[axis] = cells.lo[axis], held.hi[axis] = cells.hi[axis];
    }
  }
}

} // namespace maps::fuse
