#include "analysis/address.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>

namespace mapsc::analysis {

Poly Address::bytes(const Mapping &mapping) const {
  Poly sum = offset;
  for (auto [stride, axis] : llvm::zip(strides, mapping.axes)) sum += stride * Poly(axis.coordinate);
  return sum;
}

std::optional<Address> affineAddress(const Poly &address, const Mapping &mapping) {
  std::vector<AtomRef> atoms = address.atoms();
  auto array = llvm::find_if(atoms, [](AtomRef atom) { return atom->kind == Atom::Kind::Array; });
  if (array == atoms.end()) return std::nullopt;
  Poly bytes = address - Poly(*array);
  if (!isAffine(bytes) || !isComputable(bytes)) return std::nullopt;
  Address result{*array, {}, bytes - coordinatePart(bytes)};
  for (auto [stride, axis] : llvm::zip(result.strides, mapping.axes)) stride = bytes.coefficientOf(axis.coordinate);
  return result;
}

Steps stepsOf(Poly offset, const Strides &strides, llvm::function_ref<bool(const Monomial &)> isSmall) {
  auto isStep = [&](const Monomial &monomial) {
    return llvm::all_of(monomial, [&](AtomRef atom) { return isSmall({atom}); });
  };
  Steps steps;
  for (int axis = maxRank - 1; axis > 0; --axis) {
    if (strides[axis] == 0) continue;
    const auto &[lead, factor] = *strides[axis].terms().rbegin();
    // Largest terms first, since taking a stride away changes the smaller ones.
    Poly original = offset;
    for (const auto &[monomial, ignored] : llvm::reverse(original.terms())) {
      auto multiple = divide(monomial, lead);
      auto term = offset.terms().find(monomial);
      if (!multiple || !isStep(*multiple) || term == offset.terms().end()) continue;
      // With a constant stride, what is left over is a step along the row, to either side.
      Poly count(*multiple, llvm::divideFloorSigned(term->second + (lead.empty() ? factor / 2 : 0), factor));
      steps.along[axis] += count;
      offset += -count * strides[axis];
    }
  }
  steps.along[0] = offset.filter([&](const Monomial &monomial, std::int64_t) { return isStep(monomial); });
  steps.rest = offset - steps.along[0];
  return steps;
}

Steps stepsOf(const Poly &offset, const Strides &strides) {
  return stepsOf(offset, strides, [](const Monomial &) { return false; });
}

bool areDifferentMembers(const Poly &distance, const Poly &moving, std::int64_t size, std::int64_t otherSize) {
  std::int64_t period = 0, gap = distance.constantTerm();
  for (const Poly &poly : {distance.variablePart(), moving})
    for (std::int64_t coefficient : llvm::make_second_range(poly.terms())) period = std::gcd(period, coefficient);
  if (period == 0) return gap >= size || -gap >= otherSize;
  return llvm::mod(gap, period) >= size && llvm::mod(gap, period) + otherSize <= period;
}

} // namespace mapsc::analysis
