// First the launches that cover the grid define the frame and its slots, through their views. Then every access of a
// rim or of a small launch is placed in those slots. Last, the distances between stores and loads become margins.
#include "fuse/scene.h"

#include "fuse/boxes.h"
#include "fuse/placement.h"
#include "fuse/seams.h"

#include <bit>
#include <cstdlib>
#include <cstring>
#include <map>

namespace maps::fuse {

const char *const noGrid = "none of its launches covers a grid";

namespace {

constexpr Index farthest = 16, widestZone = 8, mostSlots = 12, mostMarks = 16, largestCoordinate = Index{1} << 29;
/// A block counts the bytes of a row in an int.
constexpr Index longestRow = Index{1} << 22, mostPoints = Index{1} << 28;
/// A block divides the number of a point by a multiplication, which is exact only while it is small.
constexpr Index mostScannedInRows = 1 << 16;
constexpr Box noSteps{{0, 0, 0}, {1, 1, 1}};
constexpr const char *overlapping = "its pointers overlap";
constexpr const char *tooFar = "it uses cells far from those that it writes";

bool overlap(Allocation a, Allocation b) { return std::max(a.begin, b.begin) < std::min(a.end, b.end); }
bool stores(const Piece &piece) { return piece.kind != Access::Kind::Read; }

/// The largest box that can be made of some of these.
Box largestOf(std::vector<Box> boxes) {
  for (std::size_t first = 0; first < boxes.size(); ++first)
    for (std::size_t second = 0; second < boxes.size(); ++second) {
      const Box &a = boxes[first], &b = boxes[second], both = hull(a, b);
      if (same(both, a) || both.points() != a.points() + b.points() - intersect(a, b).points()) continue;
      boxes[first] = both;
      second = -1;
    }
  return boxes.empty() ? Box() : std::ranges::max(boxes, {}, &Box::points);
}

class Builder {
public:
  explicit Builder(std::span<const Entry *const> entries) : rank_(entries.front()->fusion->rank) {
    scene_.fusion = entries.front()->fusion;
    for (const Entry *entry : entries) {
      Role &role = scene_.roles.emplace_back();
      role.entry = entry;
      role.uses.resize(mostSlots);
      role.ranges.resize(entry->outline.arrays.size());
      role.form.member = static_cast<std::uint8_t>(entry->member);
      role.form.aim = Aim::Marks;
      std::ranges::fill(role.form.slotOfArray, Form::direct);
      std::ranges::fill(role.slotOfView, -1);
    }
  }

  Scene build() {
    for (const auto step :
         {&Builder::layOutGrids, &Builder::findSlots, &Builder::placePieces, &Builder::measure, &Builder::separate})
      if (const char *obstacle = (this->*step)()) return {.obstacle = obstacle, .frame = {}, .slots = {}, .roles = {}};
    for (Role &role : scene_.roles) role.uses.resize(scene_.slots.size());
    return std::move(scene_);
  }

private:
  /// Cells that one of a role's stores needs.
  struct Need {
    Role *role;
    /// The slot that is read, or -1 where the cells are the points that make the store.
    int slot;
    /// The piece that stores, and its slot; -1 where all of a point's stores go together.
    int store, storeSlot;
    Box offsets, cells;
  };

  static Allocation rangeOf(const Role &role, const Piece &piece) {
    if (role.isAnywhere(piece)) return role.entry->allocations[piece.array];
    const Affine address = role.addressOf(piece);
    return {static_cast<std::uintptr_t>(address.min(piece.reached)),
            static_cast<std::uintptr_t>(address.max(piece.reached) + piece.bytes)};
  }

  const char *layOutGrids() {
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
    return scene_.slots.empty() ? noGrid : nullptr;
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
      return "its arrays are laid out differently";
    if (outline.rank < rank_ && !fold(views, domain, interior, reference))
      return "a 1-D launch in it does not cover whole rows";

    Box corner = interior;
    for (int axis = 0; axis < maxRank; ++axis) corner.hi[axis] = corner.lo[axis] + 1;
    const std::optional<Placement> first =
        place(reference, rank_, views[view - outline.views.data()].address, 0, corner);
    Box shift = noSteps;
    for (int axis = 0; axis < rank_; ++axis) {
      shift.lo[axis] = first->coordinate[axis].constant - corner.lo[axis], shift.hi[axis] = shift.lo[axis] + 1;
      if (std::abs(shift.lo[axis]) > largestCoordinate) return "its grid is too long";
      role.form.shift[axis] = static_cast<int>(shift.lo[axis]);
    }
    domain = spread(domain, shift), interior = spread(interior, shift);
    scene_.frame = hull(scene_.frame, domain);
    role.form.aim = Aim::Grid, role.form.domain = narrow(domain), role.form.interior = narrow(interior);
    role.form.version = static_cast<std::uint8_t>(outline.version), role.form.speculable = outline.speculable;
    for (int number = 0; number < std::ssize(views); ++number)
      if (const char *obstacle = addView(role, number, views[number], interior)) return obstacle;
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
      if (address.slope[axis] < (axis ? 2 : 1)) return "its arrays are laid out differently";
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

  /// The slots that an array's pieces lie in, as bits.
  unsigned slotsOf(const Role &role, int array) const {
    const Outline &outline = role.entry->outline;
    unsigned slots = 0;
    for (const Piece &piece : outline.pieces)
      for (int slot = 0; piece.array == array && slot < std::ssize(scene_.slots); ++slot)
        slots |= static_cast<unsigned>(overlap(rangeOf(role, piece), scene_.slots[slot].range())) << slot;
    return slots;
  }

  /// Finds the slot of each array whose pieces run point by point. One that nothing writes is read from memory.
  const char *findSlots() {
    for (const Role &role : scene_.roles)
      for (const Piece &piece : role.entry->outline.pieces)
        if (const unsigned slots = role.hasRim() && stores(piece) ? slotsOf(role, piece.array) : 0)
          scene_.slots[std::countr_zero(slots)].written = true;
    for (Role &role : scene_.roles) {
      const Outline &outline = role.entry->outline;
      for (int array = 0; array < std::ssize(outline.arrays); ++array) {
        const bool ordinary = role.form.aim == Aim::Grid && (outline.ordinary >> array & 1);
        if (!role.hasRim() && !ordinary) continue;
        const unsigned slots = slotsOf(role, array);
        if (!ordinary && std::has_single_bit(slots) && scene_.slots[std::countr_zero(slots)].written) {
          role.form.slotOfArray[array] = static_cast<std::int8_t>(std::countr_zero(slots));
          role.slotted |= 1U << array;
          continue;
        }
        Allocation &range = role.ranges[array] = {UINTPTR_MAX, 0};
        for (const Piece &piece : outline.pieces) {
          if (piece.array != array) continue;
          const Allocation own = rangeOf(role, piece);
          range = {std::min(range.begin, own.begin), std::max(range.end, own.end)};
          if (stores(piece)) role.sinks |= 1U << array, role.form.slotOfArray[array] = Form::sink;
        }
      }
      if (const char *obstacle = checkArrays(role)) return obstacle;
    }
    return nullptr;
  }

  static const char *checkArrays(const Role &role) {
    const Outline &outline = role.entry->outline;
    if (role.sinks && role.form.aim == Aim::Grid) return "its rim writes an array that its interior does not";
    for (const Piece &piece : outline.pieces)
      if (!stores(piece) && role.sinks >> piece.array & 1) return "a small launch in it updates an array of its own";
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

  const char *placePieces() {
    // Each slot's rows keep the bounds that its views gave them.
    const std::vector<Layout> slots = scene_.slots;
    for (Role &role : scene_.roles) {
      if (!role.hasRim()) continue;
      const Outline &outline = role.entry->outline;
      if (role.form.aim != Aim::Grid) {
        if (outline.domain.points() > mostPoints) return "a launch in it does not fit its grid";
        role.form.domain = narrow(outline.domain);
      }
      std::vector<std::optional<Placement>> placements;
      bool placed = true;
      for (const Piece &piece : outline.pieces) {
        const int slot = role.form.slotOfArray[piece.array];
        placements.push_back(slot < 0 || role.isAnywhere(piece)
                                 ? std::nullopt
                                 : place(slots[slot], rank_, role.addressOf(piece), piece.bytes, piece.reached));
        placed &= slot < 0 || placements.back();
      }
      const char *obstacle = role.form.aim == Aim::Grid ? (placed ? placeRim(role, placements) : tooFar)
                             : placed && !role.sinks    ? placeMarks(role, placements)
                                                        : placeScan(role);
      if (obstacle) return obstacle;
    }
    return nullptr;
  }

  void note(Role &role, const Piece &piece, const Box &cells) {
    const int slot = role.form.slotOfArray[piece.array];
    scene_.slots[slot].cells = hull(scene_.slots[slot].cells, cells);
    Use &use = role.uses[slot];
    if (stores(piece)) use.written = hull(use.written, cells);
    use.reads |= !stores(piece);
    scene_.slots[slot].inWords &= piece.bytes % 4 == 0;
  }

  const char *placeRim(Role &role, std::span<const std::optional<Placement>> placements) {
    const Placement own = Placement::shiftedBy(role.form.shift);
    const std::vector<Piece> &pieces = role.entry->outline.pieces;
    for (std::size_t number = 0; number < pieces.size(); ++number) {
      const Piece &piece = pieces[number];
      if (!placements[number]) continue;
      const int slot = role.form.slotOfArray[piece.array];
      const Box cells = placements[number]->over(piece.reached), points = own.over(piece.where);
      note(role, piece, cells);
      if (stores(piece))
        needs_.push_back({&role, -1, -1, -1, offsetsBetween(*placements[number], own, piece.where, noSteps), points});
      else
        needs_.push_back(
            {&role, slot, -1, -1, offsetsBetween(own, *placements[number], piece.where, piece.steps), cells});
    }
    for (int slot = 0; slot < std::ssize(scene_.slots); ++slot) {
      std::vector<Box> dense = {role.uses[slot].dense};
      for (std::size_t number = 0; number < pieces.size(); ++number)
        if (role.form.slotOfArray[pieces[number].array] == slot && fillsCells(role, placements, number))
          dense.push_back(placements[number]->over(pieces[number].where));
      role.uses[slot].dense = largestOf(dense);
    }
    return nullptr;
  }

  /// Whether a piece, with the other fields stored beside it, writes every byte of a box of cells.
  bool fillsCells(const Role &role, std::span<const std::optional<Placement>> placements, std::size_t number) const {
    const std::vector<Piece> &pieces = role.entry->outline.pieces;
    const Piece &piece = pieces[number];
    const Box cells = placements[number]->over(piece.where);
    std::uint64_t bytes = 0;
    for (std::size_t other = 0; other < pieces.size(); ++other)
      if (pieces[other].array == piece.array && pieces[other].kind == Access::Kind::Write &&
          same(placements[other]->over(pieces[other].where), cells) && cells.points() == pieces[other].where.points())
        bytes |= ((std::uint64_t{1} << pieces[other].bytes) - 1) << placements[other]->byte;
    return std::popcount(bytes) == scene_.slots[role.form.slotOfArray[piece.array]].cell();
  }

  const char *placeMarks(Role &role, std::span<const std::optional<Placement>> placements) {
    const std::vector<Piece> &pieces = role.entry->outline.pieces;
    for (int store = 0; store < std::ssize(pieces); ++store) {
      if (!placements[store]) continue;
      const Piece &piece = pieces[store];
      note(role, piece, placements[store]->over(piece.reached));
      if (!stores(piece)) continue;
      if (!addMark(role, *placements[store], piece.where))
        return "several points of a small launch in it store to one cell";
      for (std::size_t load = 0; load < pieces.size(); ++load) {
        const Piece &read = pieces[load];
        const Box both = intersect(piece.where, read.where);
        if (stores(read) || !placements[load] || !(read.stores & piece.stores) || both.empty()) continue;
        needs_.push_back({&role, role.form.slotOfArray[read.array], store, role.form.slotOfArray[piece.array],
                          offsetsBetween(*placements[store], *placements[load], both, read.steps),
                          placements[load]->over(read.reached)});
      }
    }
    role.form.marks = static_cast<std::uint8_t>(role.marks.size());
    return std::ssize(role.marks) > mostMarks ? "a small launch in it has too many stores" : nullptr;
  }

  /// Returns false where several points store to one cell.
  static bool addMark(Role &role, const Placement &placement, const Box &points) {
    Mark mark{narrow(points), {}, {-1, -1, -1}, {}};
    Index cells = 1;
    for (int along = 0; along < maxRank; ++along) {
      Index first = placement.coordinate[along].constant;
      for (int axis = 0; axis < maxRank; ++axis) {
        const Index step = placement.coordinate[along].slope[axis];
        first += step * points.lo[axis];
        if (step)
          mark.step[along] = static_cast<short>(step), mark.axis[along] = static_cast<short>(axis),
          cells *= points.extent(axis);
      }
      mark.first[along] = static_cast<int>(first);
    }
    // The fields of a struct, and several arrays, are often stored at the same cells.
    if (std::ranges::none_of(role.marks,
                             [&](const Mark &known) { return std::memcmp(&known, &mark, sizeof mark) == 0; }))
      role.marks.push_back(mark);
    return points.points() == cells;
  }

  /// Each point may use any cell, but only that one, in every slot.
  const char *placeScan(Role &role) {
    const Outline &outline = role.entry->outline;
    if (!outline.mayScan ||
        (outline.domain.points() > mostScannedInRows && outline.domain.points() > outline.domain.extent(0)))
      return tooFar;
    role.form.aim = Aim::Scan;
    std::optional<int> index;
    std::uint32_t allStores = 0;
    for (const Piece &piece : outline.pieces) {
      const int slot = role.form.slotOfArray[piece.array], own = outline.arrays[piece.array].index;
      if (stores(piece)) allStores |= piece.stores;
      if (slot < 0) continue;
      if (own < 0 || index.value_or(own) != own) return tooFar;
      index = own;
      scanned_.emplace_back(slot, outline.arrays[piece.array].pointer);
      note(role, piece, scene_.slots[slot].cells);
    }
    role.form.storesEarly = role.sinks && std::popcount(allStores) > 1;
    return nullptr;
  }

  const char *measure() {
    for (const Layout &slot : scene_.slots) scene_.frame = hull(scene_.frame, slot.cells);
    for (int axis = 0; axis < rank_; ++axis)
      if (std::max(-scene_.frame.lo[axis], scene_.frame.hi[axis]) >
          (axis == 0 && rank_ > 1 ? longestRow : largestCoordinate))
        return "its grid is too long";
    for (Role &role : scene_.roles)
      for (std::size_t slot = 0; slot < scene_.slots.size(); ++slot)
        if (role.form.aim == Aim::Scan && !role.uses[slot].written.empty())
          role.uses[slot].written = scene_.slots[slot].cells;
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
    }
    for (auto &[role, bySlot] : chains) chain(*role, bySlot);
    for (Role &role : scene_.roles) removeSeams(scene_, role);
    return nullptr;
  }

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

  /// Each byte that anything writes must have one name in a pass.
  const char *separate() {
    struct Claim {
      Allocation range;
      bool writes;
      /// The launches of one kernel may share a sink, as Catalogue follows where they write.
      const Role *role = nullptr;
      const char *sink = nullptr;
    };
    std::vector<Claim> claims;
    for (const Layout &slot : scene_.slots) {
      const Allocation range = slot.range();
      if (range.begin < slot.allocation.begin || range.end > slot.allocation.end)
        return "the corners of its window lie outside an allocation";
      if (slot.written && (!distinct(slot.address, slot.cell(), slot.cells) || !isNested(slot)))
        return "its window leaves the row";
      claims.push_back({range, slot.written});
    }
    for (const auto &[number, pointer] : scanned_) {
      const Layout &slot = scene_.slots[number], &first = scene_.slots[scanned_.front().first];
      if (!same(slot.cells, first.cells) || !std::ranges::equal(slot.address.slope, first.address.slope) ||
          slot.address.constant - first.address.constant != pointer - scanned_.front().second)
        return "its arrays are laid out differently";
      claims[number].range = slot.allocation;
    }
    for (const Role &role : scene_.roles) {
      for (int array = 0; array < std::ssize(role.ranges); ++array) {
        const bool writes = role.sinks >> array & 1;
        claims.push_back(
            {role.ranges[array], writes, &role, writes ? role.entry->outline.arrays[array].pointer : nullptr});
      }
      for (const Allocation &variable : role.entry->variables) claims.push_back({variable, false});
    }
    for (const Claim &a : claims)
      for (const Claim &b : claims) {
        const bool shared =
            a.sink && a.sink == b.sink && a.role != b.role && a.role->form.member == b.role->form.member;
        if (&a != &b && a.writes && !shared && overlap(a.range, b.range)) return overlapping;
      }
    return nullptr;
  }

  /// Whether its rows lie within its planes, and a block can divide its offsets by both.
  bool isNested(const Layout &slot) const {
    const Index bytes = static_cast<Index>(slot.allocation.end - slot.allocation.begin);
    for (int axis = 1; axis < rank_; ++axis)
      if (slot.address.slope[axis] < slot.address.slope[axis - 1] * slot.cells.extent(axis - 1) ||
          slot.address.slope[axis] > INT64_MAX / bytes)
        return false;
    return true;
  }

  int rank_;
  Scene scene_;
  std::vector<Need> needs_;
  /// The slots of the launches that scan, with the pointers that lead there.
  std::vector<std::pair<int, const char *>> scanned_;
};

} // namespace

bool Role::hasRim() const {
  return form.aim != Aim::Grid || !std::ranges::equal(form.interior.lo, form.domain.lo, std::less_equal()) ||
         !std::ranges::equal(form.interior.hi, form.domain.hi, std::greater_equal());
}

bool Role::isAnywhere(const Piece &piece) const {
  return piece.anywhere || entry->drifts[&piece - entry->outline.pieces.data()];
}

Affine Role::addressOf(const Piece &piece) const {
  Affine address = piece.address;
  address.constant += reinterpret_cast<Index>(entry->outline.arrays[piece.array].pointer);
  return address;
}

const Role *Scene::roleOf(const Entry *entry) const {
  const auto role = std::ranges::find(roles, entry, &Role::entry);
  return role == roles.end() ? nullptr : &*role;
}

Scene sceneOf(std::span<const Entry *const> entries) { return Builder(entries).build(); }

} // namespace maps::fuse
