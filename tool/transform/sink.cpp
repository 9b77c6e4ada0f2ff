#include "transform/sink.h"

#include "transform/simplify.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>

namespace mapsc::transform {

using namespace ir;
using Kind = Stmt::Kind;
using Atomic = Update::Kind;

namespace {

bool isRead(const ExprRef &expr, VariableRef variable) {
  return expr->op == Op::Variable && expr->variable == variable;
}

bool isMagnitude(const ExprRef &expr) { return expr->op == Op::Call && llvm::StringRef(expr->callee).contains("abs"); }

/// A register whose last value goes to a total.
struct Accumulator {
  const Stmt *atomic;
  VariableRef variable;
  ExprRef start;

  Atomic kind() const { return atomic->update.kind; }
  bool isExtreme() const { return kind() == Atomic::Min || kind() == Atomic::Max; }
  /// Its floats go to an integer atomic, which orders them as numbers only while they are not negative.
  bool passesBits() const { return isFloat(variable->type) && isInteger(atomic->value->type); }

  bool isSuited() const {
    if (!start || start->op != Op::Constant) return false;
    if (isFloat(variable->type))
      return isExtreme() && !std::isnan(start->real) && !(passesBits() && std::signbit(start->real));
    return isExtreme() ? variable->type == atomic->value->type
                       : kind() == Atomic::And || kind() == Atomic::Or || start->value == 0;
  }

  /// Passing the start alone to the total changes nothing.
  bool startsNeutral() const {
    if (isFloat(variable->type)) return false;
    bool ones = kind() == Atomic::And || kind() == Atomic::Min;
    std::uint64_t sign = isExtreme() && isSigned(variable->type) ? 1ULL << (8 * sizeOf(variable->type) - 1) : 0;
    return start->value == wrapTo(variable->type, static_cast<std::int64_t>(ones ? ~sign : sign));
  }

  ExprRef joined(const ExprRef &a, const ExprRef &b) const {
    static constexpr std::array ops = {Op::Add, Op::Min, Op::Max, Op::BitAnd, Op::BitOr, Op::BitXor};
    if (isInteger(variable->type)) return make(ops[static_cast<int>(kind()) - 1], variable->type, {a, b});
    return call(kind() == Atomic::Max ? "::fmax" : "::fmin", variable->type, {a, b});
  }

  /// `chosen`, if the register takes it where `test` holds, and that keeps the better value.
  ExprRef chosenBy(const ExprRef &test, const ExprRef &chosen) const {
    if (!isExtreme() || test->op < Op::Less || test->op > Op::GreaterEqual) return nullptr;
    bool first = same(test->operands[0], chosen), greater = (test->op >= Op::Greater) == first;
    // Unlike fmax, a comparison cannot tell the two zeros apart.
    bool tellsZeros = isInteger(variable->type) || isMagnitude(chosen) ||
                      (test->op == (first ? Op::Greater : Op::Less) && !std::signbit(start->real));
    bool fits = same(test->operands[!first], chosen) && isRead(test->operands[first], variable);
    return fits && tellsZeros && greater == (kind() == Atomic::Max) ? chosen : nullptr;
  }

  /// The value that `stmt` gathers in the register, or null.
  ExprRef termOf(const Stmt &stmt) const {
    if (stmt.kind == Kind::If && stmt.other.empty() && stmt.body.size() == 1 && stmt.body[0].kind == Kind::Assign &&
        stmt.body[0].variable == variable)
      return chosenBy(stmt.value, stmt.body[0].value);
    if (stmt.kind != Kind::Assign || stmt.variable != variable) return nullptr;
    const Expr &next = *stmt.value;
    if (next.op == Op::Select)
      return isRead(next.operands[2], variable) ? chosenBy(next.operands[0], next.operands[1]) : nullptr;
    llvm::StringRef name = next.callee;
    name.consume_back("f");
    bool joins = isInteger(variable->type) ? next.op == joined(read(variable), read(variable))->op
                                           : name.ends_with(kind() == Atomic::Max ? "max" : "min");
    if (!joins) return nullptr;
    bool first = isRead(next.operands[0], variable);
    return isRead(next.operands[!first], variable) && next.operands[first]->type == variable->type
               ? next.operands[first]
               : nullptr;
  }

  /// Replaces each statement that gathers a value. False if the loop uses the register in any other way.
  bool sinkInto(Stmt &loop) const {
    Block code = {std::move(loop)};
    editStmts(code, [&](Stmt &stmt) {
      ExprRef term = termOf(stmt);
      if (!term || (passesBits() && kind() == Atomic::Min && !isMagnitude(term))) return;
      if (!startsNeutral()) term = joined(start, term);
      stmt = *atomic;
      stmt.value = rewrite(stmt.value, [&](const ExprRef &part) { return isRead(part, variable) ? term : part; });
    });
    loop = std::move(code[0]);
    return !mentionedIn(loop).contains(variable);
  }
};

/// The register under casts that keep its bits.
VariableRef registerUnder(const ExprRef &value) {
  if (value->op == Op::Variable) return value->variable->storage == Storage::Register ? value->variable : nullptr;
  bool keepsBits = value->op == Op::Cast ? isInteger(value->type) && isInteger(value->operands[0]->type)
                                         : isInteger(value->type) && llvm::StringRef(value->callee).contains("_as_");
  return keepsBits && sizeOf(value->type) == sizeOf(value->operands[0]->type) ? registerUnder(value->operands[0])
                                                                              : nullptr;
}

/// The atomics that follow a loop, in terms of the registers that it leaves. Nothing if anything else follows.
std::optional<Block> atomicsIn(llvm::ArrayRef<Stmt> tail) {
  Block atomics;
  std::map<VariableRef, ExprRef> values;
  for (const Stmt &original : tail) {
    Block one = {original};
    rewrite(one, [&](const ExprRef &part) {
      return part->op == Op::Variable && values.contains(part->variable) ? values[part->variable] : part;
    });
    Stmt stmt = one[0];
    // As in `if (count != 0) atomicAdd(total, count)`.
    if (stmt.kind == Kind::If && stmt.other.empty() && stmt.body.size() == 1 &&
        stmt.body[0].update.kind == Atomic::Add) {
      const Expr &test = *stmt.value;
      bool nonZero = test.op == Op::Cast ||
                     ((test.op == Op::NotEqual || (test.op == Op::Greater && !isSigned(test.operands[0]->type))) &&
                      constantOf(test.operands[1]) == 0);
      if (nonZero && registerUnder(test.operands[0]) == registerUnder(stmt.body[0].value)) stmt = one[0].body[0];
    }
    if (stmt.kind == Kind::Assign)
      values[stmt.variable] = stmt.value;
    else if (stmt.update.total >= 0 && !stmt.variable)
      atomics.push_back(std::move(stmt));
    else
      return std::nullopt;
  }
  return atomics;
}

bool sinkAfter(Block &block, std::size_t index, llvm::ArrayRef<analysis::Total> totals, std::set<int> &needed) {
  std::optional<Block> atomics = atomicsIn(llvm::ArrayRef(block).drop_front(index + 1));
  if (!atomics || atomics->empty() || !exitsFrom(block[index]).empty()) return false;
  Stmt loop = block[index];
  const VariableSet changed = assignedIn(loop);
  for (const Stmt &atomic : *atomics) {
    Accumulator accumulator{&atomic, registerUnder(atomic.value), nullptr};
    if (totals[atomic.update.total].shape != analysis::Total::Shape::Scalar || !accumulator.variable ||
        !assignedIn(loop).contains(accumulator.variable) ||
        anyExpr(atomic.address, [&](const Expr &part) { return part.variable && changed.contains(part.variable); }))
      return false;
    for (const Stmt &stmt : llvm::ArrayRef(block).take_front(index))
      if (assignedIn(stmt).contains(accumulator.variable))
        accumulator.start = stmt.kind == Kind::Assign ? stmt.value : nullptr;
    if (!accumulator.isSuited() || !accumulator.sinkInto(loop)) return false;
    if (!accumulator.startsNeutral()) needed.insert(atomic.update.total);
  }
  block.resize(index);
  block.push_back(std::move(loop));
  return true;
}

/// Looks only where nothing follows, so that no register is needed afterwards.
bool sinkWithin(Block &block, llvm::ArrayRef<analysis::Total> totals, std::set<int> &needed) {
  for (std::size_t index = block.size(); index-- > 0;) {
    bool loops = false;
    forEachStmt(block[index], [&](const Stmt &stmt) { loops |= stmt.kind == Kind::Loop; });
    if (loops && index + 1 < block.size()) return sinkAfter(block, index, totals, needed);
    if (loops) return block[index].kind != Kind::Loop && sinkWithin(block[index].body, totals, needed);
  }
  return false;
}

} // namespace

std::optional<Sunk> sinkTotals(const Block &body, llvm::ArrayRef<analysis::Total> totals) {
  Sunk sunk{body, {}};
  std::set<int> updated;
  bool once = true;
  forEachStmt(body,
              [&](const Stmt &stmt) { once &= stmt.update.total < 0 || updated.insert(stmt.update.total).second; });
  if (!once || !sinkWithin(sunk.body, totals, sunk.needed)) return std::nullopt;
  removeDeadCode(sunk.body);
  return sunk;
}

} // namespace mapsc::transform
