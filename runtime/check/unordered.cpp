#include "check/unordered.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <unordered_map>

namespace maps::check {
namespace {

template <class T> T valueAt(const unsigned char *bytes, std::size_t size = sizeof(T)) {
  T value{};
  std::memcpy(&value, bytes, size);
  return value;
}

template <class T> bool isFair(double found, double original, double start, const Terms &terms) {
  using Limits = std::numeric_limits<T>;
  const double sum = start + terms.sum, size = std::abs(start) + terms.size;
  // Some orders overflow, and others do not.
  if (!(size <= Limits::max())) return true;
  // Plain atomics flush subnormal numbers.
  const double rounding = Limits::epsilon() * size + 2 * Limits::min(), drift = std::abs(original - sum);
  // Roundings that lean one way do so in the original too.
  return drift <= 2 * terms.count * rounding &&
         std::abs(found - sum) <= 4 * drift + 2 * std::sqrt(terms.count) * rounding;
}

} // namespace

double realAt(const unsigned char *bytes, int size) {
  return size == sizeof(float) ? valueAt<float>(bytes) : valueAt<double>(bytes);
}

bool isFairSum(double found, double original, double start, const Terms &terms, int size) {
  return (size == sizeof(float) ? isFair<float> : isFair<double>)(found, original, start, terms);
}

std::optional<std::size_t> firstUnmatched(const std::vector<std::size_t> &offsets, int grain, const Bytes &before,
                                          const Bytes &run, const Bytes &other) {
  const auto piece = [&](const Bytes &bytes, std::size_t at) { return valueAt<std::uint64_t>(&bytes[at], grain); };
  // The other run may have stored a value where it already was, so all of its pieces count.
  std::unordered_map<std::uint64_t, Index> held;
  for (const std::size_t at : offsets) ++held[piece(other, at)];
  for (const std::size_t at : offsets)
    if (piece(run, at) != piece(before, at) && --held[piece(run, at)] < 0) return at;
  return std::nullopt;
}

} // namespace maps::check
