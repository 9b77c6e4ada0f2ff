#include "staging/roots.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::staging {

using namespace ir;

namespace {

/// What the launcher asks of an argument that is added, and what is normal with room for rounding.
constexpr double leastArgument = 0x1p-40, leastNormal = 0x1p-125;

/// A value is NaN or at least `least`, which is not negative, provided that `needs` are at least leastArgument.
struct Floor {
  double least = 0;
  std::vector<ExprRef> needs;
};

bool isArgument(const ExprRef &expr) { return expr->variable && expr->variable->storage == Storage::Parameter; }

class Shortener {
public:
  explicit Shortener(std::vector<ExprRef> &conditions) : conditions_(conditions) {}

  void run(std::vector<Part> &parts) {
    for (Part &part : parts) {
      if (part.kind == Part::Kind::Loop) floors_.clear();
      if (part.kind == Part::Kind::Sweep) forget(part.code);
      auto entry = floors_;
      run(part.code, part.kind == Part::Kind::Sweep);
      run(part.parts);
      if (part.kind != Part::Kind::Each) floors_ = std::move(entry);
    }
  }

private:
  void run(Block &block, bool shortens) {
    for (Stmt &stmt : block) {
      if (stmt.kind == Stmt::Kind::Loop) forget(stmt);
      std::optional<Floor> floor = stmt.variable ? floorOf(stmt.value) : std::nullopt;
      if (stmt.value && shortens)
        stmt.value = rewrite(stmt.value, [&](const ExprRef &expr) { return shortened(expr); });
      for (Block *inner : {&stmt.body, &stmt.other}) {
        run(*inner, shortens);
        forget(stmt);
      }
      if (floor) floors_[stmt.variable] = *floor;
    }
  }

  void forget(llvm::ArrayRef<Stmt> code) {
    for (VariableRef variable : assignedIn(code)) floors_.erase(variable);
  }

  ExprRef shortened(const ExprRef &expr) {
    if (expr->op != Op::Call || expr->type != Type::F32 || (expr->callee != "::rsqrtf" && expr->callee != "::rsqrt"))
      return expr;
    std::optional<Floor> floor = floorOf(expr->operands[0]);
    if (!floor || floor->least < leastNormal) return expr;
    for (const ExprRef &need : floor->needs) {
      ExprRef test = make(Op::GreaterEqual, Type::Bool, {need, real(Type::F32, leastArgument)});
      if (llvm::none_of(conditions_, [&](const ExprRef &known) { return same(known, test); }))
        conditions_.push_back(test);
    }
    return call("maps::device::rsqrtFlushed", Type::F32, expr->operands);
  }

  static std::optional<Floor> combined(std::optional<Floor> a, const std::optional<Floor> &b, bool multiplies) {
    if (!a || !b) return std::nullopt;
    a->least = multiplies ? a->least * b->least : std::max(a->least, b->least);
    // A product that may have been flushed to zero bounds nothing.
    if (a->least < leastNormal) a->least = 0;
    llvm::append_range(a->needs, b->needs);
    return a;
  }

  std::optional<Floor> productOf(const ExprRef &a, const ExprRef &b) const {
    if (!same(a, b)) return combined(floorOf(a), floorOf(b), true);
    if (!isArgument(a)) return combined(floorOf(a), floorOf(a), true).value_or(Floor());
    return Floor{leastArgument * leastArgument, {call("::fabsf", Type::F32, {a})}};
  }

  std::optional<Floor> floorOf(const ExprRef &expr) const {
    if (expr->type != Type::F32) return std::nullopt;
    const auto &operands = expr->operands;
    bool fuses = llvm::is_contained({"::fmaf", "::fma", "::__fmaf_rn"}, expr->callee);
    switch (fuses ? Op::Fma : expr->op) {
    case Op::Constant: return expr->real >= 0 ? std::optional(Floor{expr->real, {}}) : std::nullopt;
    case Op::Add: return combined(floorOf(operands[0]), floorOf(operands[1]), false);
    case Op::Mul: return productOf(operands[0], operands[1]);
    case Op::Fma: return combined(productOf(operands[0], operands[1]), floorOf(operands[2]), false);
    case Op::Variable: {
      if (isArgument(expr)) return Floor{leastArgument, {expr}};
      auto found = floors_.find(expr->variable);
      return found == floors_.end() ? std::nullopt : std::optional(found->second);
    }
    default: return std::nullopt;
    }
  }

  std::vector<ExprRef> &conditions_;
  std::map<VariableRef, Floor> floors_;
};

} // namespace

void shortenRoots(Body &body) { Shortener(body.conditions).run(body.parts); }

} // namespace mapsc::staging
