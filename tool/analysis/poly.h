// Integer polynomials over atoms: the values that the analysis computes with.
#pragma once

#include "ir/ir.h"

#include <compare>
#include <limits>

namespace mapsc::analysis {

struct Atom;
using AtomRef = const Atom *;
struct Condition;
using Cond = const Condition *;

/// A product of atoms, in order of their numbers.
using Monomial = llvm::SmallVector<AtomRef, 2>;

/// Graded, so that the last term of a polynomial leads it in a division.
struct MonomialOrder {
  bool operator()(const Monomial &a, const Monomial &b) const;
};

class Poly {
public:
  using Terms = std::map<Monomial, std::int64_t, MonomialOrder>;

  Poly(std::int64_t constant = 0);
  explicit Poly(AtomRef atom) : Poly(Monomial{atom}, 1) {}
  Poly(const Monomial &monomial, std::int64_t coefficient);

  const Terms &terms() const { return terms_; }
  std::int64_t constantTerm() const;
  Poly variablePart() const { return *this - constantTerm(); }
  std::optional<std::int64_t> constant() const;
  /// The atom that this is, if it is nothing else.
  AtomRef atom() const;
  /// The distinct atoms of its terms, in order; not those inside them.
  std::vector<AtomRef> atoms() const;
  bool mentions(AtomRef atom) const;
  /// What the terms that hold `atom` multiply it by.
  Poly coefficientOf(AtomRef atom) const;
  Poly filter(llvm::function_ref<bool(const Monomial &, std::int64_t)> keep) const;
  Poly substitute(AtomRef atom, const Poly &value) const;
  /// 1 where every coefficient is positive, -1 where every one is negative, else 0.
  int sign() const;
  /// The sum of the coefficients' magnitudes.
  double weight() const;

  Poly &operator+=(const Poly &other);
  friend Poly operator+(Poly a, const Poly &b) { return a += b; }
  friend Poly operator*(const Poly &a, const Poly &b);
  friend Poly operator-(const Poly &a) { return a * -1; }
  friend Poly operator-(const Poly &a, const Poly &b) { return a + -b; }
  friend bool operator==(const Poly &a, const Poly &b) { return a.terms_ == b.terms_; }
  friend std::strong_ordering operator<=>(const Poly &a, const Poly &b);

private:
  void add(const Monomial &monomial, std::uint64_t coefficient);
  Terms terms_;
};

/// `dividend` without the atoms of `divisor`, if it has them all.
std::optional<Monomial> divide(const Monomial &dividend, const Monomial &divisor);
std::optional<Poly> divideExactly(Poly dividend, const Poly &divisor);

/// Bounds on a value. Doubles hold every bound that decides anything exactly, and saturate beyond.
struct Range {
  double lo = -std::numeric_limits<double>::infinity(), hi = std::numeric_limits<double>::infinity();
};
Range rangeOf(ir::Type type);

struct Atom {
  enum class Kind : std::uint8_t {
    Coordinate, ///< of the point computed; not negative
    Uniform,    ///< `expr`: an argument, a launch dimension, or an integer in constant or steady memory
    Array,      ///< `expr`: a pointer among the arguments
    Object,     ///< the address of `variable`
    Counter,    ///< counts a loop's iterations in `variable`, from 0 to at most `a` where that is `bounded`
    Carried,    ///< what an earlier iteration left in a variable
    Opaque,     ///< anything else, such as data
    Select,     ///< condition ? a : b
    Quotient,   ///< a / b, rounded down; unless a is uniform and b constant, only where a >= 0 and b > 0
    Apply,      ///< a `op` b in `type`, for uniform operands
  };
  Kind kind = Kind::Opaque;
  int number = 0;
  Range range;
  /// The host can compute it before the launch.
  bool uniform = false;
  /// A Select whose condition excludes overflow and the like, so that it holds wherever the program is sensible.
  bool likely = false;
  bool bounded = false;
  int axis = -1;
  /// How many atoms its text has. Nested clamps share their parts, so this can double with each.
  double length = 1;
  ir::Op op = ir::Op::Constant;
  ir::Type type = ir::Type::I64;
  ir::ExprRef expr;
  ir::VariableRef variable = nullptr;
  Cond condition = nullptr;
  Poly a, b;

  /// A Uniform that lies `a` bytes into the array or the __device__ variable `b`.
  bool isLoaded() const { return kind == Kind::Uniform && b != 0; }
};

/// A truth value, with negations pushed down to the comparisons. Equal conditions are the same object.
struct Condition {
  enum class Kind : std::uint8_t { NotNegative, All, Any };
  Kind kind = Kind::All;
  int number = 0;
  bool uniform = true;
  double length = 0;
  Poly value;
  std::vector<Cond> parts;
};

bool isUniform(const Poly &poly);
bool hasKind(const Poly &poly, Atom::Kind kind);
bool hasKind(const Monomial &monomial, Atom::Kind kind);
/// Whether each term is a uniform factor, times at most one coordinate or loop counter.
bool isAffine(const Poly &poly);
/// The terms that hold a coordinate.
Poly coordinatePart(const Poly &poly);
/// The conditions that must all hold for `condition` to.
std::vector<Cond> conjunctsOf(Cond condition);

} // namespace mapsc::analysis
