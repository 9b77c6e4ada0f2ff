#include "fuse/seams.h"

#include "fuse/boxes.h"
#include "fuse/placement.h"

#include <map>

namespace maps::fuse {
namespace {

/// A slot, a byte of its cell, and an offset along each axis.
using Tap = std::array<Index, maxRank + 2>;

/// A bit for each slot that an array's views lie in.
unsigned slotsOf(const Role &role, int array) {
  unsigned slots = 0;
  for (std::size_t view = 0; view < role.entry->outline.views.size(); ++view)
    if (role.entry->outline.views[view].array == array) slots |= 1U << role.slotOfView[view];
  return slots;
}

/// The offset from each of the points to what a piece touches, round the frame; or, with no slot, its one address.
std::optional<Tap> tapOf(const Scene &scene, const Role &role, const Piece &piece, const Box &points) {
  const unsigned slots = slotsOf(role, piece.array);
  if (role.isAnywhere(piece)) return std::nullopt;
  if (!slots)
    return piece.address.min(points) == piece.address.max(points) ? std::optional(Tap{piece.address.min(points)})
                                                                  : std::nullopt;
  const int slot = scene.nearestSlot(slots, role.rangeOf(piece));
  const std::optional<Placement> placement =
      place(scene.slots[slot], scene.fusion->rank, role.addressOf(piece), piece.bytes, piece.reached);
  if (!placement) return std::nullopt;
  const Box offsets = offsetsBetween(Placement::shiftedBy(role.form.shift), *placement, points, piece.steps);
  if (offsets.points() != 1) return std::nullopt;
  Tap tap{slot, placement->byte};
  for (int axis = 0; axis < maxRank; ++axis)
    tap[axis + 2] = offsets.lo[axis] - quotient(offsets.lo[axis], scene.period[axis]) * scene.period[axis];
  return tap;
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

  std::map<int, Tap> taps;
  for (const Piece &piece : outline.pieces) {
    const Box where = role.hasRim() ? intersect(piece.where, points) : Box();
    if (where.empty()) continue;
    const std::optional<Tap> tap = tapOf(scene, role, piece, where);
    if (!tap || piece.kind == Access::Kind::MayWrite || taps.try_emplace(piece.site, *tap).first->second != *tap)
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
