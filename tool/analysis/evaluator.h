// The state of one symbolic execution, shared by evaluate.cpp and evaluate_expr.cpp.
#pragma once

#include "analysis/evaluate.h"

namespace mapsc::analysis {

class Evaluator {
public:
  Evaluator(Algebra &algebra, ir::Pool &pool, const EvaluateOptions &options);

  Evaluation run(const ir::Block &body, const Mapping &mapping);
  Poly run(const ir::Argument &argument);
  Evaluation run(const ir::Block &body);

private:
  /// The code for an expression and, for an integer or a pointer, its value. An unsigned type's polynomial is only
  /// congruent to the value; `exact` removes the difference where it would show.
  struct Value {
    ir::ExprRef code;
    Poly poly;
    /// The code works a built-in id out of the coordinates, which costs a division.
    bool divides = false;
  };
  /// A register, or an element of a local object.
  struct Slot {
    ir::VariableRef variable;
    std::int64_t offset = 0;
    ir::Type type;
    auto operator<=>(const Slot &other) const {
      return std::tie(variable->number, offset, type) <=> std::tie(other.variable->number, other.offset, other.type);
    }
  };
  struct State {
    std::map<Slot, Poly> values;
    std::vector<Cond> path;
    bool reachable = true;
  };

  // evaluate.cpp: statements
  void execute(const ir::Block &block, ir::Block &out);
  void store(const ir::Stmt &stmt, ir::Block &out);
  void branch(const ir::Stmt &stmt, ir::Block &out);
  bool unroll(const ir::Stmt &loop, ir::Block &out);
  bool unrollAroundLoops(const ir::Stmt &loop, ir::Block &out);
  bool hasConstantPart(const ir::ExprRef &test);
  void roll(const ir::Stmt &loop, ir::Block &out);
  bool bound(Atom &counter, Cond test, std::size_t firstAccess);
  std::map<Slot, Poly> findInductions(const ir::Stmt &loop);
  void forget(const ir::Stmt &loop, State &state);
  void land(int label);
  void merge(State other);
  ir::Block scoped(int label, llvm::function_ref<void(ir::Block &)> fill);
  Cond unknown() { return algebra_.notNegative(algebra_.opaque()); }

  // evaluate_expr.cpp: expressions
  Value value(const ir::ExprRef &expr);
  Value compute(const ir::ExprRef &expr);
  Value choose(const ir::ExprRef &expr);
  Value load(const ir::ExprRef &expr, const Value &address);
  Poly convert(const Value &operand, ir::Type type);
  Poly arithmetic(const ir::Expr &expr, const Value &left, const Value &right);
  Poly bitwise(const ir::Expr &expr, const Value &left, const Value &right);
  Poly divide(const Poly &a, const Poly &b);
  Poly asRowLength(const Poly &divisor);
  Poly narrowProduct(const ir::Expr &expr, llvm::ArrayRef<Value> factors);
  Poly difference(const Value &left, const Value &right);
  bool require(const Poly &value);
  Cond compare(ir::Op op, const Value &left, const Value &right);
  Poly wrap(const Poly &value, ir::Type type);
  void limitId(ir::Op op, const Poly &left, const Poly &right, const Poly &result);
  Poly exact(const Value &value);
  Poly tame(const Poly &poly, ir::Type type);
  Poly anything(ir::Type type) { return algebra_.opaque(rangeOf(type)); }
  Poly dataOf(const ir::Expr &expr, const Poly &left, const Poly &right = 0);
  Poly truthValue(Cond condition) { return algebra_.select(decide(condition), 1, 0); }
  Cond decide(Cond condition);
  Poly resolve(const Poly &poly);
  int record(bool stores, ir::Type type, const Value &address, const ir::Location &location);
  std::optional<Slot> slotAt(const Poly &address, ir::Type type) const;

  Algebra &algebra_;
  ir::Pool &pool_;
  const EvaluateOptions &options_;
  std::optional<Interior> interior_;
  const Mapping *mapping_ = nullptr;
  const Phase *phase_ = nullptr;
  Evaluation result_;
  State state_;
  /// The states that have left for each label, in order.
  std::map<int, std::vector<State>> exits_;
  /// The label that stands for each of the body's in the code being made; unrolling needs new ones.
  std::map<int, int> labels_;
  /// The labels of the loops that could not be unrolled, and of those that store and have just failed by their size.
  std::set<int> rolled_, tooLarge_;
  /// The greatest values of sums and products of ids, which their polynomials in the coordinates do not show.
  std::map<Poly, Poly> idLimits_;
  std::map<std::tuple<ir::Op, ir::Type, Poly, Poly>, Poly> dataSinceStore_;
  int rolledDepth_ = 0;
  std::int64_t statements_ = 0;
};

} // namespace mapsc::analysis
