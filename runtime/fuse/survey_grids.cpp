#include "fuse/survey.h"

#include "fuse/boxes.h"
#include "fuse/placement.h"

#include <cstdlib>
#include <numeric>

namespace maps::fuse {
namespace {

class Grids {
public:
  explicit Grids(Scene &scene) : scene_(scene), rank_(scene.fusion->rank) {}

  const char *layOutAll() {
    Index largest = 0;
    for (const Role &role : scene_.roles) {
      const Outline &outline = role.entry->outline;
      if (outline.obstacle) return outline.obstacle;
      if (!outline.views.empty()) largest = std::max(largest, outline.domain.points());
    }
    std::vector<Role *> waiting;
    for (Role &role : scene_.roles)
      if (const Outline &outline = role.entry->outline; !outline.views.empty() && outline.domain.points() > largest / 4)
        waiting.push_back(&role);
    while (!waiting.empty()) {
      auto next = std::ranges::find_if(waiting, [&](const Role *role) { return knownView(*role).first; });
      if (next == waiting.end())
        next = std::ranges::find(waiting, rank_, [](const Role *role) { return role->entry->outline.rank; });
      if (next == waiting.end()) break;
      if (const char *obstacle = layOut(**next)) return obstacle;
      waiting.erase(next);
    }
    sortSlots();
    return scene_.slots.empty() ? noGrid : nullptr;
  }

private:
  void sortSlots() {
    const std::vector<Layout> slots = scene_.slots;
    std::vector<int> order(slots.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int slot) { return slots[slot].range().begin; });
    std::ranges::transform(order, scene_.slots.begin(), [&](int slot) { return slots[slot]; });
    for (Role &role : scene_.roles) {
      std::ranges::transform(order, role.uses.begin(), [uses = role.uses](int slot) { return uses[slot]; });
      for (std::int8_t &slot : role.slotOfView)
        if (slot >= 0) slot = static_cast<std::int8_t>(std::ranges::find(order, slot) - order.begin());
    }
  }

  /// A view that lies in a slot, outputs first.
  std::pair<const View *, const Layout *> knownView(const Role &role) const {
    const Outline &outline = role.entry->outline;
    for (auto view = outline.views.rbegin(); view != outline.views.rend(); ++view)
      for (const Layout &slot : scene_.slots)
        if (view->address.min(outline.interior) < slot.address.max(slot.cells) &&
            slot.address.min(slot.cells) < view->address.max(outline.interior))
          return {&*view, &slot};
    return {};
  }

  const char *layOut(Role &role) {
    const Outline &outline = role.entry->outline;
    std::vector<View> views = outline.views;
    Box domain = outline.domain, interior = outline.interior;
    auto [view, known] = knownView(role);
    Layout reference;
    if (known) {
      reference = *known;
    } else {
      // Counting cells from the array's pointer, launches that share no buffer yet are likely to agree.
      view = &outline.views.back();
      reference = {view->address, {{0, 0, 0}, {1, 1, 1}}, false, outline.arrays[view->array].pointer, {}};
      reference.address.constant = reinterpret_cast<Index>(reference.pointer);
    }
    const auto &strides = reference.address.slope;
    if (std::any_of(strides, strides + rank_, [](Index stride) { return stride < 1; }) ||
        view->cell != reference.cell())
      return mismatched;
    if (outline.rank < rank_ && !fold(views, domain, interior, reference))
      return "a 1-D launch in it does not cover whole rows";

    Box corner = interior;
    for (int axis = 0; axis < maxRank; ++axis) corner.hi[axis] = corner.lo[axis] + 1;
    const std::optional<Placement> first =
        place(reference, rank_, views[view - outline.views.data()].address, 0, corner);
    Box shift = noSteps;
    for (int axis = 0; axis < rank_; ++axis) {
      shift.lo[axis] = first->coordinate[axis].constant - corner.lo[axis], shift.hi[axis] = shift.lo[axis] + 1;
      if (std::abs(shift.lo[axis]) > largestCoordinate) return tooLong;
      role.form.shift[axis] = static_cast<int>(shift.lo[axis]);
    }
    domain = spread(domain, shift), interior = spread(interior, shift);
    scene_.frame = hull(scene_.frame, domain);
    role.form.aim = Aim::Grid, role.form.domain = narrow(domain), role.form.interior = narrow(interior);
    role.form.version = static_cast<std::uint8_t>(outline.version), role.form.speculable = outline.speculable;
    for (int number = 0; number < std::ssize(views); ++number)
      if (const char *obstacle = addView(role, number, views[number], interior)) return obstacle;
    // A point on stale cells might store where the source does not, and where its neighbours read.
    for (const Use &use : role.uses) role.form.speculable &= use.written.empty() || across(use.reach, 0) == 0;
    return nullptr;
  }

  /// Lays a flat launch out in the rows and planes of `slot`.
  bool fold(std::vector<View> &views, Box &domain, Box &interior, const Layout &slot) const {
    if (!same(domain, interior)) return false;
    Index count = domain.extent(0), extents[maxRank] = {1, 1, 1};
    for (int axis = 0; axis + 1 < rank_; ++axis) {
      extents[axis] = slot.address.slope[axis + 1] / slot.address.slope[axis];
      if (slot.address.slope[axis + 1] % slot.address.slope[axis] || count % extents[axis]) return false;
      count /= extents[axis];
    }
    extents[rank_ - 1] = count;
    for (View &view : views) {
      view.address.constant += view.cell * domain.lo[0];
      for (int axis = 1; axis < rank_; ++axis)
        view.address.slope[axis] = view.address.slope[axis - 1] * extents[axis - 1];
    }
    interior = domain = {{0, 0, 0}, {extents[0], extents[1], extents[2]}};
    return true;
  }

  const char *addView(Role &role, int number, const View &view, const Box &interior) {
    Affine address = view.address;
    for (int axis = 0; axis < rank_; ++axis) {
      if (address.slope[axis] < (axis ? 2 : 1)) return mismatched;
      address.constant -= address.slope[axis] * role.form.shift[axis];
    }
    if ((address.constant | address.slope[1] | address.slope[2]) % view.alignment)
      return "its rows are not aligned for their elements";
    auto slot = std::ranges::find_if(scene_.slots, [&](const Layout &known) {
      return known.address.constant == address.constant && std::ranges::equal(known.address.slope, address.slope);
    });
    if (slot == scene_.slots.end()) {
      if (std::ssize(scene_.slots) == mostSlots) return "it has more than 12 buffers";
      slot = scene_.slots.insert(
          slot,
          {address, {}, false, role.entry->outline.arrays[view.array].pointer, role.entry->allocations[view.array]});
    }
    Box reach = view.reach;
    reach.lo[0] = quotient(reach.lo[0], view.cell), reach.hi[0] = quotient(reach.hi[0] - 1, view.cell) + 1;
    slot->cells = hull(slot->cells, spread(interior, reach));
    slot->written |= view.output;
    for (const Piece &piece : role.entry->outline.pieces)
      slot->inWords &= piece.array != view.array || piece.bytes % 4 == 0;
    role.slotOfView[number] = static_cast<std::int8_t>(slot - scene_.slots.begin());
    Use &use = role.uses[slot - scene_.slots.begin()];
    use.traffic += static_cast<int>(reach.extent(2));
    if (view.output) use.written = hull(use.written, interior);
    if (role.entry->outline.dense >> number & 1) use.dense = interior;
    if (view.output) return nullptr;
    use.reads = true;
    for (int axis = 0; axis < rank_; ++axis) {
      use.reach.lo[axis] = static_cast<short>(std::max<Index>(use.reach.lo[axis], -reach.lo[axis]));
      use.reach.hi[axis] = static_cast<short>(std::max<Index>(use.reach.hi[axis], reach.hi[axis] - 1));
    }
    return nullptr;
  }

  Scene &scene_;
  int rank_;
};

} // namespace

const char *layOutGrids(Scene &scene) { return Grids(scene).layOutAll(); }

} // namespace maps::fuse
