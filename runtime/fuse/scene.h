// Lays the buffers of a set of launches out on one grid, and finds how far each launch reaches on it.
#pragma once

#include "fuse/catalogue.h"

#include <array>
#include <span>

namespace maps::fuse {

/// A buffer's cells in the frame.
struct Layout {
  /// Of the cell (0, 0, 0); the slopes are the sizes of a cell, a row and a plane.
  Affine address;
  /// All that the launches touch.
  Box cells;
  bool written = false;
  /// An argument through which it is used.
  const char *pointer = nullptr;
  Allocation allocation;
  /// As in Slot.
  bool inWords = true;

  Index cell() const { return address.slope[0]; }
  bool fillsAllocation() const {
    return cells.points() * cell() == static_cast<Index>(allocation.end - allocation.begin);
  }
  Allocation range() const { return rangeOf(cells); }
  Allocation rangeOf(const Box &box) const {
    return {static_cast<std::uintptr_t>(address.min(box)), static_cast<std::uintptr_t>(address.max(box) + cell())};
  }
};

/// What a launch does to a slot.
struct Use {
  bool reads = false;
  /// How far from the cells that it stores.
  Margin reach;
  /// The same for its points, with what the zones make up for.
  Margin rimReach;
  /// It may store in the first, and stores every byte of the second.
  Box written, dense;
  /// The rows that its interior loads and stores for a row of points.
  int traffic = 0;
};

/// An entry's part in a scene.
struct Role {
  const Entry *entry = nullptr;
  /// Its slots are the scene's.
  Form form{};
  /// By view, or -1.
  std::array<std::int8_t, maxViews> slotOfView{};
  std::vector<Mark> marks;
  /// By slot.
  std::vector<Use> uses;
  /// How far its points lie from the cells that they store, without and with what the zones make up for.
  Margin storeReach, rimStoreReach;
  /// A bit for each array that is a sink, and for each that is a slot.
  std::uint32_t sinks = 0, slotted = 0;
  /// Where its form samples, the most loads that a point makes from slots.
  int samples = 0;
  /// By array: the addresses that it touches there, unless that is in a slot.
  std::vector<Allocation> ranges;

  bool hasRim() const;
  /// For the pieces of its entry. The address is absolute.
  bool isAnywhere(const Piece &piece) const;
  Affine addressOf(const Piece &piece) const;
  Allocation rangeOf(const Piece &piece) const;
};

struct Scene {
  /// Why the launches cannot share a pass, or null. When it is set, the other members mean nothing.
  const char *obstacle = nullptr;
  const Fusion *fusion = nullptr;
  Box frame;
  /// As in Program.
  int period[maxRank] = {}, zone[maxRank] = {};
  /// In the order of their addresses.
  std::vector<Layout> slots;
  std::vector<Role> roles;

  /// Null where the entry has none.
  const Role *roleOf(const Entry *entry) const;
  /// The slot through which a piece runs point by point, or a negative number as in Form.
  int slotOf(const Role &role, const Piece &piece) const;
  /// Of the slots that have a bit set, the one that a range is in, or nearest to.
  int nearestSlot(unsigned candidates, Allocation range) const;
};

/// The obstacle of launches that might share a pass with others, but not with each other alone.
extern const char *const noGrid;

/// The entries are distinct, and of one fusion.
Scene sceneOf(std::span<const Entry *const> entries);

} // namespace maps::fuse
