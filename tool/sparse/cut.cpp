#include "sparse/cut.h"

#include "sparse/reorder.h"
#include "transform/liveness.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MathExtras.h>

namespace mapsc::sparse {

using namespace ir;
using analysis::Atom;
using analysis::AtomRef;
using analysis::Poly;
using Kind = Stmt::Kind;

namespace {

/// As the schedule has them; and the most expressions in a step that is cheap enough to run with idle lanes.
constexpr std::size_t mostStreams = 8;
constexpr std::int64_t mostStreamedBytes = 64, mostEdgeBytes = 128, lightStep = 16;

/// A copy of a loop that can stand inside a scope with its label.
Stmt relabelled(const Stmt &loop, Pool &pool) {
  Block copy = {loop};
  std::map<int, int> labels;
  editStmts(copy, [&](Stmt &stmt) {
    if (stmt.kind == Kind::Loop || stmt.kind == Kind::Scope) labels[stmt.label] = pool.newLabel();
    if (auto fresh = labels.find(stmt.label); fresh != labels.end()) stmt.label = fresh->second;
  });
  return copy.front();
}

/// `start`, and then what runs after the loop with this label; nothing if `block` does not hold it.
std::optional<Block> restAfter(const Block &block, int label, const Block &start, Pool &pool) {
  for (auto [index, stmt] : llvm::enumerate(block)) {
    const bool isIt = stmt.kind == Kind::Loop && stmt.label == label;
    std::optional<Block> rest = isIt ? start : restAfter(stmt.body, label, start, pool);
    if (!rest && stmt.kind == Kind::If) rest = restAfter(stmt.other, label, start, pool);
    if (!rest) continue;
    if (stmt.kind == Kind::Loop && !isIt) {
      llvm::append_range(*rest, stmt.other);
      rest->push_back(relabelled(stmt, pool));
    }
    if (stmt.kind != Kind::If && !isIt) rest = Block{scope(stmt.label, std::move(*rest))};
    llvm::append_range(*rest, llvm::drop_begin(block, index + 1));
    return rest;
  }
  return std::nullopt;
}

std::int64_t bytesOf(const VariableSet &variables) {
  std::int64_t bytes = 0;
  for (VariableRef variable : variables)
    bytes += variable->storage == Storage::Local ? variable->size : sizeOf(variable->type);
  return bytes;
}

/// Finds the part of a step that needs nothing from earlier ones.
class EarlyPart {
public:
  EarlyPart(const CountedLoop &loop, VariableSet carried, const Accesses &accesses)
      : accesses_(accesses), label_(loop.label), stored_(accesses.storedIn(loop.iteration)), late_(std::move(carried)) {
    for (std::size_t known = SIZE_MAX; std::exchange(known, late_.size()) != late_.size();) {
      bool stopped = false;
      code = filter(loop.iteration, stopped);
    }
  }

  Block code;
  /// The rest of the step may end the loop.
  bool endsLate = false;

private:
  bool isLate(const ExprRef &expr) const {
    return mentionsAny(expr, late_) ||
           anyExpr(expr, [&](const Expr &part) { return part.op == Op::Load && accesses_.mayChange(part, stored_); });
  }

  /// `stopped` says that the rest of the step decides whether control gets here.
  Block filter(const Block &block, bool &stopped) {
    Block kept;
    for (const Stmt &stmt : block) {
      if (stopped || stmt.kind == Kind::Loop || stmt.kind == Kind::Store || (stmt.value && isLate(stmt.value))) {
        late_.merge(assignedIn(stmt));
        const std::set<int> exits = exitsFrom(stmt);
        stopped |= !exits.empty();
        endsLate |= exits.contains(label_);
        continue;
      }
      Stmt &own = kept.emplace_back(stmt);
      own.body = filter(stmt.body, stopped);
      own.other = filter(stmt.other, stopped);
    }
    return kept;
  }

  const Accesses &accesses_;
  int label_;
  std::set<AtomRef> stored_;
  VariableSet late_;
};

class Cutter {
public:
  Cutter(const Block &code, const Stmt &source, CountedLoop loop, const Accesses &accesses, Pool &pool)
      : code_(code), source_(source), loop_(std::move(loop)), accesses_(accesses), pool_(pool) {
    rows_.first = &pool.addRegister("firstEdge", Type::Pointer);
    rows_.steps = &pool.addRegister("steps", Type::I32);
    rows_.step = loop_.step;
    rows_.ends = &pool.addRegister("ends", Type::Bool);
    rows_.reader = &pool.addRegister("streams", Type::I32);
  }

  std::variant<Rows, Refusal> run(bool reassociates, analysis::Algebra &algebra) {
    rows_.close = pruned(restAfter(code_, source_.label, loop_.after, pool_).value_or(Block()), {});
    findState();
    findIndices();
    findStreams(algebra);
    if (rows_.streams.empty())
      return Refusal{source_.location, "this loop does not read an array one element after another"};

    const bool breaks = !exitsFrom(loop_.iteration).empty();
    rows_.ordered = breaks ? Refusal{source_.location, "this loop may end early"}
                           : reorder(loop_, source_.location, reassociates, accesses_, rows_, pool_);
    splitStep();
    rows_.order = !rows_.ordered ? Order::Any : breaks || rows_.edge.empty() ? Order::Serial : Order::Gathered;
    makeOpening();
    return std::move(rows_);
  }

private:
  void findState() {
    Block code = {{.kind = Kind::Loop, .value = read(rows_.ends), .body = loop_.iteration, .label = loop_.label}};
    llvm::append_range(code, rows_.close);
    const VariableSet changed = assignedIn(loop_.iteration);
    for (VariableRef variable : transform::liveBefore(code))
      if (variable != rows_.ends && variable != rows_.step)
        (changed.contains(variable) ? rows_.state : rows_.row).insert(variable);
    // A register may point into any object that outlives a step.
    const VariableSet inside = mentionedIn(source_);
    for (VariableRef variable : mentionedIn(code_))
      if (variable->storage == Storage::Local &&
          (variable->loopDepth <= source_.loopDepth || !inside.contains(variable)))
        rows_.state.insert(variable);
    loop_.iteration = step(loop_.iteration, rows_.state, false);
  }

  /// A step's code, without what neither its stores nor `results` need. If it `signals`, a break sets `ends`.
  Block step(Block code, VariableSet results, bool signals) const {
    const int end = signals ? pool_.newLabel() : loop_.label;
    editStmts(code, [&](Stmt &stmt) {
      if (signals && stmt.kind == Kind::Exit && stmt.label == loop_.label)
        stmt = scope(pool_.newLabel(), {assign(rows_.ends, integer(Type::Bool, 1)), exit(end)});
    });
    if (signals) {
      results.insert(rows_.ends);
      return pruned({scope(end, std::move(code))}, results);
    }
    // In a loop, so that no break looks idle.
    code = pruned({{.kind = Kind::Loop, .value = read(rows_.ends), .body = std::move(code), .label = end}}, results);
    return std::move(code.front().body);
  }

  /// The loads that the addresses of others depend on.
  void findIndices() {
    VariableSet needed;
    auto need = [&](const ExprRef &expr) {
      forEachExpr(expr, [&](const Expr &part) {
        if (part.variable) needed.insert(part.variable);
      });
    };
    for (std::size_t known = SIZE_MAX; std::exchange(known, needed.size()) != needed.size();)
      forEachStmt(loop_.iteration, [&](const Stmt &stmt) {
        if (isLoad(stmt) || stmt.access) need(stmt.access ? stmt.address : stmt.value);
        if (stmt.kind != Kind::Assign || !needed.contains(stmt.variable)) return;
        need(stmt.value);
        if (isLoad(stmt)) indices_.insert(stmt.value->value);
      });
  }

  void findStreams(analysis::Algebra &algebra) {
    const std::set<AtomRef> stored = accesses_.storedIn(loop_.iteration);
    const std::set<std::int64_t> live = accesses_.in(loop_.iteration);
    std::vector<std::int64_t> numbers(live.begin(), live.end());
    std::ranges::sort(numbers, {}, [&](std::int64_t number) { return std::pair(!indices_.contains(number), number); });
    std::optional<Poly> position;
    std::int64_t bytes = 0;
    for (std::int64_t number : numbers) {
      const analysis::Access &access = accesses_[number];
      AtomRef array = accesses_.arrayOf(number);
      if (!array) continue;
      const auto linear = loop_.linear.find(number);
      const std::int64_t stride = linear == loop_.linear.end() ? 0 : linear->second.second;
      const Poly address = algebra.sensible(access.address) - Poly(array);
      if (stride > 0 || (linear == loop_.linear.end() && hasKind(address, Atom::Kind::Opaque) && !access.update.listed))
        rows_.roles.try_emplace(array, stride == 0                 ? Role::NodeValues
                                       : indices_.contains(number) ? Role::Indices
                                                                   : Role::EdgeValues);
      if (stride <= 0 || stored.contains(array)) continue;

      const Poly origin =
          address.filter([](const analysis::Monomial &monomial, std::int64_t) { return isUniform(Poly(monomial, 1)); });
      const std::optional<Poly> own = divideExactly(address - origin, stride);
      const std::int64_t offset = llvm::mod(origin.constantTerm(), stride);
      if (!own || (position && own != position) || offset + sizeOf(access.type) > stride) continue;
      auto stream = llvm::find_if(rows_.streams, [&](const Stream &each) {
        return each.array == array && each.stride == stride && each.origin == origin - offset;
      });
      if (stream == rows_.streams.end()) {
        if (bytes + stride > mostStreamedBytes || rows_.streams.size() == mostStreams) continue;
        bytes += stride;
        stream = rows_.streams.insert(stream, {array, origin - offset, stride});
      }
      if (!position) position = own, firstAddress_ = linear->second.first, rows_.narrows = true;
      if (stream == rows_.streams.begin())
        rows_.narrows &=
            indices_.contains(number) && isInteger(access.type) && stride >= 4 && stride == sizeOf(access.type);
      rows_.mayWrap |= address + Poly(array) != access.address;
      streamed_[number] = llvm::formatv("maps::sparse::streamed<{0}, {1}>", stream - rows_.streams.begin(), offset);
    }
  }

  void splitStep() {
    VariableSet carried = transform::liveBefore({scope(loop_.label, loop_.iteration)}, rows_.state);
    std::erase_if(carried, [&](VariableRef variable) { return !rows_.state.contains(variable); });
    const EarlyPart early(loop_, std::move(carried), accesses_);
    rows_.loadsAhead = !early.endsLate;
    VariableSet loaded;
    forEachStmt(early.code, [&](const Stmt &stmt) {
      if (isLoad(stmt) && bytesOf(loaded) < mostEdgeBytes) loaded.insert(stmt.variable);
    });
    Block fold = loop_.iteration;
    editStmts(fold, [&](Stmt &stmt) {
      if (isLoad(stmt) && loaded.contains(stmt.variable)) stmt = {};
    });
    rows_.fold = step(std::move(fold), rows_.state, true);
    std::ranges::copy_if(mentionedIn(rows_.fold), std::inserter(rows_.edge, rows_.edge.end()),
                         [&](VariableRef variable) { return loaded.contains(variable); });
    rows_.gather = step(early.code, rows_.edge, true);

    int cost = 0;
    forEachExpr(rows_.fold, [&](const Expr &expr) {
      const bool isSlow =
          expr.op == Op::Div || expr.op == Op::Rem || (expr.op == Op::Call && expr.operands.size() != 2);
      cost += isSlow ? lightStep : !expr.operands.empty();
    });
    rows_.light = cost <= lightStep && bytesOf(rows_.state) + bytesOf(rows_.edge) <= 16 && bytesOf(rows_.row) <= 24;
    for (Block *code : {&rows_.gather, &rows_.fold})
      rewrite(*code, [&](const ExprRef &part) {
        auto found = part->op == Op::Load ? streamed_.find(part->value) : streamed_.end();
        return found == streamed_.end() ? part
                                        : call(found->second, part->type, {read(rows_.reader), read(rows_.step), part});
      });
  }

  /// The source's own loop stays, for a row with no steps or too many to count in an int.
  void makeOpening() {
    const int end = pool_.newLabel();
    Block taken = loop_.before;
    llvm::append_range(
        taken, Block{assign(rows_.first, firstAddress_), assign(rows_.steps, cast(Type::I32, loop_.count)), exit(end)});
    const ExprRef fits = make(Op::LessEqual, Type::Bool, {loop_.count, integer(Type::U64, analysis::maxCoordinate)});
    Block code = {scope(end, code_)};
    editStmts(code, [&](Stmt &stmt) {
      for (Block *block : {&stmt.body, &stmt.other})
        if (auto loop = llvm::find_if(
                *block, [&](const Stmt &each) { return each.kind == Kind::Loop && each.label == source_.label; });
            loop != block->end())
          block->insert(loop, branch(make(Op::And, Type::Bool, {loop_.runs, fits}), taken));
    });
    VariableSet results = {rows_.first, rows_.steps};
    findOffsets(code, results);
    results.insert(rows_.row.begin(), rows_.row.end());
    results.insert(rows_.state.begin(), rows_.state.end());
    forEachStmt(code_, [&](const Stmt &stmt) {
      if (stmt.kind == Kind::Loop)
        forEachStmt(stmt.body, [&](const Stmt &inner) { rows_.resumes |= &inner == &source_; });
    });
    if (rows_.resumes)
      rows_.close = pruned(restAfter(code, source_.label, loop_.after, pool_).value_or(Block()), results);
    rows_.open = pruned(std::move(code), results);
  }

  void findOffsets(Block code, const VariableSet &results) {
    dropStores(code);
    editStmts(code, [&](Stmt &stmt) {
      if (stmt.kind == Kind::Loop && !assignedIn(stmt).contains(rows_.steps)) stmt = {};
    });
    std::set<AtomRef> byPoint, byData;
    for (std::int64_t number : accesses_.in(pruned(std::move(code), results)))
      if (AtomRef array = accesses_.arrayOf(number); array && !isFloat(accesses_[number].type))
        (hasKind(accesses_[number].address, Atom::Kind::Opaque) ? byData : byPoint).insert(array);
    rows_.followsFrontier = !byData.empty();
    for (AtomRef array : byData.empty() ? byPoint : byData) rows_.roles.try_emplace(array, Role::Offsets);
  }

  const Block &code_;
  const Stmt &source_;
  CountedLoop loop_;
  const Accesses &accesses_;
  Pool &pool_;
  Rows rows_;
  std::set<std::int64_t> indices_;
  /// The function that reads each load of a stream.
  std::map<std::int64_t, std::string> streamed_;
  ExprRef firstAddress_;
};

} // namespace

std::variant<Rows, Refusal> cut(const Block &code, const Stmt &loop, VariableRef step, bool reassociates,
                                const Accesses &accesses, analysis::Algebra &algebra, Pool &pool) {
  auto counted = countLoop(loop, step, restAfter(code, loop.label, {}, pool).value_or(Block()), accesses, pool);
  if (!counted) return Refusal{loop.location, "this loop does not count up to an end that is known when it starts"};
  return Cutter(code, loop, std::move(*counted), accesses, pool).run(reassociates, algebra);
}

} // namespace mapsc::sparse
