#include "analysis/poly.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>

namespace mapsc::analysis {

namespace {
bool earlier(AtomRef a, AtomRef b) { return a->number < b->number; }
} // namespace

bool MonomialOrder::operator()(const Monomial &a, const Monomial &b) const {
  if (a.size() != b.size()) return a.size() < b.size();
  return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend(), earlier);
}

Poly::Poly(std::int64_t constant) { add({}, constant); }
Poly::Poly(const Monomial &monomial, std::int64_t coefficient) { add(monomial, coefficient); }

void Poly::add(const Monomial &monomial, std::uint64_t coefficient) {
  if (coefficient == 0) return;
  auto entry = terms_.try_emplace(monomial, 0).first;
  entry->second = static_cast<std::int64_t>(entry->second + coefficient);
  if (entry->second == 0) terms_.erase(entry);
}

std::int64_t Poly::constantTerm() const {
  return !terms_.empty() && terms_.begin()->first.empty() ? terms_.begin()->second : 0;
}

std::optional<std::int64_t> Poly::constant() const {
  return terms_.empty() || terms_.rbegin()->first.empty() ? std::optional(constantTerm()) : std::nullopt;
}

AtomRef Poly::atom() const {
  if (terms_.size() != 1) return nullptr;
  const auto &[monomial, coefficient] = *terms_.begin();
  return monomial.size() == 1 && coefficient == 1 ? monomial[0] : nullptr;
}

std::vector<AtomRef> Poly::atoms() const {
  std::vector<AtomRef> found;
  for (const auto &term : terms_) llvm::append_range(found, term.first);
  llvm::sort(found, earlier);
  found.erase(llvm::unique(found), found.end());
  return found;
}

bool Poly::mentions(AtomRef atom) const {
  return llvm::any_of(terms_, [&](const auto &term) { return llvm::is_contained(term.first, atom); });
}

Poly Poly::coefficientOf(AtomRef atom) const {
  Poly result;
  for (const auto &[monomial, coefficient] : terms_)
    if (auto rest = divide(monomial, {atom})) result.add(*rest, coefficient);
  return result;
}

Poly Poly::filter(llvm::function_ref<bool(const Monomial &, std::int64_t)> keep) const {
  Poly result;
  for (const auto &[monomial, coefficient] : terms_)
    if (keep(monomial, coefficient)) result.add(monomial, coefficient);
  return result;
}

Poly Poly::substitute(AtomRef atom, const Poly &value) const {
  Poly factor = coefficientOf(atom);
  return factor == 0 ? *this : *this - factor * Poly(atom) + factor.substitute(atom, value) * value;
}

int Poly::sign() const {
  auto positive = [](const auto &term) { return term.second > 0; };
  return terms_.empty() ? 0 : llvm::all_of(terms_, positive) ? 1 : llvm::none_of(terms_, positive) ? -1 : 0;
}

double Poly::weight() const {
  double sum = 0;
  for (const auto &term : terms_) sum += std::abs(static_cast<double>(term.second));
  return sum;
}

Poly &Poly::operator+=(const Poly &other) {
  for (const auto &[monomial, coefficient] : other.terms_) add(monomial, coefficient);
  return *this;
}

Poly operator*(const Poly &a, const Poly &b) {
  Poly product;
  for (const auto &[left, first] : a.terms_)
    for (const auto &[right, second] : b.terms_) {
      Monomial monomial;
      std::ranges::merge(left, right, std::back_inserter(monomial), earlier);
      product.add(monomial, static_cast<std::uint64_t>(first) * second);
    }
  return product;
}

std::strong_ordering operator<=>(const Poly &a, const Poly &b) {
  return std::lexicographical_compare_three_way(
      a.terms_.rbegin(), a.terms_.rend(), b.terms_.rbegin(), b.terms_.rend(), [](const auto &x, const auto &y) {
        if (x.first == y.first) return x.second <=> y.second;
        return MonomialOrder()(x.first, y.first) ? std::strong_ordering::less : std::strong_ordering::greater;
      });
}

std::optional<Monomial> divide(const Monomial &dividend, const Monomial &divisor) {
  if (!std::ranges::includes(dividend, divisor, earlier)) return std::nullopt;
  Monomial rest;
  std::ranges::set_difference(dividend, divisor, std::back_inserter(rest), earlier);
  return rest;
}

std::optional<Poly> divideExactly(Poly dividend, const Poly &divisor) {
  if (divisor == 0) return std::nullopt;
  const auto &[lead, factor] = *divisor.terms().rbegin();
  Poly quotient;
  while (dividend != 0) {
    const auto &[monomial, coefficient] = *dividend.terms().rbegin();
    auto rest = divide(monomial, lead);
    if (!rest || coefficient % factor != 0) return std::nullopt;
    Poly term(*rest, coefficient / factor);
    quotient += term;
    dividend += -term * divisor;
  }
  return quotient;
}

Range rangeOf(ir::Type type) {
  if (type == ir::Type::Bool) return {0, 1};
  if (!ir::isInteger(type)) return {};
  double count = std::ldexp(1.0, 8 * ir::sizeOf(type));
  return ir::isSigned(type) ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

bool isUniform(const Poly &poly) {
  return llvm::all_of(poly.terms(), [](const auto &term) {
    return llvm::all_of(term.first, [](AtomRef atom) { return atom->uniform; });
  });
}

bool hasKind(const Monomial &monomial, Atom::Kind kind) {
  return llvm::any_of(monomial, [&](AtomRef atom) { return atom->kind == kind; });
}

bool hasKind(const Poly &poly, Atom::Kind kind) {
  return llvm::any_of(poly.terms(), [&](const auto &term) { return hasKind(term.first, kind); });
}

bool isAffine(const Poly &poly) {
  return llvm::all_of(poly.terms(), [](const auto &term) {
    auto varying = llvm::count_if(term.first, [](AtomRef atom) { return !atom->uniform; });
    return varying == 0 ||
           (varying == 1 && (hasKind(term.first, Atom::Kind::Coordinate) || hasKind(term.first, Atom::Kind::Counter)));
  });
}

Poly coordinatePart(const Poly &poly) {
  return poly.filter([](const Monomial &monomial, std::int64_t) { return hasKind(monomial, Atom::Kind::Coordinate); });
}

std::vector<Cond> conjunctsOf(Cond condition) {
  return condition->kind == Condition::Kind::All ? condition->parts : std::vector{condition};
}

} // namespace mapsc::analysis
