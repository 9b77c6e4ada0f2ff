// The analysis's algebra, against plain arithmetic on random values.
#include "analysis/address.h"
#include "ir/ir.h"

#include <gtest/gtest.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <random>

namespace mapsc::analysis {
namespace {

using Kind = Atom::Kind;

class Algebras : public testing::Test {
protected:
  Algebras() {
    for (const char *name : {"w", "h"})
      atoms.push_back(algebra.uniform(ir::read(&pool.addRegister(name, ir::Type::I32))).atom());
    atoms.push_back(&algebra.coordinate());
    atoms.push_back(&algebra.coordinate());
  }

  int between(int lo, int hi) { return std::uniform_int_distribution(lo, hi)(random); }

  Poly anyPoly(int degree) {
    Poly sum = between(-6, 6);
    for (int terms = between(1, 3); terms > 0; --terms) {
      Poly term = between(-3, 3);
      for (int factors = between(1, degree); factors > 0; --factors) term = term * Poly(atoms[between(0, 3)]);
      sum += term;
    }
    return sum;
  }

  void pickValues() {
    for (AtomRef atom : atoms) values[atom] = between(atom->uniform ? -9 : 0, 9);
  }

  /// Nothing where the value is left unknown.
  std::optional<std::int64_t> valueOf(const Poly &poly) {
    std::int64_t sum = 0;
    for (const auto &[monomial, coefficient] : poly.terms()) {
      std::int64_t term = coefficient;
      for (AtomRef atom : monomial) {
        std::optional<std::int64_t> factor = valueOf(atom);
        if (!factor) return std::nullopt;
        term *= *factor;
      }
      sum += term;
    }
    return sum;
  }

  std::optional<std::int64_t> valueOf(AtomRef atom) {
    if (atom->kind == Kind::Opaque) return std::nullopt;
    if (atom->kind == Kind::Select) return valueOf(holds(atom->condition) ? atom->a : atom->b);
    if (atom->kind != Kind::Quotient) return values.at(atom);
    return llvm::divideFloorSigned(valueOf(atom->a).value_or(0), valueOf(atom->b).value_or(1));
  }

  bool holds(Cond condition) {
    auto part = [&](Cond inner) { return holds(inner); };
    if (condition->kind == Condition::Kind::NotNegative) return valueOf(condition->value) >= 0;
    return condition->kind == Condition::Kind::All ? llvm::all_of(condition->parts, part)
                                                   : llvm::any_of(condition->parts, part);
  }

  /// A condition on few enough tests that they repeat, and whether it holds.
  std::pair<Cond, bool> anyCondition(const std::vector<Poly> &tests, int depth) {
    if (depth == 0) {
      const Poly &test = tests[between(0, 3)];
      return {algebra.notNegative(test), valueOf(test) >= 0};
    }
    auto [a, first] = anyCondition(tests, depth - 1);
    auto [b, second] = anyCondition(tests, between(0, depth - 1));
    switch (between(0, 3)) {
    case 0: return {algebra.negate(a), !first};
    case 1: return {algebra.all({a, b}), first && second};
    case 2: return {algebra.any({a, b}), first || second};
    default: return {algebra.truth(algebra.select(a, algebra.select(b, 0, 1), 1)), !first || !second};
    }
  }

  std::mt19937 random{7};
  ir::Pool pool;
  Algebra algebra;
  std::vector<AtomRef> atoms;
  std::map<AtomRef, std::int64_t> values;
};

TEST_F(Algebras, PolynomialsComputeAsIntegersDo) {
  for (int trial = 0; trial < 500; ++trial) {
    Poly a = anyPoly(2), b = anyPoly(2);
    pickValues();
    std::int64_t x = valueOf(a).value_or(0), y = valueOf(b).value_or(0);
    EXPECT_EQ(valueOf(a * b - b + 3), x * y - y + 3);
    Poly substituted = a.substitute(atoms[2], b);
    std::optional<std::int64_t> before = valueOf(substituted);
    values[atoms[2]] = y;
    EXPECT_EQ(before, valueOf(a));
  }
}

TEST_F(Algebras, ExactDivisionUndoesAProductAndNothingElse) {
  for (int trial = 0; trial < 500; ++trial) {
    Poly a = anyPoly(2), b = anyPoly(2);
    if (b.constant()) continue;
    EXPECT_EQ(divideExactly(a * b, b), a);
    EXPECT_EQ(divideExactly(a * b + 1, b), std::nullopt);
  }
}

TEST_F(Algebras, DivisionRoundsTowardsZeroAndStaysInItsRange) {
  for (int trial = 0; trial < 4000; ++trial) {
    Poly a = anyPoly(1), b = trial % 2 ? Poly(between(1, 4)) : Poly(atoms[0]) + between(0, 2);
    pickValues();
    std::int64_t x = valueOf(a).value_or(0), y = valueOf(b).value_or(0);
    if (y < 1) continue;
    for (const auto &[result, expected] :
         {std::pair(algebra.truncated(a, b), x / y), {algebra.remainder(a, b), x % y}}) {
      EXPECT_EQ(valueOf(result), expected);
      EXPECT_LE(algebra.range(result).lo, expected);
      EXPECT_GE(algebra.range(result).hi, expected);
    }
  }
}

TEST_F(Algebras, AWrappedValueIsRightOrUnknownAndStaysInItsRange) {
  for (int trial = 0; trial < 2000; ++trial)
    for (ir::Type type : {ir::Type::U8, ir::Type::I8, ir::Type::U32}) {
      Poly value = anyPoly(1 + trial % 2), wrapped = algebra.wrap(value, type);
      pickValues();
      std::int64_t plain = valueOf(value).value_or(0), expected = ir::wrapTo(type, plain);
      if (plain == expected || valueOf(wrapped)) {
        EXPECT_EQ(valueOf(wrapped), expected);
      } else {
        Range range = algebra.range(wrapped.atom()->likely ? wrapped.atom()->b : wrapped);
        EXPECT_TRUE(range.lo <= expected && expected <= range.hi);
      }
    }
}

TEST_F(Algebras, SimplifyingAConditionKeepsItsTruth) {
  for (int trial = 0; trial < 2000; ++trial) {
    pickValues();
    auto [condition, expected] = anyCondition({anyPoly(1), anyPoly(1), anyPoly(1), anyPoly(2)}, 4);
    EXPECT_EQ(holds(condition), expected);
  }
}

TEST_F(Algebras, BoundsThatSomeValuesMeetAreNeverContradictory) {
  for (int trial = 0; trial < 1000; ++trial) {
    pickValues();
    std::vector<Poly> bounds;
    for (int count = between(2, 7); count > 0; --count) {
      Poly value = anyPoly(2);
      bounds.push_back(value - valueOf(value).value_or(0) + between(0, 1));
    }
    EXPECT_FALSE(contradictory(bounds));
  }
}

TEST_F(Algebras, BoundsThatSumToLessThanZeroAreContradictory) {
  for (int trial = 0; trial < 500; ++trial) {
    Poly a = anyPoly(1), b = anyPoly(1);
    EXPECT_TRUE(contradictory({a, anyPoly(1), b, -2 * a - b - 1}));
  }
}

TEST_F(Algebras, AnOffsetComesApartIntoTheStepsThatMadeIt) {
  Poly w(atoms[0]), h(atoms[1]);
  for (int trial = 0; trial < 500; ++trial) {
    Poly row = trial % 3 ? 4 * (w + between(-2, 2)) : Poly(400), plane = row * (trial % 2 ? h + 2 : h);
    Strides strides = {4, row, plane};
    Strides along = {4 * between(-5, 5), between(-5, 5), between(-5, 5)};
    Poly field = plane * w * between(0, 1);
    Poly offset = along[0] + along[1] * row + along[2] * plane;
    EXPECT_EQ(stepsOf(offset, strides).along, along);
    Steps steps = stepsOf(offset + field, strides);
    EXPECT_EQ(steps.rest + steps.along[0] + steps.along[1] * row + steps.along[2] * plane, offset + field);
  }
}

} // namespace
} // namespace mapsc::analysis
