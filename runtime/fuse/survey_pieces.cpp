#include "fuse/survey.h"

#include "fuse/boxes.h"
#include "fuse/placement.h"

#include <bit>
#include <cstring>
#include <utility>

namespace maps::fuse {
namespace {

constexpr Index mostMarks = 16, mostPoints = Index{1} << 28, mostSamples = 1 << 18;
/// A block divides the number of a point by a multiplication, which is exact only while it is small.
constexpr Index mostScannedInRows = 1 << 16;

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

class Placer {
public:
  Placer(Scene &scene, std::vector<Need> &needs) : scene_(scene), needs_(needs), rank_(scene.fusion->rank) {}

  const char *placeAll() {
    // Each slot's rows keep the bounds that its views gave them.
    const std::vector<Layout> slots = scene_.slots;
    for (Role &role : scene_.roles) {
      if (!role.hasRim()) continue;
      const Outline &outline = role.entry->outline;
      if (role.form.aim != Aim::Grid) {
        if (outline.domain.points() > mostPoints) return "a launch in it does not fit its grid";
        role.form.domain = narrow(outline.domain);
      }
      // Noting a piece grows its slot, so all are assigned first.
      slotOfPiece_.clear();
      for (const Piece &piece : outline.pieces) slotOfPiece_.push_back(scene_.slotOf(role, piece));
      std::vector<std::optional<Placement>> placements;
      bool placed = true;
      for (const Piece &piece : outline.pieces) {
        const int slot = slotOf(role, piece);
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
    return joinScans();
  }

private:
  int slotOf(const Role &role, const Piece &piece) const {
    return slotOfPiece_[&piece - role.entry->outline.pieces.data()];
  }

  /// Whether each element that a piece may touch lies within one cell.
  static bool staysInCells(const Role &role, const Piece &piece, const Layout &slot) {
    const Affine &cells = slot.address, own = role.isAnywhere(piece) ? Affine{} : role.addressOf(piece);
    const auto isWhole = [&](Index bytes) { return bytes % piece.bytes == 0; };
    return isWhole(own.constant - cells.constant) && std::ranges::all_of(cells.slope, isWhole) &&
           std::ranges::all_of(own.slope, isWhole);
  }

  void note(Role &role, const Piece &piece, const Box &cells) {
    const int slot = slotOf(role, piece);
    scene_.slots[slot].cells = hull(scene_.slots[slot].cells, cells);
    Use &use = role.uses[slot];
    if (piece.writes()) use.written = hull(use.written, cells);
    use.reads |= !piece.writes();
    scene_.slots[slot].inWords &= piece.bytes % 4 == 0;
  }

  const char *placeRim(Role &role, std::span<const std::optional<Placement>> placements) {
    const Placement own = Placement::shiftedBy(role.form.shift);
    const std::vector<Piece> &pieces = role.entry->outline.pieces;
    for (std::size_t number = 0; number < pieces.size(); ++number) {
      const Piece &piece = pieces[number];
      if (!placements[number]) continue;
      const int slot = slotOf(role, piece);
      const Box cells = placements[number]->over(piece.reached), points = own.over(piece.where);
      note(role, piece, cells);
      if (piece.writes())
        needs_.push_back({&role, -1, -1, -1, offsetsBetween(*placements[number], own, piece.where, noSteps), points});
      else
        needs_.push_back(
            {&role, slot, -1, -1, offsetsBetween(own, *placements[number], piece.where, piece.steps), cells});
    }
    for (int slot = 0; slot < std::ssize(scene_.slots); ++slot) {
      std::vector<Box> dense = {role.uses[slot].dense};
      for (std::size_t number = 0; number < pieces.size(); ++number)
        if (slotOf(role, pieces[number]) == slot && fillsCells(role, placements, number))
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
    return std::popcount(bytes) == scene_.slots[slotOf(role, piece)].cell();
  }

  /// Whether a role may store to the cells of a need.
  bool stores(const Role &role, std::span<const std::optional<Placement>> placements, const Need &need) const {
    const std::vector<Piece> &pieces = role.entry->outline.pieces;
    return std::ranges::any_of(pieces, [&](const Piece &piece) {
      return piece.writes() && slotOf(role, piece) == need.slot &&
             !intersect(placements[&piece - pieces.data()]->over(piece.reached), need.cells).empty();
    });
  }

  const char *placeMarks(Role &role, std::span<const std::optional<Placement>> placements) {
    const std::vector<Piece> &pieces = role.entry->outline.pieces;
    for (int store = 0; store < std::ssize(pieces); ++store) {
      if (!placements[store]) continue;
      const Piece &piece = pieces[store];
      note(role, piece, placements[store]->over(piece.reached));
      if (!piece.writes()) continue;
      if (!addMark(role, *placements[store], piece.where))
        return "several points of a small launch in it store to one cell";
      for (std::size_t load = 0; load < pieces.size(); ++load) {
        const Piece &read = pieces[load];
        const Box both = intersect(piece.where, read.where);
        if (read.writes() || !placements[load] || !(read.stores & piece.stores) || both.empty()) continue;
        needs_.push_back({&role, slotOf(role, read), store, slotOf(role, piece),
                          offsetsBetween(*placements[store], *placements[load], both, read.steps),
                          placements[load]->over(read.reached)});
        if (const Need &need = needs_.back();
            (need.offsets.lo[2] < 0 || need.offsets.hi[2] > 1) && stores(role, placements, need))
          return "a small launch in it reads what it writes in another plane";
      }
    }
    role.form.marks = static_cast<std::uint8_t>(role.marks.size());
    return std::ssize(role.marks) > mostMarks ? "a small launch in it has too many stores" : nullptr;
  }

  /// Returns false where several points store to one cell.
  static bool addMark(Role &role, const Placement &placement, const Box &points) {
    Mark mark{narrow(points), narrow(placement.over(points)), {}, {-1, -1, -1}, {}};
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

  /// Whether each point uses one cell, in every slot; or updates several, each by itself.
  bool keepsToItsCells(const Role &role) const {
    const Outline &outline = role.entry->outline;
    std::optional<int> index;
    bool oneCell = true, cellwise = !role.sinks;
    for (const Piece &piece : outline.pieces) {
      if (slotOf(role, piece) < 0) continue;
      const ArrayUse &use = outline.arrays[piece.array];
      oneCell &= use.index >= 0 && index.value_or(use.index) == use.index, cellwise &= use.cellwise;
      index = use.index;
    }
    return oneCell || cellwise;
  }

  /// Fails unless it changes no slot, and its points make a bounded number of loads from them, whatever its sinks hold.
  static bool countSamples(Role &role) {
    const Outline &outline = role.entry->outline;
    for (int array = 0; array < std::ssize(outline.arrays); ++array) {
      const ArrayUse &use = outline.arrays[array];
      if (role.slotted >> array & 1 ? use.loads < 0 : role.sinks >> array & 1 && use.steers) return false;
      if (role.slotted >> array & 1) role.samples += use.loads;
    }
    return outline.mayReplay && role.samples > 0 && outline.domain.points() * role.samples <= mostSamples;
  }

  /// Its points may use any cells.
  const char *placeScan(Role &role) {
    const Outline &outline = role.entry->outline;
    if (!outline.mayScan ||
        (outline.domain.points() > mostScannedInRows && outline.domain.points() > outline.domain.extent(0)))
      return tooFar;
    const bool readsSink = std::ranges::any_of(
        outline.pieces, [&](const Piece &piece) { return !piece.writes() && role.sinks >> piece.array & 1; });
    role.form.aim = Aim::Scan, role.form.samples = readsSink || !keepsToItsCells(role);
    role.form.sinks = role.sinks && !role.form.samples;
    if (role.form.samples && !countSamples(role))
      return readsSink ? "a small launch in it updates an array of its own" : tooFar;
    for (const Piece &piece : outline.pieces) {
      const int slot = slotOf(role, piece);
      if (slot < 0) continue;
      if (outline.arrays[piece.array].slides || role.form.planesOfArray[piece.array] > 1 ||
          !staysInCells(role, piece, scene_.slots[slot]))
        return tooFar;
      note(role, piece, scene_.slots[slot].cells);
    }
    return nullptr;
  }

  /// A scan takes an address for the same cell in each slot, as do the launches of its kernel that share its probe.
  const char *joinScans() {
    struct Scanned {
      int member, slot;
      Index origin;
    };
    std::vector<Scanned> scanned;
    for (const Role &role : scene_.roles)
      for (int array = 0; array < maxArrays && role.form.aim == Aim::Scan; ++array)
        if (const std::int8_t slot = role.form.slotOfArray[array]; slot >= 0)
          scanned.push_back({role.form.member, slot,
                             scene_.slots[slot].address.constant -
                                 reinterpret_cast<Index>(role.entry->outline.arrays[array].pointer)});
    for (bool grew = true; std::exchange(grew, false);)
      for (const Scanned &a : scanned)
        for (const Scanned &b : scanned) {
          if (a.member != b.member) continue;
          Layout &own = scene_.slots[a.slot];
          const Layout &other = scene_.slots[b.slot];
          if (a.origin != b.origin || !std::ranges::equal(own.address.slope, other.address.slope)) return mismatched;
          grew |= !contains(own.cells, other.cells);
          own.cells = hull(own.cells, other.cells);
        }
    for (Role &role : scene_.roles)
      for (std::size_t slot = 0; slot < scene_.slots.size(); ++slot)
        if (role.form.aim == Aim::Scan && !role.uses[slot].written.empty())
          role.uses[slot].written = scene_.slots[slot].cells;
    return nullptr;
  }

  Scene &scene_;
  std::vector<Need> &needs_;
  int rank_;
  /// For the role that is being placed.
  std::vector<int> slotOfPiece_;
};

} // namespace

const char *placePieces(Scene &scene, std::vector<Need> &needs) { return Placer(scene, needs).placeAll(); }

} // namespace maps::fuse
