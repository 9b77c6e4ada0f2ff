#include "maps/launch/block_footprint.h"

#include <cstdlib>
#include <map>
#include <mutex>

namespace maps {
namespace {

/// Past this many, accesses are joined however far apart they lie.
constexpr std::size_t manyAccesses = 64;
constexpr std::size_t mostRemembered = 256;

/// Widens `known` to hold `access`, if the same blocks make both and they lie within a block's stride. Further apart,
/// they are in different fields, with other blocks' bytes between.
bool join(Access &known, const Access &access, bool always) {
  if (known.array != access.array || known.kind != access.kind || known.anywhere != access.anywhere ||
      !std::ranges::equal(known.where.lo, access.where.lo) || !std::ranges::equal(known.where.hi, access.where.hi) ||
      !std::ranges::equal(known.address.slope, access.address.slope))
    return false;
  const Index begin = std::min(known.address.constant, access.address.constant);
  const Index end = std::max(known.address.constant + known.bytes, access.address.constant + access.bytes);
  Index stride = 0;
  for (const Index slope : known.address.slope) stride = std::max(stride, std::abs(slope));
  if (!always && end - begin - known.bytes - access.bytes > stride) return false;
  known.address.constant = begin, known.bytes = end - begin;
  return true;
}

Footprint unionOver(dim3 block, const ThreadFootprint &footprintOf) {
  Footprint footprint;
  std::vector<Access> all;
  for (unsigned thread = 0; thread < block.x * block.y * block.z && !footprint.unsplittable; ++thread) {
    footprint = footprintOf({thread % block.x, thread / block.x % block.y, thread / block.x / block.y});
    for (Access access : footprint.accesses) {
      // A union may have gaps.
      if (access.kind == Access::Kind::Write) access.kind = Access::Kind::MayWrite;
      if (std::ranges::none_of(all, [&](Access &known) { return join(known, access, all.size() > manyAccesses); }))
        all.push_back(access);
    }
  }
  footprint.accesses = std::move(all);
  return footprint;
}

} // namespace

Footprint blockFootprint(const void *kernel, std::vector<Index> key, dim3 block, const ThreadFootprint &footprintOf) {
  static std::mutex mutex;
  // Never destroyed, since static destructors may launch kernels.
  static auto *const remembered = new std::map<std::vector<Index>, Footprint>;
  key.insert(key.end(), {reinterpret_cast<Index>(kernel), block.x, block.y, block.z});
  const std::scoped_lock lock(mutex);
  if (remembered->size() > mostRemembered) remembered->clear();
  const auto [entry, added] = remembered->try_emplace(std::move(key));
  if (added) entry->second = unionOver(block, footprintOf);
  return entry->second;
}

} // namespace maps
