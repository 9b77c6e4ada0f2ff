// Where a launch's totals lie: in the user's arrays, in a block's shared memory, and in between.
#pragma once

#include "maps/kernel.h"

namespace maps::reduce {

/// Elements are numbered from the array's pointer; a scalar is element 0 of its own address.
struct Place {
  char *array;
  /// The elements whose updates are gathered. Any other's go straight to memory.
  Index first, count;
  /// Their partial results, which a later step adds to the array; null where each block does that itself.
  char *partial;
  /// A block's table has entries for the first `rows` elements from 0, and then `cached` for whichever others come
  /// first.
  int rows, cached;
  /// A power of two. Each word has this many copies side by side, so that lanes do not share banks.
  int copies;
  /// In bytes from the start of shared memory.
  int table, tags;
};

/// The sizes that a total's type gives.
struct TotalType {
  int valueBytes, wordBytes, limbBytes, words;
  bool settles;
  /// Every row must be in the table.
  bool resident;
  bool bins;
  /// It is a list's counter.
  bool counts;
};

struct Blocks {
  /// 0 where the tables do not fit in shared memory.
  unsigned count = 0;
  std::size_t sharedBytes = 0;
};

/// The totals of one launch, as its stage describes them.
class Totals {
public:
  static constexpr int capacity = 16;

  /// `types` outlive this.
  Totals(const TotalType *types, int count) : types_(types), count_(count) {}

  void scalar(int number, int array, const void *pointer, Index offset);
  /// No element past these, or before the pointer, is updated.
  void provedBins(int number, int array, const void *pointer, Index count);
  /// The source says that there are `count` bins. With none, they may fill the pointer's allocation.
  void bins(int number, int array, const void *pointer, Index count = 0);
  void list(int array) { lists_ |= 1ull << array; }

  /// Why no update can be gathered, or null.
  const char *failure() const { return failure_; }
  /// The elements that are gathered, as the accesses of one point.
  std::vector<Access> accesses() const;
  /// Whether another of these pointers lies in a total's allocation.
  bool sharesAllocation(const std::vector<void *> &arrays) const;
  /// Whether the launch may touch a total through another pointer.
  bool overlaps(const Footprint &footprint) const;
  /// Fills in what devices need to split the launch, and widens the bins to all that could be updated.
  void split(Footprint &footprint);

  /// Plans the blocks and their tables, for `pieces` of work that make about this many updates in all.
  Blocks layOut(Index pieces, Index updates, bool tiled);
  /// Whether most updates may miss the tables.
  bool hasManyBins() const;

  /// Gives partial results their memory, and returns its size. Unless `all`, only totals that settle have any.
  Index keepPartials(char *memory, bool all);
  /// The most elements that one total with partial results has.
  Index mostPartials() const;
  /// Follows the arrays to a device's copies.
  void move(const std::vector<void *> &from, void *const *to);

  const Place &operator[](int number) const { return places_[number]; }

private:
  struct Source {
    int array;
    /// From the array's pointer to element 0.
    Index offset;
    /// The elements that are likely to be updated, from 0.
    Index likely;
    bool proved, guessed = false;
  };

  void set(int number, const void *pointer, Source source);
  /// For a block that makes this many updates.
  void sizeTable(int number, Index updates, Index sharedBytes);
  /// Takes copies or rows from it. False where no table has any to spare.
  bool shrinkLargestTable(bool copies);
  /// Returns the bytes that the tables take.
  Index placeTables();

  const TotalType *types_;
  int count_;
  Place places_[capacity] = {};
  Source sources_[capacity] = {};
  std::uint64_t lists_ = 0;
  const char *failure_ = nullptr;
};

} // namespace maps::reduce
