#include "fuse/member.h"

#include "schedule/schedule.h"
#include "transform/simplify.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::fuse {

using namespace analysis;

namespace {

/// As in <maps/fuse/program.h>.
constexpr std::size_t maxArrays = 16, maxViews = 12;
constexpr std::int64_t widestCell = 32, farthestCells = 16;
/// The rows of all windows, which a lane holds in registers.
constexpr std::int64_t mostRows = 64;
/// Past these, arithmetic is the limit with or without fusion, and a pass would only be slow to compile.
constexpr int mostOperations = 600;
constexpr std::size_t mostAccesses = 400, mostPieces = 300, mostUnrolled = 32;

/// Whether it puts the point's own element of a view in the same place.
bool isCopy(const ir::Stmt &stmt) {
  return stmt.kind == ir::Stmt::Kind::Put && stmt.value->op == ir::Op::Tap &&
         ir::constantOf(stmt.value->operands[0]) == ir::constantOf(stmt.address->operands[0]) &&
         llvm::all_of(llvm::drop_begin(stmt.value->operands),
                      [](const ir::ExprRef &offset) { return ir::constantOf(offset) == 0; });
}

/// A tile can make such an atomic on its own copy of the cell.
bool isPlainSum(const ir::Stmt &atomic) {
  return atomic.update.kind == ir::Update::Kind::Add && !atomic.update.isUnordered() && !atomic.variable &&
         (atomic.value->type == ir::Type::F32 || atomic.value->type == ir::Type::F64);
}

} // namespace

Residence residenceOf(const ir::Block &code, llvm::ArrayRef<View> views, llvm::ArrayRef<Access> ordinary, int rank,
                      ir::Pool &pool) {
  Residence residence{.operations = schedule::operationsIn(code), .flat = rank == 1 && ordinary.empty()};
  for (const Access &access : ordinary) {
    if (access.stores) return {.obstacle = "it has a store that is not tiled"};
    residence.ordinary.merge(rootsOf(access.address));
  }
  if (schedule::isIndexed(code) || !llvm::all_of(views, std::mem_fn(&View::hasFixedReach)))
    return {.obstacle = "its window is not fixed"};
  std::int64_t rows = 0;
  for (const View &view : views) {
    if (view.cell > widestCell) return {.obstacle = "its cells are wider than 32 bytes"};
    std::int64_t far = farthestCells * view.cell;
    rows += view.reach[0].lo < -far || view.reach[0].hi > far + view.cell
                ? mostRows + 1
                : view.reach[1].size() + view.reach[2].size() - 1;
    residence.flat &= view.reach[0].lo >= 0 && view.reach[0].hi <= view.cell;
  }
  if (rows > mostRows || views.size() > maxViews) return {.obstacle = "its windows are too large for the registers"};
  if (residence.operations > mostOperations) return {.obstacle = "it is bound by arithmetic"};
  ir::forEachExpr(code, [&](const ir::Expr &expr) { residence.flat &= expr.op != ir::Op::Coordinate; });
  residence.copies =
      views.size() == 2 && views[0].cell == views[1].cell && views[1].dense && llvm::all_of(code, isCopy);
  if ((rank == 2 || residence.flat) && llvm::all_of(views, [](const View &view) { return view.cell <= 4; }))
    if (transform::BitSliced sliced = transform::bitSlice(code, views, pool); !sliced.refusal)
      residence.packed = std::move(sliced);
  return residence;
}

std::variant<Member, ir::Refusal> memberOf(const ir::Kernel &kernel, const Evaluation &everywhere,
                                           const Evaluation &point, const Mapping &mapping, Algebra &algebra) {
  auto refuse = [](const ir::Location &location, const char *reason) { return ir::Refusal{location, reason}; };
  const ir::Stmt *atomic = nullptr;
  ir::forEachStmt(kernel.body, [&](const ir::Stmt &stmt) {
    if (!atomic && stmt.update.isAtomic() && !isPlainSum(stmt)) atomic = &stmt;
  });
  if (atomic) return refuse(atomic->location, "overlapping tiles would repeat this atomic");
  if (algebra.arrays().size() > maxArrays) return refuse(kernel.location, "it has more than 16 arrays");
  if (everywhere.usesAddresses) return refuse(kernel.location, "it stores or compares the addresses of its arrays");
  if (everywhere.accesses.size() > mostAccesses) return refuse(kernel.location, "it makes too many accesses");
  // Straight code lets a lone warp overlap its accesses.
  const Evaluation &chosen = everywhere.accesses.size() <= mostUnrolled ? everywhere : point;
  Member member{.point = chosen.code,
                .accesses = static_cast<int>(everywhere.accesses.size()),
                .stores = static_cast<int>(llvm::count_if(everywhere.accesses, std::mem_fn(&Access::stores)))};
  transform::removeDeadCode(member.point);
  for (const Evaluation *evaluation : {&everywhere, &point})
    for (auto [index, access] : llvm::enumerate(evaluation->accesses)) {
      std::set<AtomRef> roots = rootsOf(access.address);
      AtomRef root = *roots.begin();
      if (roots.size() > 1) return refuse(access.location, "this access may be to either of two arrays");
      if (!root || (root->kind != Atom::Kind::Array && access.stores))
        return refuse(access.location, "this access is not to an array among its arguments");
      if (evaluation == &chosen && root->kind == Atom::Kind::Array) member.arrayOfAccess[index + 1] = root;
    }
  ir::VariableSet arrays;
  for (AtomRef array : algebra.arrays()) arrays.insert(array->variable);
  member.keepsBits =
      !point.accesses.empty() && transform::storesOnlyBits(point.code, arrays, ir::sizeOf(point.accesses.back().type));
  member.flow = flowOf(everywhere, mapping, algebra);
  if (member.flow.pieces.size() > mostPieces) return refuse(kernel.location, "its edge logic has too many cases");
  return member;
}

std::vector<Piece> piecesOfVersion(const Evaluation &everywhere, const Mapping &mapping, Algebra &algebra) {
  if (everywhere.accesses.size() > mostAccesses) return {};
  std::vector<Piece> pieces = flowOf(everywhere, mapping, algebra).pieces;
  if (pieces.size() > mostPieces) pieces.clear();
  return pieces;
}

} // namespace mapsc::fuse
