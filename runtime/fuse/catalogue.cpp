#include "fuse/catalogue.h"

#include "driver.h"
#include "fuse/boxes.h"

#include <cstring>
#include <numeric>

namespace maps::fuse {
namespace {

bool sameSlopes(const Affine &a, const Affine &b) { return std::ranges::equal(a.slope, b.slope); }

/// Whether two outlines differ at most in where their pieces and their views start.
bool areAlike(const Outline &a, const Outline &b) {
  return a.obstacle == b.obstacle && a.version == b.version && same(a.domain, b.domain) &&
         same(a.interior, b.interior) &&
         std::ranges::equal(
             a.arrays, b.arrays,
             [](const ArrayUse &x, const ArrayUse &y) { return x.pointer == y.pointer && x.slides == y.slides; }) &&
         std::ranges::equal(a.pieces, b.pieces, [](const Piece &x, const Piece &y) {
           return std::tie(x.array, x.kind, x.bytes, x.anywhere, x.stores) ==
                      std::tie(y.array, y.kind, y.bytes, y.anywhere, y.stores) &&
                  same(x.where, y.where) && same(x.steps, y.steps) && same(x.reached, y.reached) &&
                  sameSlopes(x.address, y.address);
         });
}

bool sameViews(const Outline &a, const Outline &b) {
  return std::ranges::equal(a.views, b.views, [](const View &x, const View &y) {
    return x.address.constant == y.address.constant && sameSlopes(x.address, y.address);
  });
}

/// One access around all the writes to an array, if they move alike.
std::optional<Access> writesOf(const Outline &outline, int array) {
  std::optional<Access> all;
  for (const Piece &piece : outline.pieces) {
    if (piece.array != array) continue;
    if (piece.kind == Access::Kind::Read || piece.anywhere || (all && !sameSlopes(all->address, piece.address)))
      return std::nullopt;
    if (!all) all = piece;
    const Index end = std::max(all->address.constant + all->bytes, piece.address.constant + piece.bytes);
    all->address.constant = std::min(all->address.constant, piece.address.constant);
    all->bytes = end - all->address.constant;
    all->where = hull(all->where, piece.where);
  }
  return all;
}

} // namespace

StageCopy copyOf(const Member &member, const void *stage) {
  StageCopy copy(member.stageBytes / sizeof(std::max_align_t) + 1);
  std::memcpy(copy.data(), stage, member.stageBytes);
  return copy;
}

Catalogue::Found Catalogue::find(const Fusion &fusion, int number, const void *stage) {
  const Member &member = fusion.members[number];
  const auto found = [&](Entry &entry, const Outline &outline) {
    const bool mayHaveSinks = outline.version < 0 || outline.rank < fusion.rank || fusion.rank == 1;
    return Found{isCurrent(entry) ? &entry : nullptr, mayHaveSinks ? follow(member.kernel, outline) : 0};
  };
  for (Entry &entry : entries_)
    if (entry.fusion == &fusion && entry.member == number && !entry.stage_.empty() &&
        member.haveOneOutline(entry.stage_.data(), stage))
      return found(entry, entry.outline);

  latest_.arrays.clear(), latest_.pieces.clear(), latest_.symbols.clear(), latest_.views.clear();
  latest_.version = -1, latest_.interior = {};
  member.outline(stage, latest_);
  slides_.anchor(member, fusion.rank, latest_);
  std::vector<Entry *> variants;
  for (Entry &entry : entries_) {
    if (entry.fusion != &fusion || entry.member != number || entry.superseded_ || !areAlike(entry.outline, latest_))
      continue;
    bool covers = sameViews(entry.outline, latest_) || entry.outline.views.empty();
    for (std::size_t piece = 0; piece < latest_.pieces.size(); ++piece)
      covers &=
          entry.drifts[piece] || entry.outline.pieces[piece].address.constant == latest_.pieces[piece].address.constant;
    if (covers) return found(entry, latest_);
    variants.push_back(&entry);
  }

  Entry &entry = enter(fusion, number, stage);
  findDrifts(entry, variants);
  return found(entry, latest_);
}

/// `variants` are the entries that differ from a new one only in where their pieces start.
void Catalogue::findDrifts(Entry &entry, std::span<Entry *const> variants) const {
  // One rule may serve two walls, of each of a few time levels that share an array.
  constexpr std::size_t mostPlaces = 2, mostPlacesInGrid = 6;
  Outline &outline = entry.outline;
  for (std::size_t number = 0; number < outline.pieces.size(); ++number) {
    const Piece &piece = outline.pieces[number];
    std::set<Index> places = {piece.address.constant};
    for (const Entry *variant : variants) {
      places.insert(variant->outline.pieces[number].address.constant);
      if (variant->drifts[number]) entry.drifts[number] = true;
    }
    if (places.size() > (slides_.isGrid(outline.arrays[piece.array].pointer) ? mostPlacesInGrid : mostPlaces))
      entry.drifts[number] = true;
    if (!entry.drifts[number]) continue;
    entry.stage_.clear();
    if (std::ranges::count(outline.views, piece.array, &View::array)) outline.views.clear();
  }
  for (Entry *variant : variants)
    if (variant->drifts != entry.drifts) variant->superseded_ = true, variant->stage_.clear();
}

Entry &Catalogue::enter(const Fusion &fusion, int member, const void *stage) {
  Entry &entry = entries_.emplace_back();
  entry.number = static_cast<int>(entries_.size()) - 1;
  entry.fusion = &fusion, entry.member = member, entry.outline = latest_, entry.checked_ = epoch_;
  entry.stage_ = copyOf(fusion.members[member], stage);
  entry.drifts.resize(latest_.pieces.size());
  entry.allocations.resize(latest_.arrays.size());
  entry.mustRunNow = latest_.obstacle;

  constexpr const char *visible = "the host can touch its memory";
  for (const Piece &piece : latest_.pieces) {
    Allocation &allocation = entry.allocations[piece.array];
    if (allocation.end) continue;
    // A pointer may lie outside the memory that is used through it, as for an array indexed from 1.
    const Index middle = std::midpoint(piece.address.min(piece.reached), piece.address.max(piece.reached));
    const char *inside = latest_.arrays[piece.array].pointer + (piece.anywhere ? 0 : middle);
    allocation = allocationOf(inside);
    entry.allocationIds_.emplace_back(inside, runtime::allocationId(inside));
    if (!runtime::isHiddenFromHost(inside)) entry.mustRunNow = visible;
    if (runtime::isPartOfReservation(allocation) || (piece.anywhere && runtime::mayLeadOutside(inside, allocation)))
      entry.outline.obstacle = "the bounds of an array are not known";
  }
  for (const Symbol &symbol : latest_.symbols) {
    if (runtime::hostCanTouch(symbol.handle)) entry.mustRunNow = visible;
    entry.variables.push_back(runtime::rangeOf(symbol));
  }
  return entry;
}

bool Catalogue::isCurrent(Entry &entry) const {
  return std::exchange(entry.checked_, epoch_) == epoch_ ||
         std::ranges::all_of(entry.allocationIds_,
                             [](const auto &known) { return runtime::allocationId(known.first) == known.second; });
}

std::uint32_t Catalogue::follow(const Kernel *kernel, const Outline &outline) {
  std::uint32_t fresh = 0;
  for (int array = 0; array < std::ssize(outline.arrays); ++array) {
    const char *pointer = outline.arrays[array].pointer;
    const std::optional<Access> now = writesOf(outline, array);
    const auto isOwn = [&](const Trail &trail) { return trail.kernel == kernel && trail.pointer == pointer; };
    if (!now) {
      std::erase_if(trails_, isOwn);
      continue;
    }
    auto trail = std::ranges::find_if(trails_, isOwn);
    if (trail == trails_.end()) trail = trails_.insert(trail, {kernel, pointer, {}});
    // The launches are one more axis, along which no two points may meet.
    Access all = *now;
    all.address.slope[2] = now->address.constant - trail->last.address.constant;
    all.where.hi[2] = all.where.lo[2] + trail->count + 1;
    const bool goesOn = trail->count > 0 && (trail->count == 1 || trail->spacing == all.address.slope[2]) &&
                        now->where.extent(2) == 1 && same(now->where, trail->last.where) &&
                        now->bytes == trail->last.bytes && sameSlopes(now->address, trail->last.address) &&
                        distinct(all.address, all.bytes, all.where);
    *trail = {kernel, pointer, *now, all.address.slope[2], goesOn ? trail->count + 1 : 1};
    fresh |= static_cast<std::uint32_t>(goesOn) << array;
  }
  return fresh;
}

} // namespace maps::fuse
