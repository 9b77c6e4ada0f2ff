#include "analysis/algebra.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <cmath>
#include <numeric>

namespace mapsc::analysis {

using Kind = Atom::Kind;

namespace {

Range multiply(Range a, Range b) {
  auto product = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  auto [lo, hi] = std::minmax({product(a.lo, b.lo), product(a.lo, b.hi), product(a.hi, b.lo), product(a.hi, b.hi)});
  return {lo, hi};
}

bool isPointer(const Poly &poly) {
  return llvm::any_of(poly.atoms(), [](AtomRef atom) { return atom->type == ir::Type::Pointer; });
}

/// Past these lengths, a value is never printed, and then no longer followed.
constexpr double maxLength = 400, maxFollowedLength = 1e6;

double lengthOf(const Poly &poly) {
  double length = 0;
  for (const auto &term : poly.terms())
    for (AtomRef atom : term.first) length += atom->length;
  return length;
}

bool within(Range inner, Range outer) { return inner.lo >= outer.lo && inner.hi <= outer.hi; }

} // namespace

Algebra::Algebra()
    : always_(intern(Condition{.kind = Condition::Kind::All})),
      never_(intern(Condition{.kind = Condition::Kind::Any})) {}

Atom &Algebra::add(Atom atom) {
  atom.number = static_cast<int>(atoms_.size());
  return atoms_.emplace_back(std::move(atom));
}

Poly Algebra::intern(Atom atom) {
  int owner = atom.condition ? atom.condition->number : atom.variable ? atom.variable->number : -1;
  AtomRef &known = atomIndex_[{atom.kind, atom.op, atom.type, atom.likely, owner, atom.a, atom.b}];
  if (!known) {
    atom.length += lengthOf(atom.a) + (atom.likely || !atom.condition ? 0 : atom.condition->length) + lengthOf(atom.b);
    atom.uniform &= atom.length <= maxLength;
    known = &add(std::move(atom));
    if (known->kind == Kind::Array) arrays_.push_back(known);
  }
  return Poly(known);
}

Atom &Algebra::coordinate() { return add({.kind = Kind::Coordinate, .range = {0, maxCoordinate}}); }
Atom &Algebra::counter(ir::VariableRef variable) {
  return add({.kind = Kind::Counter, .range = {0, maxCoordinate}, .variable = variable});
}
Poly Algebra::carried() { return Poly(&add({.kind = Kind::Carried})); }
Poly Algebra::opaque(Range range) { return Poly(&add({.range = range})); }
Poly Algebra::object(ir::VariableRef variable) {
  return intern(Atom{.kind = Kind::Object, .type = ir::Type::Pointer, .variable = variable});
}

Poly Algebra::uniform(const ir::ExprRef &expr) {
  bool pointer = expr->type == ir::Type::Pointer;
  Atom atom{.kind = pointer ? Kind::Array : Kind::Uniform,
            .range = rangeOf(expr->type),
            .uniform = !pointer,
            .op = expr->op,
            .type = expr->type,
            .expr = expr,
            .variable = expr->variable,
            .a = expr->value};
  if (expr->op == ir::Op::ThreadIdx) atom.range = {0, 1023};
  if (expr->op == ir::Op::BlockDim) atom.range = {1, 1024};
  if (expr->op == ir::Op::GridDim) atom.range = {1, INT32_MAX};
  if (expr->op == ir::Op::Load) {
    ir::Root root = ir::rootOf(expr->operands[0]);
    atom.variable = root.pointer->variable;
    atom.a = root.bytes.value_or(0);
  }
  return intern(std::move(atom));
}

std::optional<Poly> Algebra::loaded(ir::Type type, AtomRef root, const Poly &offset) {
  auto isObserved = [](AtomRef atom) {
    return atom->isLoaded() || (atom->variable && atom->variable->storage == ir::Storage::Constant);
  };
  if (!steady_.contains(root) || !isUniform(offset) || !isComputable(offset) || anyAtom(offset, isObserved))
    return std::nullopt;
  ir::ExprRef start = root->kind == Kind::Array ? root->expr : ir::addressOf(root->variable);
  Poly value = intern(Atom{.kind = Kind::Uniform,
                           .range = rangeOf(type),
                           .uniform = true,
                           .op = ir::Op::Load,
                           .type = type,
                           .expr = ir::load(type, ir::offset(start, toExpr(offset, ir::Type::I64), 1), {}),
                           .variable = root->variable,
                           .a = offset,
                           .b = Poly(root)});
  if (!llvm::is_contained(loaded_, value.atom())) loaded_.push_back(value.atom());
  return value;
}

Poly Algebra::select(Cond condition, const Poly &a, const Poly &b, bool likely) {
  if (condition == always_ || a == b) return a;
  if (condition == never_) return b;
  if (!bits_.empty() && (a - b).constant())
    for (const Poly &bit : bits_)
      for (const Poly &truth : {bit, 1 - bit})
        if (condition->value == truth - 1) return b + truth * (a - b);
  Range first = range(a), second = range(b);
  Range either{std::min(first.lo, second.lo), std::max(first.hi, second.hi)};
  bool pointer = isPointer(a) || isPointer(b);
  if (!pointer && condition->length + lengthOf(a) + lengthOf(b) > maxFollowedLength) return opaque(either);
  // The other side of a likely Select is never computed: the launcher tests that it is not needed.
  return intern(Atom{.kind = Kind::Select,
                     .range = either,
                     .uniform = condition->uniform && isUniform(a) && (likely || isUniform(b)),
                     .likely = likely,
                     .type = pointer ? ir::Type::Pointer : ir::Type::I64,
                     .condition = condition,
                     .a = a,
                     .b = b});
}

Poly Algebra::quotient(const Poly &a, const Poly &b) {
  if (auto exact = divideExactly(a, b)) return *exact;
  double least = 0;
  if (auto divisor = b.constant(); divisor > 0) {
    if (auto whole = divideExactly(a.variablePart(), b))
      return *whole + llvm::divideFloorSigned(a.constantTerm(), *divisor);
    Poly moving = coordinatePart(a);
    if (auto whole = divideExactly(moving, b); whole && moving != 0 && isUniform(a - moving))
      return *whole + quotient(a - moving, b);
    // So what is left of such a sum may be negative.
    if (isUniform(a)) least = std::floor(range(a).lo / static_cast<double>(*divisor));
  }
  for (const auto &[remainder, divisor] : remainders_)
    if (divisor == b)
      if (auto exact = divideExactly(a - remainder, b)) return *exact;
  return intern(Atom{.kind = Kind::Quotient,
                     .range = {least, std::floor(std::max(range(a).hi, 0.0) / std::max(range(b).lo, 1.0))},
                     .uniform = isUniform(a) && isUniform(b),
                     .a = a,
                     .b = b});
}

Poly Algebra::truncated(const Poly &a, const Poly &b) {
  if (a.variablePart().sign() < 0 && isUniform(a)) return -truncated(-a, b);
  Poly sensible = select(notNegative(a), quotient(a, b), -quotient(-a, b), true);
  bool known = llvm::any_of(remainders_, [&](const auto &digit) { return digit.second == b; });
  if (known) return sensible;
  auto [otherwise, added] = oddQuotients_.try_emplace({a, b});
  Range dividend = range(a);
  if (added) otherwise->second = opaque({-std::max(-dividend.lo, dividend.hi), std::max(-dividend.lo, dividend.hi)});
  return select(notNegative(b - 1), sensible, otherwise->second, true);
}

Poly Algebra::remainder(const Poly &a, const Poly &b) {
  Poly rest = a - b * truncated(a, b);
  if (Range dividend = range(a), divisor = range(b); dividend.lo >= 0 && !isUniform(a))
    addFact(rest, {0, std::min(dividend.hi, std::max(-divisor.lo, divisor.hi) - 1)});
  return rest;
}

Poly Algebra::apply(ir::Op op, ir::Type type, const Poly &a, const Poly &b) {
  return intern(
      Atom{.kind = Kind::Apply, .range = rangeOf(type), .uniform = true, .op = op, .type = type, .a = a, .b = b});
}

Poly Algebra::wrap(const Poly &value, ir::Type type) {
  if (type == ir::Type::I64) return value;
  Range limits = rangeOf(type), known = range(value);
  auto unless = [&](Cond fits, Range otherwise) {
    if (fits == always_) return value;
    auto [overflow, added] = overflows_.try_emplace({value, type});
    if (added) overflow->second = opaque(otherwise);
    return select(fits, value, overflow->second, true);
  };
  if (type == ir::Type::U64) return unless(notNegative(value), limits);
  if (auto constant = value.constant()) return ir::wrapTo(type, *constant);
  if (within(known, limits)) return value;
  if (auto fact = facts_.find(value.variablePart()); fact != facts_.end()) {
    auto shift = static_cast<double>(value.constantTerm());
    known.hi = std::min(known.hi, fact->second.range.hi + shift);
    fact->second.used |= known.hi <= limits.hi;
    if (within(known, limits)) return value;
  }
  if (hasKind(value, Kind::Opaque)) return opaque(limits);
  Cond above = notNegative(value - static_cast<std::int64_t>(limits.lo));
  if (known.hi > limits.hi)
    return unless(all({above, notNegative(static_cast<std::int64_t>(limits.hi) - value)}), limits);
  return unless(above, {std::max(limits.lo, known.lo + limits.hi - limits.lo + 1), limits.hi});
}

void Algebra::addFact(const Poly &value, Range range, bool provisional) {
  auto shift = static_cast<double>(value.constantTerm());
  facts_.try_emplace(value.variablePart(),
                     Fact{value.variablePart(), {range.lo - shift, range.hi - shift}, provisional});
}

void Algebra::addBit(const Poly &bit) {
  bits_.insert(bit);
  facts_.erase(bit);
  addFact(bit, {0, 1});
}

Range Algebra::range(const Poly &value) const {
  Range sum{0, 0};
  for (const auto &[monomial, coefficient] : value.terms()) {
    Range term{static_cast<double>(coefficient), static_cast<double>(coefficient)};
    for (AtomRef atom : monomial) term = multiply(term, atom->range);
    sum = {sum.lo + term.lo, sum.hi + term.hi};
  }
  if (auto fact = facts_.find(value.variablePart()); fact != facts_.end()) {
    auto shift = static_cast<double>(value.constantTerm());
    sum.lo = std::max(sum.lo, fact->second.range.lo + shift);
    if (!fact->second.provisional) sum.hi = std::min(sum.hi, fact->second.range.hi + shift);
  }
  return sum;
}

Cond Algebra::intern(Condition condition) {
  std::vector<int> numbers;
  numbers.reserve(condition.parts.size());
  for (Cond part : condition.parts) numbers.push_back(part->number);
  Cond &known = conditionIndex_[{condition.kind, condition.value, numbers}];
  if (known) return known;
  condition.number = static_cast<int>(conditions_.size());
  condition.length = lengthOf(condition.value);
  for (Cond part : condition.parts) condition.length += part->length;
  condition.uniform =
      isUniform(condition.value) && llvm::all_of(condition.parts, [](Cond part) { return part->uniform; });
  return known = &conditions_.emplace_back(std::move(condition));
}

Cond Algebra::notNegative(const Poly &value) {
  Range known = range(value), opposite = range(-value);
  if (known.lo >= 0 || opposite.hi <= 0) return always_;
  if (known.hi < 0 || opposite.lo > 0) return never_;
  for (AtomRef half : bits_.empty() ? std::vector<AtomRef>() : value.atoms()) {
    if (half->kind != Kind::Quotient || half->b != 2 || !bits_.contains(half->a - Poly(half) * 2)) continue;
    std::int64_t factor = value.coefficientOf(half).constant().value_or(0);
    if (Poly rest = value.substitute(half, 0); std::abs(factor) == 1 || (factor != 0 && isUniform(rest)))
      return notNegative(quotient(rest, std::abs(factor)) * 2 + (factor > 0 ? half->a : 1 - half->a));
  }
  // A test of a truth value is that truth value.
  if (std::vector<AtomRef> atoms = value.atoms(); atoms.size() == 1 && atoms[0]->kind == Kind::Select) {
    AtomRef choice = atoms[0];
    if ((choice->a.constant() && choice->b.constant()) || within(choice->range, rangeOf(ir::Type::Bool)))
      return any({all({choice->condition, notNegative(value.substitute(choice, choice->a))}),
                  all({negate(choice->condition), notNegative(value.substitute(choice, choice->b))})});
  }
  return intern(Condition{.kind = Condition::Kind::NotNegative, .value = value});
}

Cond Algebra::join(Condition::Kind kind, llvm::ArrayRef<Cond> parts) {
  Cond absorbing = kind == Condition::Kind::All ? never_ : always_;
  std::map<int, Cond> distinct;
  for (Cond part : parts) {
    if (part == absorbing) return absorbing;
    for (Cond inner : part->kind == kind ? llvm::ArrayRef(part->parts) : llvm::ArrayRef(part))
      distinct.emplace(inner->number, inner);
  }
  Condition joined{.kind = kind};
  auto present = [&](Cond part) { return distinct.contains(part->number); };
  auto refuted = [&](Cond part) {
    Cond opposite = negate(part);
    return opposite->kind == kind ? llvm::all_of(opposite->parts, present) : present(opposite);
  };
  for (auto [number, part] : distinct) {
    if (refuted(part)) return absorbing;
    // a || (!a && b) is a || b, as the branches for a || with a call on its right leave it.
    std::vector<Cond> open = part->parts;
    llvm::erase_if(open, refuted);
    if (open.size() < part->parts.size()) {
      Cond simpler = join(part->kind, open);
      distinct.erase(number);
      std::vector<Cond> rest = {simpler};
      llvm::append_range(rest, llvm::make_second_range(distinct));
      return join(kind, rest);
    }
    joined.parts.push_back(part);
  }
  return joined.parts.size() == 1 ? joined.parts[0] : intern(std::move(joined));
}

Cond Algebra::negate(Cond condition) {
  if (auto known = negations_.find(condition); known != negations_.end()) return known->second;
  Condition opposite{.kind = condition->kind, .value = -condition->value - 1};
  if (condition->kind != Condition::Kind::NotNegative) {
    opposite = {.kind = condition->kind == Condition::Kind::All ? Condition::Kind::Any : Condition::Kind::All};
    for (Cond part : condition->parts) opposite.parts.push_back(negate(part));
    llvm::sort(opposite.parts, [](Cond a, Cond b) { return a->number < b->number; });
  }
  return negations_[condition] = intern(std::move(opposite));
}

Cond Algebra::truth(const Poly &value) { return negate(equal(value, 0)); }

const Poly &Algebra::Rewriter::image(AtomRef atom) {
  if (auto known = atoms_.find(atom); known != atoms_.end()) return known->second;
  std::optional<Poly> result = rule_(atom);
  if (!result && atom->kind == Kind::Select)
    result = algebra_.select((*this)(atom->condition), (*this)(atom->a), (*this)(atom->b), atom->likely);
  else if (!result && atom->kind == Kind::Quotient)
    result = algebra_.quotient((*this)(atom->a), (*this)(atom->b));
  else if (!result && atom->kind == Kind::Apply)
    result = algebra_.apply(atom->op, atom->type, (*this)(atom->a), (*this)(atom->b));
  return atoms_[atom] = result.value_or(Poly(atom));
}

Poly Algebra::Rewriter::operator()(const Poly &poly) {
  Poly sum;
  for (const auto &[monomial, coefficient] : poly.terms()) {
    Poly term = coefficient;
    for (AtomRef atom : monomial) term = term * image(atom);
    sum += term;
  }
  return sum;
}

Cond Algebra::Rewriter::operator()(Cond condition) {
  if (auto known = conditions_.find(condition); known != conditions_.end()) return known->second;
  llvm::SmallVector<Cond> parts;
  for (Cond part : condition->parts) parts.push_back((*this)(part));
  return conditions_[condition] = condition->kind == Condition::Kind::NotNegative
                                      ? algebra_.notNegative((*this)(condition->value))
                                      : algebra_.join(condition->kind, parts);
}

Poly Algebra::substitute(const Poly &poly, AtomRef atom, const Poly &value) {
  return Rewriter(*this, [&](AtomRef part) { return part == atom ? std::optional(value) : std::nullopt; })(poly);
}

Poly Algebra::assumeLikely(const Poly &poly, llvm::function_ref<bool(AtomRef)> chosen, std::vector<Poly> &conditions) {
  Rewriter assume(*this, [&](AtomRef atom) -> std::optional<Poly> {
    if (!atom->likely || !chosen(atom)) return std::nullopt;
    for (Cond part : conjunctsOf(atom->condition)) conditions.push_back(assume(slack(part)));
    return assume(atom->a);
  });
  return assume(poly);
}

Poly Algebra::assumeLikely(const Poly &poly, std::vector<Poly> &conditions) {
  return assumeLikely(poly, [](AtomRef) { return true; }, conditions);
}

Poly Algebra::sensible(const Poly &poly) {
  std::vector<Poly> ignored;
  return assumeLikely(poly, ignored);
}

Poly Algebra::slack(Cond condition) {
  return condition->kind == Condition::Kind::NotNegative ? condition->value : select(condition, 0, -1);
}

void PolyWalker::operator()(const Poly &poly) {
  visit_(poly);
  for (AtomRef atom : poly.atoms()) {
    if (atom->kind < (intoLoopBounds_ ? Kind::Counter : Kind::Select) || !seen_.insert(atom).second) continue;
    if (atom->condition && !atom->likely) (*this)(atom->condition);
    (*this)(atom->a);
    if (!atom->likely) (*this)(atom->b);
  }
}

void PolyWalker::operator()(Cond condition) {
  if (!seen_.insert(condition).second) return;
  if (condition->kind == Condition::Kind::NotNegative) (*this)(condition->value);
  for (Cond part : condition->parts) (*this)(part);
}

bool anyAtom(const Poly &poly, llvm::function_ref<bool(AtomRef)> test) {
  bool found = false;
  PolyWalker([&](const Poly &part) { found |= llvm::any_of(part.atoms(), test); })(poly);
  return found;
}

bool isComputable(const Poly &poly) {
  bool computable = true;
  PolyWalker walk(
      [&](const Poly &part) {
        for (AtomRef atom : part.atoms())
          computable &= !atom->likely && atom->length <= maxLength &&
                        !llvm::is_contained({Kind::Array, Kind::Object, Kind::Carried, Kind::Opaque}, atom->kind);
      },
      /*intoLoopBounds=*/false);
  walk(poly);
  return computable;
}

namespace {

ir::ExprRef atomExpr(AtomRef atom) {
  constexpr ir::Type wide = ir::Type::I64;
  switch (atom->kind) {
  case Kind::Coordinate: return ir::leaf(ir::Op::Coordinate, ir::Type::I32, atom->axis);
  case Kind::Counter: return ir::read(atom->variable);
  case Kind::Quotient: return ir::call("maps::quotient", wide, {toExpr(atom->a, wide), toExpr(atom->b, wide)});
  case Kind::Apply: return ir::make(atom->op, atom->type, {toExpr(atom->a, atom->type), toExpr(atom->b, atom->type)});
  case Kind::Select:
    return ir::make(ir::Op::Select, wide, {toExpr(atom->condition), toExpr(atom->a, wide), toExpr(atom->b, wide)});
  default: return atom->expr;
  }
}

} // namespace

ir::ExprRef toExpr(const Poly &poly, ir::Type type) {
  if (ir::sizeOf(type) < 4) return ir::cast(type, toExpr(poly, ir::Type::I32));
  ir::ExprRef sum;
  for (const auto &[monomial, coefficient] : llvm::reverse(poly.terms())) {
    bool subtract = sum && coefficient < 0;
    std::int64_t factor = subtract ? -coefficient : coefficient;
    ir::ExprRef term = factor == 1 && !monomial.empty() ? nullptr : ir::integer(type, factor);
    for (AtomRef atom : monomial) {
      ir::ExprRef value = ir::cast(type, atomExpr(atom));
      term = term ? ir::make(ir::Op::Mul, type, {term, value}) : value;
    }
    sum = sum ? ir::make(subtract ? ir::Op::Sub : ir::Op::Add, type, {sum, term}) : term;
  }
  return sum ? sum : ir::zero(type);
}

ir::ExprRef toExpr(Cond condition) {
  if (condition->kind == Condition::Kind::NotNegative) {
    Poly positive = condition->value.filter([](const Monomial &, std::int64_t coefficient) { return coefficient > 0; });
    return ir::make(ir::Op::GreaterEqual, ir::Type::Bool,
                    {toExpr(positive, ir::Type::I64), toExpr(positive - condition->value, ir::Type::I64)});
  }
  bool every = condition->kind == Condition::Kind::All;
  ir::ExprRef result = ir::integer(ir::Type::Bool, every);
  for (Cond part : condition->parts)
    result = ir::make(every ? ir::Op::And : ir::Op::Or, ir::Type::Bool, {result, toExpr(part)});
  return result;
}

// Fourier-Motzkin elimination, with each monomial as an unknown of its own.
bool contradictory(std::vector<Poly> values) {
  constexpr std::size_t maxRows = 200;
  while (!values.empty() && values.size() <= maxRows) {
    if (llvm::any_of(values, [](const Poly &value) { return value.constant() && value.constantTerm() < 0; }))
      return true;
    llvm::erase_if(values, [](const Poly &value) { return value.constant() || value.weight() > 0x1p30; });
    if (values.empty()) break;
    Monomial unknown = values[0].terms().rbegin()->first;
    auto factor = [&](const Poly &value) {
      auto term = value.terms().find(unknown);
      return term == value.terms().end() ? 0 : term->second;
    };
    std::set<Poly> next;
    for (const Poly &lower : values) {
      if (factor(lower) == 0) next.insert(lower);
      if (factor(lower) > 0)
        for (const Poly &upper : values)
          if (factor(upper) < 0) next.insert(lower * -factor(upper) + upper * factor(lower));
    }
    values.assign(next.begin(), next.end());
  }
  return false;
}

} // namespace mapsc::analysis
