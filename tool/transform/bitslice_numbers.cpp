#include "transform/bitslice_numbers.h"

#include <llvm/ADT/STLExtras.h>

#include <deque>

namespace mapsc::transform::bitslice {

using ir::Op;
using Integer = Number::Integer;

namespace {

/// A number with more independent bits than this is an index or a hash, and no count of cells.
constexpr int narrowBits = 16;
/// Keeps every weight and sum inside an Integer.
constexpr int widestProduct = 100;

Integer power(int exponent) { return Integer(1) << exponent; }

int bitsOf(ir::Type type) { return type == ir::Type::Bool ? 1 : 8 * ir::sizeOf(type); }

bool isWide(const Number &number) { return number.width() > narrowBits && number.weights.size() > narrowBits; }

Number fromPlanes(llvm::ArrayRef<Wire> planes, bool isSigned) {
  Number number;
  for (auto [bit, plane] : llvm::enumerate(planes))
    number.add(plane, isSigned && bit + 1 == planes.size() ? -power(bit) : power(bit));
  return number;
}

} // namespace

void Number::add(Wire wire, Integer weight) {
  if (wire.negated()) {
    constant += weight;
    add(~wire, -weight);
  } else if (wire != never) {
    weights[wire] += weight;
    if (weights[wire] == 0) weights.erase(wire);
  }
}

Integer Number::least() const {
  Integer sum = constant;
  for (Integer weight : llvm::make_second_range(weights)) sum += std::min<Integer>(weight, 0);
  return sum;
}

Integer Number::greatest() const { return -(*this * -1).least(); }

int Number::width() const {
  int bits = 1;
  for (Integer magnitude = std::max(greatest(), ~least()); magnitude > 0; magnitude /= 2) ++bits;
  return bits;
}

Number operator+(Number a, const Number &b) {
  a.constant += b.constant;
  for (auto [wire, weight] : b.weights) a.add(wire, weight);
  return a;
}

Number operator*(const Number &a, Integer factor) {
  Number result = a.constant * factor;
  for (auto [wire, weight] : a.weights) result.add(wire, weight * factor);
  return result;
}

std::vector<Wire> Arithmetic::planes(const Number &number, int count) {
  bool isSigned = number.least() < 0;
  int computed = std::min(count, number.width() - !isSigned);
  std::vector<std::deque<Wire>> columns(computed + 1);
  auto place = [&](Wire wire, Integer weight) {
    for (int bit = 0; bit < computed; ++bit)
      if (weight >> bit & 1) columns[bit].push_back(wire);
  };
  for (auto [wire, weight] : number.weights) place(weight < 0 ? ~wire : wire, weight < 0 ? -weight : weight);
  place(always, number.least());

  // Carry-save adders take three bits of a column to one, and the last two take a half adder.
  std::vector<Wire> planes;
  for (int bit = 0; bit < computed; ++bit) {
    std::deque<Wire> &column = columns[bit];
    auto take = [&] {
      if (column.empty()) return never;
      Wire wire = column.front();
      column.pop_front();
      return wire;
    };
    while (column.size() > 1) {
      Wire a = take(), b = take(), c = take(), half = circuit_.differ(a, b);
      column.push_back(circuit_.differ(half, c));
      if (bit + 1 == computed) continue;
      Wire generated = circuit_.both(a, b), carry = circuit_.either(generated, circuit_.both(half, c));
      if (carry != never) columns[bit + 1].push_back(carry);
    }
    planes.push_back(take());
  }
  planes.resize(count, isSigned ? Wire(planes.back()) : never);
  return planes;
}

Number Arithmetic::input(Node::Kind kind, const ir::ExprRef &source, ir::Type type) {
  std::vector<Wire> planes(bitsOf(type));
  for (auto [bit, plane] : llvm::enumerate(planes)) plane = circuit_.input(kind, source, bit);
  return fromPlanes(planes, ir::isSigned(type));
}

bool Arithmetic::isBit(const Number &number, Wire where) {
  std::vector<Wire> bits = planes(number, number.width() + 1);
  return llvm::all_of(llvm::drop_begin(bits), [&](Wire plane) { return circuit_.both(where, plane) == never; });
}

Number Arithmetic::choose(Wire condition, const Number &yes, const Number &no) {
  if (condition.node() == never.node()) return condition == always ? yes : no;
  // What both sides share stays a plain sum, so `if (cell) ++count` is one more term.
  Number shared = 0;
  for (auto [wire, weight] : yes.weights)
    if (auto other = no.weights.find(wire); other != no.weights.end() && other->second == weight)
      shared.add(wire, weight);
  shared.constant = std::min((yes - shared).least(), (no - shared).least());
  return shared + bitwise(yes - shared, no - shared, [&](Wire a, Wire b) { return circuit_.choose(condition, a, b); });
}

std::optional<Number> Arithmetic::apply(Op op, ir::Type type, llvm::ArrayRef<Number> operands) {
  std::optional<Number> result;
  if (operands.size() == 2) result = binary(op, type, operands[0], operands[1]);
  if (op == Op::Select) result = choose(isNonZero(operands[0]), operands[1], operands[2]);
  if (op == Op::Cast) result = operands[0];
  if (op == Op::Negate) result = operands[0] * -1;
  if (op == Op::Complement) result = operands[0] * -1 - 1;
  if (op == Op::Not) result = ~isNonZero(operands[0]);
  if (op == Op::Abs) result = choose(compare(operands[0], 0).less, added(operands[0] * -1), added(operands[0]));
  return result ? std::optional(wrapped(*result, type)) : std::nullopt;
}

std::optional<Number> Arithmetic::binary(Op op, ir::Type type, const Number &a, const Number &b) {
  auto both = [&](Wire x, Wire y) { return circuit_.both(x, y); };
  auto either = [&](Wire x, Wire y) { return circuit_.either(x, y); };
  switch (op) {
  case Op::BitAnd: return bitwise(a, b, both);
  case Op::BitOr: return bitwise(a, b, either);
  case Op::BitXor: return bitwise(a, b, [&](Wire x, Wire y) { return circuit_.differ(x, y); });
  case Op::And:
  case Op::Or: {
    Wire first = isNonZero(a), second = isNonZero(b);
    return op == Op::And ? both(first, second) : either(first, second);
  }
  default: break;
  }
  if (isWide(a) && isWide(b)) return std::nullopt;
  switch (op) {
  case Op::Add: return a + b;
  case Op::Sub: return a - b;
  case Op::Mul: return product(a, b);
  case Op::Div: return quotient(a, b);
  case Op::Rem:
    if (std::optional<Number> times = quotient(a, b)) return added(added(a) - *times * b.constant);
    return std::nullopt;
  case Op::Shl:
  case Op::Shr: return shifted(op == Op::Shl, type, a, b);
  case Op::Min: return choose(compare(a, b).less, a, b);
  case Op::Max: return choose(compare(a, b).less, b, a);
  case Op::Less: return compare(a, b).less;
  case Op::GreaterEqual: return ~compare(a, b).less;
  case Op::Greater: return compare(b, a).less;
  case Op::LessEqual: return ~compare(b, a).less;
  case Op::Equal: return compare(a, b).equal;
  case Op::NotEqual: return ~compare(a, b).equal;
  default: return std::nullopt;
  }
}

Arithmetic::Order Arithmetic::compare(const Number &a, const Number &b) {
  if (a.greatest() < b.least()) return {always, never};
  if (a.least() > b.greatest()) return {never, never};
  int width = std::max(a.width(), b.width());
  std::vector<Wire> left = planes(a, width), right = planes(b, width);
  std::swap(left.back(), right.back());
  // From the top, so that comparisons with nearby constants share gates, and those on an argument's high bits are
  // uniform.
  Order order{never, always};
  for (int bit = width - 1; bit >= 0; --bit) {
    order.less = circuit_.either(order.less, circuit_.both(order.equal, circuit_.both(~left[bit], right[bit])));
    order.equal = circuit_.both(order.equal, ~circuit_.differ(left[bit], right[bit]));
  }
  return order;
}

/// The same value as one term for each plane, without the planes that are never set.
Number Arithmetic::added(const Number &number) { return fromPlanes(planes(number, number.width()), true); }

Number Arithmetic::wrapped(const Number &number, ir::Type type) {
  if (type == ir::Type::Bool) return isNonZero(number);
  bool isSigned = ir::isSigned(type);
  if ((isSigned || number.least() >= 0) && number.width() - !isSigned <= bitsOf(type)) return number;
  return fromPlanes(planes(number, bitsOf(type)), isSigned);
}

Number Arithmetic::bitwise(const Number &a, const Number &b, llvm::function_ref<Wire(Wire, Wire)> gate) {
  int width = std::max(a.width(), b.width());
  std::vector<Wire> result = planes(a, width), other = planes(b, width);
  for (int bit = 0; bit < width; ++bit) result[bit] = gate(result[bit], other[bit]);
  return fromPlanes(result, true);
}

std::optional<Number> Arithmetic::product(const Number &a, const Number &b) {
  for (auto [factor, other] : {std::pair(&a, &b), std::pair(&b, &a)})
    if (factor->least() >= 0 && factor->greatest() <= 1) return choose(isNonZero(*factor), *other, 0);
  if (isWide(a) || isWide(b) || a.width() + b.width() > widestProduct) return std::nullopt;
  if (a.weights.empty()) return b * a.constant;
  if (b.weights.empty()) return a * b.constant;
  Number left = added(a), right = added(b), result = right * left.constant + (left - left.constant) * right.constant;
  for (auto [x, xWeight] : left.weights)
    for (auto [y, yWeight] : right.weights) result.add(circuit_.both(x, y), xWeight * yWeight);
  return result;
}

std::optional<Number> Arithmetic::quotient(const Number &dividend, const Number &divisor) {
  Number rest = added(dividend), result;
  if (!divisor.weights.empty() || divisor.constant <= 0 || rest.least() < 0) return std::nullopt;
  if (int exponent = divisor.width() - 2; divisor.constant == power(exponent)) return shiftedRight(rest, exponent);
  if (isWide(rest)) return std::nullopt;
  for (int bit = rest.width() - divisor.width(); bit >= 0; --bit) {
    Integer part = divisor.constant * power(bit);
    if (part > dividend.greatest()) continue;
    Wire fits = ~compare(rest, part).less;
    result.add(fits, power(bit));
    rest = added(rest - Number(fits) * part);
  }
  return result;
}

std::optional<Number> Arithmetic::shifted(bool left, ir::Type type, const Number &number, const Number &amount) {
  if (compare(amount, 0).less != never || compare(amount, bitsOf(type)).less != always) return std::nullopt;
  if (left && number.width() + std::min<Integer>(amount.greatest(), bitsOf(type)) > widestProduct) return std::nullopt;
  // One case for each amount, of which a count of cells has few.
  Number result;
  for (int distance = 0; distance < bitsOf(type); ++distance) {
    Wire chosen = compare(amount, distance).equal;
    if (chosen == never) continue;
    Number moved = left ? number * power(distance) : shiftedRight(number, distance);
    if (chosen == always) return moved;
    result = bitwise(result, moved, [&](Wire a, Wire b) { return circuit_.either(a, circuit_.both(chosen, b)); });
  }
  return result;
}

Number Arithmetic::shiftedRight(const Number &number, int amount) {
  std::vector<Wire> bits = planes(number, std::max(number.width(), amount + 1));
  return fromPlanes(llvm::ArrayRef(bits).drop_front(amount), true);
}

} // namespace mapsc::transform::bitslice
