#include "fuse/scene.h"

#include "fuse/boxes.h"
#include "fuse/survey.h"

#include <algorithm>
#include <numeric>

namespace maps::fuse {

const char *const noGrid = "none of its launches covers a grid";

bool Role::hasRim() const {
  return form.aim != Aim::Grid || !std::ranges::equal(form.interior.lo, form.domain.lo, std::less_equal()) ||
         !std::ranges::equal(form.interior.hi, form.domain.hi, std::greater_equal());
}

bool Role::isAnywhere(const Piece &piece) const {
  return piece.anywhere || entry->drifts[&piece - entry->outline.pieces.data()];
}

Affine Role::addressOf(const Piece &piece) const {
  Affine address = piece.address;
  address.constant += reinterpret_cast<Index>(entry->outline.arrays[piece.array].pointer);
  return address;
}

Allocation Role::rangeOf(const Piece &piece) const {
  if (isAnywhere(piece)) return entry->allocations[piece.array];
  const Affine address = addressOf(piece);
  return {static_cast<std::uintptr_t>(address.min(piece.reached)),
          static_cast<std::uintptr_t>(address.max(piece.reached) + piece.bytes)};
}

int Scene::slotOf(const Role &role, const Piece &piece) const {
  const std::int8_t first = role.form.slotOfArray[piece.array];
  const int planes = role.form.planesOfArray[piece.array];
  return planes > 1 ? nearestSlot(((1U << planes) - 1) << first, role.rangeOf(piece)) : first;
}

int Scene::nearestSlot(unsigned candidates, Allocation range) const {
  const auto middle = static_cast<Index>(std::midpoint(range.begin, range.end - 1));
  const auto distanceTo = [&](int slot) {
    const auto [begin, end] = slots[slot].rangeOf(hull(frame, slots[slot].cells));
    return candidates >> slot & 1 ? std::max(static_cast<Index>(begin) - middle, middle + 1 - static_cast<Index>(end))
                                  : INT64_MAX;
  };
  int nearest = 0;
  for (int slot = 1; slot < std::ssize(slots); ++slot)
    if (distanceTo(slot) < distanceTo(nearest)) nearest = slot;
  return nearest;
}

const Role *Scene::roleOf(const Entry *entry) const {
  const auto role = std::ranges::find(roles, entry, &Role::entry);
  return role == roles.end() ? nullptr : &*role;
}

Scene sceneOf(std::span<const Entry *const> entries) {
  Scene scene;
  scene.fusion = entries.front()->fusion;
  for (const Entry *entry : entries) {
    Role &role = scene.roles.emplace_back();
    role.entry = entry;
    role.uses.resize(mostSlots);
    role.ranges.resize(entry->outline.arrays.size());
    role.form.member = static_cast<std::uint8_t>(entry->member);
    role.form.aim = Aim::Marks;
    std::ranges::fill(role.form.slotOfArray, Form::direct);
    std::ranges::fill(role.slotOfView, -1);
  }

  std::vector<Need> needs;
  const char *obstacle = layOutGrids(scene);
  if (!obstacle) obstacle = findSlots(scene);
  if (!obstacle) obstacle = placePieces(scene, needs);
  if (!obstacle) obstacle = measureReach(scene, needs);
  if (!obstacle) obstacle = checkOverlaps(scene);
  if (obstacle) return {.obstacle = obstacle, .frame = {}, .slots = {}, .roles = {}};
  for (Role &role : scene.roles) role.uses.resize(scene.slots.size());
  return scene;
}

} // namespace maps::fuse
