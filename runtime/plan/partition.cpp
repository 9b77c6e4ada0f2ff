#include "plan/partition.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <span>

namespace maps::runtime {
namespace {

/// The most intervals that stand for one access.
constexpr Index maxPieces = 64;

Interval hullOf(const Access &access, const Box &points) {
  return {access.address.min(points), access.address.max(points) + access.bytes};
}

/// Layers along an axis that is slower in memory than the cut one (a few planes, when rows are cut) interleave with
/// other devices' parts. One interval for each keeps the parts apart.
Region coverOf(const Access &access, const Box &points, int cutAxis) {
  const Index cutSlope = std::abs(access.address.slope[cutAxis]);
  const auto isSlower = [&](int axis) { return cutSlope != 0 && std::abs(access.address.slope[axis]) > cutSlope; };
  Index layers = 1;
  for (int axis = 0; axis < maxRank; ++axis)
    if (isSlower(axis)) layers *= std::min(points.extent(axis), maxPieces + 1);
  if (layers > maxPieces) return {hullOf(access, points)};

  Region cover;
  for (Index number = 0; number < layers; ++number) {
    Box layer = points;
    Index rest = number;
    for (int axis = 0; axis < maxRank; ++axis) {
      if (!isSlower(axis)) continue;
      const Index at = points.lo[axis] + rest % points.extent(axis);
      layer = slice(layer, axis, at, at + 1);
      rest /= points.extent(axis);
    }
    cover.add(hullOf(access, layer));
  }
  return cover;
}

bool writesAreApart(const Partition &candidate) {
  std::vector<Region> taken(candidate.work.bufferBytes.size());
  for (const Box &part : candidate.parts) {
    const std::vector<Touched> touched = candidate.touchedBy(part);
    for (std::size_t buffer = 0; buffer < taken.size(); ++buffer) {
      if (taken[buffer].intersects(touched[buffer].writes)) return false;
      taken[buffer] |= touched[buffer].writes;
    }
  }
  return true;
}

/// The middle of what an access touches at its first point with coordinate `at`, which may lie outside it.
Index positionOf(const Access &access, int axis, Index at) {
  return access.address.min(slice(access.where, axis, at, at + 1)) + access.bytes / 2;
}

void recordLayouts(Partition &launch) {
  for (const Access &access : launch.work.accesses) {
    Layout &layout = launch.layouts[access.array];
    if (access.kind == Access::Kind::Read || access.address.slope[launch.axis] <= 0 ||
        access.where.points() <= layout.points)
      continue;
    layout = {access.where.points(), {}};
    for (const Box &part : std::span(launch.parts).subspan(1))
      layout.cuts.push_back(positionOf(access, launch.axis, part.lo[launch.axis]));
  }
}

/// A launch that is smaller than one device's share of another gains nothing from balance. Cut evenly, it would pull
/// whole rows to other devices for the sake of one column.
bool followLayout(Partition &launch) {
  const int axis = launch.axis;
  const Box &domain = launch.work.domain;
  const auto reach = [](const Access &access) { return hullOf(access, access.where).bytes(); };
  const Access *widest = nullptr;
  for (const Access &access : launch.work.accesses)
    if (domain.points() < launch.layouts[access.array].points / std::ssize(launch.parts) &&
        (!widest || reach(access) > reach(*widest)))
      widest = &access;
  if (!widest || widest->address.slope[axis] < 0) return false;

  const std::vector<Box> even = launch.parts;
  const Index slope = widest->address.slope[axis], start = positionOf(*widest, axis, domain.lo[axis]);
  for (std::size_t device = 1; const Index cut : launch.layouts[widest->array].cuts) {
    const Index rows = slope ? (cut - start + slope / 2) / slope : cut > start ? domain.extent(axis) : 0;
    const Index at = domain.lo[axis] + std::clamp<Index>(rows, 0, domain.extent(axis));
    launch.parts[device - 1].hi[axis] = launch.parts[device].lo[axis] = at;
    ++device;
  }
  if (writesAreApart(launch)) return true;
  launch.parts = even;
  return false;
}

} // namespace

Box slice(Box box, int axis, Index lo, Index hi) {
  box.lo[axis] = lo;
  box.hi[axis] = hi;
  return box;
}

std::vector<Box> cut(const Box &domain, int axis, int devices) {
  const Index share = domain.extent(axis) / devices, spare = domain.extent(axis) % devices;
  const auto start = [&](Index device) { return domain.lo[axis] + device * share + std::min(device, spare); };
  std::vector<Box> parts(devices);
  for (int device = 0; device < devices; ++device)
    parts[device] = slice(domain, axis, start(device), start(device + 1));
  return parts;
}

std::vector<Touched> Partition::touchedBy(const Box &points) const {
  std::vector<Touched> buffers(work.bufferBytes.size());
  for (const Access &access : work.accesses) {
    const Box where = intersect(access.where, points);
    if (where.empty()) continue;
    const Region cover = coverOf(access, where, axis) & Region{{0, work.bufferBytes[access.array]}};
    Touched &touched = buffers[access.array];
    (access.kind == Access::Kind::Read ? touched.reads : touched.writes) |= cover;
    if (access.kind == Access::Kind::MayWrite) touched.uncertain |= cover;
    if (access.kind != Access::Kind::Write) continue;
    if (const auto set = stridedOf(where, access.address, access.bytes); set && set->dense())
      touched.overwritten |= cover;
  }
  for (Touched &touched : buffers) touched.uncertain -= touched.overwritten;
  return buffers;
}

Partition partition(Work work, int devices, std::vector<Layout> layouts) {
  Partition result;
  for (Access &access : work.accesses) {
    if (access.kind != Access::Kind::Write) continue;
    if (!Interval{0, work.bufferBytes[access.array]}.contains(hullOf(access, access.where))) {
      result.refusal = "it writes outside an allocation";
      return result;
    }
    if (!stridedOf(access.where, access.address, access.bytes)) access.kind = Access::Kind::MayWrite;
  }
  result.work = std::move(work);
  result.layouts = std::move(layouts);
  result.layouts.resize(result.work.bufferBytes.size());

  const Box &domain = result.work.domain;
  const auto busyDevices = [&](int axis) { return std::min<Index>(domain.extent(axis), devices); };
  std::array axes{0, 1, 2};
  std::ranges::sort(axes, std::greater{}, [&](int axis) { return std::pair(busyDevices(axis), axis); });
  for (const int axis : axes) {
    if (busyDevices(axis) == 1 && busyDevices(axes.front()) > 1) break;
    result.axis = axis;
    result.parts = cut(domain, axis, devices);
    if (!writesAreApart(result)) continue;
    if (!followLayout(result)) recordLayouts(result);
    return result;
  }
  result.refusal = "the devices' writes could overlap or interleave on every axis";
  return result;
}

} // namespace maps::runtime
