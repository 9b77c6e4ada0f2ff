// No spelling is matched. Code that only compares two values, picks one and moves its bits can depend on nothing but
// their order. So it is run on samples of every order, with and without another thread's update in between.
#include "transform/extremes.h"

#include "transform/simplify.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>
#include <cmath>

namespace mapsc::transform {

using namespace ir;
using Kind = Stmt::Kind;
using Atomic = Update::Kind;

namespace {

/// As maps::reduce::Replaces.
enum Replaces : std::uint8_t { replacesNan = 1, replacesWithNan = 2, replacesZero = 4 };

constexpr int maxSteps = 200;
constexpr std::size_t longestRun = 8;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

bool isSame(double a, double b) { return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b); }

/// The better of two numbers, with -0 below +0.
double better(bool greatest, double a, double b) { return (a == b ? std::signbit(a) : a < b) == greatest ? b : a; }

/// Runs statements on one cell and one operand. A double stands for a number or, in an integer, for a float's bits.
class Trial {
public:
  Trial(llvm::ArrayRef<Stmt> code, const Stmt &atomic) : code_(code), atomic_(atomic), changed_(assignedIn(code)) {}

  /// The cell holds `seen` until the first atomic, and then `actual`. Returns what it holds at the end.
  std::optional<double> run(double seen, double actual, double value) {
    cell_ = seen, pending_ = actual, value_ = value, steps_ = 0;
    registers_.clear();
    bool leaves = execute(code_) != 0;
    return failed_ || leaves ? std::nullopt : std::optional(pending_.value_or(cell_));
  }

  /// The one value from outside that the code uses.
  ExprRef operand;

private:
  bool swaps() const { return atomic_.update.kind == Atomic::CompareAndSwap; }
  bool isNumber(Type type) const {
    return swaps() ? isFloat(type) && sizeOf(type) == sizeOf(atomic_.value->type) : type == atomic_.value->type;
  }
  bool isCell(const ExprRef &address) const {
    return same(address, atomic_.address) && !anyExpr(address, [&](const Expr &part) { return varies(part); });
  }
  bool varies(const Expr &part) const {
    return part.op == Op::Load || (part.variable && changed_.contains(part.variable));
  }
  double fail() { return failed_ = true; }

  double compare(const Expr &expr) {
    double a = value(expr.operands[0]), b = value(expr.operands[1]);
    bool numbers = isNumber(expr.operands[0]->type);
    if (expr.op == Op::Equal || expr.op == Op::NotEqual)
      return (numbers ? a == b : isSame(a, b)) == (expr.op == Op::Equal);
    if (!numbers) return fail();
    return expr.op == Op::Less ? a < b : expr.op == Op::LessEqual ? a <= b : expr.op == Op::Greater ? a > b : a >= b;
  }

  double call(const Expr &expr) {
    llvm::StringRef name = expr.callee;
    if (name.contains("_as_")) return value(expr.operands[0]);
    if (name.ends_with("isnan")) return expr.type == Type::Bool ? std::isnan(value(expr.operands[0])) : fail();
    name.consume_back("f");
    if (!isNumber(expr.type) || (!name.ends_with("max") && !name.ends_with("min"))) return fail();
    double a = value(expr.operands[0]), b = value(expr.operands[1]);
    return std::isnan(a) ? b : std::isnan(b) ? a : better(name.ends_with("max"), a, b);
  }

  double value(const ExprRef &ref) {
    const Expr &expr = *ref;
    if (isNumber(expr.type) && !anyExpr(ref, [&](const Expr &part) { return varies(part); })) {
      if (!operand) operand = ref;
      return same(operand, ref) ? value_ : fail();
    }
    if (expr.type != Type::Bool && sizeOf(expr.type) != sizeOf(atomic_.value->type)) return fail();
    if (expr.op >= Op::Less && expr.op <= Op::NotEqual) return compare(expr);
    auto holds = [&](int index) { return value(expr.operands[index]) != 0; };
    switch (expr.op) {
    case Op::Constant: return expr.type == Type::Bool ? static_cast<double>(expr.value) : fail();
    case Op::Variable: return registers_.contains(expr.variable) ? registers_[expr.variable] : fail();
    case Op::Load: return isCell(expr.operands[0]) ? cell_ : fail();
    case Op::Call: return call(expr);
    case Op::Cast: {
      auto holdsBits = [&](Type type) { return swaps() && isInteger(type) && type != Type::Bool; };
      return holdsBits(expr.type) && holdsBits(expr.operands[0]->type) ? value(expr.operands[0]) : fail();
    }
    case Op::Not: return !holds(0);
    case Op::And: return holds(0) && holds(1);
    case Op::Or: return holds(0) || holds(1);
    case Op::Select: return value(expr.operands[holds(0) ? 1 : 2]);
    default: return fail();
    }
  }

  void update(const Stmt &stmt) {
    double first = value(swaps() ? stmt.value->operands[0] : stmt.value),
           second = swaps() ? value(stmt.value->operands[1]) : 0;
    double old = cell_ = std::exchange(pending_, std::nullopt).value_or(cell_);
    cell_ = !swaps() ? better(stmt.update.kind == Atomic::Max, old, first) : isSame(old, first) ? second : old;
    if (stmt.variable) registers_[stmt.variable] = old;
  }

  /// Returns the label that it leaves for, or 0.
  int execute(llvm::ArrayRef<Stmt> block) {
    for (const Stmt &stmt : block) {
      int label = 0;
      if (failed_ |= ++steps_ > maxSteps; failed_) return -1;
      switch (stmt.kind) {
      case Kind::Assign: registers_[stmt.variable] = value(stmt.value); break;
      case Kind::If: label = execute(value(stmt.value) != 0 ? stmt.body : stmt.other); break;
      case Kind::Scope: label = execute(stmt.body); break;
      case Kind::Exit: return stmt.label;
      case Kind::Loop:
        while (!label && value(stmt.value) != 0 && ++steps_ <= maxSteps)
          if (label = execute(stmt.body); !label) label = execute(stmt.other);
        failed_ |= steps_ > maxSteps;
        break;
      default:
        if (&stmt == &atomic_ && isCell(stmt.address))
          update(stmt);
        else
          fail();
      }
      if (label && label != stmt.label) return label;
    }
    return 0;
  }

  llvm::ArrayRef<Stmt> code_;
  const Stmt &atomic_;
  VariableSet changed_;
  std::map<VariableRef, double> registers_;
  double cell_ = 0, value_ = 0;
  std::optional<double> pending_;
  int steps_ = 0;
  bool failed_ = false;
};

/// What maps::reduce::Extreme leaves in the cell.
double expected(const Update &update, double old, double value) {
  bool stores = std::isnan(value) ? update.replaces & replacesWithNan
                : std::isnan(old) ? update.replaces & replacesNan
                                  : isSame(better(update.kind == Atomic::Max, old, value), value) &&
                                        (old != value || update.replaces & replacesZero);
  return stores ? value : old;
}

/// The one atomic that `code` amounts to.
std::optional<Stmt> asExtreme(llvm::ArrayRef<Stmt> code) {
  const Stmt *atomic = firstAtomic(code);
  bool swaps = atomic && atomic->update.kind == Atomic::CompareAndSwap;
  if (!swaps && (!atomic || !isInteger(atomic->value->type) || atomic == code.data() ||
                 (atomic->update.kind != Atomic::Min && atomic->update.kind != Atomic::Max)))
    return std::nullopt;
  Trial trial(code, *atomic);
  auto stores = [&](double old, double value) { return isSame(trial.run(old, old, value).value_or(old), value); };
  Update update{stores(1, 2) ? Atomic::Max : Atomic::Min};
  double sign = update.kind == Atomic::Max ? 1 : -1;
  std::vector<double> samples = {1, 2, 3};
  if (swaps) {
    update.replaces = (stores(nan, 1) ? replacesNan : 0) | (stores(1, nan) ? replacesWithNan : 0) |
                      (stores(-sign * 0.0, sign * 0.0) ? replacesZero : 0);
    samples.insert(samples.end(), {0.0, -0.0, -1, nan});
  }
  for (double seen : samples)
    for (double actual : samples)
      for (double value : samples) {
        // Only an update like this one can come in between.
        if (!isSame(seen, actual) && !(actual * sign > seen * sign)) continue;
        std::optional<double> found = trial.run(seen, actual, value);
        // Where this thread's update comes before the other's, that overwrites it.
        bool early =
            !isSame(seen, actual) && isSame(expected(update, seen, value), seen) && found && isSame(*found, actual);
        // Which of two zeros stays may depend on their order.
        if (!found ||
            !(early || isSame(*found, expected(update, actual, value)) || (actual == value && *found == value)))
          return std::nullopt;
      }
  if (!trial.operand) return std::nullopt;
  Stmt result = store(atomic->address, trial.operand, atomic->location);
  result.update = update;
  return result;
}

int readsOf(const VariableSet &variables, llvm::ArrayRef<Stmt> code) {
  int reads = 0;
  forEachExpr(code, [&](const Expr &expr) { reads += expr.variable && variables.contains(expr.variable); });
  return reads;
}

/// Outer and longer runs of statements come first, so that a test before the loop goes with it.
bool recognise(Block &block, const Block &body) {
  bool changed = false;
  for (std::size_t last = 0; last < block.size(); ++last) {
    if (!firstAtomic(block[last])) continue;
    for (std::size_t first = last - std::min(last, longestRun); first <= last; ++first) {
      auto code = llvm::ArrayRef(block).slice(first, last + 1 - first);
      std::optional<Stmt> extreme = asExtreme(code);
      if (!extreme || readsOf(assignedIn(code), code) != readsOf(assignedIn(code), body)) continue;
      block[last] = std::move(*extreme);
      block.erase(block.begin() + static_cast<std::ptrdiff_t>(first),
                  block.begin() + static_cast<std::ptrdiff_t>(last));
      last = first;
      changed = true;
    }
    changed |= recognise(block[last].body, body);
    changed |= recognise(block[last].other, body);
  }
  return changed;
}

} // namespace

void recogniseExtremes(Block &body) {
  if (recognise(body, body)) removeDeadCode(body);
}

} // namespace mapsc::transform
