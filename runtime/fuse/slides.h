// Finds the pointers that slide through a buffer as a loop goes on, as in `record(field, traces + t * n)`.
#pragma once

#include "maps/fuse/outline.h"

#include <map>
#include <set>

namespace maps::fuse {

class Slides {
public:
  /// Restates each sliding pointer of a launch as an offset from the start of its allocation, so that the kernel's
  /// launches differ only in where their pieces lie. `rank` is the fusion's.
  void anchor(const Member &member, int rank, Outline &outline);
  bool isGrid(const void *pointer) const { return grids_.contains(reinterpret_cast<std::uintptr_t>(pointer)); }
  /// Buffers may have been freed.
  void distrust();

private:
  struct Track {
    std::uintptr_t last = 0;
    Allocation allocation;
    bool slides = false;
  };

  bool follow(Track &track, std::uintptr_t pointer) const;

  /// By kernel and array.
  std::map<std::pair<const Member *, int>, Track> tracks_;
  /// The pointers to grids. Several may share an allocation, and each must keep its own name.
  std::set<std::uintptr_t> grids_;
};

} // namespace maps::fuse
