#include "maps/launch/domain.h"
#include "maps/launch/host.h"
#include "maps/reduce/place.h"

#include <algorithm>
#include <span>

namespace maps::reduce {
namespace {

// From sweeps on an H100.

/// Copies of a table are made only up to this size, which leaves the L1 cache room for loads in flight.
constexpr Index roomForCopies = 48 << 10;
/// The blocks for each multiprocessor: without bins, and with small tables.
constexpr Index smallBlocks = 128, largeBlocks = 2;
/// An exact sum takes a block long to pass on, so it runs this many tiles, if that leaves enough blocks.
constexpr Index tilesForSum = 8, fewestBlocks = 4;
/// The words of a table that cost nothing to clear and pass on, and those that cached rows may take.
constexpr Index freeWords = 2048, cachedWords = 4096;

constexpr Index mostBins = INT32_MAX, manyBins = 1 << 16, mostGuessedSums = 1 << 20;
constexpr Index alignment = 16, mostPartialBytes = Index{256} << 20;
constexpr int banks = 32;

Index aligned(Index bytes) { return ceilDiv(bytes, alignment) * alignment; }

Index addressOf(const void *pointer) { return reinterpret_cast<Index>(pointer); }

/// The elements of the allocation, numbered from `array`.
std::pair<Index, Index> elementsAround(const char *array, int bytes) {
  const auto [begin, end] = allocationOf(array);
  if (begin == end) return {};
  return {(static_cast<Index>(begin) - addressOf(array)) / bytes, (static_cast<Index>(end) - addressOf(array)) / bytes};
}

} // namespace

void Totals::set(int number, const void *pointer, Source source) {
  source.likely = std::clamp<Index>(source.likely, 0, mostBins);
  sources_[number] = source;
  places_[number].array = static_cast<char *>(const_cast<void *>(pointer)) + source.offset;
  places_[number].count = source.likely;
  if (addressOf(places_[number].array) % types_[number].valueBytes != 0) failure_ = "its totals are not aligned";
}

void Totals::scalar(int number, int array, const void *pointer, Index offset) {
  set(number, pointer, {array, offset, 1, true});
}

void Totals::provedBins(int number, int array, const void *pointer, Index count) {
  set(number, pointer, {array, 0, count, true});
}

void Totals::bins(int number, int array, const void *pointer, Index count) {
  const bool guessed = count <= 0;
  if (guessed) {
    count = elementsAround(static_cast<const char *>(pointer), types_[number].valueBytes).second;
    if (types_[number].settles && count > mostGuessedSums)
      failure_ = "'reductive' does not give the number of its bins";
  }
  set(number, pointer, {array, 0, count, false, guessed});
}

std::vector<Access> Totals::accesses() const {
  std::vector<Access> accesses;
  for (int number = 0; number < count_; ++number) {
    const Index bytes = types_[number].valueBytes;
    accesses.push_back({sources_[number].array,
                        Access::Kind::MayWrite,
                        {{0, 0, 0}, {1, 1, 1}},
                        {sources_[number].offset + places_[number].first * bytes},
                        places_[number].count * bytes});
  }
  return accesses;
}

bool Totals::sharesAllocation(const std::vector<void *> &arrays) const {
  std::vector<void *> others = arrays;
  for (int number = 0; number < count_; ++number) others[sources_[number].array] = nullptr;
  return std::any_of(places_, places_ + count_, [&](const Place &place) {
    const Allocation own = allocationOf(place.array);
    return std::ranges::any_of(others, [&](const void *other) { return own.holds(addressOf(other)); });
  });
}

bool Totals::overlaps(const Footprint &footprint) const {
  if (footprint.unsplittable) return true;
  for (int number = 0; number < count_; ++number) {
    const auto begin = reinterpret_cast<std::uintptr_t>(places_[number].array);
    const Allocation own{begin, begin + places_[number].count * types_[number].valueBytes};
    for (int array = 0; array < std::ssize(footprint.arrays); ++array)
      if (own.overlaps(hullOf(footprint, array, true))) return true;
  }
  return false;
}

void Totals::split(Footprint &footprint) {
  for (int number = 0; number < count_; ++number) {
    Place &place = places_[number];
    // A device cannot reach the user's array, so even an update that breaks the claim needs a partial result.
    const auto [first, end] = elementsAround(place.array, types_[number].valueBytes);
    place.first = sources_[number].proved ? 0 : first;
    place.count = (sources_[number].proved ? std::min(place.count, end) : end) - place.first;
    if (place.count <= 0) footprint.unsplittable = "a total is not in device memory";
    if (place.count > std::min(4 * sources_[number].likely + manyBins, mostBins))
      footprint.unsplittable = "its bins lie in a much larger allocation";
    footprint.takesSlots |= types_[number].counts;
  }
  footprint.totals = accesses();
  footprint.partialBytes = keepPartials(nullptr, true);
  if (footprint.partialBytes > mostPartialBytes) footprint.unsplittable = "it has too many bins";
  for (int array = 0; array < std::min<int>(std::ssize(footprint.arrays), 64); ++array) {
    if (!(lists_ >> array & 1)) continue;
    std::erase_if(footprint.accesses, [&](const Access &access) { return access.array == array; });
    footprint.sinks.push_back({array, types_, false});
  }
}

Index Totals::placeTables() {
  Index bytes = 0;
  for (int number = 0; number < count_; ++number) {
    Place &place = places_[number];
    const Index entryBytes = Index{types_[number].words} * types_[number].wordBytes * place.copies;
    place.table = static_cast<int>(bytes);
    bytes += aligned((place.rows + place.cached) * entryBytes);
    place.tags = static_cast<int>(bytes);
    bytes += aligned(place.cached * Index{sizeof(unsigned)});
  }
  return bytes;
}

void Totals::sizeTable(int number, Index updates, Index sharedBytes) {
  const TotalType &type = types_[number];
  Place &place = places_[number];
  const Index likely = type.bins || type.resident ? sources_[number].likely : 0;
  // Clearing a table and passing it on should take less than the updates do.
  const Index affordable = std::min(std::max(2 * updates, freeWords), sharedBytes / type.wordBytes) / type.words;
  Index rows = type.resident ? likely : std::min(likely, affordable);
  // A small share of the bins is not worth having, unless there may be far fewer than the allocation holds.
  if (likely > 4 * rows) rows = sources_[number].guessed ? rows / 8 : 0;
  place.rows = static_cast<int>(type.counts ? 2 : rows);
  place.cached = static_cast<int>(rows < likely ? std::min(cachedWords / type.words, affordable / 2) : 0);
  place.copies = 1;
  if (type.counts || place.cached) return;
  while (place.copies < banks && (!type.bins || rows * 8 * place.copies <= affordable)) place.copies *= 2;
}

bool Totals::shrinkLargestTable(bool copies) {
  Place *largest = nullptr;
  for (int number = 0; number < count_; ++number) {
    Place &place = places_[number];
    const bool shrinks = copies ? place.copies > 1 : !types_[number].resident && place.rows + place.cached > 0;
    if (shrinks && (!largest || place.tags - place.table > largest->tags - largest->table)) largest = &place;
  }
  if (!largest) return false;
  int &size = copies ? largest->copies : largest->rows > largest->cached ? largest->rows : largest->cached;
  size -= copies ? size / 2 : 1 + size / 16;
  return true;
}

Blocks Totals::layOut(Index pieces, Index updates, bool tiled) {
  const host::Gpu gpu = host::currentGpu();
  const Index processors = std::max(gpu.processors, 1);
  for (int number = 0; number < count_; ++number)
    sizeTable(number, std::min(updates / std::min(pieces, processors), mostBins), gpu.sharedBytes);
  while (placeTables() > roomForCopies && shrinkLargestTable(true)) {
  }
  while (placeTables() > gpu.sharedBytes)
    if (!shrinkLargestTable(false)) return {};

  const std::span types(types_, count_);
  const Index bytes = placeTables();
  Index blocks = processors * smallBlocks;
  if (std::ranges::any_of(types, &TotalType::bins))
    blocks = processors * (bytes <= roomForCopies ? largeBlocks : 1);
  else if (tiled && std::ranges::any_of(types, [](const TotalType &type) { return type.words > 1; }))
    blocks = std::clamp(pieces / tilesForSum, processors * fewestBlocks, blocks);
  return {static_cast<unsigned>(std::min(pieces, blocks)), static_cast<std::size_t>(bytes)};
}

bool Totals::hasManyBins() const {
  return std::any_of(sources_, sources_ + count_, [](const Source &source) { return source.likely > manyBins; });
}

Index Totals::keepPartials(char *memory, bool all) {
  Index bytes = 0;
  for (int number = 0; number < count_; ++number) {
    const TotalType &type = types_[number];
    if (!all && !type.settles) continue;
    places_[number].partial = memory ? memory + bytes : nullptr;
    bytes += aligned(places_[number].count * type.words * type.limbBytes);
  }
  return bytes;
}

Index Totals::mostPartials() const {
  Index most = 0;
  for (int number = 0; number < count_; ++number)
    if (places_[number].partial) most = std::max(most, places_[number].count);
  return most;
}

void Totals::move(const std::vector<void *> &from, void *const *to) {
  for (int number = 0; number < count_; ++number)
    places_[number].array += addressOf(to[sources_[number].array]) - addressOf(from[sources_[number].array]);
}

} // namespace maps::reduce
