// What staging asks of an evaluated body's accesses.
#pragma once

#include "staging/body.h"

namespace mapsc::staging {

/// An access is known by its number in the code, which is one more than its index in the evaluation.
class Accesses {
public:
  Accesses(const analysis::Evaluation &evaluation, const analysis::Mapping &mapping, analysis::Algebra &algebra);

  const analysis::Access &operator[](std::int64_t number) const { return accesses_[number - 1]; }
  /// Nothing unless it is an affine place in one array, of a type that can be staged.
  std::optional<analysis::Address> addressOf(std::int64_t number) const;
  /// The same for what is left without `jump`, which gets the terms in quotients that do not move along x. The
  /// launcher must test `bounds`.
  std::optional<analysis::Address> addressOf(std::int64_t number, analysis::Poly &jump,
                                             std::vector<analysis::Poly> &bounds) const;
  ir::ExprRef pointerTo(const analysis::Address &address, ir::Type type) const;
  /// Nothing where a loop in the address has no known end.
  std::optional<Unguarded> unguarded(const analysis::Address &address, ir::Type type) const;

  /// Whether one point's two accesses can never share a byte, in any iterations. The launcher keeps arrays apart, and
  /// must test what this adds to `bounds`.
  bool areApart(std::int64_t a, std::int64_t b, std::vector<analysis::Poly> &bounds) const;
  bool isApartFrom(std::int64_t number, llvm::ArrayRef<std::int64_t> others, std::vector<analysis::Poly> &bounds) const;

  /// The counter of a loop that every point runs to the same end; else null.
  analysis::AtomRef counterOf(const ir::Stmt &loop) const;

private:
  analysis::Poly linear(const analysis::Poly &address) const;

  std::vector<analysis::Access> accesses_;
  const analysis::Mapping &mapping_;
  analysis::Algebra &algebra_;
  std::map<ir::VariableRef, analysis::AtomRef> counters_;
};

std::vector<std::int64_t> loadsIn(llvm::ArrayRef<ir::Stmt> code);
std::vector<std::int64_t> storesIn(llvm::ArrayRef<ir::Stmt> code);
/// The accesses that every run of `code` makes.
std::set<std::int64_t> certainIn(llvm::ArrayRef<ir::Stmt> code);
/// Puts values in place of the loads with these numbers.
void replaceLoads(ir::Block &code, const std::map<std::int64_t, ir::ExprRef> &values);

} // namespace mapsc::staging
