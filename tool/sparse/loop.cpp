#include "sparse/loop.h"

#include "analysis/claims.h"
#include "transform/liveness.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::sparse {

using namespace ir;
using Kind = Stmt::Kind;

namespace {

constexpr int longestDefinition = 48;

ExprRef negated(const ExprRef &test) {
  return test->op == Op::Not ? test->operands[0] : make(Op::Not, Type::Bool, {test});
}

/// Visits the statements that every step runs. Returns whether control is sure to reach the end.
bool forEachCertain(Block &block, llvm::function_ref<void(Stmt &)> visit) {
  for (Stmt &stmt : block) {
    if (stmt.kind == Kind::Scope) forEachCertain(stmt.body, visit);
    if (!exitsFrom(stmt).empty()) return false;
    visit(stmt);
  }
  return true;
}

class Counter {
public:
  Counter(const Stmt &loop, VariableRef step, const Block &rest, const Accesses &accesses, Pool &pool)
      : accesses_(accesses), pool_(pool), loop_{.step = step, .iteration = loop.body, .label = loop.label},
        test_(loop.value), liveAfter_(transform::liveBefore(rest)) {
    llvm::append_range(loop_.iteration, loop.other);
    forEachStmt(loop_.iteration, [&](const Stmt &stmt) { ++assignments_[stmt.variable]; });
    redirectExits();
    carried_ = transform::liveBefore({{.kind = Kind::Loop, .value = test_, .body = loop_.iteration}}, liveAfter_);
    changed_ = assignedIn(loop_.iteration);
    stored_ = accesses.storedIn(loop_.iteration);
  }

  std::optional<CountedLoop> run() {
    removeInductions();
    if (constantOf(test_) && !takeFirstTest()) return std::nullopt;
    for (; test_->op == Op::And; test_ = test_->operands[0])
      loop_.iteration.insert(loop_.iteration.begin(), branch(negated(test_->operands[1]), {exit(loop_.label)}));
    if (!count()) return std::nullopt;

    hoistInvariants();
    forEachCertain(loop_.iteration, [&](Stmt &stmt) { promoteCell(stmt); });
    separateLoads(loop_.iteration, accesses_, pool_);
    changed_ = assignedIn(loop_.iteration);
    assignments_.clear();
    forEachStmt(loop_.iteration, [&](const Stmt &stmt) { ++assignments_[stmt.variable]; });
    hoistInvariants();
    findLinearAccesses();
    llvm::append_range(loop_.after, leaving_);
    return std::move(loop_);
  }

private:
  /// A way out past the loop's end becomes a break, and is taken after it.
  void redirectExits() {
    for (int label : exitsFrom(loop_.iteration)) {
      if (label == loop_.label) continue;
      VariableRef left = &pool_.addRegister("left", Type::Bool);
      editStmts(loop_.iteration, [&](Stmt &stmt) {
        if (stmt.kind == Kind::Exit && stmt.label == label)
          stmt = scope(pool_.newLabel(), {assign(left, integer(Type::Bool, 1)), exit(loop_.label)});
      });
      loop_.before.push_back(assign(left, zero(Type::Bool)));
      leaving_.push_back(branch(read(left), {exit(label)}));
    }
  }

  /// How much an integer or a pointer grows at each step, if that is a constant.
  std::optional<std::int64_t> slopeOf(const ExprRef &expr) const {
    auto varies = [&](const Expr &part) {
      return part.op == Op::Load ? accesses_.mayChange(part, stored_)
                                 : part.variable && (part.variable == loop_.step || changed_.contains(part.variable));
    };
    if (!anyExpr(expr, varies)) return 0;
    if (expr->variable == loop_.step) return 1;
    if (expr->operands.empty() || sizeOf(expr->type) < 4 || !(isInteger(expr->type) || expr->type == Type::Pointer))
      return std::nullopt;
    const auto a = slopeOf(expr->operands[0]), b = expr->operands.size() > 1 ? slopeOf(expr->operands[1]) : 0;
    if (!a || !b || std::max(std::abs(*a), std::abs(*b)) > INT16_MAX) return std::nullopt;
    auto times = [](std::int64_t slope, std::optional<std::int64_t> factor) {
      return factor >= -INT32_MAX && factor <= INT32_MAX ? std::optional(slope * *factor) : std::nullopt;
    };
    switch (expr->op) {
    case Op::Cast:
    case Op::Aligned: return a;
    case Op::Add: return *a + *b;
    case Op::Sub: return *a - *b;
    case Op::Offset: return *a + *b * expr->value;
    case Op::Mul: return times(*a + *b, constantOf(expr->operands[*a ? 1 : 0]));
    default: return std::nullopt;
    }
  }

  ExprRef substituted(const ExprRef &expr) const {
    return rewrite(expr, [&](const ExprRef &part) {
      auto found = part->op == Op::Variable ? definitions_.find(part->variable) : definitions_.end();
      return found == definitions_.end() ? part : found->second;
    });
  }

  ExprRef atFirstStep(const ExprRef &expr) const {
    return rewrite(expr, [&](const ExprRef &part) {
      if (part->op == Op::Add && constantOf(part->operands[1]) == 0) return part->operands[0];
      return part->variable == loop_.step ? zero(Type::I32) : part;
    });
  }

  /// Every read of it in a step follows that step's assignment.
  bool isDefinition(const Stmt &stmt) {
    return stmt.kind == Kind::Assign && assignments_[stmt.variable] == 1 && !carried_.contains(stmt.variable);
  }

  /// What the statement adds to its own register, if that is a constant.
  std::optional<std::int64_t> incrementOf(const Stmt &stmt) {
    if (stmt.kind != Kind::Assign || assignments_[stmt.variable] != 1) return std::nullopt;
    const ExprRef value = substituted(stmt.value);
    const bool adds = value->op == Op::Offset || (value->op == Op::Add && sizeOf(value->type) >= 4);
    const auto amount = adds && value->operands[0]->variable == stmt.variable ? constantOf(value->operands[1]) : 0;
    if (amount <= 0 || amount > INT16_MAX) return std::nullopt;
    return *amount * (value->op == Op::Offset ? value->value : 1);
  }

  /// Leaves each register that rises by a constant at its first value, and works its later ones out from the step.
  void removeInductions() {
    for (Stmt &stmt : loop_.iteration) {
      // `e++` goes through a copy.
      if (isDefinition(stmt) && stmt.value->op == Op::Variable) definitions_[stmt.variable] = stmt.value;
      const auto amount = incrementOf(stmt);
      if (!amount) continue;
      VariableRef variable = stmt.variable;
      auto after = [&](const ExprRef &steps) {
        const Type type = variable->type;
        if (type == Type::Pointer) return offset(read(variable), steps, *amount);
        const ExprRef added =
            *amount == 1 ? cast(type, steps) : make(Op::Mul, type, {cast(type, steps), integer(type, *amount)});
        return make(Op::Add, type, {read(variable), added});
      };
      const ExprRef old = after(read(loop_.step));
      ExprRef now = old;
      auto replace = [&](const ExprRef &part) {
        return part->op == Op::Variable && part->variable == variable ? now : part;
      };
      test_ = rewrite(test_, replace);
      VariableRef last = &pool_.add(*variable);
      for (Stmt &each : loop_.iteration) {
        if (&each == &stmt) {
          now = after(make(Op::Add, Type::I32, {read(loop_.step), integer(Type::I32, 1)}));
          each = assign(last, now);
          continue;
        }
        Block one = {std::move(each)};
        rewrite(one, replace);
        each = std::move(one[0]);
      }
      starts_.push_back(assign(last, old));
      loop_.after.push_back(assign(variable, read(last)));
      changed_.erase(variable), changed_.insert(last);
    }
    definitions_.clear();
  }

  /// A test that calls a helper stands in the body, after the helper's assignments.
  bool takeFirstTest() {
    auto stmt = loop_.iteration.begin();
    for (; stmt != loop_.iteration.end() && isDefinition(*stmt) && !liveAfter_.contains(stmt->variable); ++stmt)
      definitions_[stmt->variable] = substituted(stmt->value);
    if (stmt == loop_.iteration.end() || stmt->kind != Kind::If || !stmt->other.empty() || stmt->body.size() != 1 ||
        stmt->body[0].kind != Kind::Exit || stmt->body[0].label != loop_.label)
      return false;
    test_ = negated(substituted(stmt->value));
    loop_.iteration.erase(stmt);
    definitions_.clear();
    return true;
  }

  bool count() {
    loop_.iteration.insert(loop_.iteration.begin(), starts_.begin(), starts_.end());
    const bool inverted = test_->op == Op::Not;
    const Expr &test = inverted ? *test_->operands[0] : *test_;
    if (test.op < Op::Less || test.op > Op::NotEqual) return false;
    ExprRef low = test.operands[0], high = test.operands[1];
    const bool isEquality = test.op >= Op::Equal;
    if (isEquality ? slopeOf(low) == 0 : (test.op >= Op::Greater) != inverted) std::swap(low, high);
    const bool inclusive = !isEquality && (test.op == Op::LessEqual || test.op == Op::GreaterEqual) != inverted;
    const std::int64_t slope = slopeOf(low).value_or(0);
    if (slope <= 0 || slopeOf(high) != 0 || (isEquality && (test.op == Op::Equal) != inverted)) return false;
    // A longer step could take an unsigned counter over its end.
    if (slope > 1 && isInteger(low->type) && !isSigned(low->type)) return false;

    low = atFirstStep(low);
    auto wide = [](std::int64_t value) { return integer(Type::U64, value); };
    ExprRef distance = low->type == Type::Pointer
                           ? cast(Type::U64, make(Op::Sub, Type::I64, {high, low}))
                           : make(Op::Sub, Type::U64, {cast(Type::U64, high), cast(Type::U64, low)});
    if (const std::int64_t extra = slope - !inclusive) distance = make(Op::Add, Type::U64, {distance, wide(extra)});
    loop_.count = slope == 1 ? distance : make(Op::Div, Type::U64, {distance, wide(slope)});
    loop_.runs = make(inclusive ? Op::LessEqual : Op::Less, Type::Bool, {low, high});
    return true;
  }

  void hoistInvariants() {
    forEachCertain(loop_.iteration, [&](Stmt &stmt) {
      if (!isDefinition(stmt) || slopeOf(stmt.value) != 0 || mentionsAny(stmt.value, {loop_.step})) return;
      changed_.erase(stmt.variable);
      loop_.before.push_back(std::exchange(stmt, {}));
    });
  }

  /// Moves an element that every step stores to, as in `y[row] += ...`, to a register.
  void promoteCell(Stmt &stmt) {
    analysis::AtomRef array = stmt.access ? accesses_.arrayOf(stmt.access) : nullptr;
    if (!array || slopeOf(stmt.address) != 0 || mentionsAny(stmt.address, {loop_.step})) return;
    const analysis::Access &own = accesses_[stmt.access];
    std::set<std::int64_t> same;
    for (std::int64_t number : accesses_.in(loop_.iteration)) {
      const analysis::Access &other = accesses_[number];
      if (!analysis::rootsOf(other.address).contains(array)) continue;
      const auto distance = (other.address - own.address).constant();
      if (distance == 0 && other.type == own.type && !other.update.isAtomic())
        same.insert(number);
      else if (!distance || (*distance < sizeOf(own.type) && -*distance < sizeOf(other.type)))
        return;
    }
    VariableRef cell = &pool_.addRegister(nameOf(array) + "Cell", own.type);
    Variable &place = pool_.addRegister(nameOf(array) + "Place", Type::Pointer);
    place.element = own.type;
    loop_.before.push_back(assign(&place, stmt.address));
    loop_.before.push_back(assign(cell, load(own.type, read(&place), {})));
    Stmt &last = loop_.after.emplace_back(stmt);
    last.address = read(&place), last.value = read(cell);
    carried_.insert(cell), changed_.insert(cell);
    rewrite(loop_.iteration, [&](const ExprRef &part) {
      return part->op == Op::Load && same.contains(part->value) ? read(cell) : part;
    });
    editStmts(loop_.iteration, [&](Stmt &each) {
      if (same.contains(each.access)) each = assign(cell, each.value);
    });
  }

  void findLinearAccesses() {
    auto linear = [&](const ExprRef &expr) -> std::optional<std::pair<ExprRef, std::int64_t>> {
      const ExprRef whole = substituted(expr);
      int size = 0;
      // It will be worked out before the loop, where the source may not load it.
      if (anyExpr(whole,
                  [&](const Expr &part) { return ++size > longestDefinition || (part.op == Op::Load && part.value); }))
        return std::nullopt;
      const auto slope = slopeOf(whole);
      return slope ? std::optional(std::pair(whole, *slope)) : std::nullopt;
    };
    forEachStmt(loop_.iteration, [&](const Stmt &stmt) {
      if (isLoad(stmt) || stmt.access) {
        if (auto address = linear(stmt.access ? stmt.address : stmt.value->operands[0]))
          loop_.linear[stmt.access ? stmt.access : stmt.value->value] = {atFirstStep(address->first), address->second};
      } else if (auto value = isDefinition(stmt) ? linear(stmt.value) : std::nullopt) {
        definitions_[stmt.variable] = value->first;
      }
    });
  }

  const Accesses &accesses_;
  Pool &pool_;
  CountedLoop loop_;
  ExprRef test_;
  Block starts_, leaving_;
  VariableSet liveAfter_, carried_, changed_;
  std::set<analysis::AtomRef> stored_;
  std::map<VariableRef, int> assignments_;
  std::map<VariableRef, ExprRef> definitions_;
};

} // namespace

std::optional<CountedLoop> countLoop(const Stmt &loop, VariableRef step, const Block &rest, const Accesses &accesses,
                                     Pool &pool) {
  return Counter(loop, step, rest, accesses, pool).run();
}

} // namespace mapsc::sparse
