#include "fuse/survey.h"

#include "fuse/boxes.h"
#include "fuse/seams.h"

#include <map>

namespace maps::fuse {
namespace {

constexpr Index farthest = 16, widestZone = 8;
/// A block counts the bytes of a row in an int.
constexpr Index longestRow = Index{1} << 22;

class Ruler {
public:
  Ruler(Scene &scene, std::span<Need> needs) : scene_(scene), needs_(needs), rank_(scene.fusion->rank) {}

  const char *measure() {
    for (const Layout &slot : scene_.slots) scene_.frame = hull(scene_.frame, slot.cells);
    for (int axis = 0; axis < rank_; ++axis)
      if (std::max(-scene_.frame.lo[axis], scene_.frame.hi[axis]) >
          (axis == 0 && rank_ > 1 ? longestRow : largestCoordinate))
        return tooLong;
    for (Need &need : needs_)
      for (int axis = 0; axis < rank_; ++axis)
        if (!wrap(need.offsets, axis)) return tooFar;

    // By role, stored slot and store.
    std::map<Role *, std::map<int, std::map<int, Margin>>> chains;
    for (const Need &need : needs_) {
      const Margin margin = marginOf(need);
      Margin &known = need.store >= 0 ? chains[need.role][need.storeSlot][need.store]
                      : need.slot < 0 ? need.role->storeReach
                                      : need.role->uses[need.slot].reach;
      known = known | margin;
      Margin &whole = need.slot < 0 ? need.role->rimStoreReach : need.role->uses[need.slot].rimReach;
      for (int axis = 0; axis < rank_; ++axis) {
        whole.lo[axis] = static_cast<short>(std::max<Index>(whole.lo[axis], -need.offsets.lo[axis]));
        whole.hi[axis] = static_cast<short>(std::max<Index>(whole.hi[axis], need.offsets.hi[axis] - 1));
      }
    }
    for (auto &[role, bySlot] : chains) chain(*role, bySlot);
    for (Role &role : scene_.roles) removeSeams(scene_, role);
    return nullptr;
  }

private:
  /// Takes offsets that span the frame for short ones across its edge.
  bool wrap(Box &offsets, int axis) {
    const auto size = [&](Index shift) { return std::max(shift - offsets.lo[axis], offsets.hi[axis] - 1 - shift); };
    const Index extent = scene_.frame.extent(axis), shift = offsets.lo[axis] > 0 ? extent : -extent;
    if (size(0) > widestZone / 2 && size(shift) < size(0)) {
      offsets.lo[axis] -= shift, offsets.hi[axis] -= shift;
      scene_.period[axis] = static_cast<int>(extent);
    }
    return size(0) <= farthest;
  }

  Margin marginOf(const Need &need) {
    Margin margin;
    for (int axis = 0; axis < rank_; ++axis) {
      const auto side = [&](Index reach, Index zone) {
        // Any region that holds a cell near an edge holds the zone from there inwards.
        const bool inZone = reach > 0 && !scene_.period[axis] && zone <= widestZone;
        if (inZone) scene_.zone[axis] = std::max(scene_.zone[axis], static_cast<int>(zone));
        return static_cast<short>(inZone ? 0 : std::max<Index>(reach, 0));
      };
      margin.lo[axis] = side(-need.offsets.lo[axis], scene_.frame.hi[axis] - need.cells.lo[axis]);
      margin.hi[axis] = side(need.offsets.hi[axis] - 1, need.cells.hi[axis] - scene_.frame.lo[axis]);
    }
    return margin;
  }

  /// A thread may load what it has just stored, so the reaches of its stores add up.
  void chain(Role &role, const std::map<int, std::map<int, Margin>> &bySlot) const {
    const bool crosses = std::ranges::any_of(needs_, [&](const Need &need) {
      return need.role == &role && need.slot != need.storeSlot && !role.uses[need.slot].written.empty();
    });
    Margin total;
    for (const auto &[slot, byStore] : bySlot) {
      Margin sum;
      for (const auto &[store, margin] : byStore) sum = sum + margin;
      total = crosses ? total + sum : total | sum;
    }
    for (Use &use : role.uses) use.reach = total;
  }

  Scene &scene_;
  std::span<Need> needs_;
  int rank_;
};

} // namespace

const char *measureReach(Scene &scene, std::span<Need> needs) { return Ruler(scene, needs).measure(); }

} // namespace maps::fuse
