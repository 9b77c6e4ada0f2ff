// What takes a body's atomic updates. Each thread has one of these for each total, and its block a table behind it.
#pragma once

#include "maps/reduce/exact_sum.h"
#include "maps/reduce/place.h"

namespace maps::reduce {

/// A block's partial results for one total. Shared memory starts zeroed.
template <class Op> class Table {
public:
  using Operation = Op;
  using T = typename Op::Value;
  using Word = typename Op::Word;
  using Limb = typename Op::Limb;

  MAPS_DEVICE explicit Table(const Place &place)
      : place_(place), own_(place.table + int((threadIdx.x & (place.copies - 1)) * sizeof(Word))) {}

  MAPS_DEVICE void drain() const {}

  /// Passes the table on. The whole block calls this, after a barrier.
  MAPS_DEVICE void flush() const {
    const int copies = place_.copies;
    const Word *words = reinterpret_cast<Word *>(sharedMemory() + place_.table);
    for (int index = threadIdx.x; index < (place_.rows + place_.cached) * Op::words; index += blockDim.x) {
      const int row = index / Op::words, word = index % Op::words;
      Limb limb = 0;
#pragma unroll 8
      for (int copy = 0; copy < copies; ++copy)
        limb = Op::combine(word, limb, Op::widen(words[index * copies + ((copy + index) & (copies - 1))]));
      if (!limb) continue;
      const Index element = row < place_.rows ? row : place_.first + tags(place_)[row - place_.rows] - 1;
      if (row >= place_.rows && place_.partial)
        Op::mergeAmongTerms(word, limbsOf(place_, element) + word, limb);
      else if (Op::settles || place_.partial)
        Op::merge(word, limbsOf(place_, element) + word, limb);
      else if constexpr (!Op::settles)
        Op::update(reinterpret_cast<T *>(place_.array) + element, Op::valueOf(limb));
    }
  }

  /// Adds `sets` partial results that lie `bytes` apart to the array, and zeroes them.
  static MAPS_DEVICE void settle(const Place &place, Index thread, Index threads, int sets, Index bytes) {
    for (Index element = place.first + thread; place.partial && element < place.first + place.count;
         element += threads) {
      Limb *partial = limbsOf(place, element);
      // The last word is set if any is. Among few elements, waiting for it would take longer than it saves.
      bool touched = Op::words == 1 || place.count <= manyElements;
      for (int set = 0; set < sets && !touched; ++set)
        touched = __ldcg(advance<1>(partial, set * bytes) + Op::words - 1);
      if (touched) Op::settle(reinterpret_cast<T *>(place.array) + element, partial, sets, bytes);
    }
  }

protected:
  static constexpr Index manyElements = 4096;

  /// `bytes` is the row times the size of a value, as an address has it.
  static MAPS_DEVICE Entry<Word> entryAt(const Place &place, int own, int bytes) {
    return {reinterpret_cast<Word *>(sharedMemory() +
                                     (own + bytes * (int(Op::words * sizeof(Word) / sizeof(T)) * place.copies))),
            place.copies};
  }
  /// For each cached row, 1 more than the distance of its element from Place::first; 0 while it is free.
  static MAPS_DEVICE unsigned *tags(const Place &place) {
    return reinterpret_cast<unsigned *>(sharedMemory() + place.tags);
  }
  static MAPS_DEVICE Limb *limbsOf(const Place &place, Index element) {
    return reinterpret_cast<Limb *>(place.partial) + (element - place.first) * Op::words;
  }

  const Place &place_;
  /// Where this lane's copy starts.
  int own_;
};

/// One value. A thread gathers its own updates in registers.
template <int Number, class Op> class Scalar : public Table<Op> {
  using T = typename Op::Value;

public:
  static constexpr int number = Number;
  static constexpr bool resident = true, bins = false, counts = false;
  using Table<Op>::Table;

  MAPS_DEVICE void update(int, const T *, T value) { running_.gather(entry(), value); }
  template <int Count> MAPS_DEVICE void update(T (&values)[Count]) { running_.gather(entry(), values); }
  MAPS_DEVICE void drain() const { running_.drain(entry()); }

private:
  MAPS_DEVICE auto entry() const { return this->entryAt(this->place_, this->own_, 0); }

  typename Op::Running running_;
};

/// Elements that the data picks. With `Resident`, the compiler has proved that the table holds them all.
template <int Number, class Op, bool Resident> class Bins : public Table<Op> {
  using T = typename Op::Value;
  using Base = Table<Op>;

public:
  static constexpr int number = Number;
  static constexpr bool resident = Resident, bins = true, counts = false;
  using Base::Base;

  MAPS_DEVICE void update(const void *array, T *cell, T value) const {
    const Place &place = this->place_;
    const Index bytes = reinterpret_cast<const char *>(cell) - static_cast<const char *>(array);
    int row = int(bytes);
    if (!Resident && uint64_t(bytes) >= place.rows * unsigned(sizeof(T))) {
      const Index element = bytes / Index(sizeof(T));
      const bool gathered = uint64_t(element - place.first) < uint64_t(place.count);
      row = gathered && place.cached ? cachedRow(unsigned(element - place.first) + 1) * int(sizeof(T)) : -1;
      if (row < 0 && gathered && place.partial) return Op::gather(Base::limbsOf(place, element), value);
      if (row < 0) return void(Op::update(cell, value));
    }
    Op::gather(Base::entryAt(place, this->own_, row), value);
  }

private:
  /// Negative where another element has it. One that is updated often is likely to be the first to ask.
  MAPS_DEVICE int cachedRow(unsigned tag) const {
    const unsigned row = __umulhi(tag * 0x9e3779b1u, unsigned(this->place_.cached));
    unsigned *holder = Base::tags(this->place_) + row, found = *holder;
    if (!found) found = atomicCAS(holder, 0, tag);
    return !found || found == tag ? this->place_.rows + int(row) : -1;
  }
};

/// Bins with no table, whose updates go to memory or to a device's partial results.
template <int Number, class Op> struct Scattered : Bins<Number, Op, false> {
  static constexpr bool bins = false;
  using Bins<Number, Op, false>::Bins;
};

/// Stands in for a total in a block whose shared memory and barriers are the source's. Its place has no table.
template <class Total> struct Untabled : Bins<Total::number, typename Total::Operation, false> {
  using Base = Bins<Total::number, typename Total::Operation, false>;
  using T = typename Total::Operation::Value;
  using Base::Base, Base::update;
  MAPS_DEVICE void update(int, T *cell, T value) const { update(cell, cell, value); }
};

/// The counter of a list. Each update takes its slots at once; the assembler joins those of a warp into one atomic.
template <int Number, class Op> class Counter {
public:
  using Operation = Op;
  using T = typename Op::Value;
  static constexpr int number = Number;
  static constexpr bool resident = true, bins = false, counts = true;

  MAPS_DEVICE explicit Counter(const Place &place) : place_(place) {}

  MAPS_DEVICE T take(int, const T *, T amount) const {
    return Op::update(reinterpret_cast<T *>(place_.partial ? place_.partial : place_.array), amount);
  }
  MAPS_DEVICE void drain() const {}
  MAPS_DEVICE void flush() const {}
  static MAPS_DEVICE void settle(const Place &, Index, Index, int, Index) {}

  /// Turns `sets` counts that lie `bytes` apart into the first slots of runs that long.
  static MAPS_DEVICE void deal(const Place &place, int sets, Index bytes) {
    for (int set = 0; set < sets; ++set) {
      T &count = at<T>(place.partial + set * bytes);
      count = Op::update(reinterpret_cast<T *>(place.array), count);
    }
  }

  /// A source may test its pointer, and take no slot.
  MAPS_DEVICE bool exists() const { return place_.array; }
  MAPS_DEVICE T *sharedWords() const { return reinterpret_cast<T *>(sharedMemory() + place_.table); }

private:
  const Place &place_;
};

/// Stands in for any total, and updates memory as the source does.
template <class Op> struct Direct {
  using T = typename Op::Value;
  MAPS_DEVICE void update(int, T *cell, T value) const { Op::update(cell, value); }
  MAPS_DEVICE void update(const void *, T *cell, T value) const { Op::update(cell, value); }
  MAPS_DEVICE T take(int, T *cell, T amount) const { return Op::update(cell, amount); }
};

/// Stands in for an exact sum, and holds a term for each of a thread's points until all have run.
template <class T, int Number, int Points> class Terms {
public:
  MAPS_DEVICE explicit Terms(Scalar<Number, ExactSum<T>> &sum) : sum_(sum) {
#pragma unroll
    for (T &term : terms_) term = T(-0.0);
  }

  MAPS_DEVICE void update(int p, const T *cell, T value) {
    if (bitCast<BitsOf<T>>(terms_[p]) != signBit<T>) sum_.update(p, cell, terms_[p]);
    terms_[p] = value;
  }
  MAPS_DEVICE void pass() { sum_.update(terms_); }

private:
  Scalar<Number, ExactSum<T>> &sum_;
  T terms_[Points];
};

/// Stands in for a counter while a thread's points first say how many slots they want, and then take them.
template <class Total, int Points> class Shares {
  using T = typename Total::T;
  using Bits = BitsOf<T>;

public:
  MAPS_DEVICE explicit Shares(const Total &counter) : counter_(counter) {}

  MAPS_DEVICE T take(int p, const T *, T amount) {
    next_[p] += Bits(amount);
    return T(next_[p] - Bits(amount));
  }

  /// Turns the amounts into first slots, with one atomic for the whole block, which must call this together.
  MAPS_DEVICE void deal() {
    Bits any = 0;
#pragma unroll
    for (Bits amount : next_) any |= amount;
    const Bits taken = __all_sync(~0u, any < 8) ? interleave() : concatenate();
    Bits *words = reinterpret_cast<Bits *>(counter_.sharedWords()), start = 0;
    if (threadIdx.x % 32 == 0 && taken) start = atomicAdd(words, taken);
    __syncthreads();
    if (threadIdx.x == 0 && counter_.exists()) words[1] = Bits(counter_.take(0, nullptr, T(words[0]))), words[0] = 0;
    __syncthreads();
    start = __shfl_sync(~0u, start, 0) + words[1];
#pragma unroll
    for (Bits &next : next_) next += start;
  }

private:
  template <class Word> static MAPS_DEVICE Word sumUpToLane(Word value) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2)
      if (Word lower = __shfl_up_sync(~0u, value, distance); threadIdx.x % 32 >= distance) value += lower;
    return value;
  }

  /// Gives a warp's lanes neighbouring slots for each point, so that their stores coalesce. A warp's sum of small
  /// amounts fits a byte, so four points share a scan. Returns the warp's sum.
  MAPS_DEVICE Bits interleave() {
    unsigned taken = 0;
#pragma unroll
    for (int first = 0; first < Points; first += 4) {
      unsigned own = 0;
#pragma unroll
      for (int p = first; p < first + 4 && p < Points; ++p) own |= unsigned(next_[p]) << p % 4 * 8;
      const unsigned upTo = sumUpToLane(own), sums = __shfl_sync(~0u, upTo, 31);
#pragma unroll
      for (int p = first; p < first + 4 && p < Points; ++p) {
        next_[p] = taken + ((upTo - own) >> p % 4 * 8 & 255);
        taken += sums >> p % 4 * 8 & 255;
      }
    }
    return taken;
  }

  /// Gives each lane one run of slots. Returns the warp's sum.
  MAPS_DEVICE Bits concatenate() {
    Bits own = 0;
#pragma unroll
    for (Bits amount : next_) own += amount;
    const Bits upTo = sumUpToLane(own);
    Bits slot = upTo;
#pragma unroll
    for (Bits &next : next_) next = slot -= next;
    return __shfl_sync(~0u, upTo, 31);
  }

  const Total &counter_;
  Bits next_[Points] = {};
};

} // namespace maps::reduce
