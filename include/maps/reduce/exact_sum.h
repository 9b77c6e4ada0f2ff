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
  /// Of 32 bits each, in two's complement, with room for 2^42 of the largest terms.
  static constexpr int digits = single ? 10 : 67;
  /// The word after the digits. A NaN counts as both infinities. Only -0, which changes nothing, sets no flag.
  enum Flags : unsigned { touched = 1, plusInfinity = 2, minusInfinity = 4, notANumber = 6 };

public:
  using Value = T;
  /// In shared memory each addition carries at once. In global memory a digit keeps its carries, so none waits.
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

  static MAPS_DEVICE void gather(Entry<Word> entry, T value) {
    const Term term(value);
    atomicOr(entry[digits], term.flags);
    carryInto(entry, term.units, term.place);
  }
  static MAPS_DEVICE void gather(Limb *limbs, T value) {
    Term(value).forEachLimb([&](int word, Limb part) { merge(word, limbs + word, part); });
  }

  /// Changes `limbs`.
  static __device__ __noinline__ void apply(T *cell, Limb *limbs) {
    if (!limbs[digits]) return;
    transform(cell, [limbs](T old) {
      const Term term(old);
      const unsigned flags = (unsigned(limbs[digits]) | term.flags) & notANumber;
      if (flags) return bitCast<T>(flags == notANumber ? ~sign : flags == plusInfinity ? infinity : sign | infinity);
      auto add = [&](Limb times) {
        term.forEachLimb([&](int word, Limb part) { limbs[word] += word < digits ? times * part : 0; });
      };
      add(1);
      const T sum = rounded(limbs);
      add(~Limb(0));
      return sum;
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
      if (sum_) carryApart(entry, sum_, lowest_ - 1);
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
      if (sum_) carryApart(entry, sum_, lowest_ - 1);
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
    static __device__ __noinline__ void carryApart(Entry<Word> entry, __int128 units, int place) {
      carryInto(entry, units, place);
    }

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

    template <class Visit> MAPS_DEVICE void forEachLimb(Visit visit) const {
      if (flags) visit(digits, flags);
      if (!units) return;
      const int word = place / 32, shift = place % 32;
      const Index rest = units >> (32 - shift);
      visit(word, unsigned(units) << shift);
      visit(word + 1, single ? Limb(rest) : Limb(unsigned(rest)));
      if constexpr (!single) visit(word + 2, Limb(rest >> 32));
    }
  };

  template <class Integer> static MAPS_DEVICE void carryInto(Entry<Word> entry, Integer units, int place) {
    unsigned digit = unsigned(units) << place % 32;
    units >>= 32 - place % 32;
#pragma unroll 1
    for (int word = place / 32; word < digits; ++word) {
      if (digit) units += atomicAdd(entry[word], digit) + digit < digit;
      if (!units) break;
      digit = unsigned(units);
      units >>= 32;
    }
  }

  /// To the nearest, and to even on a tie.
  static MAPS_DEVICE T rounded(const Limb *limbs) {
    Index carry = 0;
    unsigned digit = 0;
    auto next = [&](Index limb) {
      carry += limb;
      digit = unsigned(carry);
      carry >>= 32;
    };
    for (int word = 0; word < digits; ++word) next(Index(limbs[word]));
    const bool negative = digit >> 31;

    // Of the magnitude: the latest three digits, and those from the highest that is not zero, with any bit below them.
    unsigned __int128 latest = 0, leading = 0;
    bool below = false, inexact = false;
    int top = -1;
    carry = 0;
    for (int word = 0; word < digits; ++word) {
      next(negative ? -Index(limbs[word]) : Index(limbs[word]));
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
