// Cuts a launch's points into one part for each device, and finds the bytes that each part touches.
#pragma once

#include "maps/kernel.h"
#include "plan/region.h"

namespace maps::runtime {

/// A footprint with no pointers in it: Access::array numbers a buffer (an allocation), and addresses count from that
/// buffer's start. Each access has a known address, at least one byte, and points that all lie in the domain.
struct Work {
  Box domain;
  std::vector<Access> accesses;
  std::vector<Index> bufferBytes;
};

/// What some points do to one buffer. Gaps between rows are included, so a region is a few intervals at any size.
struct Touched {
  Region reads, writes;
  /// The bytes of `writes` whose old values are certainly lost.
  Region overwritten;
  /// The bytes of `writes` among which only a comparison can tell what was stored.
  Region uncertain;
};

/// How the largest launch that writes a buffer has dealt it out.
struct Layout {
  Index points = 0;
  /// About where the share of each device but the first starts.
  std::vector<Index> cuts;
  auto operator<=>(const Layout &) const = default;
};

struct Partition {
  /// Why the launch cannot be split, or null. When it is set, the other members mean nothing.
  const char *refusal = nullptr;
  /// Here each Write is one that a strided copy can move; the others have become MayWrite.
  Work work;
  int axis = 0;
  /// One for each device, in order along the axis. Some may be empty. No two have `writes` in common.
  std::vector<Box> parts;
  /// By buffer, after this launch.
  std::vector<Layout> layouts;

  /// By buffer, for a part or a slice of one along the axis. A slice touches no more than its part.
  std::vector<Touched> touchedBy(const Box &points) const;
};

/// Prefers the axis that keeps most devices busy, and among equals the slowest. The domain is not empty.
/// Parts are even, except that a small launch, such as a boundary kernel, goes where `layouts` say that its data is.
Partition partition(Work work, int devices, std::vector<Layout> layouts = {});

/// Even parts, one for each device.
std::vector<Box> cut(const Box &domain, int axis, int devices);

/// The points of `box` from `lo` to `hi` along `axis`.
Box slice(Box box, int axis, Index lo, Index hi);

} // namespace maps::runtime
