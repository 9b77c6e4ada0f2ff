#include "fuse/survey.h"

#include <algorithm>
#include <bit>

namespace maps::fuse {
namespace {

Allocation rangeOf(const Role &role, const Piece &piece) {
  if (role.isAnywhere(piece)) return role.entry->allocations[piece.array];
  const Affine address = role.addressOf(piece);
  return {static_cast<std::uintptr_t>(address.min(piece.reached)),
          static_cast<std::uintptr_t>(address.max(piece.reached) + piece.bytes)};
}

/// The slots that an array's pieces lie in, as bits.
unsigned slotsOf(const Scene &scene, const Role &role, int array) {
  const Outline &outline = role.entry->outline;
  unsigned slots = 0;
  for (const Piece &piece : outline.pieces)
    for (int slot = 0; piece.array == array && slot < std::ssize(scene.slots); ++slot)
      slots |= static_cast<unsigned>(rangeOf(role, piece).overlaps(scene.slots[slot].range())) << slot;
  return slots;
}

const char *checkArrays(const Role &role) {
  const Outline &outline = role.entry->outline;
  if (role.sinks && role.form.aim == Aim::Grid) return "its rim writes an array that its interior does not";
  for (const Piece &piece : outline.pieces)
    if (!piece.writes() && role.sinks >> piece.array & 1) return "a small launch in it updates an array of its own";
  // A thread's loads and stores through two pointers to one buffer have an order, which an interior does not keep.
  for (std::size_t first = 0; first < outline.views.size() && role.form.aim == Aim::Grid; ++first)
    for (std::size_t second = 0; second < outline.views.size(); ++second)
      if (outline.views[first].output && outline.views[first].array != outline.views[second].array &&
          role.slotOfView[first] == role.slotOfView[second])
        return overlapping;
  for (int array = 0; array < std::ssize(outline.arrays) && role.form.aim != Aim::Grid; ++array)
    if (role.slotted >> array & 1 && outline.arrays[array].steers)
      return "a small launch in it is steered by the grid's values";
  return nullptr;
}

} // namespace

const char *findSlots(Scene &scene) {
  for (const Role &role : scene.roles)
    for (const Piece &piece : role.entry->outline.pieces)
      if (const unsigned slots = role.hasRim() && piece.writes() ? slotsOf(scene, role, piece.array) : 0)
        scene.slots[std::countr_zero(slots)].written = true;
  for (Role &role : scene.roles) {
    const Outline &outline = role.entry->outline;
    for (int array = 0; array < std::ssize(outline.arrays); ++array) {
      const bool ordinary = role.form.aim == Aim::Grid && (outline.ordinary >> array & 1);
      if (!role.hasRim() && !ordinary) continue;
      const unsigned slots = slotsOf(scene, role, array);
      if (!ordinary && std::has_single_bit(slots) && scene.slots[std::countr_zero(slots)].written) {
        role.form.slotOfArray[array] = static_cast<std::int8_t>(std::countr_zero(slots));
        role.slotted |= 1U << array;
        continue;
      }
      Allocation &range = role.ranges[array] = {UINTPTR_MAX, 0};
      for (const Piece &piece : outline.pieces) {
        if (piece.array != array) continue;
        const Allocation own = rangeOf(role, piece);
        range = {std::min(range.begin, own.begin), std::max(range.end, own.end)};
        if (piece.writes()) role.sinks |= 1U << array, role.form.slotOfArray[array] = Form::sink;
      }
    }
    if (const char *obstacle = checkArrays(role)) return obstacle;
  }
  return nullptr;
}

} // namespace maps::fuse
