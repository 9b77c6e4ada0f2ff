// The operations that totals gather by. A partial result is a few words, and zero words stand for "nothing yet".
#pragma once

#include "maps/device/memory.h"

#include <type_traits>

namespace maps::reduce {

using namespace device;

/// Where a loop of compare-and-swaps stores its value although that is not the better number.
enum Replaces { replacesNan = 1, replacesWithNan = 2, replacesZero = 4 };

/// The integers that CUDA's atomics take.
template <class T> using BitsOf = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
template <class T> using AtomicOf = std::conditional_t<std::is_unsigned_v<T>, BitsOf<T>, std::make_signed_t<BitsOf<T>>>;

template <class To, class From> MAPS_DEVICE To bitCast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T> inline constexpr BitsOf<T> signBit = BitsOf<T>(1) << (8 * sizeof(T) - 1);

/// Replaces the value at `cell` by `next` of it, in one indivisible step. Returns the one before.
/// `loaded` is a value that it has had.
template <class T, class Next> MAPS_DEVICE T transform(T *cell, T loaded, Next next) {
  auto *word = reinterpret_cast<BitsOf<T> *>(cell);
  for (auto seen = bitCast<BitsOf<T>>(loaded);;) {
    auto wanted = bitCast<BitsOf<T>>(next(bitCast<T>(seen)));
    BitsOf<T> found = wanted == seen ? seen : atomicCAS(word, seen, wanted);
    if (found == seen) return bitCast<T>(seen);
    seen = found;
  }
}

/// An entry of a table in shared memory, whose words lie `stride` apart.
template <class Word> struct Entry {
  Word *first;
  int stride;
  MAPS_DEVICE Word *operator[](int word) const { return first + word * stride; }
};

enum class Fold { Add, Max, Or, Xor };

/// An operation whose partial result is one unsigned key. `Self` turns values into keys and back.
template <class Self, class T, Fold How> struct Keyed {
  using Value = T;
  /// In shared memory, and in global memory.
  using Word = BitsOf<T>;
  using Limb = Word;
  static constexpr int words = 1;
  /// Whether memory must get a launch's result in one piece, since the order of several would show.
  static constexpr bool settles = std::is_floating_point_v<T>;

  static MAPS_DEVICE Word combine(int, Word a, Word b) {
    return How == Fold::Add ? a + b : How == Fold::Or ? a | b : How == Fold::Xor ? a ^ b : a > b ? a : b;
  }
  static MAPS_DEVICE void merge(int, Word *into, Word key) {
    if constexpr (How == Fold::Add) atomicAdd(into, key);
    if constexpr (How == Fold::Max) atomicMax(into, key);
    if constexpr (How == Fold::Or) atomicOr(into, key);
    if constexpr (How == Fold::Xor) atomicXor(into, key);
  }
  /// The same where threads may also gather terms straight into the partial result.
  static MAPS_DEVICE void mergeAmongTerms(int, Word *into, Word key) { merge(0, into, key); }
  static MAPS_DEVICE Limb widen(Word key) { return key; }
  static MAPS_DEVICE void gather(Entry<Word> entry, T value) { merge(0, entry[0], Self::keyOf(value)); }
  static MAPS_DEVICE void gather(Limb *limbs, T value) { merge(0, limbs, Self::keyOf(value)); }
  /// Adds `sets` partial results that lie `bytes` apart to the cell, and zeroes them.
  static MAPS_DEVICE void settle(T *cell, Limb *partial, int sets, Index bytes) {
    Word key = 0;
    for (int set = 0; set < sets; ++set, partial = advance<1>(partial, bytes))
      key = combine(0, key, __ldcg(partial)), *partial = 0;
    if (key) Self::update(cell, Self::valueOf(key));
  }

  /// One thread's partial result, in registers.
  struct Running {
    Word key = 0;
    MAPS_DEVICE void gather(Entry<Word>, T value) { key = combine(0, key, Self::keyOf(value)); }
    MAPS_DEVICE void drain(Entry<Word> entry) const {
      if (key) merge(0, entry[0], key);
    }
  };
};

/// An integer's key is its difference, bit by bit, from the value that changes nothing.
template <class Self, class T, Fold How, BitsOf<T> Neutral = 0> struct OnIntegers : Keyed<Self, T, How> {
  static MAPS_DEVICE BitsOf<T> keyOf(T value) { return BitsOf<T>(value) ^ Neutral; }
  static MAPS_DEVICE T valueOf(BitsOf<T> key) { return T(key ^ Neutral); }
};

template <class T> inline constexpr BitsOf<T> lowest = std::is_signed_v<T> ? signBit<T> : 0;

template <class T> struct Add : OnIntegers<Add<T>, T, Fold::Add> {
  static MAPS_DEVICE T update(T *cell, T value) { return atomicAdd((BitsOf<T> *)cell, value); }
};
template <class T> struct Min : OnIntegers<Min<T>, T, Fold::Max, ~lowest<T>> {
  static MAPS_DEVICE T update(T *cell, T value) { return atomicMin((AtomicOf<T> *)cell, value); }
};
template <class T> struct Max : OnIntegers<Max<T>, T, Fold::Max, lowest<T>> {
  static MAPS_DEVICE T update(T *cell, T value) { return atomicMax((AtomicOf<T> *)cell, value); }
};
template <class T> struct And : OnIntegers<And<T>, T, Fold::Or, ~BitsOf<T>(0)> {
  static MAPS_DEVICE T update(T *cell, T value) { return atomicAnd((BitsOf<T> *)cell, value); }
};
template <class T> struct Or : OnIntegers<Or<T>, T, Fold::Or> {
  static MAPS_DEVICE T update(T *cell, T value) { return atomicOr((BitsOf<T> *)cell, value); }
};
template <class T> struct Xor : OnIntegers<Xor<T>, T, Fold::Xor> {
  static MAPS_DEVICE T update(T *cell, T value) { return atomicXor((BitsOf<T> *)cell, value); }
};

/// The floating-point maximum or minimum. `Rule` is a sum of Replaces. A NaN that the source stores has the best key,
/// as though its thread had come last.
template <class T, bool Greatest, int Rule> struct Extreme : Keyed<Extreme<T, Greatest, Rule>, T, Fold::Max> {
  using Bits = BitsOf<T>;
  static constexpr Bits sign = signBit<T>, all = ~Bits(0);

  static MAPS_DEVICE Bits keyOf(T value) {
    auto bits = bitCast<Bits>(value);
    return isnan(value) ? (Rule & replacesWithNan ? all : 0) : bits ^ (bits & sign ? all : sign) ^ (Greatest ? 0 : all);
  }
  static MAPS_DEVICE T valueOf(Bits key) {
    if (!Greatest && key != all) key = ~key;
    return bitCast<T>(key ^ (key & sign ? sign : all));
  }
  static MAPS_DEVICE T update(T *cell, T value) {
    return transform(cell, *cell, [value](T old) {
      bool stores = isnan(value) ? Rule & replacesWithNan
                    : isnan(old) ? Rule & replacesNan
                                 : keyOf(value) > keyOf(old) && (value != old || Rule & replacesZero);
      return stores ? value : old;
    });
  }
};

} // namespace maps::reduce
