#include "staging/claims.h"

#include "analysis/claims.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::staging {

using namespace analysis;
using Level = ir::Diagnostic::Level;

namespace {

class Checker {
public:
  Checker(const ir::Kernel &kernel, const Mapping &mapping) : mapping_(mapping) {
    ir::forEachStmt(kernel.body, [&](const ir::Stmt &stmt) {
      if (stmt.kind != ir::Stmt::Kind::Loop) return;
      ir::forEachExpr(stmt, [&](const ir::Expr &expr) { looped_.insert(expr.location.begin); });
    });
  }

  void check(const ir::Claims &claims, llvm::ArrayRef<const Access *> own) {
    claims_ = &claims;
    const auto *store = llvm::find_if(own, [](const Access *access) { return access->stores; });
    // A window or an irregular array that is written has its own error.
    if (store != own.end() && !claims.injective && !claims.scatter && !claims.window && !claims.irregular)
      return report(**store, claims.block.has_value(),
                    std::string("is written, but a ") + (claims.block ? "block" : "permutation") + " is only read",
                    "add 'injective'", ", maps::injective", true);
    std::vector<const Access *> loads;
    std::ranges::copy_if(own, std::back_inserter(loads), [](const Access *access) { return !access->stores; });
    if (loads.empty() || claims.window || claims.irregular || mapping_.isOnePoint()) return;
    if (claims.block)
      checkBlock(loads);
    else
      checkPermutation(loads);
  }

  std::vector<ir::Diagnostic> errors;

private:
  /// The first axis along which an address stays where it is; nothing if it moves along all, or may.
  std::optional<int> stillAxisOf(const Access &load) const {
    auto address = affineAddress(load.address, mapping_);
    for (int axis = 0; address && axis < mapping_.rank(); ++axis)
      if (address->strides[axis] == 0) return axis;
    return std::nullopt;
  }

  /// Several loads may be a loop that the user has unrolled.
  void checkBlock(llvm::ArrayRef<const Access *> loads) {
    const Access &load = *loads[0];
    if (loads.size() > 1 || looped_.contains(load.location.begin) || stillAxisOf(load)) return;
    if (hasKind(load.address, Atom::Kind::Opaque))
      return report(load, true, "is read at one place that data chooses, and no loop sweeps it", "make it 'irregular'",
                    "maps::irregular");
    auto address = affineAddress(load.address, mapping_);
    if (address && address->strides[0] == ir::sizeOf(load.type) && !claims_->injective)
      report(load, true, "is read at one place for each point, and no loop sweeps it", "make it a window",
             "maps::window(0)");
  }

  void checkPermutation(llvm::ArrayRef<const Access *> loads) {
    for (const Access *load : loads)
      if (auto axis = stillAxisOf(*load); axis && load->path.empty())
        return report(*load, false,
                      std::string("is read here by every point along ") + "xyz"[*axis] +
                          ", but a permutation reads each element once",
                      "make it a block", "maps::block");
  }

  void report(const Access &access, bool isBlock, const std::string &problem, const char *remedy, const char *fix,
              bool appends = false) {
    std::string name = isBlock ? "block" : "permutation";
    errors.push_back({Level::Error, access.location, "'" + claims_->name + "' " + problem});
    errors.push_back({Level::Note, (isBlock ? claims_->block : claims_->permutation).value_or(ir::Claim()).location,
                      "'" + name + "' is declared here; " + remedy, fix, appends});
  }

  const Mapping &mapping_;
  const ir::Claims *claims_ = nullptr;
  /// Where the expressions inside the source's loops begin.
  std::set<std::uint64_t> looped_;
};

} // namespace

std::vector<ir::Diagnostic> checkClaims(const ir::Kernel &kernel, llvm::ArrayRef<Access> interior,
                                        const Mapping &mapping) {
  Checker checker(kernel, mapping);
  for (const ir::Claims &claims : kernel.claims) {
    if (!claims.block && !claims.permutation) continue;
    std::vector<const Access *> own;
    for (const Access &access : interior)
      if (llvm::all_of(rootsOf(access.address), [&](AtomRef root) {
            return root && root->kind == Atom::Kind::Array && claimsOn(root, kernel) == &claims;
          }))
        own.push_back(&access);
    checker.check(claims, own);
  }
  return std::move(checker.errors);
}

std::optional<ir::Refusal> missedSweep(const ir::Kernel &kernel, llvm::ArrayRef<Access> interior) {
  for (const Access &load : interior) {
    if (load.stores || !load.inLoop || !isClaimed(load, kernel, &ir::Claims::block)) continue;
    if (ir::firstAtomic(kernel.body)) return {{load.location, "beside atomics, a block is not staged"}};
    std::vector<AtomRef> atoms = load.address.atoms();
    auto isUneven = [](AtomRef atom) {
      return atom->kind == Atom::Kind::Counter && !(atom->bounded && isUniform(atom->a));
    };
    auto mayChange = [&](const Access &store) {
      return store.stores && store.inLoop && rootsOf(store.address) == rootsOf(load.address);
    };
    if (llvm::any_of(atoms, isUneven))
      return {{load.location, "the loop around this load has no count that is known, and the same for every point"}};
    if (llvm::any_of(interior, mayChange))
      return {{load.location, "the loop around this load may store to what it sweeps"}};
    if (!isAffine(load.address - Poly(*rootsOf(load.address).begin())))
      return {{load.location, "the address of this load does not move by the same distance at each step and point"}};
    if (hasKind(load.address, Atom::Kind::Counter))
      return {{load.location,
               "the loop around this load can end early, is one of several that data chooses between, or sweeps "
               "more than shared memory holds"}};
  }
  return std::nullopt;
}

std::optional<ir::Refusal> missedTransposition(const ir::Kernel &kernel, llvm::ArrayRef<Access> ordinary,
                                               const Mapping &mapping) {
  for (const Access &load : ordinary)
    if (Poly stride = load.address.coefficientOf(mapping.axes[0].coordinate);
        !load.stores && isClaimed(load, kernel, &ir::Claims::permutation) && mapping.rank() > 1 &&
        std::abs(stride.constant().value_or(INT64_MAX)) > maxCell)
      return {{load.location, "this load leaps along x, and moves to the next element along neither y nor z"}};
  return std::nullopt;
}

} // namespace mapsc::staging
