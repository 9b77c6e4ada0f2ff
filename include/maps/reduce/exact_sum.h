// Floating-point sums with no rounding. The partial result is one long fixed-point integer, so no order of its terms
// changes it. It is rounded once, after the value in memory has been added.
#pragma once

#include "maps/reduce/operations.h"

namespace maps::reduce {

template <class T> class ExactSum {
  using Bits = BitsOf<T>;
  static constexpr bool single = sizeof(T) == 4;
  static constexpr int fraction = single ? 23 : 52, topExponent = single ? 255 : 2047;
  static constexpr Bits sign = signBit<T>, hiddenBit = Bits(1) << fraction;
  static constexpr Bits infinity = Bits(topExponent) << fraction;
  /// They lie 32 bits apart, with room for 2^42 of the largest terms.
  static constexpr int digits = single ? 10 : 67, termDigits = single ? 2 : 3;
  /// The word after the digits. A NaN counts as both infinities. Only -0, which changes nothing, sets no flag.
  enum Flags : unsigned { touched = 1, plusInfinity = 2, minusInfinity = 4, notANumber = 6 };

public:
  using Value = T;
  /// Each digit is signed, so that none carries unless it overflows. That is rare for the wider ones in global memory.
  using Word = unsigned;
  using Limb = unsigned long long;
  static constexpr int words = digits + 1;
  static constexpr bool settles = true;

  static MAPS_DEVICE T update(T *cell, T value) { return atomicAdd(cell, value); }

  static MAPS_DEVICE Limb combine(int word, Limb a, Limb b) { return word == digits ? a | b : a + b; }
  static MAPS_DEVICE void merge(int word, Limb *into, Limb value) {
    if (word == digits)
      atomicOr(into, value);
    else
      atomicAdd(into, value);
  }
  static MAPS_DEVICE void mergeAmongTerms(int word, Limb *into, Limb value) {
    if (word == digits)
      atomicOr(into, value);
    else
      addWide(word, into, value);
  }
  static MAPS_DEVICE Limb widen(Word word) { return Limb(Index(int(word))); }

  static MAPS_DEVICE void gather(Entry<Word> entry, T value) {
    const Term term(value);
    const int word = term.place / 32;
    Index rest = term.units;
    unsigned before = 0;
    bool changed = false;
#pragma unroll
    for (int next = 0; next < termDigits; ++next) {
      const int shift = next ? 0 : term.place % 32;
      const bool changes = unsigned(rest) << shift;
      const unsigned old = addDigit(entry[word + next], rest, shift);
      if (!changed) before = old, changed = changes;
    }
    if (rest) carryInto(entry, rest, 32 * (word + termDigits));
    // The first term to arrive finds zero with its first atomic, and sets the flag. Others may overtake its later ones.
    if (!before) atomicOr(entry[digits], term.flags);
  }
  /// A float takes one atomic and a double two, since a limb has room for more than its digit.
  static MAPS_DEVICE void gather(Limb *limbs, T value) {
    const Term term(value);
    const int word = term.place / 32;
    const Limb low = single ? Limb(term.units) << term.place % 32 : term.limb(word);
    Limb before = low ? addWide(word, limbs + word, low) : 0;
    if (const Limb high = single ? 0 : term.limb(word + 1)) {
      const Limb old = addWide(word + 1, limbs + word + 1, high);
      if (!low) before = old;
    }
    if (!before && term.flags) atomicOr(limbs + digits, term.flags);
  }

  /// Adds `sets` partial results that lie `bytes` apart to the cell, and zeroes them.
  static __device__ __noinline__ void settle(T *cell, Limb *partial, int sets, Index bytes) {
    const T seen = *cell;
    Index limbs[digits];
    Limb flags = 0;
    int first = digits, last = 0;
    for (int set = 0; set < sets; ++set, partial = advance<1>(partial, bytes)) {
      flags |= __ldcg(partial + digits);
      // Moving each limb's upper half to the next leaves room for more sets, and for carries.
      Index upper = 0;
#pragma unroll 23
      for (int word = 0; word < digits; ++word) {
        const auto limb = Index(__ldcg(partial + word));
        limbs[word] = (set ? limbs[word] : 0) + unsigned(limb) + upper, upper = limb >> 32;
        if (limb) first = min(first, word), last = max(last, word);
      }
      partial[digits] = 0;
#pragma unroll 1
      for (int word = first; word <= last; ++word) partial[word] = 0;
    }
    if (!flags) return;
    transform(cell, seen, [&](T old) {
      const Term term(old);
      const unsigned odd = (unsigned(flags) | term.flags) & notANumber;
      if (odd) return bitCast<T>(odd == notANumber ? ~sign : odd == plusInfinity ? infinity : sign | infinity);
      const int own = term.units ? term.place / 32 : last;
      return rounded(min(first, own), min(max(last, own) + 3, digits),
                     [&](int word) { return limbs[word] + Index(term.limb(word)); });
    });
  }

  /// One thread's terms, as a 128-bit integer. It takes those within `span` powers of two of the largest so far, and
  /// passes any other to the table.
  class Running {
  public:
    static constexpr int longestBatch = 16;

    MAPS_DEVICE void gather(Entry<Word> entry, T value) {
      T values[] = {value};
      gather(entry, values);
    }

    /// One test serves them all.
    template <int Count> MAPS_DEVICE void gather(Entry<Word> entry, T (&values)[Count]) {
      static_assert(Count <= longestBatch);
      unsigned most = 0, least = ~0u;
#pragma unroll
      for (T value : values) {
        changes_ |= bitCast<Bits>(value) ^ sign;
        most = max(most, sizeOf(value)), least = min(least, sizeOf(value) - 1);
      }
      if (most >= ceiling() && most >> exponentShift != topExponent) raise(entry, int(most >> exponentShift));
      if (most >= ceiling() || least < floor() - 1) {
#pragma unroll
        for (T &value : values)
          if (sizeOf(value) >= ceiling() || sizeOf(value) - 1 < floor() - 1) gatherApart(entry, value), value = 0;
      }
      sum_ += sumOf(values);
    }

    MAPS_DEVICE void drain(Entry<Word> entry) const {
      if (changes_) atomicOr(entry[digits], touched);
      if (sum_) carryInto(entry, sum_, lowest_ - 1);
    }

  private:
    static constexpr int span = single ? 35 : 42, exponentShift = single ? 24 : 21, bias = topExponent / 2;
    /// A double goes in as two integers, and the lower has this many bits.
    static constexpr int lowBits = single ? 0 : 44;

    /// Its exponent, in the top bits; 0 only for a zero.
    static MAPS_DEVICE unsigned sizeOf(T value) {
      const auto bits = bitCast<Bits>(value);
      return unsigned(bits >> (8 * sizeof(T) - 32)) << 1 | (single ? 0 : min(unsigned(bits), 1u));
    }
    MAPS_DEVICE unsigned floor() const { return unsigned(lowest_) << exponentShift; }
    MAPS_DEVICE unsigned ceiling() const { return unsigned(lowest_ + span) << exponentShift; }

    /// A few places are left for larger terms.
    MAPS_DEVICE void raise(Entry<Word> entry, int exponent) {
      if (sum_) carryInto(entry, sum_, lowest_ - 1);
      sum_ = 0, lowest_ = min(exponent + 5, topExponent) - span;
    }

    /// In units of the last place of the least exponent. No step rounds.
    template <int Count> MAPS_DEVICE __int128 sumOf(const T (&values)[Count]) const {
      const T scale = bitCast<T>(Bits(2 * bias + fraction - lowBits - lowest_) << fraction);
      Limb high = 0, low = 0;
#pragma unroll
      for (T value : values) {
        if constexpr (single) {
          high += Limb(__float2ll_rz(value * scale));
        } else {
          // Adding this leaves a number's nearest integer in the low bits.
          constexpr double shift = 0x1.8p52;
          const double whole = __fma_rn(value, scale, shift), rest = __fma_rn(value, scale, __dsub_rn(shift, whole));
          high += bitCast<Limb>(whole) - bitCast<Limb>(shift);
          low += bitCast<Limb>(__fma_rn(rest, double(Index(1) << lowBits), shift)) - bitCast<Limb>(shift);
        }
      }
      return __int128(Index(high)) * (Index(1) << lowBits) + Index(low);
    }

    static __device__ __noinline__ void gatherApart(Entry<Word> entry, T value) { ExactSum::gather(entry, value); }

    __int128 sum_ = 0;
    /// The least exponent that it takes. Below this one, the scale would overflow.
    int lowest_ = fraction + 1;
    /// Zero while every term is -0.
    Bits changes_ = 0;
  };

private:
  /// units * 2^place, in multiples of the least subnormal number.
  struct Term {
    Index units = 0;
    int place = 0;
    unsigned flags;

    MAPS_DEVICE explicit Term(T value) {
      const auto bits = bitCast<Bits>(value);
      const int exponent = int(bits >> fraction) & topExponent;
      const Bits low = bits & (hiddenBit - 1);
      if (exponent == topExponent) {
        flags = low ? notANumber : bits & sign ? minusInfinity : plusInfinity;
        return;
      }
      flags = bits == sign ? 0u : unsigned(touched);
      units = Index(exponent ? low | hiddenBit : low);
      if (bits & sign) units = -units;
      place = max(exponent, 1) - 1;
    }

    /// Its share of a digit. The higher of its two keeps the sign, and all further bits.
    MAPS_DEVICE Limb limb(int word) const {
      return word == place / 32       ? unsigned(units) << place % 32
             : word == place / 32 + 1 ? units >> (32 - place % 32)
                                      : 0;
    }
  };

  /// Adds to a limb that may overflow, and carries that two digits up. Returns what the limb held.
  static MAPS_DEVICE Limb addWide(int word, Limb *limb, Limb value) {
    const Limb old = atomicAdd(limb, value);
    if (const int carry = carryOf(old, value)) carryWide(word, limb, carry);
    return old;
  }
  static __device__ __noinline__ void carryWide(int word, Limb *limb, Index carry) {
    while (carry && (word += 2) < digits) carry = carryOf(atomicAdd(limb += 2, Limb(carry)), Limb(carry));
  }

  /// Moves the lowest digit of units * 2^shift to a word, and leaves the rest in `units`. Returns what the word held,
  /// or 0 if it needs no change.
  template <class Integer> static MAPS_DEVICE unsigned addDigit(Word *word, Integer &units, int shift) {
    const unsigned digit = unsigned(units) << shift, old = digit ? atomicAdd(word, digit) : 0;
    units = (units >> (32 - shift)) + (int(digit >> 31) + carryOf(old, digit));
    return old;
  }

  static __device__ __noinline__ void carryInto(Entry<Word> entry, __int128 units, int place) {
#pragma unroll 1
    for (int word = place / 32, shift = place % 32; units && word < digits; ++word, shift = 0)
      addDigit(entry[word], units, shift);
  }

  /// What a sum of two signed numbers loses by overflow, in multiples of their whole range: 1, -1 or 0.
  template <class Unsigned> static MAPS_DEVICE int carryOf(Unsigned a, Unsigned b) {
    using Signed = std::make_signed_t<Unsigned>;
    return Signed((a ^ (a + b)) & (b ^ (a + b))) >= 0 ? 0 : Signed(b) < 0 ? -1 : 1;
  }

  /// To the nearest, and to even on a tie. The number and its sign lie in the digits from `first` to before `end`.
  template <class Limbs> static MAPS_DEVICE T rounded(int first, int end, Limbs limbAt) {
    Index carry = 0;
    unsigned digit = 0;
    auto next = [&](Index limb) {
      carry += limb;
      digit = unsigned(carry);
      carry >>= 32;
    };
#pragma unroll 1
    for (int word = first; word < end; ++word) next(limbAt(word));
    const bool negative = digit >> 31;

    // Of the magnitude: the latest three digits, and those from the highest that is not zero, with any bit below them.
    unsigned __int128 latest = 0, leading = 0;
    bool below = false, inexact = false;
    int top = -1;
    carry = 0;
#pragma unroll 1
    for (int word = first; word < end; ++word) {
      next(negative ? -limbAt(word) : limbAt(word));
      below |= unsigned(latest) != 0;
      latest = latest >> 32 | (unsigned __int128)digit << 64;
      if (digit) leading = latest, inexact = below, top = word;
    }
    if (top < 0) return 0;
    const int highest = 32 * top + 31 - __clz(int(leading >> 64)), place = max(highest - fraction, 0);
    // One bit more than the result has, and whether any after that is set.
    const int dropped = place - 32 * (top - 2) - 1;
    const auto kept = Limb(leading >> dropped);
    inexact |= leading << (128 - dropped) != 0;
    const Limb bits = (Limb(place) << fraction) + (kept >> 1) + (kept & 1 && (inexact || kept & 2));
    return bitCast<T>(Bits((bits < infinity ? Bits(bits) : infinity) | (negative ? sign : 0)));
  }
};

} // namespace maps::reduce
