#include "analysis/evaluator.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace mapsc::analysis {

using ir::ExprRef;
using ir::Op;
using ir::Type;

namespace {

constexpr std::size_t maxTerms = 64, maxDegree = 6;
/// Keeps sums and products of coefficients far from overflow.
constexpr double maxWeight = 0x1p52;
constexpr double maxIdFactor = 0x1p16;

bool isCoordinatePlusConstant(const Poly &poly) {
  AtomRef atom = poly.variablePart().atom();
  return atom && atom->kind == Atom::Kind::Coordinate;
}

} // namespace

Cond Evaluator::decide(Cond condition) {
  if (phase_ && condition->kind == Condition::Kind::NotNegative)
    for (const Poly &known : phase_->implied) {
      std::vector<Poly> needs;
      Poly value = algebra_.assumeLikely(condition->value, [](AtomRef atom) { return atom->uniform; }, needs);
      if ((value == known || value == -known - 1) &&
          llvm::all_of(needs, [&](const Poly &need) { return require(need); }))
        return value == known ? algebra_.always() : algebra_.never();
    }
  return interior_ ? interior_->decide(condition, result_.assumed) : condition;
}

Poly Evaluator::resolve(const Poly &poly) { return interior_ ? interior_->resolve(poly, result_.assumed) : poly; }

/// Has the launcher test that a uniform value is not negative, if there is a launcher to ask.
bool Evaluator::require(const Poly &value) {
  if (!phase_ || !isUniform(value) || algebra_.range(value).hi < 0) return false;
  std::vector<Poly> conditions;
  conditions.push_back(algebra_.assumeLikely(value, conditions));
  for (const Poly &condition : conditions)
    if (algebra_.range(condition).lo < 0) result_.assumed.insert(condition);
  return true;
}

/// An id with a small factor or an offset fits 32 bits in any sensible launch. Knowing so lets guards bound the grid.
Poly Evaluator::wrap(const Poly &value, Type type) {
  Poly wrapped = algebra_.wrap(value, type);
  if (wrapped == value || !phase_ || ir::sizeOf(type) != 4 || isUniform(value) || value.weight() > maxIdFactor)
    return wrapped;
  if (auto limit = idLimits_.find(value); limit != idLimits_.end() && require(INT32_MAX - limit->second)) return value;
  Poly least = value - coordinatePart(value), most = value;
  for (const Axis &axis : mapping_->axes)
    if (axis.extent && value.coefficientOf(axis.coordinate).constant() > 0)
      most = most.substitute(axis.coordinate, *axis.extent - 1);
  Range limits = rangeOf(type);
  bool fits = isUniform(most) && (ir::isSigned(type) || algebra_.range(least).lo >= 0) &&
              require(static_cast<std::int64_t>(limits.hi) - most) &&
              require(least - static_cast<std::int64_t>(limits.lo));
  return fits ? value : wrapped;
}

void Evaluator::limitId(Op op, const Poly &left, const Poly &right, const Poly &result) {
  auto limitOf = [&](const Poly &value) -> std::optional<Poly> {
    if (value.constant() >= 0) return value;
    auto found = idLimits_.find(value);
    return found == idLimits_.end() ? std::nullopt : std::optional(found->second);
  };
  auto first = limitOf(left), second = limitOf(right);
  if ((op == Op::Add || op == Op::Mul) && first && second)
    idLimits_.emplace(result, op == Op::Add ? *first + *second : *first * *second);
}

Poly Evaluator::exact(const Value &value) {
  Type type = value.code->type;
  return ir::isSigned(type) || type == Type::Bool || type == Type::Pointer ? value.poly : wrap(value.poly, type);
}

Poly Evaluator::tame(const Poly &poly, Type type) {
  if (poly.terms().size() > maxTerms || poly.weight() > maxWeight ||
      (poly != 0 && poly.terms().rbegin()->first.size() > maxDegree))
    return anything(type);
  if (hasKind(poly, Atom::Kind::Opaque) && !poly.atom()) return anything(type);
  if (type != Type::U32) return poly;
  // Adding 0xffffffff is subtracting 1.
  Poly small;
  for (const auto &[monomial, coefficient] : poly.terms()) small += Poly(monomial, ir::wrapTo(Type::I32, coefficient));
  return small;
}

/// An unknown value, but the same one for the same operands, so that `u[cells[i]] += x` loads and stores one element.
Poly Evaluator::dataOf(const ir::Expr &expr, const Poly &left, const Poly &right) {
  Poly fresh = anything(expr.type);
  return rolledDepth_ ? fresh : dataSinceStore_.try_emplace({expr.op, expr.type, left, right}, fresh).first->second;
}

Poly Evaluator::convert(const Value &operand, Type type) {
  Type from = operand.code->type;
  if (!ir::isInteger(from)) return anything(type);
  if (type == Type::Bool) return truthValue(algebra_.truth(exact(operand)));
  Poly poly = ir::sizeOf(type) > ir::sizeOf(from) ? exact(operand) : operand.poly;
  return ir::isSigned(type) && ir::sizeOf(type) <= ir::sizeOf(from) ? wrap(poly, type) : poly;
}

Cond Evaluator::compare(Op op, const Value &left, const Value &right) {
  Type type = left.code->type;
  if (!ir::isInteger(type) && type != Type::Pointer) return unknown();
  Poly difference = this->difference(left, right);
  if (hasKind(difference, Atom::Kind::Opaque)) return unknown();
  switch (op) {
  case Op::Less: return algebra_.notNegative(-difference - 1);
  case Op::LessEqual: return algebra_.notNegative(-difference);
  case Op::Greater: return algebra_.notNegative(difference - 1);
  case Op::GreaterEqual: return algebra_.notNegative(difference);
  case Op::Equal: return algebra_.equal(difference, 0);
  default: return algebra_.truth(difference);
  }
}

Poly Evaluator::bitwise(const ir::Expr &expr, const Value &left, const Value &right) {
  Type type = expr.type;
  Poly a = exact(left), b = exact(right);
  auto floorDivide = [&](const Poly &value, const Poly &divisor) {
    return algebra_.select(algebra_.notNegative(value), algebra_.quotient(value, divisor), anything(type), true);
  };
  if (auto shift = b.constant(); shift >= 0 && shift < std::min(8 * ir::sizeOf(type), 48)) {
    if (expr.op == Op::Shr) return floorDivide(a, std::int64_t{1} << *shift);
    if (expr.op == Op::Shl && left.poly.weight() < 0x1p14)
      return ir::isSigned(type) ? wrap(a * (std::int64_t{1} << *shift), type) : left.poly * (std::int64_t{1} << *shift);
  }
  auto isTruth = [&](const Poly &value) { return algebra_.range(value).lo >= 0 && algebra_.range(value).hi <= 1; };
  if ((expr.op == Op::BitAnd || expr.op == Op::BitOr) && isTruth(a) && isTruth(b)) {
    std::array parts = {algebra_.truth(a), algebra_.truth(b)};
    return truthValue(expr.op == Op::BitAnd ? algebra_.all(parts) : algebra_.any(parts));
  }
  bool shifts = expr.op == Op::Shl || expr.op == Op::Shr;
  if (shifts && !isUniform(a) && require(b) && require(30 - b)) {
    Poly power = algebra_.apply(Op::Shl, Type::I32, 1, b);
    if (expr.op == Op::Shr) return floorDivide(a, power);
    return ir::isSigned(type) ? algebra_.wrap(a * power, type) : left.poly * power;
  }
  if (isUniform(a) && isUniform(b)) return algebra_.apply(expr.op, type, a, b);
  if (expr.op == Op::BitAnd) {
    // A mask of low bits takes a remainder. Whether a run-time mask is one is a test for the launcher.
    bool maskFirst = isUniform(a);
    Poly mask = maskFirst ? a : b, masked = (maskFirst ? right : left).poly;
    // A whole period changes no low bit, and keeps the neighbours of the first point above zero.
    if (algebra_.range(algebra_.sensible(masked)).lo < 0) masked += mask + 1;
    auto bits = mask.constant();
    if (bits ? *bits >= 0 && *bits < INT32_MAX && llvm::isMask_64(*bits) : isUniform(mask)) {
      Cond isLow = bits ? algebra_.always()
                        : algebra_.all({algebra_.notNegative(mask),
                                        algebra_.equal(algebra_.apply(Op::BitAnd, Type::I64, mask, mask + 1), 0)});
      Poly remainder = masked - (mask + 1) * algebra_.quotient(masked, mask + 1);
      return algebra_.select(algebra_.all({isLow, algebra_.notNegative(masked)}), remainder, anything(type), true);
    }
  }
  return anything(type);
}

/// A count of elements that is cut into vectors, as in (y * w + 4 * x) / 4, needs rows of whole vectors.
Poly Evaluator::divide(const Poly &a, const Poly &b) {
  std::int64_t unit = b.constant().value_or(0);
  if (unit < 2 || isUniform(a)) return algebra_.truncated(a, b);
  Poly plain = algebra_.sensible(a);
  Poly odd = plain.filter([&](const Monomial &, std::int64_t coefficient) { return coefficient % unit != 0; });
  std::vector<AtomRef> pitches = odd.atoms();
  llvm::erase_if(pitches, [](AtomRef atom) { return atom->kind != Atom::Kind::Uniform || !atom->variable; });
  if (pitches.size() != 1 || isUniform(plain - odd) || odd.substitute(pitches[0], 0) != 0)
    return algebra_.truncated(a, b);
  Poly pitch(pitches[0]), whole = algebra_.quotient(pitch, unit) * unit;
  return algebra_.truncated(require(pitch) && require(whole - pitch) ? a.substitute(pitches[0], whole) : a, b);
}

/// Where a flat id has been split by what a divisor such as `w / 2` sensibly is, has the launcher test that it is that.
Poly Evaluator::asRowLength(const Poly &divisor) {
  std::vector<Poly> needs;
  Poly length = algebra_.assumeLikely(divisor, needs);
  bool splits = llvm::is_contained(llvm::make_second_range(algebra_.remainders()), length);
  return splits && llvm::all_of(needs, [&](const Poly &need) { return require(need); }) ? length : divisor;
}

/// __mul24 and __umul24, which are products where both factors fit 23 bits.
Poly Evaluator::narrowProduct(const ir::Expr &expr, llvm::ArrayRef<Value> factors) {
  constexpr std::int64_t limit = 1 << 23;
  Poly product = 1;
  std::vector<Cond> fits;
  for (const Value &factor : factors) {
    Poly value = exact(factor);
    if (hasKind(value, Atom::Kind::Opaque)) return anything(expr.type);
    product = product * value;
    auto isSmallId = [&](int dimension) {
      return phase_ && (value == phase_->ids.at({Op::ThreadIdx, dimension}) ||
                        (value == phase_->ids.at({Op::BlockIdx, dimension}) &&
                         require(limit - phase_->ids.at({Op::GridDim, dimension}))));
    };
    if (isSmallId(0) || isSmallId(1) || isSmallId(2)) continue;
    for (const Poly &room : {ir::isSigned(expr.type) ? value + limit : value, limit - 1 - value})
      if (!require(room)) fits.push_back(algebra_.notNegative(room));
  }
  product = tame(product, expr.type);
  if (ir::isSigned(expr.type)) product = algebra_.wrap(product, expr.type);
  return algebra_.select(algebra_.all(fits), product, anything(expr.type), true);
}

/// The host may give a kernel other pointers than the user's, so only pointers into one array have a known distance.
Poly Evaluator::difference(const Value &left, const Value &right) {
  Poly distance = exact(left) - exact(right);
  if (left.code->type != Type::Pointer) return distance;
  if (!hasKind(distance, Atom::Kind::Opaque) &&
      llvm::none_of(distance.atoms(), [](AtomRef atom) { return atom->type == Type::Pointer; }))
    return distance;
  std::set<AtomRef> roots = rootsOf(left.poly);
  bool together = roots.size() == 1 && *roots.begin() && roots == rootsOf(right.poly);
  auto mayMove = [](const Value &side) {
    return side.code->op != Op::Constant &&
           llvm::any_of(rootsOf(side.poly), [](AtomRef root) { return !root || root->kind == Atom::Kind::Array; });
  };
  result_.usesAddresses |= !together && mayMove(left) && mayMove(right);
  return algebra_.opaque();
}

Poly Evaluator::arithmetic(const ir::Expr &expr, const Value &left, const Value &right) {
  if (left.code->type == Type::Pointer) return difference(left, right);
  if (hasKind(left.poly, Atom::Kind::Opaque) || hasKind(right.poly, Atom::Kind::Opaque))
    return dataOf(expr, left.poly, right.poly);
  switch (expr.op) {
  case Op::Add: return left.poly + right.poly;
  case Op::Sub: return left.poly - right.poly;
  case Op::Mul:
    return left.poly.weight() * right.poly.weight() > maxWeight ? anything(expr.type) : left.poly * right.poly;
  case Op::Div: return divide(exact(left), asRowLength(exact(right)));
  case Op::Rem: return algebra_.remainder(exact(left), asRowLength(exact(right)));
  case Op::Min:
  case Op::Max: {
    Poly a = exact(left), b = exact(right);
    return algebra_.select(algebra_.notNegative(expr.op == Op::Min ? b - a : a - b), a, b);
  }
  default: return bitwise(expr, left, right);
  }
}

std::optional<Evaluator::Slot> Evaluator::slotAt(const Poly &address, Type type) const {
  AtomRef object = address.variablePart().atom();
  if (!object || object->kind != Atom::Kind::Object || object->variable->storage != ir::Storage::Local)
    return std::nullopt;
  return Slot{object->variable, address.constantTerm(), type};
}

int Evaluator::record(bool stores, Type type, const Value &address, const ir::Location &location) {
  auto isPrivate = [&](AtomRef root) {
    return root && root->kind == Atom::Kind::Object &&
           (root->variable->storage == ir::Storage::Local || root->variable->storage == ir::Storage::Shared ||
            (!stores && root->variable->storage != ir::Storage::Device));
  };
  if (llvm::all_of(rootsOf(address.poly), isPrivate)) return 0;
  if (stores) dataSinceStore_.clear();
  Access access{.stores = stores,
                .type = type,
                .address = resolve(address.poly),
                .path = state_.path,
                .inLoop = rolledDepth_ > 0,
                .alignment = ir::sizeOf(type),
                .location = location};
  std::int64_t past = 0;
  for (const ir::Expr *part = address.code.get(); part->op == Op::Offset || part->op == Op::Aligned;
       part = part->operands[0].get()) {
    if (part->op == Op::Aligned && part->value > access.alignment) {
      access.alignment = part->value;
      access.misalignment = past;
    } else if (part->op == Op::Offset) {
      auto index = ir::constantOf(part->operands[1]);
      if (!index) break;
      past += *index * part->value;
    }
  }
  result_.accesses.push_back(std::move(access));
  return static_cast<int>(result_.accesses.size());
}

Evaluator::Value Evaluator::load(const ExprRef &expr, const Value &address) {
  ir::Expr code = *expr;
  code.operands = {address.code};
  // A value that the host knows is no more an access than an argument is.
  if (AtomRef root = *rootsOf(address.poly).begin(); root && ir::isInteger(expr->type))
    if (auto known = algebra_.loaded(expr->type, root, address.poly - Poly(root)))
      return {std::make_shared<const ir::Expr>(std::move(code)), *known};
  code.value = record(false, expr->type, address, expr->location);
  // The counters that a tap would count with must outlive the removal of dead code.
  if (interior_ && code.value)
    for (AtomRef atom : result_.accesses.back().address.atoms())
      if (atom->kind == Atom::Kind::Counter) code.operands.push_back(ir::read(atom->variable));
  Value result{std::make_shared<const ir::Expr>(std::move(code)), 0};
  if (!ir::isInteger(expr->type) && expr->type != Type::Pointer) return result;
  result.poly = result.code->value ? dataOf(*expr, address.poly) : anything(expr->type);
  if (auto slot = slotAt(address.poly, expr->type)) {
    result.poly = state_.values.try_emplace(*slot, result.poly).first->second;
  } else if (AtomRef object = address.poly.variablePart().atom(); object && object->kind == Atom::Kind::Object) {
    ir::VariableRef variable = object->variable;
    std::int64_t at = address.poly.constantTerm();
    bool known = variable->storage == ir::Storage::ParameterMemory ||
                 (variable->storage == ir::Storage::Constant && ir::isInteger(expr->type));
    if (known && at >= 0 && at + ir::sizeOf(expr->type) <= variable->size)
      result.poly = algebra_.uniform(ir::load(expr->type, ir::offset(ir::addressOf(variable), at), {}));
  }
  return result;
}

/// Select, And and Or, whose later operands are evaluated only on the path that needs them.
Evaluator::Value Evaluator::choose(const ExprRef &expr) {
  const auto &operands = expr->operands;
  ExprRef yes = expr->op == Op::Or ? ir::integer(Type::Bool, 1) : operands[1];
  ExprRef no = expr->op == Op::And ? ir::zero(Type::Bool) : operands.back();
  Value test = value(operands[0]);
  Cond holds = decide(algebra_.truth(test.poly)), fails = algebra_.negate(holds);
  if (holds == algebra_.always() || fails == algebra_.always()) return value(holds == algebra_.always() ? yes : no);
  state_.path.push_back(holds);
  Value first = value(yes);
  state_.path.back() = fails;
  Value second = value(no);
  state_.path.pop_back();
  if (expr->op == Op::Select)
    return {ir::rebuild(expr, {test.code, first.code, second.code}), algebra_.select(holds, first.poly, second.poly)};
  const Value &other = expr->op == Op::And ? first : second;
  std::array parts = {holds, algebra_.truth(other.poly)};
  return {ir::rebuild(expr, {test.code, other.code}),
          algebra_.select(expr->op == Op::And ? algebra_.all(parts) : algebra_.any(parts), 1, 0)};
}

Evaluator::Value Evaluator::compute(const ExprRef &expr) {
  Type type = expr->type;
  bool tracked = ir::isInteger(type) || type == Type::Pointer;
  switch (expr->op) {
  case Op::Constant: return {expr, ir::isInteger(type) ? tame(expr->value, type) : tracked ? anything(type) : 0};
  case Op::Variable: {
    if (!tracked) return {expr, 0};
    if (auto fixed = options_.fixed.find(expr->variable); fixed != options_.fixed.end()) return {expr, fixed->second};
    if (expr->variable->storage == ir::Storage::Parameter) return {expr, algebra_.uniform(expr)};
    auto [known, added] = state_.values.try_emplace({expr->variable, 0, type});
    if (added) known->second = anything(type);
    return {expr, known->second};
  }
  case Op::Address: return {expr, algebra_.object(expr->variable)};
  case Op::ThreadIdx:
  case Op::BlockIdx:
  case Op::BlockDim:
  case Op::GridDim:
  case Op::Iteration: {
    if (!phase_) return {expr, anything(type)};
    const Poly &id = phase_->ids.at({expr->op, static_cast<int>(expr->value)});
    if (expr->op == Op::ThreadIdx || expr->op == Op::BlockIdx)
      idLimits_.emplace(id, id.constant() ? id
                                          : phase_->ids.at({expr->op == Op::ThreadIdx ? Op::BlockDim : Op::GridDim,
                                                            static_cast<int>(expr->value)}) -
                                                1);
    else if (expr->op != Op::Iteration)
      idLimits_.emplace(id, id);
    return {toExpr(id, type), id, !isAffine(id)};
  }
  case Op::Parity: {
    if (!phase_) return {expr, anything(type)};
    for (const ExprRef &dividend : expr->operands) result_.dividends.insert(value(dividend).poly);
    const Poly &parity = phase_->ids.at({Op::Parity, 0});
    // As the low bit of a coordinate, it needs no division.
    const Poly whole = coordinatePart(parity);
    return {ir::make(Op::BitAnd, type,
                     {toExpr(parity.constant() ? parity : whole + parity.constantTerm(), type), ir::integer(type, 1)}),
            parity, !isAffine(parity)};
  }
  case Op::Select:
  case Op::And:
  case Op::Or: return choose(expr);
  default: break;
  }

  llvm::SmallVector<Value, 2> parts;
  llvm::SmallVector<ExprRef, 2> code;
  for (const ExprRef &operand : expr->operands) code.push_back(parts.emplace_back(value(operand)).code);
  if (expr->op == Op::Load) return load(expr, parts[0]);
  Value result{ir::rebuild(expr, code), 0, llvm::any_of(parts, [](const Value &part) { return part.divides; })};
  if (!tracked) return result;
  if (result.code->op == Op::Constant) return compute(result.code);
  switch (expr->op) {
  case Op::Aligned: result.poly = parts[0].poly; break;
  case Op::Volatile: {
    // Through any other memory, blocks could talk to each other.
    auto isShared = [](AtomRef root) { return root && root->variable->storage == ir::Storage::Shared; };
    result.poly = llvm::all_of(rootsOf(parts[0].poly), isShared) ? parts[0].poly : algebra_.opaque();
    break;
  }
  case Op::Offset: {
    // A 64-bit index needs no test for wrapping, since addresses wrap with it.
    Poly index = ir::sizeOf(code[1]->type) == 8 ? parts[1].poly : exact(parts[1]);
    if (index.weight() * static_cast<double>(expr->value) > maxWeight) index = algebra_.opaque();
    result.poly = parts[0].poly + index * expr->value;
    // An index that is the same for every point should look it, so that points can share the load.
    if (interior_ && !index.constant() && isAffine(index) && coordinatePart(index) == 0 && isComputable(index))
      result.code = ir::offset(code[0], toExpr(index, code[1]->type), expr->value);
    break;
  }
  case Op::Cast: result.poly = type == Type::Pointer ? anything(type) : convert(parts[0], type); break;
  case Op::Not: result.poly = algebra_.select(algebra_.truth(parts[0].poly), 0, 1); break;
  case Op::Negate: result.poly = tame(-parts[0].poly, type); break;
  case Op::Complement: result.poly = tame(-parts[0].poly - 1, type); break;
  case Op::Abs:
    result.poly = algebra_.select(algebra_.notNegative(parts[0].poly), parts[0].poly, -parts[0].poly);
    break;
  case Op::Pair: result.poly = anything(type); break;
  case Op::Call: result.poly = expr->callee.ends_with("mul24") ? narrowProduct(*expr, parts) : anything(type); break;
  default:
    result.poly = expr->op >= Op::Less && expr->op <= Op::NotEqual ? truthValue(compare(expr->op, parts[0], parts[1]))
                                                                   : tame(arithmetic(*expr, parts[0], parts[1]), type);
    if (!result.poly.constant() && !hasKind(result.poly, Atom::Kind::Opaque))
      limitId(expr->op, parts[0].poly, parts[1].poly, result.poly);
  }
  return result;
}

Evaluator::Value Evaluator::value(const ExprRef &expr) {
  Value result = compute(expr);
  Type type = expr->type;
  if (!ir::isInteger(type)) return result;
  // Clamps are settled as they are met, so that what depends on them, such as a loop's bounds, can fold.
  if (interior_ && (hasKind(result.poly, Atom::Kind::Select) || hasKind(result.poly, Atom::Kind::Quotient)) &&
      llvm::is_contained({Op::Min, Op::Max, Op::Abs}, expr->op))
    result.poly = resolve(result.poly);
  if (auto constant = result.poly.constant()) return {ir::integer(type, *constant), result.poly};
  bool simpler = (result.divides && isAffine(result.poly) && isComputable(result.poly)) ||
                 (isCoordinatePlusConstant(result.poly) &&
                  (expr->op == Op::Cast ? type == Type::I32
                                        : expr->operands.size() > 1 && llvm::none_of(expr->operands, ir::constantOf)));
  return simpler && type != Type::Bool ? Value{toExpr(result.poly, type), result.poly} : result;
}

} // namespace mapsc::analysis
