#include "fuse/survey.h"

#include <algorithm>

namespace maps::fuse {
namespace {

/// The slots from the first to the last that an array's pieces lie in.
std::span<Layout> slotsOf(Scene &scene, const Role &role, int array) {
  const auto isUsed = [&](const Layout &slot) {
    return std::ranges::any_of(role.entry->outline.pieces, [&](const Piece &piece) {
      return piece.array == array && role.rangeOf(piece).overlaps(slot.range());
    });
  };
  const auto first = std::ranges::find_if(scene.slots, isUsed);
  return {first, std::find_if(scene.slots.rbegin(), std::make_reverse_iterator(first), isUsed).base()};
}

const char *checkArrays(const Role &role) {
  const Outline &outline = role.entry->outline;
  if (role.sinks && role.form.aim == Aim::Grid) return "its rim writes an array that its interior does not";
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
      for (Layout &slot : scene.slots)
        slot.written |= role.hasRim() && piece.writes() && role.rangeOf(piece).overlaps(slot.range());
  for (Role &role : scene.roles) {
    const Outline &outline = role.entry->outline;
    for (int array = 0; array < std::ssize(outline.arrays); ++array) {
      const bool ordinary = role.form.aim == Aim::Grid && (outline.ordinary >> array & 1);
      if (!role.hasRim() && !ordinary) continue;
      if (const std::span planes = slotsOf(scene, role, array);
          !ordinary && std::ssize(planes) <= scene.fusion->planes && std::ranges::any_of(planes, &Layout::written)) {
        // A block tells them apart by their addresses, so they must be as disjoint as written slots are.
        for (Layout &slot : planes) slot.written = true;
        role.form.slotOfArray[array] = static_cast<std::int8_t>(planes.data() - scene.slots.data());
        role.form.planesOfArray[array] = static_cast<std::uint8_t>(planes.size());
        role.slotted |= 1U << array;
        continue;
      }
      Allocation &range = role.ranges[array] = {UINTPTR_MAX, 0};
      for (const Piece &piece : outline.pieces) {
        if (piece.array != array) continue;
        const Allocation own = role.rangeOf(piece);
        range = {std::min(range.begin, own.begin), std::max(range.end, own.end)};
        if (piece.writes()) role.sinks |= 1U << array, role.form.slotOfArray[array] = Form::sink;
      }
    }
    if (const char *obstacle = checkArrays(role)) return obstacle;
  }
  return nullptr;
}

} // namespace maps::fuse
