#include "transform/bitslice_run.h"

#include "ir/print.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform::bitslice {

using namespace ir;

namespace {

constexpr int mostIterations = 64, mostStatements = 1 << 14;
constexpr std::size_t mostNodes = 1 << 17;

bool isUniform(const Expr &expr) {
  if (expr.op == Op::Variable) return expr.variable->storage == Storage::Parameter;
  if (expr.op != Op::Load) return false;
  auto [pointer, bytes] = rootOf(expr.operands[0]);
  if (pointer->op != Op::Address || !bytes) return false;
  const Variable &object = *pointer->variable;
  // It will be read whatever the path, so it must lie inside its object.
  return (object.storage == Storage::Constant || object.storage == Storage::ParameterMemory) && *bytes >= 0 &&
         *bytes + sizeOf(expr.type) <= object.size;
}

/// The paths that have come to one place.
struct State {
  Wire reached = never;
  std::map<VariableRef, Number, ByNumber> registers;
};

class Runner {
public:
  Runner(Circuit &circuit, llvm::function_ref<bool(const Expr &)> readsBit)
      : circuit_(circuit), arithmetic_(circuit), readsBit_(readsBit) {}

  std::optional<std::vector<Write>> run(const Block &body) {
    execute(body);
    return exhausted() ? std::nullopt : std::optional(std::move(writes_));
  }

private:
  bool exhausted() const { return statements_ > mostStatements || circuit_.size() > mostNodes; }

  void execute(const Block &block) {
    for (const Stmt &stmt : block)
      if (state_.reached != never && !exhausted()) execute(stmt);
  }

  void execute(const Stmt &stmt) {
    ++statements_;
    switch (stmt.kind) {
    case Stmt::Kind::Meet:
    case Stmt::Kind::Assign: state_.registers[stmt.variable] = valueOf(stmt); return;
    case Stmt::Kind::Store:
    case Stmt::Kind::Put: writes_.push_back({&stmt, state_.reached, valueOf(stmt)}); return;
    case Stmt::Kind::If: return branch(stmt);
    case Stmt::Kind::Exit: return leave(stmt.label, always);
    case Stmt::Kind::Loop: loop(stmt); break;
    case Stmt::Kind::Scope: execute(stmt.body); break;
    }
    if (auto exit = exits_.extract(stmt.label)) join(state_, exit.mapped(), exit.mapped().reached);
  }

  void branch(const Stmt &stmt) {
    Wire condition = arithmetic_.isNonZero(valueOf(stmt));
    State other = narrowed(~condition);
    state_.reached = circuit_.both(state_.reached, condition);
    execute(stmt.body);
    std::swap(state_, other);
    execute(stmt.other);
    join(state_, other, condition);
  }

  void loop(const Stmt &stmt) {
    Wire entered = state_.reached;
    for (int iteration = 0; iteration < mostIterations && state_.reached == entered; ++iteration) {
      Wire goesOn = arithmetic_.isNonZero(valueOf(stmt));
      if (goesOn == never) return;
      if (goesOn != always) break;
      execute(stmt.body);
      execute(stmt.other);
    }
    if (state_.reached != never) anyIteration(stmt);
  }

  /// Runs the loop's body once, with any values in the registers that it assigns. Those that start as 0 or 1 are taken
  /// to stay so, until a run shows otherwise.
  void anyIteration(const Stmt &stmt) {
    const State entry = state_;
    const std::map<int, State> exits = exits_;
    VariableSet assigned = assignedIn(stmt), bits = assigned;
    auto dropNonBits = [&] {
      return std::erase_if(bits, [&](VariableRef variable) {
        auto found = state_.registers.find(variable);
        return found == state_.registers.end() || !arithmetic_.isBit(found->second, state_.reached);
      });
    };
    dropNonBits();
    do {
      state_ = entry;
      exits_ = exits;
      for (VariableRef variable : assigned)
        state_.registers[variable] = unknown(nullptr, bits.contains(variable) ? Type::Bool : variable->type);
      leave(stmt.label, ~arithmetic_.isNonZero(valueOf(stmt)));
      execute(stmt.body);
      execute(stmt.other);
    } while (dropNonBits() != 0);
    state_.reached = never;
  }

  State narrowed(Wire condition) { return {circuit_.both(state_.reached, condition), state_.registers}; }

  void leave(int label, Wire condition) {
    State leaving = narrowed(condition);
    join(exits_[label], leaving, leaving.reached);
    state_.reached = circuit_.both(state_.reached, ~condition);
  }

  /// `isOther` is set on the paths of `other`, and clear on those of `state`.
  void join(State &state, const State &other, Wire isOther) {
    if (other.reached == never) return;
    if (state.reached == never) state.registers.clear();
    for (const auto &[variable, value] : other.registers)
      if (auto [own, isNew] = state.registers.try_emplace(variable, value); !isNew)
        own->second = arithmetic_.choose(isOther, value, own->second);
    state.reached = circuit_.either(state.reached, other.reached);
  }

  Number valueOf(const Stmt &stmt) {
    loads_.clear();
    return evaluate(stmt.value);
  }

  /// What is no integer has no value here, and makes any integer that is computed from it unknown.
  Number evaluate(const ExprRef &expr) {
    if (!isInteger(expr->type) || exhausted()) return 0;
    if (expr->op == Op::Constant)
      return isSigned(expr->type) ? Number(expr->value) : Number(static_cast<std::uint64_t>(expr->value));
    if (expr->op == Op::Variable && state_.registers.contains(expr->variable))
      return state_.registers.at(expr->variable);
    if (expr->op == Op::Variable || expr->op == Op::Tap || expr->op == Op::Load) return read(expr);

    llvm::SmallVector<Number, 3> operands;
    for (const ExprRef &operand : expr->operands) {
      if (!isInteger(operand->type)) return unknown(expr, expr->type);
      operands.push_back(evaluate(operand));
    }
    std::optional<Number> result = arithmetic_.apply(expr->op, expr->type, operands);
    return result ? *result : unknown(expr, expr->type);
  }

  Number read(const ExprRef &expr) {
    bool uniform = isUniform(*expr), isCell = !uniform && expr->op != Op::Variable && readsBit_(*expr);
    if (!uniform && !isCell) return unknown(expr, expr->type);
    bool isFixed = uniform || (expr->op == Op::Tap && llvm::all_of(expr->operands, constantOf));
    auto [entry, isNew] = (isFixed ? fixed_ : loads_).try_emplace({printer_.expr(expr), expr->type});
    if (isNew)
      entry->second = uniform ? arithmetic_.input(Node::Kind::UniformBit, expr, expr->type)
                              : circuit_.input(Node::Kind::Cell, expr);
    return entry->second;
  }

  Number unknown(const ExprRef &source, Type type) {
    return isInteger(type) ? arithmetic_.input(Node::Kind::Unknown, source, type) : 0;
  }

  Circuit &circuit_;
  Arithmetic arithmetic_;
  llvm::function_ref<bool(const Expr &)> readsBit_;
  State state_{always, {}};
  /// By label.
  std::map<int, State> exits_;
  std::vector<Write> writes_;
  int statements_ = 0;
  /// What has been read, by its text. The first holds for the whole body, the second within one statement.
  std::map<std::pair<std::string, Type>, Number> fixed_, loads_;
  Printer printer_;
};

} // namespace

std::optional<std::vector<Write>> run(const Block &body, Circuit &circuit,
                                      llvm::function_ref<bool(const Expr &)> readsBit) {
  return Runner(circuit, readsBit).run(body);
}

} // namespace mapsc::transform::bitslice
