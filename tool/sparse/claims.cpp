#include "sparse/claims.h"

#include "analysis/claims.h"

#include <llvm/ADT/STLExtras.h>

namespace mapsc::sparse {

using namespace analysis;
using Level = ir::Diagnostic::Level;

std::vector<ir::Diagnostic> checkClaims(const ir::Kernel &kernel, llvm::ArrayRef<Access> accesses) {
  auto isDirected = [](const Access &access) {
    return anyAtom(access.address, [](AtomRef atom) { return atom->kind == Atom::Kind::Opaque; });
  };
  bool hasLoop = false;
  ir::forEachStmt(kernel.body, [&](const ir::Stmt &stmt) { hasLoop |= stmt.kind == ir::Stmt::Kind::Loop; });

  std::vector<ir::Diagnostic> errors;
  for (const ir::Claims &claims : kernel.claims) {
    const std::optional<ir::Claim> &claim = claims.adjacency ? claims.adjacency : claims.traversal;
    // A window, a block or an irregular array has its own errors.
    if (!claim || claims.window || claims.irregular || claims.block || claims.permutation) continue;
    auto report = [&](const Access &access, const char *problem, const std::string &remedy, const std::string &fix,
                      bool appends) {
      const std::string name = claims.adjacency ? "'adjacency'" : "'traversal'";
      errors.push_back({Level::Error, access.location, "'" + claims.name + "' " + problem});
      errors.push_back({Level::Note, claim->location, name + " is declared here; " + remedy, fix, appends});
    };
    auto own = llvm::make_filter_range(accesses, [&](const Access &access) {
      return llvm::all_of(rootsOf(access.address), [&](AtomRef root) {
        return root && root->kind == Atom::Kind::Array && claimsOn(root, kernel) == &claims;
      });
    });
    if (own.empty() || claims.injective || claims.scatter || claims.reductive || claims.append) continue;
    if (auto store = llvm::find_if(own, [](const Access &access) { return access.stores; }); store != own.end()) {
      const std::string wanted = isDirected(*store) || store->update.isAtomic() ? "scatter" : "injective";
      report(*store, "is written, but a sparse structure is only read", "add '" + wanted + "'", ", maps::" + wanted,
             true);
    } else if (!hasLoop && llvm::none_of(accesses, isDirected) &&
               llvm::all_of(own, [](const Access &access) { return ir::isFloat(access.type); })) {
      report(*own.begin(), "is no part of a sparse structure: the kernel has no loop, and follows no index",
             "make it a window", "maps::window", false);
    }
  }
  return errors;
}

} // namespace mapsc::sparse
