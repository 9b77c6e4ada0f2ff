#include "transform/lift.h"

#include "transform/liveness.h"
#include "transform/simplify.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::transform {

using namespace ir;
using Kind = Stmt::Kind;

namespace {

/// The longest queue of registers that is filled again for each iteration.
constexpr int maxReplays = 32;

bool isArrayStore(const Stmt &stmt) {
  const Expr *root = stmt.kind == Kind::Store ? rootOf(stmt.address).pointer : nullptr;
  return root && (root->op != Op::Address || root->variable->storage != Storage::Local);
}

bool storesToArray(llvm::ArrayRef<Stmt> block) {
  bool stores = false;
  forEachStmt(block, [&](const Stmt &stmt) { stores |= isArrayStore(stmt); });
  return stores;
}

/// The one statement of `block` that holds all its stores to arrays, or its end.
Block::iterator holderOfStores(Block &block) {
  auto stores = [](const Stmt &stmt) { return storesToArray(stmt); };
  return llvm::count_if(block, stores) == 1 ? llvm::find_if(block, stores) : block.end();
}

ExprRef withoutCasts(const ExprRef &expr) {
  bool keepsBits = expr->op == Op::Cast && isInteger(expr->operands[0]->type) && sizeOf(expr->operands[0]->type) >= 4 &&
                   isInteger(expr->type) && sizeOf(expr->type) >= 4;
  return keepsBits ? withoutCasts(expr->operands[0]) : expr;
}

bool isInvariant(const ExprRef &expr, const VariableSet &changed) {
  return !anyExpr(expr, [&](const Expr &part) {
    const Expr *root = part.op == Op::Load ? rootOf(part.operands[0]).pointer : nullptr;
    return root ? root->op != Op::Address || root->variable->storage == Storage::Local ||
                      root->variable->storage == Storage::Device
                : part.variable && changed.contains(part.variable);
  });
}

/// Whether a statement is `v = v + step`, with the same step in every iteration.
bool isStep(const Stmt &stmt, const VariableSet &changed) {
  if (stmt.kind != Kind::Assign) return false;
  ExprRef sum = withoutCasts(stmt.value);
  bool adds = isInteger(sum->type) && sizeOf(stmt.variable->type) >= 4 && (sum->op == Op::Add || sum->op == Op::Sub);
  if (!adds && sum->op != Op::Offset) return false;
  ExprRef start = withoutCasts(sum->operands[0]);
  return start->op == Op::Variable && start->variable == stmt.variable && isInvariant(sum->operands[1], changed);
}

/// Where the value of `v += step` is used, the sum passes through a register. This gives it to `v` first.
void exposeSteps(Block &block) {
  for (auto [sum, copy] : llvm::zip(block, llvm::drop_begin(block))) {
    if (sum.kind != Kind::Assign || copy.kind != Kind::Assign || copy.value->op != Op::Variable ||
        copy.value->variable != sum.variable)
      continue;
    Stmt step = assign(copy.variable, sum.value);
    if (!isStep(step, {})) continue;
    copy = assign(sum.variable, read(step.variable));
    sum = std::move(step);
  }
}

/// Takes `count` steps at once.
Stmt repeated(const Stmt &step, const ExprRef &count) {
  ExprRef sum = withoutCasts(step.value);
  // A pointer's steps can add up to more than an int holds.
  Type type = sum->op == Op::Offset ? Type::I64 : sum->type;
  ExprRef distance = make(Op::Mul, type, {cast(type, count), cast(type, sum->operands[1])});
  return assign(step.variable, cast(step.variable->type, rebuild(sum, {sum->operands[0], distance})));
}

/// `counter != end` as `<` or `>`, which it is for a loop that ends.
ExprRef asBound(const ExprRef &test, const Block &steps) {
  if (test->op != Op::NotEqual || test->operands[0]->op != Op::Variable) return test;
  auto own = [&](const Stmt &step) { return step.variable == test->operands[0]->variable; };
  if (llvm::count_if(steps, own) != 1) return test;
  ExprRef sum = withoutCasts(llvm::find_if(steps, own)->value);
  std::int64_t amount = constantOf(sum->operands[1]).value_or(0) * (sum->op == Op::Sub ? -1 : 1);
  // An unsigned counter may be meant to wrap.
  if (std::abs(amount) != 1 || !(isSigned(test->operands[0]->type) || sum->op == Op::Offset)) return test;
  return make(amount > 0 ? Op::Less : Op::Greater, Type::Bool, test->operands);
}

bool isExitTest(const Stmt &stmt) {
  return stmt.kind == Kind::If && stmt.other.empty() && stmt.body.size() == 1 && stmt.body[0].kind == Kind::Exit;
}

/// Marks the tests that leave for one of `labels` and that every store comes after, and counts them.
int markEnds(Block &block, const std::set<int> &labels, int number) {
  int marked = 0;
  for (auto stmt = block.begin(); stmt != block.end(); ++stmt) {
    if (storesToArray(*stmt))
      return marked +
             (stmt->kind == Kind::Scope && stmt == holderOfStores(block) ? markEnds(stmt->body, labels, number) : 0);
    if (!isExitTest(*stmt) || !labels.contains(stmt->body[0].label)) continue;
    stmt->endsLoop = number;
    ++marked;
  }
  return marked;
}

/// Whether an iteration may store to a local object that outlives it.
bool carriesMemory(const Block &around, const Block &iteration, int depth) {
  auto outlives = [&](const ExprRef &pointer) {
    const Expr *root = rootOf(pointer).pointer;
    return root->op == Op::Address && root->variable->storage == Storage::Local && root->variable->loopDepth <= depth;
  };
  bool carries = false;
  forEachStmt(iteration, [&](const Stmt &stmt) { carries |= stmt.kind == Kind::Store && outlives(stmt.address); });
  // A store through a pointer could reach any object that has had its address kept.
  forEachStmt(around, [&](const Stmt &stmt) {
    if (!stmt.value || stmt.value->type != Type::Pointer) return;
    forEachExpr(stmt.value,
                [&](const Expr &part) { carries |= part.op == Op::Address && outlives(addressOf(part.variable)); });
  });
  return carries;
}

/// What an iteration does to registers, given that it runs to its end.
Block registerWork(Block iteration) {
  auto prune = [](Block &block) {
    llvm::erase_if(block, [](const Stmt &stmt) { return isArrayStore(stmt) || stmt.endsLoop >= 0; });
  };
  prune(iteration);
  editStmts(iteration, [&](Stmt &stmt) {
    prune(stmt.body);
    prune(stmt.other);
  });
  return iteration;
}

/// How many iterations back the values of `carried` that an iteration reads were computed; nothing if without end.
std::optional<int> replaysFor(const Block &iteration, const Block &work, const VariableSet &carried) {
  VariableSet needed = liveBefore(iteration);
  for (int replays = 0; replays <= maxReplays; ++replays) {
    std::erase_if(needed, [&](VariableRef variable) { return !carried.contains(variable); });
    if (needed.empty()) return replays;
    // Branches that set nothing needed must not count as readers.
    Block slice = work;
    for (VariableRef variable : needed) slice.push_back(store(zero(Type::Pointer), read(variable), {}));
    removeDeadCode(slice);
    needed = liveBefore(slice);
  }
  return std::nullopt;
}

/// Takes the test off the end of a `do` loop's iteration, and returns what must hold to go on; or null.
ExprRef takeClosingTest(const Stmt &loop, Block &iteration) {
  const Stmt &last = iteration.back();
  if (constantOf(loop.value) != 1 || !isExitTest(last) || last.body[0].label != loop.label) return nullptr;
  ExprRef test = last.value->op == Op::Not ? last.value->operands[0] : make(Op::Not, Type::Bool, {last.value});
  iteration.pop_back();
  return test;
}

/// The assignments that compute `test` from the counters; nothing if it needs or changes any other carried value.
std::optional<Block> workFor(const ExprRef &test, const Block &iteration, const VariableSet &carried) {
  Block work = {store(zero(Type::Pointer), test, {})};
  VariableSet needed = liveBefore(work), kept = liveBefore(iteration);
  for (const Stmt &stmt : llvm::reverse(iteration)) {
    if (llvm::none_of(assignedIn(stmt), [&](VariableRef variable) { return needed.contains(variable); })) continue;
    if (stmt.kind != Kind::Assign || (carried.contains(stmt.variable) && kept.contains(stmt.variable)))
      return std::nullopt;
    work.insert(work.begin(), stmt);
    needed = liveBefore(work);
  }
  if (llvm::any_of(needed, [&](VariableRef variable) { return carried.contains(variable); })) return std::nullopt;
  work.pop_back();
  return work;
}

std::optional<Block> lifted(const Stmt &loop, const Block &body, int number, Pool &pool) {
  Block iteration = loop.body, code;
  llvm::append_range(iteration, loop.other);
  if (carriesMemory(body, iteration, loop.loopDepth)) return std::nullopt;
  exposeSteps(iteration);
  ExprRef closing = takeClosingTest(loop, iteration);
  VariableSet changed = assignedIn(iteration);
  auto leaveUnless = [&](ExprRef test) {
    return branch(make(Op::Not, Type::Bool, {std::move(test)}), {exit(loop.label)});
  };

  // A guard that is the same for every iteration may hold the counters' steps.
  if (auto guard = holderOfStores(iteration); guard != iteration.end() && guard->kind == Kind::If &&
                                              guard->other.empty() && isInvariant(guard->value, changed)) {
    code.push_back(leaveUnless(guard->value));
    Block guarded = std::move(guard->body);
    iteration.insert(iteration.erase(guard), guarded.begin(), guarded.end());
  }

  VariableSet carried;
  for (const Stmt &stmt : iteration)
    if (!stmt.variable || !isStep(stmt, changed)) carried.merge(assignedIn(stmt));
  Block steps;
  std::ranges::copy_if(iteration, std::back_inserter(steps),
                       [&](const Stmt &stmt) { return stmt.variable && !carried.contains(stmt.variable); });

  if (!closing) iteration.insert(iteration.begin(), leaveUnless(asBound(loop.value, steps)));
  std::set<int> labels = exitsFrom(iteration);
  int exits = 0;
  forEachStmt(iteration, [&](const Stmt &stmt) { exits += stmt.kind == Kind::Exit && labels.contains(stmt.label); });
  if (markEnds(iteration, labels, number) != exits) return std::nullopt;
  Block work = registerWork(iteration);
  std::optional<int> replays = replaysFor(iteration, work, carried);
  if (!replays) return std::nullopt;

  Block restart;
  for (VariableRef counter : *replays || closing ? assignedIn(steps) : VariableSet()) {
    Variable first = *counter;
    first.name += "_first";
    restart.push_back(assign(counter, read(code.emplace_back(assign(&pool.add(first), read(counter))).variable)));
  }
  ExprRef now = leaf(Op::Iteration, Type::I32, number);
  auto rewind = [&](int back) {
    Block turn = restart;
    ExprRef count = back ? make(Op::Sub, Type::I32, {now, integer(Type::I32, back)}) : now;
    for (const Stmt &step : steps) turn.push_back(repeated(step, count));
    return turn;
  };
  // An iteration of a `do` loop runs if the one before it passed the test.
  if (closing) {
    std::optional<Block> before = workFor(closing, iteration, carried);
    if (!before) return std::nullopt;
    llvm::append_range(code, rewind(1));
    llvm::append_range(code, *before);
    Stmt &test = code.emplace_back(leaveUnless(asBound(closing, steps)));
    test.endsLoop = number;
    test.sparesFirst = true;
  }
  for (int back = *replays; back >= 0; --back) {
    Block turn = rewind(back);
    llvm::append_range(turn, back ? work : iteration);
    if (back) turn = {branch(make(Op::GreaterEqual, Type::Bool, {now, integer(Type::I32, back)}), std::move(turn))};
    llvm::append_range(code, turn);
  }
  return code;
}

bool liftWithin(Block &block, const Block &body, int number, Pool &pool) {
  auto holder = holderOfStores(block);
  if (holder == block.end() || holder->kind == Kind::Store) return false;
  if (holder->kind == Kind::Loop) {
    std::optional<Block> code = lifted(*holder, body, number, pool);
    if (code) *holder = scope(holder->label, std::move(*code));
    return code.has_value();
  }
  bool first = storesToArray(holder->body);
  return !(first && storesToArray(holder->other)) &&
         liftWithin(first ? holder->body : holder->other, body, number, pool);
}

} // namespace

bool liftLoop(Block &body, int number, Pool &pool) {
  if (!liftWithin(body, body, number, pool)) return false;
  removeDeadCode(body);
  return true;
}

} // namespace mapsc::transform
