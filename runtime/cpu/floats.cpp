// The formats and rounding modes that the host's instructions lack.
#include "abi.h"

#include <algorithm>
#include <bit>
#include <cfenv>
#include <cmath>

namespace mapsc::cpu {
namespace {

struct Layout {
  int exponentBits, fractionBits;

  [[nodiscard]] int lowestExponent() const { return 2 - (1 << (exponentBits - 1)); }
  [[nodiscard]] std::uint64_t sign() const { return 1ULL << (exponentBits + fractionBits); }
  [[nodiscard]] std::uint64_t infinity() const { return sign() - (1ULL << fractionBits); }
};

Layout layoutOf(Format format) {
  if (format == Format::Half) return {5, 10};
  return {8, format == Format::BFloat ? 7 : 23};
}

int hostMode(Rounding rounding) {
  switch (rounding) {
  case Rounding::Nearest: return FE_TONEAREST;
  case Rounding::Down: return FE_DOWNWARD;
  case Rounding::Up: return FE_UPWARD;
  default: return FE_TOWARDZERO;
  }
}

double apply(Operation operation, double a, double b, double c) {
  switch (operation) {
  case Operation::Add: return a + b;
  case Operation::Multiply: return a * b;
  case Operation::Divide: return a / b;
  case Operation::SquareRoot: return std::sqrt(a);
  case Operation::MultiplyAdd: return std::fma(a, b, c);
  case Operation::FromSigned: return static_cast<double>(std::bit_cast<std::int64_t>(a));
  default: return static_cast<double>(static_cast<long double>(std::bit_cast<std::uint64_t>(a)));
  }
}

} // namespace

double mapscCpuWiden(std::uint64_t bits, Format format) {
  const Layout layout = layoutOf(format);
  const std::uint64_t magnitude = bits & (layout.sign() - 1);
  const std::uint64_t scale = std::max<std::uint64_t>(magnitude >> layout.fractionBits, 1) - 1;
  double value = std::ldexp(magnitude - (scale << layout.fractionBits),
                            static_cast<int>(scale) + layout.lowestExponent() - layout.fractionBits);
  if (magnitude >= layout.infinity()) value = magnitude == layout.infinity() ? INFINITY : NAN;
  return (bits & layout.sign()) != 0 ? -value : value;
}

std::uint64_t mapscCpuNarrow(double value, Format format, Rounding rounding) {
  const Layout layout = layoutOf(format);
  if (std::isnan(value)) return layout.sign() - 1;
  const std::uint64_t sign = std::signbit(value) ? layout.sign() : 0;
  if (std::isinf(value)) return sign | layout.infinity();
  const int exponent = std::max(std::ilogb(value), layout.lowestExponent());
  const double units = std::ldexp(std::abs(value), layout.fractionBits - exponent);
  const bool nearest = rounding == Rounding::Nearest, away = rounding == (sign != 0 ? Rounding::Down : Rounding::Up);
  double rounded = away ? std::ceil(units) : std::floor(units);
  if (nearest) rounded = std::nearbyint(units);
  // The leading one of a normal number, and any carry, add themselves to the exponent.
  const std::uint64_t magnitude =
      (static_cast<std::uint64_t>(exponent - layout.lowestExponent()) << layout.fractionBits) +
      static_cast<std::uint64_t>(rounded);
  return sign | std::min(magnitude, layout.infinity() - (nearest || away ? 0 : 1));
}

double mapscCpuRounded(Operation operation, Rounding rounding, double a, double b, double c) {
  // Volatile keeps the arithmetic between the two changes of mode.
  const volatile double operands[] = {a, b, c};
  const int previous = std::fegetround();
  std::fesetround(hostMode(rounding));
  if (rounding == Rounding::Odd) std::feclearexcept(FE_INEXACT);
  const volatile double result = apply(operation, operands[0], operands[1], operands[2]);
  const bool makeOdd = rounding == Rounding::Odd && std::fetestexcept(FE_INEXACT) != 0;
  std::fesetround(previous);
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(double{result}) | static_cast<std::uint64_t>(makeOdd));
}

} // namespace mapsc::cpu
