#include "analysis/evaluator.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/SaveAndRestore.h>

namespace mapsc::analysis {

using ir::Block;
using ir::Stmt;

namespace {

bool isTracked(ir::Type type) { return ir::isInteger(type) || type == ir::Type::Pointer; }

std::size_t commonPrefix(llvm::ArrayRef<Cond> a, llvm::ArrayRef<Cond> b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

} // namespace

std::set<AtomRef> rootsOf(const Poly &address) {
  std::set<AtomRef> roots, seen;
  std::vector<const Poly *> pending = {&address};
  auto pointsSomewhere = [](AtomRef atom) { return atom->type == ir::Type::Pointer; };
  while (!pending.empty()) {
    std::vector<AtomRef> atoms = pending.back()->atoms();
    pending.pop_back();
    auto root = llvm::find_if(atoms, pointsSomewhere);
    if (root == atoms.end() || (*root)->kind != Atom::Kind::Select)
      roots.insert(root == atoms.end() ? nullptr : *root);
    else if (seen.insert(*root).second)
      pending.insert(pending.end(), {&(*root)->a, &(*root)->b});
  }
  return roots;
}

std::vector<Cond> joinPaths(llvm::ArrayRef<Cond> a, llvm::ArrayRef<Cond> b, Algebra &algebra) {
  std::size_t shared = commonPrefix(a, b);
  std::vector<Cond> path = a.take_front(shared).vec();
  Cond either = algebra.any({algebra.all(a.drop_front(shared)), algebra.all(b.drop_front(shared))});
  if (either != algebra.always()) path.push_back(either);
  return path;
}

std::vector<Cond> guardsOfAllStores(llvm::ArrayRef<Access> accesses, Algebra &algebra) {
  std::optional<std::vector<Cond>> common;
  for (const Access &access : accesses) {
    if (!access.stores) continue;
    std::vector<Cond> own = conjunctsOf(algebra.all(access.path));
    if (common) llvm::erase_if(own, [&](Cond guard) { return !llvm::is_contained(*common, guard); });
    common = std::move(own);
  }
  return common.value_or(std::vector<Cond>());
}

Evaluator::Evaluator(Algebra &algebra, ir::Pool &pool, const EvaluateOptions &options)
    : algebra_(algebra), pool_(pool), options_(options) {
  if (options.interior) interior_.emplace(*options.interior, algebra);
}

void Evaluator::merge(State other) {
  if (!other.reachable) return;
  if (!state_.reachable) {
    state_ = std::move(other);
    return;
  }
  Cond theirs = algebra_.all(llvm::ArrayRef(other.path).drop_front(commonPrefix(other.path, state_.path)));
  std::erase_if(state_.values, [&](const auto &entry) { return !other.values.contains(entry.first); });
  for (auto &[slot, poly] : state_.values) poly = algebra_.select(theirs, other.values.at(slot), poly);
  state_.path = joinPaths(other.path, state_.path, algebra_);
}

void Evaluator::land(int label) {
  // Last to first, so that each join meets the complement of the condition before it.
  if (auto waiting = exits_.extract(label))
    for (State &state : llvm::reverse(waiting.mapped())) merge(std::move(state));
}

Block Evaluator::scoped(int label, llvm::function_ref<void(Block &)> fill) {
  int fresh = labels_[label] = pool_.newLabel();
  Block block;
  fill(block);
  if (!exits_.contains(label)) return block;
  land(label);
  return {ir::scope(fresh, std::move(block))};
}

void Evaluator::store(const Stmt &stmt, Block &out) {
  Value stored = value(stmt.value), address = value(stmt.address);
  ir::Type type = stmt.value->type;
  std::optional<Slot> slot = slotAt(address.poly, type);
  std::set<AtomRef> roots = rootsOf(address.poly);
  std::erase_if(state_.values, [&](const auto &entry) {
    const Slot &known = entry.first;
    if (known.variable->storage != ir::Storage::Local) return false;
    if (slot)
      return known.variable == slot->variable && known.offset < slot->offset + ir::sizeOf(type) &&
             slot->offset < known.offset + ir::sizeOf(known.type);
    return llvm::any_of(roots, [&](AtomRef root) { return !root || root->variable == known.variable; });
  });
  if (slot && isTracked(type)) state_.values[*slot] = stored.poly;
  out.push_back(ir::store(address.code, stored.code, stmt.location));
  out.back().access = record(true, type, address, stmt.location);
  out.back().update = stmt.update;
  out.back().variable = stmt.variable;
  if (out.back().access) result_.accesses.back().update = stmt.update;
  if (stmt.variable && isTracked(type)) state_.values[{stmt.variable, 0, type}] = anything(type);
  result_.usesAddresses |= type == ir::Type::Pointer && out.back().access;
}

void Evaluator::branch(const Stmt &stmt, Block &out) {
  if (stmt.endsLoop >= 0) {
    if (!interior_)
      result_.loopTests.push_back(
          {stmt.endsLoop, result_.code.size(), algebra_.equal(value(stmt.value).poly, 0), stmt.sparesFirst});
    return;
  }
  Value test = value(stmt.value);
  Cond holds = decide(algebra_.truth(test.poly));
  if (holds == algebra_.always() || holds == algebra_.never())
    return execute(holds == algebra_.always() ? stmt.body : stmt.other, out);
  Stmt result = ir::branch(test.code, {});
  State other = state_;
  state_.path.push_back(holds);
  execute(stmt.body, result.body);
  std::swap(state_, other);
  state_.path.push_back(algebra_.negate(holds));
  execute(stmt.other, result.other);
  merge(std::move(other));
  out.push_back(std::move(result));
}

/// Whether a part of a loop's test is known, and so may end the loop after a known number of iterations.
bool Evaluator::hasConstantPart(const ir::ExprRef &test) {
  if (test->op == ir::Op::And) return hasConstantPart(test->operands[0]) || hasConstantPart(test->operands[1]);
  if (ir::anyExpr(test, [](const ir::Expr &part) { return part.op == ir::Op::Load; })) return false;
  llvm::SaveAndRestore assumed(result_.assumed);
  return ir::constantOf(value(test).code).has_value();
}

bool Evaluator::unroll(const Stmt &loop, Block &out) {
  if (rolled_.contains(loop.label)) return false;
  const UnrollLimits &limits = options_.unroll;
  State entry = state_;
  auto exits = exits_;
  auto assumed = result_.assumed;
  std::size_t first = result_.accesses.size();
  std::int64_t statements = statements_;
  bool complete = false;
  Block code = scoped(loop.label, [&](Block &block) {
    for (int iteration = 0;; ++iteration) {
      auto continues = state_.reachable ? ir::constantOf(value(loop.value).code) : 0;
      if (!continues && hasConstantPart(loop.value)) {
        branch(ir::branch(ir::make(ir::Op::Not, ir::Type::Bool, {loop.value}), {ir::exit(loop.label)}), block);
        continues = 1;
      }
      auto made = llvm::ArrayRef(result_.accesses).drop_front(first);
      bool plain = made.empty() || llvm::any_of(made, [](const Access &access) { return access.stores; });
      bool large = std::cmp_greater(made.size(), limits.accesses) || statements_ - statements > limits.statements;
      if (large && plain && !made.empty()) tooLarge_.insert(loop.label);
      if (!continues || large) return;
      complete = *continues == 0;
      if (complete || iteration >= (plain ? std::min(limits.plainIterations, limits.iterations) : limits.iterations))
        return;
      execute(loop.body, block);
      execute(loop.other, block);
    }
  });
  if (complete) {
    std::ranges::move(code, std::back_inserter(out));
    return true;
  }
  state_ = std::move(entry);
  exits_ = std::move(exits);
  result_.assumed = std::move(assumed);
  result_.accesses.resize(first);
  statements_ = statements;
  rolled_.insert(loop.label);
  return false;
}

/// A loop that stores must be unrolled for its stores to be tiled, so the loops inside it give way first.
bool Evaluator::unrollAroundLoops(const Stmt &loop, Block &out) {
  if (!tooLarge_.erase(loop.label)) return false;
  std::set<int> before = rolled_, inside;
  ir::forEachStmt(loop.body, [&](const Stmt &inner) {
    if (inner.kind != Stmt::Kind::Loop || inside.contains(inner.label)) return;
    rolled_.insert(inner.label);
    ir::forEachStmt(inner.body, [&](const Stmt &deeper) { inside.insert(deeper.label); });
  });
  if (rolled_ == before) return false;
  rolled_.erase(loop.label);
  if (unroll(loop, out)) return true;
  tooLarge_.erase(loop.label);
  rolled_ = std::move(before);
  return false;
}

/// Drops what is known of everything that `loop` may change.
void Evaluator::forget(const Stmt &loop, State &state) {
  ir::VariableSet changed = ir::assignedIn(loop);
  bool throughPointer = false;
  ir::forEachStmt(loop, [&](const Stmt &stmt) {
    if (stmt.kind != Stmt::Kind::Store) return;
    const ir::Expr *root = ir::rootOf(stmt.address).pointer;
    if (root->op == ir::Op::Address)
      changed.insert(root->variable);
    else
      throughPointer |= root->op != ir::Op::Variable || root->variable->storage != ir::Storage::Parameter;
  });
  std::erase_if(state.values, [&](const auto &entry) {
    ir::VariableRef variable = entry.first.variable;
    return changed.contains(variable) || (throughPointer && variable->storage == ir::Storage::Local);
  });
}

/// The registers to which each iteration adds the same amount, found by running one iteration from unknown values.
std::map<Evaluator::Slot, Poly> Evaluator::findInductions(const Stmt &loop) {
  llvm::SaveAndRestore state(state_);
  llvm::SaveAndRestore exits(exits_);
  llvm::SaveAndRestore assumed(result_.assumed);
  llvm::SaveAndRestore statements(statements_);
  std::size_t accesses = result_.accesses.size();
  std::map<Slot, Poly> before = state_.values, steps;
  forget(loop, state_);
  int firstVarying = algebra_.carried().atom()->number;
  for (auto &[slot, poly] : before)
    if (slot.variable->storage == ir::Storage::Register && !state_.values.contains(slot))
      steps[slot] = state_.values[slot] = algebra_.carried();
  Block ignored;
  execute(loop.body, ignored);
  execute(loop.other, ignored);
  result_.accesses.resize(accesses);
  std::map<Slot, Poly> invariant;
  for (const auto &[slot, start] : steps) {
    auto end = state_.values.find(slot);
    if (!state_.reachable || end == state_.values.end()) continue;
    Poly step = end->second - start;
    auto isOld = [&](AtomRef atom) { return atom->number < firstVarying || atom->uniform; };
    if (ir::sizeOf(slot.type) >= 4 && llvm::all_of(step.atoms(), isOld)) invariant.emplace(slot, step);
  }
  return invariant;
}

/// Finds the last value of a loop's counter from its test, whose accesses start at `firstAccess`. Returns whether the
/// loop is sure to go that far.
bool Evaluator::bound(Atom &counter, Cond test, std::size_t firstAccess) {
  auto changes = [&](AtomRef atom) {
    return atom == &counter || (atom->kind == Atom::Kind::Opaque && atom->number > counter.number);
  };
  std::vector<Cond> parts = conjunctsOf(test);
  std::vector<std::pair<Poly, Cond>> lasts;
  for (Cond part : parts) {
    // A rising counter that has wrapped from below zero only ends the loop sooner.
    Poly room = algebra_.slack(part);
    for (AtomRef atom : room.atoms())
      if (atom->likely && atom->b.atom() && atom->a.mentions(&counter) && room.coefficientOf(atom).sign() < 0)
        room = room.substitute(atom, atom->a);
    room = resolve(room);
    Poly step = -room.coefficientOf(&counter), rest = room.substitute(&counter, 0);
    bool known = step.constant() || (mapping_ && mapping_->ofBlocks && isUniform(step));
    if (!known || algebra_.range(step).lo < 1 || anyAtom(rest, changes)) continue;
    lasts.emplace_back(
        step == 1 ? rest : algebra_.select(algebra_.notNegative(rest), algebra_.quotient(rest, step), -1), part);
  }
  if (lasts.empty()) return false;
  if (auto same = llvm::find_if(lasts, [](const auto &last) { return isUniform(last.first); }); same != lasts.end())
    std::swap(lasts[0], *same);
  // What the test loads before it looks at the counter is loaded once more than the body runs.
  bool overruns = llvm::any_of(llvm::drop_begin(result_.accesses, firstAccess), [&](const Access &access) {
    return !llvm::is_contained(conjunctsOf(algebra_.all(access.path)), lasts[0].second);
  });
  counter.bounded = true;
  counter.a = overruns ? algebra_.select(algebra_.notNegative(lasts[0].first), lasts[0].first + 1, 0) : lasts[0].first;
  if (auto last = counter.a.constant()) counter.range.hi = static_cast<double>(std::max<std::int64_t>(*last, 0) + 1);
  return !overruns && lasts.size() == parts.size() && llvm::all_of(lasts, [&](const auto &last) {
    return resolve(algebra_.slack(last.second)).mentions(&counter) &&
           decide(algebra_.notNegative(last.first - counter.a)) == algebra_.always();
  });
}

void Evaluator::roll(const Stmt &loop, Block &out) {
  llvm::SaveAndRestore depth(rolledDepth_, rolledDepth_ + 1);
  Stmt result{.kind = Stmt::Kind::Loop, .unroll = loop.unroll, .loopDepth = loop.loopDepth, .location = loop.location};
  result.label = labels_[loop.label] = pool_.newLabel();
  std::map<Slot, Poly> steps = findInductions(loop);
  State entry = state_;
  ir::Variable &count = pool_.addRegister("step", ir::Type::I32);
  Atom &counter = algebra_.counter(&count);
  auto advance = [&](const Poly &iterations) {
    state_ = entry;
    forget(loop, state_);
    for (const auto &[slot, step] : steps) state_.values[slot] = entry.values.at(slot) + step * iterations;
  };
  advance(Poly(&counter));

  std::size_t firstAccess = result_.accesses.size();
  Value test = value(loop.value);
  result.value = test.code;
  bool counted = bound(counter, algebra_.truth(test.poly), firstAccess);
  // The same count for every point lets several points share the loop.
  if (interior_ && counted && isAffine(counter.a) && coordinatePart(counter.a) == 0 && isComputable(counter.a))
    result.value = ir::make(ir::Op::LessEqual, ir::Type::Bool, {ir::read(&count), toExpr(counter.a, ir::Type::I32)});

  std::set<int> leaves = ir::exitsFrom(loop.body);
  leaves.merge(ir::exitsFrom(loop.other));
  std::map<int, std::size_t> waiting;
  for (int label : leaves) waiting[label] = exits_.contains(label) ? exits_[label].size() : 0;
  state_.path.push_back(unknown());
  execute(loop.body, result.body);
  execute(loop.other, result.other);
  result.other.push_back(
      ir::assign(&count, ir::make(ir::Op::Add, ir::Type::I32, {ir::read(&count), ir::integer(ir::Type::I32, 1)})));
  out.push_back(ir::assign(&count, ir::zero(ir::Type::I32)));
  out.push_back(std::move(result));

  advance(algebra_.select(algebra_.notNegative(counter.a), counter.a + 1, 0));
  if (!counted || !leaves.empty()) forget(loop, state_);
  exits_.erase(loop.label);
  // Which iteration left for an outer label, if any did, is not known.
  for (auto [label, earlier] : waiting) {
    if (!exits_.contains(label) || exits_[label].size() == earlier) continue;
    exits_[label].resize(earlier);
    Cond left = unknown();
    exits_[label].emplace_back(state_).path.push_back(left);
    state_.path.push_back(algebra_.negate(left));
  }
}

void Evaluator::execute(const Block &block, Block &out) {
  for (const Stmt &stmt : block) {
    if (!state_.reachable) return;
    ++statements_;
    switch (stmt.kind) {
    case Stmt::Kind::Meet:
      out.emplace_back(stmt).value = value(stmt.value).code;
      if (stmt.variable) state_.values.erase({stmt.variable, 0, stmt.variable->type});
      dataSinceStore_.clear();
      break;
    case Stmt::Kind::Assign: {
      Value assigned = value(stmt.value);
      if (isTracked(stmt.variable->type)) state_.values[{stmt.variable, 0, stmt.variable->type}] = assigned.poly;
      out.push_back(ir::assign(stmt.variable, assigned.code));
      break;
    }
    case Stmt::Kind::Store:
    case Stmt::Kind::Put: store(stmt, out); break;
    case Stmt::Kind::If: branch(stmt, out); break;
    case Stmt::Kind::Loop:
      dataSinceStore_.clear();
      if (!unroll(stmt, out) && !unrollAroundLoops(stmt, out)) roll(stmt, out);
      break;
    case Stmt::Kind::Scope:
      std::ranges::move(scoped(stmt.label, [&](Block &inner) { execute(stmt.body, inner); }), std::back_inserter(out));
      break;
    case Stmt::Kind::Exit:
      out.push_back(ir::exit(labels_.at(stmt.label)));
      exits_[stmt.label].push_back(state_);
      state_.reachable = false;
      break;
    }
  }
}

Evaluation Evaluator::run(const Block &body, const Mapping &mapping) {
  mapping_ = &mapping;
  for (const Phase &phase : mapping.phases) {
    // What the guards imply must not decide the guards themselves.
    phase_ = nullptr;
    llvm::SmallVector<Cond> guards;
    for (const Poly &guard : phase.guards) guards.push_back(decide(algebra_.notNegative(guard)));
    phase_ = &phase;
    state_ = {};
    Cond exists = algebra_.all(guards);
    if (exists != algebra_.always()) state_.path.push_back(exists);
    Block code;
    execute(body, code);
    result_.code.push_back(ir::branch(toExpr(exists), std::move(code)));
  }
  return std::move(result_);
}

Evaluation Evaluator::run(const Block &body) {
  execute(body, result_.code);
  return std::move(result_);
}

Poly Evaluator::run(const ir::Argument &argument) {
  execute(argument.setup, result_.code);
  return value(argument.value).poly;
}

Evaluation evaluate(const Block &body, const Mapping &mapping, Algebra &algebra, ir::Pool &pool,
                    const EvaluateOptions &options) {
  return Evaluator(algebra, pool, options).run(body, mapping);
}

Block unrolled(const Block &body, ir::Pool &pool) {
  Algebra algebra;
  EvaluateOptions options;
  return Evaluator(algebra, pool, options).run(body).code;
}

std::vector<Access> accessesOf(const Block &body, Algebra &algebra, ir::Pool &pool) {
  EvaluateOptions options;
  return Evaluator(algebra, pool, options).run(body).accesses;
}

Poly evaluate(const ir::Argument &argument, Algebra &algebra, ir::Pool &pool) {
  EvaluateOptions options;
  return Evaluator(algebra, pool, options).run(argument);
}

} // namespace mapsc::analysis
