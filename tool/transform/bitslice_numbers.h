// Integer arithmetic on wires.
#pragma once

#include "transform/bitslice_circuit.h"

namespace mapsc::transform::bitslice {

/// A constant plus a weight for each wire that is set. Sums stay in this form, which costs no gate, until their bit
/// planes are needed; then all their terms are added at once.
struct Number {
  using Integer = __int128;

  Number(Integer constant = 0) : constant(constant) {}
  Number(Wire wire) { add(wire, 1); }

  void add(Wire wire, Integer weight);
  Integer least() const;
  Integer greatest() const;
  /// The number of bits that hold it with a sign.
  int width() const;

  Integer constant = 0;
  /// No wire here is negated, and no weight is zero.
  std::map<Wire, Integer> weights;
};

Number operator+(Number a, const Number &b);
Number operator*(const Number &a, Number::Integer factor);
inline Number operator-(const Number &a, const Number &b) { return a + b * -1; }

class Arithmetic {
public:
  explicit Arithmetic(Circuit &circuit) : circuit_(circuit) {}

  /// The lowest `count` bits of the two's complement, lowest first.
  std::vector<Wire> planes(const Number &number, int count);
  /// Any value of the type, each bit a new input.
  Number input(Node::Kind kind, const ir::ExprRef &source, ir::Type type);

  Wire isNonZero(const Number &number) { return ~compare(number, 0).equal; }
  /// Whether the number is 0 or 1 wherever `where` is set.
  bool isBit(const Number &number, Wire where);
  Number choose(Wire condition, const Number &yes, const Number &no);
  /// An operator of the IR on integers. Nothing for any other, or where it would take a great many gates.
  std::optional<Number> apply(ir::Op op, ir::Type type, llvm::ArrayRef<Number> operands);

private:
  struct Order {
    Wire less, equal;
  };

  Order compare(const Number &a, const Number &b);
  Number added(const Number &number);
  Number wrapped(const Number &number, ir::Type type);
  Number bitwise(const Number &a, const Number &b, llvm::function_ref<Wire(Wire, Wire)> gate);
  std::optional<Number> binary(ir::Op op, ir::Type type, const Number &a, const Number &b);
  std::optional<Number> product(const Number &a, const Number &b);
  std::optional<Number> quotient(const Number &dividend, const Number &divisor);
  std::optional<Number> shifted(bool left, ir::Type type, const Number &number, const Number &amount);
  Number shiftedRight(const Number &number, int amount);

  Circuit &circuit_;
};

} // namespace mapsc::transform::bitslice
