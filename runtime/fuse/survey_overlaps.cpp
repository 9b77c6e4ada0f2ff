#include "fuse/survey.h"

namespace maps::fuse {
namespace {

/// Whether its rows lie within its planes, and a block can divide its offsets by both.
bool isNested(const Layout &slot, int rank) {
  const Index bytes = static_cast<Index>(slot.allocation.end - slot.allocation.begin);
  for (int axis = 1; axis < rank; ++axis)
    if (slot.address.slope[axis] < slot.address.slope[axis - 1] * slot.cells.extent(axis - 1) ||
        slot.address.slope[axis] > INT64_MAX / bytes)
      return false;
  return true;
}

} // namespace

const char *checkOverlaps(const Scene &scene) {
  struct Claim {
    Allocation range;
    bool writes;
    /// The launches of one kernel may share a sink, as Catalogue follows where they write.
    const Role *role = nullptr;
    const char *sink = nullptr;
  };
  std::vector<Claim> claims;
  for (const Layout &slot : scene.slots) {
    const Allocation range = slot.range();
    if (range.begin < slot.allocation.begin || range.end > slot.allocation.end)
      return "the corners of its window lie outside an allocation";
    if (slot.written && (!distinct(slot.address, slot.cell(), slot.cells) || !isNested(slot, scene.fusion->rank)))
      return "its window leaves the row";
    claims.push_back({range, slot.written});
  }
  for (const Role &role : scene.roles) {
    for (int array = 0; array < std::ssize(role.ranges); ++array) {
      // A scan may follow an address anywhere in a slot's allocation.
      if (const std::int8_t slot = role.form.slotOfArray[array]; slot >= 0 && role.form.aim == Aim::Scan)
        claims[slot].range = scene.slots[slot].allocation;
      const bool writes = role.sinks >> array & 1;
      claims.push_back(
          {role.ranges[array], writes, &role, writes ? role.entry->outline.arrays[array].pointer : nullptr});
    }
    for (const Allocation &variable : role.entry->variables) claims.push_back({variable, false});
  }
  for (const Claim &a : claims)
    for (const Claim &b : claims) {
      const bool shared = a.sink && a.sink == b.sink && a.role != b.role &&
                          a.role->form.member == b.role->form.member && a.role->form.samples == b.role->form.samples;
      if (&a != &b && a.writes && !shared && a.range.overlaps(b.range)) return overlapping;
    }
  return nullptr;
}

} // namespace maps::fuse
