#include "fuse/flow.h"

#include "transform/simplify.h"
#include "transform/stage.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace mapsc::fuse {

using namespace analysis;
namespace {

/// Takes an access, or null for one to the thread's own memory or a constant.
using AccessTest = llvm::function_ref<bool(const Access *)>;

AtomRef arrayOf(const Access &access) {
  AtomRef root = *rootsOf(access.address).begin();
  return root && root->kind == Atom::Kind::Array ? root : nullptr;
}

/// The code that the stores `kept` need, and that decides where and whether the accesses `aimed` happen.
class Slicer {
public:
  Slicer(const Evaluation &evaluation, AccessTest kept, AccessTest aimed)
      : accesses_(evaluation.accesses), kept_(kept), aimed_(aimed), code_(slice(evaluation.code)) {
    transform::removeDeadCode(code_);
  }

  const ir::Block &code() const { return code_; }

private:
  const Access *numbered(std::int64_t number) const { return number ? &accesses_[number - 1] : nullptr; }
  static ir::Stmt keep(const ir::ExprRef &value) { return ir::store(ir::zero(ir::Type::Pointer), value, {}); }

  void aim(const ir::ExprRef &value, ir::Block &out) const {
    auto isAimed = [&](const ir::Expr &part) { return part.op == ir::Op::Load && aimed_(numbered(part.value)); };
    ir::forEachExpr(value, [&](const ir::Expr &part) {
      bool chooses = part.op == ir::Op::Select || part.op == ir::Op::And || part.op == ir::Op::Or;
      if (isAimed(part) || (chooses && llvm::any_of(llvm::drop_begin(part.operands),
                                                    [&](const ir::ExprRef &arm) { return ir::anyExpr(arm, isAimed); })))
        out.push_back(keep(part.operands[0]));
    });
  }

  ir::Block slice(const ir::Block &block) const {
    ir::Block out;
    for (ir::Stmt stmt : block) {
      for (const ir::ExprRef &value : {stmt.value, stmt.address})
        if (value) aim(value, out);
      stmt.body = slice(stmt.body);
      stmt.other = slice(stmt.other);
      if (stmt.kind == ir::Stmt::Kind::Store && aimed_(numbered(stmt.access))) out.push_back(keep(stmt.address));
      if (!stmt.access || kept_(numbered(stmt.access))) out.push_back(std::move(stmt));
    }
    return out;
  }

  llvm::ArrayRef<Access> accesses_;
  AccessTest kept_, aimed_;
  ir::Block code_;
};

bool never(const Access *) { return false; }

/// Drops the tests that every store is behind.
void dropGuards(ir::Block &block) {
  const auto stores = [](const ir::Stmt &stmt) {
    bool any = false;
    ir::forEachStmt(stmt, [&](const ir::Stmt &part) { any |= part.access != 0; });
    return any;
  };
  auto first = llvm::find_if(block, stores);
  if (first == block.end()) return;
  if (first->kind != ir::Stmt::Kind::Loop && first->other.empty() && std::none_of(first + 1, block.end(), stores)) {
    if (first->kind == ir::Stmt::Kind::If) first->value = ir::integer(ir::Type::Bool, 1);
    dropGuards(first->body);
  }
  for (ir::Stmt &stmt : llvm::make_range(block.begin(), first))
    if (stmt.kind == ir::Stmt::Kind::If && stmt.other.empty() && stmt.body.size() == 1 &&
        stmt.body[0].kind == ir::Stmt::Kind::Exit)
      stmt.body.clear();
}

bool ignoresPlace(const Evaluation &evaluation) {
  ir::Block code = evaluation.code;
  dropGuards(code);
  const ir::ExprRef nowhere = ir::zero(ir::Type::Pointer);
  ir::rewrite(code, [&](const ir::ExprRef &expr) {
    return expr->op == ir::Op::Load && expr->value ? ir::rebuild(expr, {nowhere}) : expr;
  });
  ir::editStmts(code, [&](ir::Stmt &stmt) {
    if (stmt.access) stmt.address = nowhere;
  });
  transform::removeDeadCode(code);
  bool ignores = llvm::none_of(evaluation.accesses, [](const Access &access) { return access.inLoop; });
  ir::forEachExpr(code, [&](const ir::Expr &expr) { ignores &= expr.op != ir::Op::Coordinate; });
  return ignores;
}

class Tracer {
public:
  Tracer(const Evaluation &evaluation, const Mapping &mapping, Algebra &algebra)
      : evaluation_(evaluation), accesses_(evaluation.accesses), mapping_(mapping), algebra_(algebra) {}

  Flow run() {
    std::vector<std::uint32_t> dependents(accesses_.size());
    for (const Access &access : accesses_)
      if (access.stores) bits_.try_emplace(access.address, 1U << bits_.size() % 32);
    for (std::size_t number = 0; number < std::min<std::size_t>(bits_.size(), 32); ++number) {
      std::uint32_t bit = 1U << number;
      auto isOwn = [&](const Access *store) { return bits_.at(store->address) == bit; };
      for (std::size_t index : transform::liveAccesses(Slicer(evaluation_, isOwn, never).code()))
        dependents[index] |= bit;
    }
    std::vector<Piece> pieces;
    int sites = 0;
    const auto add = [&](const Access &access, std::uint32_t stores) {
      for (const Touch &touch : piecesOf(access, mapping_, algebra_))
        pieces.emplace_back(plain(touch, stores)).site = sites;
      ++sites;
    };
    for (auto [access, stores] : llvm::zip(accesses_, dependents))
      if (!access.stores && stores) add(access, stores);
    for (const Access &access : withStoresJoined(accesses_, algebra_))
      if (access.stores) add(access, bits_.at(access.address));
    for (auto [access, stores] : llvm::zip(accesses_, dependents)) {
      if (access.update.isAtomic()) {
        Access load = access;
        load.stores = false;
        add(load, bits_.at(access.address));
      }
      auto own = bits_.find(access.address);
      if (AtomRef array = arrayOf(access); array && !access.stores && stores)
        flow_.arrays[array].cellwise &=
            !access.inLoop && bits_.size() <= 32 && own != bits_.end() && stores == own->second;
    }

    constexpr std::size_t mostApart = 100;
    flow_.ignoresPlace = pieces.size() <= mostApart && ignoresPlace(evaluation_);
    // With one piece for each access there is no edge logic, and so nothing to tell apart.
    const bool keepsApart = flow_.ignoresPlace && std::cmp_greater(pieces.size(), sites);
    for (Piece &piece : pieces) {
      if (!keepsApart) piece.site = 0;
      if (keepsApart || piece.kind != Touch::Kind::Read)
        flow_.pieces.push_back(std::move(piece));
      else
        addRead(std::move(piece));
    }
    describeArrays();
    return std::move(flow_);
  }

private:
  /// A loop's sweep is only bounded, not known, so it counts as anywhere.
  static Piece plain(const Touch &touch, std::uint32_t stores) {
    Piece piece{touch};
    piece.stores = stores;
    if (!std::exchange(piece.spreads, {}).empty()) piece.address.reset();
    return piece;
  }

  /// Joins a read with those that differ only by whole steps of the point.
  void addRead(Piece piece) {
    constexpr std::int64_t farthest = 64;
    piece.reached = piece.where;
    if (piece.address) {
      Strides strides;
      for (auto [stride, axis] : llvm::zip(strides, mapping_.axes))
        stride = piece.address->coefficientOf(axis.coordinate);
      Steps steps = stepsOf(*piece.address - coordinatePart(*piece.address), strides);
      for (auto [number, axis] : llvm::enumerate(mapping_.axes)) {
        std::int64_t step = steps.along[number].constantTerm(), cell = strides[0].constant().value_or(0);
        if (number == 0) step = cell ? llvm::divideFloorSigned(step, cell) : 0;
        if (std::abs(step) > farthest) continue;
        piece.lo[number] = piece.hi[number] = step;
        *piece.address += strides[number] * -step;
        for (Poly &bound : piece.reached) bound = bound.substitute(axis.coordinate, Poly(axis.coordinate) - step);
      }
    }
    std::vector<Poly> forms;
    forms.reserve(piece.where.size());
    for (const Poly &bound : piece.where) forms.push_back(bound.variablePart());
    auto [entry, added] =
        reads_.try_emplace({piece.array, piece.address, piece.bytes, piece.stores, forms}, flow_.pieces.size());
    if (added) return flow_.pieces.push_back(std::move(piece));
    Piece &joined = flow_.pieces[entry->second];
    joined.where = weakest(joined.where, piece.where);
    joined.reached = weakest(joined.reached, piece.reached);
    llvm::append_range(joined.provided, piece.provided);
    joined.provided = strongest(joined.provided);
    for (int axis = 0; axis < maxRank; ++axis) {
      joined.lo[axis] = std::min(joined.lo[axis], piece.lo[axis]);
      joined.hi[axis] = std::max(joined.hi[axis], piece.hi[axis]);
    }
  }

  void describeArrays() {
    std::map<AtomRef, std::set<Poly>> offsets;
    std::set<AtomRef> stored;
    for (const Access &access : accesses_)
      if (AtomRef array = arrayOf(access)) {
        offsets[array].insert(access.inLoop ? algebra_.opaque() : access.address - Poly(array));
        if (access.inLoop) offsets[array].insert(algebra_.opaque());
        if (access.stores) stored.insert(array);
        int &loads = flow_.arrays[array].loads;
        loads = access.stores || access.inLoop || loads < 0 ? -1 : loads + 1;
      }
    std::map<Poly, int> indices;
    for (AtomRef array : algebra_.arrays()) {
      const std::set<Poly> &own = offsets[array];
      ArrayFlow &flow = flow_.arrays[array];
      if (own.size() == 1) flow.index = indices.try_emplace(*own.begin(), indices.size()).first->second;
      auto isOwn = [&](const Access *access) { return access && arrayOf(*access) == array; };
      flow.aims = ir::mentionedIn(Slicer(evaluation_, never, isOwn).code());
      if (array->expr->op == ir::Op::Variable) flow.aims.erase(array->variable);
    }
    // A tile checks the accesses to what the kernel stores, so those are harmless on any path.
    auto mayFault = [&](const Access *access) {
      return !access || !stored.contains(arrayOf(*access)) || !affineAddress(access->address, mapping_);
    };
    for (std::size_t index : transform::liveAccesses(Slicer(evaluation_, never, mayFault).code()))
      if (AtomRef array = arrayOf(accesses_[index])) flow_.arrays[array].steers = true;
  }

  const Evaluation &evaluation_;
  llvm::ArrayRef<Access> accesses_;
  const Mapping &mapping_;
  Algebra &algebra_;
  Flow flow_;
  /// By a store's address.
  std::map<Poly, std::uint32_t> bits_;
  std::map<std::tuple<AtomRef, std::optional<Poly>, std::int64_t, std::uint32_t, std::vector<Poly>>, std::size_t>
      reads_;
};

} // namespace

Flow flowOf(const Evaluation &evaluation, const Mapping &mapping, Algebra &algebra) {
  return Tracer(evaluation, mapping, algebra).run();
}

} // namespace mapsc::fuse
