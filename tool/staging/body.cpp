#include "staging/body.h"

#include "analysis/claims.h"
#include "staging/accesses.h"
#include "transform/liveness.h"
#include "transform/simplify.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::staging {

using namespace analysis;
using ir::Block;
using ir::ExprRef;
using ir::Op;
using ir::Stmt;
using Kind = Stmt::Kind;

namespace {

/// More strands than this would not fit in shared memory, and more cells not in registers.
constexpr std::size_t mostStrands = 64, mostCells = 64;
/// A larger cell fills most of a sector, so a load across the stores wastes little.
constexpr std::int64_t largestTransposedCell = 16;

bool isRegister(const ir::Expr &expr) { return expr.variable && expr.variable->storage == ir::Storage::Register; }

/// Whether it is short, and depends only on the point and the arguments.
bool isCheap(const ExprRef &expr) {
  int size = 0;
  return !ir::anyExpr(expr, [&](const ir::Expr &part) {
    return ++size > 24 || isRegister(part) || part.op == Op::Tap || ir::isCostly(part);
  });
}

/// Ids and addresses are worked out where they are used, since a register for each point is too many.
void inlineIds(Block &code) {
  std::map<ir::VariableRef, int> assignments;
  ir::forEachStmt(code, [&](const Stmt &stmt) { ++assignments[stmt.variable]; });
  for (const Stmt &stmt : code) {
    if (!stmt.variable || assignments[stmt.variable] > 1 || !isCheap(stmt.value)) continue;
    ExprRef value = stmt.value;
    ir::rewrite(code, [&](const ExprRef &expr) { return expr->variable == stmt.variable ? value : expr; });
  }
}

/// For the same reason, a register that a loop steps from a known start is worked out from its counter.
void restartInductions(llvm::ArrayRef<Stmt> before, Stmt &loop, ir::VariableRef counter) {
  for (const Stmt &step : loop.other) {
    if (!step.variable || step.variable == counter || !ir::isInteger(step.variable->type) ||
        step.value->op != Op::Add || step.value->operands[0]->variable != step.variable)
      continue;
    int assignments = 0;
    ir::forEachStmt(loop, [&](const Stmt &stmt) { assignments += stmt.variable == step.variable; });
    auto earlier = llvm::reverse(before);
    auto start = llvm::find_if(earlier, [&](const Stmt &stmt) { return ir::assignedIn(stmt).contains(step.variable); });
    const ExprRef &stride = step.value->operands[1];
    if (assignments > 1 || start == earlier.end() || !start->variable || !isCheap(start->value) || !isCheap(stride))
      continue;
    ir::Type type = step.variable->type;
    ExprRef value = ir::cast(type, ir::read(counter));
    if (ir::constantOf(stride) != 1) value = ir::make(Op::Mul, type, {value, stride});
    if (ir::constantOf(start->value) != 0) value = ir::make(Op::Add, type, {start->value, value});
    loop.body.insert(loop.body.begin(), ir::assign(step.variable, value));
  }
}

/// Whether code could fault, hang or store if a point's registers held anything at all.
bool isRisky(const Block &code) {
  bool risky = false;
  ir::forEachStmt(code, [&](const Stmt &stmt) { risky |= stmt.kind == Kind::Store || stmt.kind == Kind::Loop; });
  ir::forEachExpr(code, [&](const ir::Expr &expr) {
    if (expr.op != Op::Load) return;
    auto [root, bytes] = ir::rootOf(expr.operands[0]);
    risky |= root->op != Op::Address || !(bytes >= 0 && bytes < root->variable->size);
  });
  return risky;
}

class Builder {
public:
  Builder(const Evaluation &evaluation, const Mapping &mapping, Algebra &algebra, ir::Pool &pool)
      : accesses_(evaluation, mapping, algebra), code_(evaluation.code), rank_(mapping.rank()), pool_(pool) {
    body_.bounds.assign(evaluation.assumed.begin(), evaluation.assumed.end());
    liftedLoops_ =
        llvm::count_if(mapping.phases[0].ids, [](const auto &id) { return id.first.first == Op::Iteration; });
  }

  std::optional<Body> sweeps() {
    openBranches();
    inlineIds(code_);
    stageWithin(code_);
    if (body_.strands.empty()) return std::nullopt;
    chooseAxes();
    finishCode();
    body_.parts = partsOf(code_);
    if (body_.parts.back().kind == Part::Kind::Each) {
      body_.closing = std::move(body_.parts.back().code);
      body_.parts.pop_back();
    }
    body_.restarts =
        body_.hasRows && !ir::exitsFrom(body_.parts[0].code).empty() && storesOnlyToEnd(body_.parts[0].code);
    placeGuards();
    if (Part &first = body_.parts[0]; first.guarded && first.kind == Part::Kind::Each)
      first.early = takeEarlyLoads(first.code);
    findLoopedStore(body_.closing, false);
    forEachPart(body_.parts, [&](const Part &part) { findLoopedStore(part.code, part.kind == Part::Kind::Sweep); });
    return finish();
  }

  std::optional<Body> transposition() {
    std::set<std::int64_t> certain = certainIn(code_);
    std::map<std::int64_t, ExprRef> taps;
    std::vector<std::int64_t> stores = storesIn(code_);
    for (std::int64_t load : loadsIn(code_)) {
      Poly jump;
      std::vector<Poly> bounds;
      auto address = accesses_.addressOf(load, jump, bounds);
      int axis =
          address && isUniform(address->offset) && (jump == 0 || certain.contains(load)) ? acrossStores(*address) : 0;
      if (axis == 0 || (!taps.empty() && axis != body_.axis)) continue;
      std::vector<std::int64_t> earlier = stores;
      llvm::erase_if(earlier, [&](std::int64_t store) { return store > load && !accesses_[load].inLoop; });
      if (!accesses_.isApartFrom(load, earlier, body_.bounds) || !mayLoad(*address, load, certain.contains(load)))
        continue;
      llvm::append_range(body_.bounds, bounds);
      body_.axis = axis;
      taps[load] = tapOf({*address, 0, accesses_[load].type, axis, jump}, 0);
    }
    if (taps.empty()) return std::nullopt;
    body_.hasRows = true;
    replaceLoads(code_, taps);
    finishCode();
    body_.closing = std::move(code_);
    return finish();
  }

private:
  /// The axis along which an address moves a cell at a time, if it leaps along x; else 0.
  int acrossStores(const Address &address) const {
    auto isCell = [](const Poly &stride, std::int64_t most) {
      return stride != 0 && std::abs(stride.constant().value_or(INT64_MAX)) <= most;
    };
    if (address.strides[0] == 0 || isCell(address.strides[0], 2 * largestTransposedCell)) return 0;
    for (int axis = 1; axis < rank_; ++axis)
      if (isCell(address.strides[axis], largestTransposedCell)) return axis;
    return 0;
  }

  bool holdsSweep(llvm::ArrayRef<Stmt> code) const {
    bool found = false;
    ir::forEachStmt(code, [&](const Stmt &stmt) { found |= accesses_.counterOf(stmt) != nullptr; });
    return found;
  }

  /// Brings sweeps out of the branches around them. A point that takes another way finishes there, and then ends.
  void openBranches() {
    end_ = pool_.newLabel();
    for (std::size_t index = 0; index < code_.size(); ++index) {
      Stmt stmt = code_[index];
      Block rest(code_.begin() + static_cast<std::ptrdiff_t>(index) + 1, code_.end());
      if ((stmt.kind != Kind::If && stmt.kind != Kind::Scope) || !holdsSweep(stmt) || holdsSweep(rest)) continue;
      rest.push_back(ir::exit(end_));
      Block opened;
      if (stmt.kind == Kind::If) {
        bool first = holdsSweep(stmt.body);
        Block other = first ? stmt.other : stmt.body;
        llvm::append_range(other, rest);
        opened = {ir::branch(first ? ir::make(Op::Not, ir::Type::Bool, {stmt.value}) : stmt.value, std::move(other))};
        llvm::append_range(opened, first ? stmt.body : stmt.other);
      } else {
        opened = stmt.body;
        replaceExits(opened, stmt.label, rest);
      }
      code_.insert(code_.erase(code_.begin() + static_cast<std::ptrdiff_t>(index--)), opened.begin(), opened.end());
    }
    if (ir::exitsFrom(code_).empty()) return;
    body_.active = &pool_.addRegister("active", ir::Type::Bool);
  }

  static void replaceExits(Block &block, int label, const Block &replacement) {
    Block result;
    for (Stmt &stmt : block) {
      replaceExits(stmt.body, label, replacement);
      replaceExits(stmt.other, label, replacement);
      if (stmt.kind == Kind::Exit && stmt.label == label)
        llvm::append_range(result, replacement);
      else
        result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

  /// Whether a load can be made ahead of the source's. If that is not `certain`, the launcher tests its range.
  bool mayLoad(const Address &address, std::int64_t number, bool certain) {
    if (certain) return true;
    // What an argument switches off is likely to be a null pointer.
    if (llvm::any_of(accesses_[number].path, [](Cond guard) { return guard->uniform; })) return false;
    auto unguarded = accesses_.unguarded(address, accesses_[number].type);
    if (unguarded) body_.unguarded.push_back(*unguarded);
    return unguarded.has_value();
  }

  /// Adds a strand, unless it is among those from `first` on.
  ExprRef tapOf(const Strand &strand, std::size_t first) {
    auto key = [](const Strand &each) {
      return std::tie(each.address.array, each.address.strides, each.address.offset, each.stride, each.type, each.jump);
    };
    while (first < body_.strands.size() && key(body_.strands[first]) != key(strand)) ++first;
    if (first == body_.strands.size()) body_.strands.push_back(strand);
    return ir::make(Op::Tap, strand.type, {}, static_cast<std::int64_t>(first));
  }

  /// Whether only the loops that have been entered move an address.
  bool isInScope(const Poly &offset) const {
    return llvm::all_of(offset.atoms(),
                        [&](AtomRef atom) { return atom->uniform || llvm::is_contained(entered_, atom); });
  }

  /// Stages the innermost loops that can be. Returns whether there were any.
  bool stageWithin(Block &block) {
    bool any = false;
    Block result;
    for (Stmt &stmt : block) {
      Block after;
      if (AtomRef counter = accesses_.counterOf(stmt)) {
        entered_.push_back(counter);
        bool nests = stageWithin(stmt.body);
        entered_.pop_back();
        if (nests || stageLoop(stmt, counter)) {
          any = true;
          if (stmt.loopDepth < liftedLoops_)
            body_.drawback = {stmt.location, "this loop would run again for each step of the loop that stores"};
          loops_[stmt.label] = {.kind = nests ? Part::Kind::Loop : Part::Kind::Sweep,
                                .counter = counter->variable,
                                .count = counter->a + 1};
          restartInductions(result, stmt, counter->variable);
          if (!nests) promoteCells(stmt, result, after);
        }
      }
      result.push_back(std::move(stmt));
      llvm::append_range(result, after);
    }
    block = std::move(result);
    return any;
  }

  /// The accesses of each of a loop's iterations, for any point in the interior.
  std::set<std::int64_t> certainOf(const Stmt &loop) const {
    return body_.active ? std::set<std::int64_t>() : certainIn(loop.body);
  }

  /// For an access of the loop being staged. Each loop around it has added one unknown condition.
  bool isChosenByData(const Access &access) const {
    auto isData = [](Cond guard) {
      bool found = false;
      PolyWalker([&](const Poly &part) { found |= hasKind(part, Atom::Kind::Opaque); })(guard);
      return found;
    };
    return std::cmp_greater(llvm::count_if(access.path, isData), entered_.size() + 1);
  }

  /// Stores are not staged, and a block has too few threads to hide them.
  void findLoopedStore(const Block &code, bool looped) {
    for (const Stmt &stmt : code) {
      if (stmt.access && looped)
        body_.drawback = {accesses_[stmt.access].location, "this store happens at each step of a loop"};
      for (const Block *inner : {&stmt.body, &stmt.other}) findLoopedStore(*inner, looped || stmt.kind == Kind::Loop);
    }
  }

  bool stageLoop(Stmt &loop, AtomRef counter) {
    std::set<std::int64_t> certain = certainOf(loop);
    std::vector<std::int64_t> stores = storesIn(loop);
    std::map<std::int64_t, ExprRef> taps;
    std::size_t first = body_.strands.size();
    original_ = loadsIn(loop);
    for (std::int64_t load : original_) {
      auto address = accesses_.addressOf(load);
      if (!address || !address->offset.mentions(counter) || body_.strands.size() - first == mostStrands) continue;
      Strand strand{*address, address->offset.coefficientOf(counter), accesses_[load].type};
      strand.address.offset = address->offset.substitute(counter, 0);
      if (!isInScope(strand.address.offset) || !accesses_.isApartFrom(load, stores, body_.bounds) ||
          !mayLoad(*address, load, certain.contains(load)))
        continue;
      taps[load] = tapOf(strand, first);
      if (!llvm::is_contained(llvm::ArrayRef(address->strides).take_front(rank_), 0) && isChosenByData(accesses_[load]))
        body_.drawback = {accesses_[load].location,
                          "data decides whether this load happens, and no other point needs it"};
    }
    replaceLoads(loop.body, taps);
    replaceLoads(loop.other, taps);
    return !taps.empty();
  }

  /// Moves each element that the loop accesses at one place to a register, which is loaded before it and stored after.
  void promoteCells(Stmt &loop, Block &before, Block &after) {
    std::set<std::int64_t> certain = certainIn(loop.body);
    std::vector<std::int64_t> all = original_;
    llvm::append_range(all, storesIn(loop));
    std::map<std::pair<Poly, ir::Type>, std::vector<std::int64_t>> cells;
    for (std::int64_t number : all)
      if (auto address = accesses_.addressOf(number); address && isInScope(address->offset) && cells.size() < mostCells)
        cells[{accesses_[number].address, accesses_[number].type}].push_back(number);

    for (const std::vector<std::int64_t> &own : llvm::make_second_range(cells)) {
      auto stores = [&](std::int64_t number) { return accesses_[number].stores; };
      auto isCertain = [&](std::int64_t number) { return certain.contains(number); };
      bool written = llvm::any_of(own, stores);
      std::vector<std::int64_t> others = all;
      llvm::erase_if(others,
                     [&](std::int64_t other) { return llvm::is_contained(own, other) || !(written || stores(other)); });
      Address address = accesses_.addressOf(own[0]).value_or(Address());
      if (!accesses_.isApartFrom(own[0], others, body_.bounds) ||
          !mayLoad(address, own[0], llvm::any_of(own, isCertain)))
        continue;
      if (written) body_.accumulated.insert(address.array);
      bool always = llvm::any_of(own, [&](std::int64_t number) { return stores(number) && isCertain(number); });
      promoteCell(loop, own, address, written && !always, before, after);
    }
  }

  void promoteCell(Stmt &loop, llvm::ArrayRef<std::int64_t> own, const Address &address, bool maybeWritten,
                   Block &before, Block &after) {
    ir::Type type = accesses_[own[0]].type;
    ExprRef pointer = accesses_.pointerTo(address, type);
    ir::VariableRef cell = registerFor(address, type);
    ir::VariableRef changed = maybeWritten ? &pool_.addRegister("changed", ir::Type::Bool) : nullptr;
    before.push_back(ir::assign(cell, ir::load(type, pointer, {})));
    if (changed) before.push_back(ir::assign(changed, ir::zero(ir::Type::Bool)));
    std::map<std::int64_t, ExprRef> values;
    for (std::int64_t number : own) values[number] = ir::read(cell);
    for (Block *code : {&loop.body, &loop.other}) {
      replaceLoads(*code, values);
      ir::editStmts(*code, [&](Stmt &stmt) {
        if (!values.contains(stmt.access)) return;
        Block update = {ir::assign(cell, stmt.value)};
        if (changed) update.push_back(ir::assign(changed, ir::integer(ir::Type::Bool, 1)));
        stmt = ir::scope(pool_.newLabel(), std::move(update));
      });
    }
    // A cell's stores are listed last.
    if (!accesses_[own.back()].stores) return;
    Stmt store = ir::store(pointer, ir::read(cell), {});
    store.access = static_cast<int>(own.back());
    after.push_back(changed ? ir::branch(ir::read(changed), {store}) : store);
  }

  ir::VariableRef registerFor(const Address &address, ir::Type type) {
    return &pool_.addRegister(nameOf(address.array) + "Cell", type);
  }

  /// A tile has rows where some strands move only across it and the others only down it.
  void chooseAxes() {
    auto moves = [](const Strand &strand, int axis) { return strand.address.strides[axis] != 0; };
    for (int axis = rank_ - 1; axis > 0; --axis) {
      auto count = [&](bool across, bool down) {
        return llvm::count_if(body_.strands, [&](const Strand &strand) {
          return moves(strand, 0) == across && moves(strand, axis) == down;
        });
      };
      if (count(true, true) || !count(true, false) || !count(false, true)) continue;
      body_.axis = axis;
      body_.hasRows = true;
    }
    for (Strand &strand : body_.strands)
      strand.axis = moves(strand, 0) ? 0 : body_.hasRows && moves(strand, body_.axis) ? body_.axis : Strand::common;
  }

  void finishCode() {
    // The evaluator has added counters to each load, to keep them alive.
    ir::rewrite(code_, [](const ExprRef &expr) {
      return expr->op == Op::Load ? ir::rebuild(expr, {expr->operands[0]}) : expr;
    });
    transform::removeDeadCode(code_);
    for (ir::VariableRef variable : ir::mentionedIn(code_))
      if (variable->storage == ir::Storage::Local) body_.objects.insert(variable);
  }

  std::vector<Part> partsOf(const Block &block) {
    std::vector<Part> parts;
    for (const Stmt &stmt : block) {
      auto found = stmt.kind == Kind::Loop ? loops_.find(stmt.label) : loops_.end();
      if (found == loops_.end()) {
        if (isCounter(stmt.variable)) continue;
        if (parts.empty() || parts.back().kind != Part::Kind::Each) parts.emplace_back();
        parts.back().code.push_back(stmt);
        continue;
      }
      Part part = found->second;
      Block iteration = stmt.body;
      std::ranges::copy_if(stmt.other, std::back_inserter(iteration),
                           [&](const Stmt &step) { return !isCounter(step.variable); });
      if (part.kind == Part::Kind::Loop) {
        part.parts = partsOf(iteration);
      } else {
        part.strands = strandsIn(iteration);
        part.code = std::move(iteration);
      }
      parts.push_back(std::move(part));
    }
    return parts;
  }

  bool isCounter(ir::VariableRef variable) const {
    return llvm::any_of(loops_, [&](const auto &loop) { return loop.second.counter == variable; });
  }

  /// In the order that the schedule lays them out: common ones first, and those by size.
  std::vector<int> strandsIn(const Block &code) const {
    std::set<int> used;
    ir::forEachExpr(code, [&](const ir::Expr &expr) {
      if (expr.op == Op::Tap) used.insert(static_cast<int>(expr.value));
    });
    std::vector<int> numbers(used.begin(), used.end());
    std::ranges::sort(numbers, {}, [&](int number) {
      const Strand &strand = body_.strands[number];
      return std::pair(strand.axis == Strand::common ? -ir::sizeOf(strand.type) : 0, number);
    });
    return numbers;
  }

  bool storesOnlyToEnd(const Block &code) const {
    // Any other exit could skip the last one.
    if (!code.empty() && code.back().kind == Kind::Exit && ir::exitsFrom(code) == std::set{end_}) return true;
    return llvm::all_of(code, [&](const Stmt &stmt) {
      return !stmt.access && storesOnlyToEnd(stmt.body) && storesOnlyToEnd(stmt.other);
    });
  }

  /// A point past the interior repeats the nearest one's work, and needs no guard for as long as it sees the same.
  void placeGuards() {
    bool exact = !body_.active && body_.objects.empty();
    std::vector<std::int64_t> stores = storesIn(body_.closing);
    forEachPart(body_.parts, [&](const Part &part) {
      std::vector<Poly> needs;
      auto isSteady = [&](std::int64_t load) { return accesses_.isApartFrom(load, stores, needs) && needs.empty(); };
      exact &=
          storesIn(part.code).empty() && (&part == body_.parts.data() || llvm::all_of(loadsIn(part.code), isSteady));
    });
    forEachPart(body_.parts, [&](Part &part) {
      // Threads that only copy skip the sweeps, and so hold nothing of use after one.
      bool repeats = exact && (part.kind == Part::Kind::Sweep || &part == body_.parts.data());
      part.guarded = !repeats && isRisky(part.code);
      if (ir::exitsFrom(part.code).empty()) return;
      replaceExits(part.code, end_, {ir::assign(body_.active, ir::zero(ir::Type::Bool)), ir::exit(end_)});
      part.code = {ir::scope(end_, std::move(part.code))};
    });
  }

  /// A load that waited for a store or a branch of the point before it would add the memory's latency for each point.
  Block takeEarlyLoads(Block &code) {
    Block early;
    std::set<std::int64_t> certain = certainIn(code);
    std::map<std::int64_t, ExprRef> values;
    std::vector<std::int64_t> stores;
    for (const Stmt &stmt : code) {
      if (stmt.kind != Kind::Store) llvm::append_range(stores, storesIn(stmt));
      for (std::int64_t load : loadsIn(stmt)) {
        auto address = accesses_.addressOf(load);
        if (!address || !certain.contains(load) || values.contains(load) || !isUniform(address->offset) ||
            !accesses_.isApartFrom(load, stores, body_.bounds))
          continue;
        ir::Type type = accesses_[load].type;
        early.push_back(
            ir::assign(registerFor(*address, type), ir::load(type, accesses_.pointerTo(*address, type), {})));
        values[load] = ir::read(early.back().variable);
      }
      if (stmt.access) stores.push_back(stmt.access);
    }
    replaceLoads(code, values);
    return early;
  }

  Body finish() {
    body_.early = takeEarlyLoads(body_.closing);
    if (!ir::exitsFrom(body_.closing).empty()) body_.closing = {ir::scope(end_, std::move(body_.closing))};
    transform::removeDeadCode(body_.closing);
    body_.perPoint = transform::liveBefore(body_.closing);
    for (std::size_t known = -1; known != body_.perPoint.size();) {
      known = body_.perPoint.size();
      forEachPart(body_.parts,
                  [&](const Part &part) { body_.perPoint.merge(transform::liveBefore(part.code, body_.perPoint)); });
    }
    if (body_.active) body_.perPoint.insert(body_.active);
    std::erase_if(body_.perPoint, [&](ir::VariableRef variable) { return isCounter(variable); });
    return std::move(body_);
  }

  Accesses accesses_;
  Block code_;
  int rank_;
  /// How many of the source's loops have become axes.
  std::ptrdiff_t liftedLoops_ = 0;
  ir::Pool &pool_;
  Body body_;
  /// The label to which a point exits when it ends early.
  int end_ = 0;
  /// The counters of the loops around the one being staged, and that one's loads before any became a tap.
  std::vector<AtomRef> entered_;
  std::vector<std::int64_t> original_;
  /// By label, the loops that a block's points run together.
  std::map<int, Part> loops_;
};

} // namespace

Strand::Adjacent Strand::adjacent() const {
  if (axis == common) return Adjacent::Steps;
  auto points = address.strides[axis].constant(), steps = stride.constant();
  if (points && steps) return std::abs(*steps) < std::abs(*points) ? Adjacent::Steps : Adjacent::Points;
  auto isNear = [](std::optional<std::int64_t> bytes) { return bytes && std::abs(*bytes) <= maxCell; };
  return isNear(steps) ? Adjacent::Steps : isNear(points) ? Adjacent::Points : Adjacent::Unknown;
}

std::optional<Body> findSweeps(const Evaluation &evaluation, const Mapping &mapping, Algebra &algebra, ir::Pool &pool) {
  return Builder(evaluation, mapping, algebra, pool).sweeps();
}

std::optional<Body> findTransposition(const Evaluation &evaluation, const Mapping &mapping, Algebra &algebra,
                                      ir::Pool &pool) {
  return Builder(evaluation, mapping, algebra, pool).transposition();
}

} // namespace mapsc::staging
