#include "analysis/totals.h"

#include "analysis/address.h"
#include "analysis/bounds.h"
#include "analysis/claims.h"
#include "ir/print.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::analysis {

using Kind = ir::Update::Kind;
using Level = ir::Diagnostic::Level;
using Shape = Total::Shape;

namespace {

/// As in <maps/reduce/place.h>.
constexpr std::size_t maxTotals = 16, maxArrays = 64;
/// Each scalar takes registers; more in one array are bins.
constexpr std::size_t maxScalars = 8;
constexpr std::int64_t residentBytes = 16 << 10, mostProvedBins = 1 << 16;

/// An access, with the statement that makes it if it stores.
struct Use {
  const Access *access;
  ir::Stmt *stmt;
};

/// The host has it without asking the device.
bool isKnownAtLaunch(const Poly &value) {
  return isUniform(value) && isComputable(value) && !anyAtom(value, [](AtomRef atom) {
           return atom->variable && atom->variable->storage == ir::Storage::Constant;
         });
}

/// A float maximum is often spelt as a signed maximum for positive values and an unsigned minimum for the others.
bool goTogether(const Access &a, const Access &b) {
  auto isExtreme = [](const Access &access) {
    return access.update.kind == Kind::Min || access.update.kind == Kind::Max;
  };
  return a.update.kind == b.update.kind || (isExtreme(a) && isExtreme(b) && a.type != b.type);
}

/// Whether a thread's own order of two updates to `array` could show.
bool mustKeepOrder(const Access &a, const Access &b, AtomRef array) {
  Poly moving =
      (a.address - Poly(array)).filter([](const Monomial &term, std::int64_t) { return !isUniform(Poly(term, 1)); });
  return !goTogether(a, b) &&
         !areDifferentMembers(b.address - a.address, moving, ir::sizeOf(a.type), ir::sizeOf(b.type));
}

class Finder {
public:
  Finder(ir::Kernel &kernel, Algebra &algebra) : kernel_(kernel), algebra_(algebra), bounds_(kernel.body) {}

  Totals run() {
    // Meanwhile the number leads from an access back to its statement.
    std::vector<ir::Stmt *> stores;
    ir::editStmts(kernel_.body, [&](ir::Stmt &stmt) {
      if (stmt.kind != ir::Stmt::Kind::Store) return;
      stmt.update.total = static_cast<int>(stores.size());
      stores.push_back(&stmt);
    });
    accesses_ = accessesOf(kernel_.body, algebra_, kernel_.pool);
    for (ir::Stmt *stmt : stores) stmt->update.total = -1;
    for (const Access &access : accesses_)
      for (AtomRef root : rootsOf(access.address)) {
        ir::Stmt *stmt = access.stores ? stores[access.update.total] : nullptr;
        uses_[root].push_back({&access, stmt});
        if (stmt) rootsOf_[stmt].insert(root);
      }
    if (algebra_.arrays().size() > maxArrays) return {};

    for (AtomRef array : algebra_.arrays()) examine(array);
    findSlots();
    for (AtomRef array : algebra_.arrays())
      if (!result_.holds(array)) examineList(array);
    return std::move(result_);
  }

private:
  const ir::Claims &claimsFor(AtomRef array) const {
    static const ir::Claims none;
    const ir::Claims *claims = claimsOn(array, kernel_);
    return claims ? *claims : none;
  }

  void report(const Access &access, std::string message, const ir::Claim &claim, const char *remedy) {
    result_.errors.push_back({Level::Error, access.location, std::move(message)});
    result_.errors.push_back({Level::Note, claim.location, std::string(remedy), "maps::scatter"});
  }

  bool breaksReductive(AtomRef array) {
    const ir::Claims &claims = claimsFor(array);
    if (!claims.reductive || claims.injective || claims.scatter) return false;
    auto fail = [&](const Access &access, const std::string &problem) {
      report(access, "'" + claims.name + "' " + problem, *claims.reductive,
             "'reductive' is declared here; use 'scatter'");
      return true;
    };
    for (auto [access, stmt] : uses_[array]) {
      if (!stmt || rootsOf_[stmt].size() > 1) continue;
      if (!access->update.isAtomic() || access->update.kind == Kind::Exchange)
        return fail(*access, "is overwritten, but a reductive array is only updated by commutative atomics");
      for (const Use &other : uses_[array])
        if (other.access < access && other.access->update.isAtomic() && other.access->address == access->address &&
            !goTogether(*access, *other.access))
          return fail(*access, llvm::formatv("is updated by both {0} and {1}, which do not commute",
                                             ir::spell(other.access->update.kind), ir::spell(access->update.kind)));
    }
    return exceedsCount(array, claims);
  }

  bool exceedsCount(AtomRef array, const ir::Claims &claims) {
    if (claims.reductive->arguments.empty()) return false;
    const ir::Argument &argument = claims.reductive->arguments[0];
    auto count = evaluate(argument, algebra_, kernel_.pool).constant();
    for (const Use &use : uses_[array]) {
      std::int64_t bin = (use.access->address - Poly(array)).constant().value_or(0) / claims.elementBytes;
      if (!count || bin < *count) continue;
      result_.errors.push_back(
          {Level::Error, use.access->location,
           llvm::formatv("element {0} of '{1}' is updated, outside its {2} bins", bin, claims.name, *count)});
      result_.errors.push_back(
          {Level::Note, argument.location, "the count is declared here; raise it", std::to_string(bin + 1)});
      return true;
    }
    return false;
  }

  /// Why a use keeps its array's atomics from being gathered, or null.
  const char *obstacleIn(const Use &use, bool counts) {
    const Access &access = *use.access;
    if (!access.update.isAtomic()) return access.stores ? "it is also stored to here" : "it is read here";
    if (rootsOf_[use.stmt].size() > 1) return "this atomic may be to another array";
    if (access.update.kind == Kind::CompareAndSwap)
      return "this compare-and-swap is no minimum or maximum that mapsc can prove";
    if (access.update.kind > Kind::Xor) return "the order of these atomics matters";
    if (!ir::isInteger(access.type) && !ir::isFloat(access.type)) return "its values have half precision";
    if (!counts) return use.stmt->variable ? "the result of this atomic is used" : nullptr;
    if (access.update.kind != Kind::Add || !ir::isInteger(access.type)) return "this atomic adds no integer";
    return nullptr;
  }

  void examine(AtomRef array) {
    const ir::Claims &claims = claimsFor(array);
    llvm::ArrayRef<Use> uses = uses_[array];
    bool claimed = claims.reductive || claims.append;
    if (breaksReductive(array) || (!claimed && claims.injective) ||
        llvm::none_of(uses, [](const Use &use) { return use.access->update.isAtomic(); }))
      return;
    auto leave = [&](const Use &use, const char *reason) {
      if (claimed && !result_.shortfall) result_.shortfall = {use.access->location, reason};
    };
    bool counts =
        !claims.reductive && llvm::any_of(uses, [](const Use &use) { return use.stmt && use.stmt->variable; });
    for (const Use &use : llvm::reverse(uses))
      if (const char *obstacle = obstacleIn(use, counts)) return leave(use, obstacle);
    for (const Use &use : llvm::reverse(uses))
      if (llvm::any_of(uses, [&](const Use &other) { return mustKeepOrder(*other.access, *use.access, array); }))
        return leave(use, "an atomic of another kind may update the same element");

    std::vector<Total> totals;
    std::map<ir::Stmt *, std::size_t> numbers;
    for (const Use &use : uses) {
      Total total = totalFor(array, use);
      if (counts && total.shape != Shape::Scalar) return leave(use, "its counter is not the same for every thread");
      if (counts) total.shape = Shape::Counter;
      if (!claimed && claims.scatter) {
        // Only a place that the data picks keeps devices from sharing the array as it is.
        if (counts || !ir::isInteger(total.type) || !hasKind(use.access->address, Atom::Kind::Opaque)) return;
        total.shape = Shape::Scattered, total.count.reset(), total.proved = false;
      }
      // With no claim, it may be a large array that is better updated in place.
      bool small =
          total.shape == Shape::Bins ? total.isResident() : total.offset.constant().value_or(farAway) < farAway;
      if (!claimed && !small) return;
      const auto *same = llvm::find_if(llvm::ArrayRef(totals), [&](const Total &other) {
        return isAlike(use.access->update, use.access->type, other.update, other.type) && other.offset == total.offset;
      });
      numbers[use.stmt] = same - totals.data();
      if (numbers[use.stmt] == totals.size()) totals.push_back(total);
    }
    if (result_.all.size() + totals.size() > maxTotals) return leave(uses[0], "it has more than 16 totals");
    for (auto [stmt, number] : numbers) stmt->update.total = static_cast<int>(result_.all.size() + number);
    llvm::append_range(result_.all, totals);
  }

  static bool isAlike(const ir::Update &a, ir::Type first, const ir::Update &b, ir::Type second) {
    return a.kind == b.kind && a.replaces == b.replaces && first == second;
  }

  /// All of an array's updates of one kind are scalars, or share one set of bins.
  Total totalFor(AtomRef array, const Use &use) {
    const Access &access = *use.access;
    Total total{.array = array, .update = access.update, .type = access.type, .location = access.location};
    std::set<Poly> offsets;
    std::map<ir::Stmt *, Poly> offsetOf;
    bool scalars = true;
    Range reach{0, 0};
    for (auto [other, stmt] : uses_[array]) {
      if (!isAlike(access.update, access.type, other->update, other->type)) continue;
      Poly offset = other->address - Poly(array);
      offsets.insert(offset);
      scalars &= isKnownAtLaunch(offset) && (other->address - access.address).constant() &&
                 offsetOf.try_emplace(stmt, offset).first->second == offset;
      Range first = algebra_.range(offset), second = bounds_.distance(stmt->address, array->variable);
      reach = {std::min(reach.lo, std::max(first.lo, second.lo)), std::max(reach.hi, std::min(first.hi, second.hi))};
    }
    if (scalars && offsets.size() <= maxScalars) {
      total.offset = access.address - Poly(array);
      return total;
    }
    total.shape = Shape::Bins;
    std::int64_t size = ir::sizeOf(access.type);
    total.proved = reach.lo >= 0 && reach.hi < static_cast<double>(mostProvedBins * size);
    if (total.proved) total.count = static_cast<std::int64_t>(reach.hi) / size + 1;
    const ir::Claims &claims = claimsFor(array);
    if (!claims.reductive || claims.reductive->arguments.empty() || total.isResident()) return total;
    Poly count = algebra_.sensible(evaluate(claims.reductive->arguments[0], algebra_, kernel_.pool)) *
                 std::max<std::int64_t>(claims.elementBytes / size, 1);
    if (isKnownAtLaunch(count) && !(total.count && (count - *total.count).constant() >= 0))
      total.count = count, total.proved = false;
    return total;
  }

  bool dependsOnSlot(const ir::ExprRef &expr) const {
    return ir::anyExpr(expr, [&](const ir::Expr &part) { return part.variable && slots_.contains(part.variable); });
  }

  void findSlots() {
    for (std::size_t known = -1; known != slots_.size();) {
      known = slots_.size();
      ir::forEachStmt(kernel_.body, [&](const ir::Stmt &stmt) {
        if (stmt.variable && (stmt.update.total >= 0 || dependsOnSlot(stmt.value))) slots_.insert(stmt.variable);
      });
    }
  }

  void examineList(AtomRef array) {
    const ir::Claims &claims = claimsFor(array);
    llvm::ArrayRef<Use> uses = uses_[array];
    auto isListed = [&](const Use &use) {
      return use.stmt && !use.stmt->update.isAtomic() && rootsOf_[use.stmt].size() == 1 &&
             dependsOnSlot(use.stmt->address);
    };
    if (!uses.empty() && llvm::all_of(uses, isListed)) {
      for (const Use &use : uses) use.stmt->update.listed = true;
      result_.lists.push_back(array);
    }
    const auto *store = llvm::find_if(uses, [](const Use &use) { return use.stmt; });
    bool hasSlots = false;
    ir::forEachStmt(kernel_.body, [&](const ir::Stmt &stmt) { hasSlots |= stmt.update.isAtomic() && stmt.variable; });
    if (claims.append && !claims.injective && !claims.scatter && store != uses.end() && !hasSlots &&
        !store->stmt->update.isAtomic())
      report(*store->access, "'" + claims.name + "' is written, but no atomic counter gives the slot", *claims.append,
             "'append' is declared here; use 'scatter'");
  }

  ir::Kernel &kernel_;
  Algebra &algebra_;
  Bounds bounds_;
  std::vector<Access> accesses_;
  std::map<AtomRef, std::vector<Use>> uses_;
  std::map<const ir::Stmt *, std::set<AtomRef>> rootsOf_;
  /// The registers whose values come from a counter.
  ir::VariableSet slots_;
  Totals result_;
};

} // namespace

bool Total::isResident() const {
  // An exact sum has 11 words for a float, and 68 for a double.
  std::int64_t bytes = !isExactSum() ? ir::sizeOf(type) : type == ir::Type::F32 ? 44 : 272;
  return proved && count && count->constantTerm() * bytes <= residentBytes;
}

bool Totals::holds(AtomRef array) const {
  return llvm::any_of(all, [&](const Total &total) { return total.array == array; });
}

bool Totals::hasCounters() const {
  return llvm::any_of(all, [](const Total &total) { return total.shape == Shape::Counter; });
}

int Totals::heldByPoint() const {
  return static_cast<int>(llvm::count_if(all, [](const Total &total) {
    return total.shape == Shape::Counter || (total.shape == Shape::Scalar && total.isExactSum());
  }));
}

Totals findTotals(ir::Kernel &kernel, Algebra &algebra) {
  auto isClaimed = [](const ir::Claims &claims) { return claims.reductive || claims.append; };
  return ir::firstAtomic(kernel.body) || llvm::any_of(kernel.claims, isClaimed) ? Finder(kernel, algebra).run()
                                                                                : Totals();
}

} // namespace mapsc::analysis
