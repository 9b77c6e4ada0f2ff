// Generated code never relies on a claim, so these checks are lenient where the point computed is open to
// interpretation. What they report is certain.
#include "analysis/claims.h"

#include "analysis/footprint.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/MathExtras.h>

namespace mapsc::analysis {

using Level = ir::Diagnostic::Level;

namespace {

using Offsets = std::array<std::int64_t, maxRank>;

/// An access at a constant number of points from a base.
struct Site {
  const Access *access;
  Address address;
  Poly base;
  /// The first and the last point, where a loop sweeps between them.
  Offsets lo, hi;
  /// The longest step that a loop takes between them.
  Offsets leap{};
};

std::string distanceText(std::int64_t distance, int axis, int rank) {
  static constexpr std::array<std::array<const char *, 3>, maxRank> words = {
      {{"column", "left of", "right of"}, {"row", "above", "below"}, {"plane", "before", "after"}}};
  auto [unit, low, high] = rank == 1 ? std::array{"point", "before", "after"} : words[axis];
  return llvm::formatv("{0} {1}{2} {3}", std::abs(distance), unit, std::abs(distance) == 1 ? "" : "s",
                       distance < 0 ? low : high);
}

/// How many values a bound leaves a coordinate. One on a flat id holds several coordinates.
std::optional<std::int64_t> lengthUnder(const Poly &bound, AtomRef coordinate) {
  auto step = bound.coefficientOf(coordinate).constant();
  if (!step || *step >= 0 || bound.variablePart() != coordinatePart(bound) || bound.variablePart().sign() >= 0)
    return std::nullopt;
  return llvm::divideFloorSigned(bound.constantTerm(), -*step) + 1;
}

class Checker {
public:
  Checker(ir::Kernel &kernel, llvm::ArrayRef<Access> interior, llvm::ArrayRef<Poly> bounds, const Mapping &mapping,
          Algebra &algebra)
      : kernel_(kernel), bounds_(bounds), mapping_(mapping), algebra_(algebra) {
    for (const Access &access : interior) {
      if (access.update.isAtomic()) continue;
      if (auto site = siteOf(access)) {
        (access.stores ? stores_ : loads_).push_back(*site);
      } else if (!access.stores) {
        for (AtomRef root : rootsOf(access.address)) verdict_.reaches[root].varies = true;
      }
    }
  }

  Verdict run(llvm::ArrayRef<Access> everywhere) {
    for (AtomRef array : algebra_.arrays()) {
      const ir::Claims *claims = claimsOn(array, kernel_);
      std::vector<std::pair<const Site *, Offsets>> distances;
      for (const Site &load : loads_)
        if (load.address.array == array) distances.emplace_back(&load, distanceOf(load));
      for (const auto &[load, distance] : distances) widen(verdict_.reaches[array], *load, distance);
      if (!claims || reportStore(everywhere, array, *claims) || hidesRows(everywhere) || reportRace(array, *claims))
        continue;
      if (claims->window || (claims->injective && !claims->isReadAfar())) reportReach(array, *claims, distances);
    }
    return std::move(verdict_);
  }

private:
  /// A flat id that is divided by a tiny extent has rows that the grid does not show.
  bool hidesRows(llvm::ArrayRef<Access> accesses) const {
    auto divides = [](AtomRef atom) { return atom->kind == Atom::Kind::Quotient && !atom->uniform; };
    return mapping_.rank() == 1 && (mapping_.phases.size() > 1 || llvm::any_of(accesses, [&](const Access &access) {
                                      return anyAtom(algebra_.slack(algebra_.all(access.path)), divides);
                                    }));
  }

  /// Along an axis of a few points, a step looks like one along the next axis, and a wrap like the interior.
  bool hasTinyAxis(const Address &address, std::int64_t radius) const {
    auto isTiny = [&](std::optional<std::int64_t> length) {
      return length > 0 && (*length < leastExtent || (radius < farAway && *length <= 2 * radius));
    };
    for (int axis = 0; axis < mapping_.rank(); ++axis) {
      AtomRef coordinate = mapping_.axes[axis].coordinate;
      if (llvm::any_of(bounds_, [&](const Poly &bound) { return isTiny(lengthUnder(bound, coordinate)); }) ||
          (axis > 0 && isTiny(divideExactly(address.strides[axis], address.strides[axis - 1]).value_or(0).constant())))
        return true;
    }
    return false;
  }

  /// A jump well clear of the window may be a step along an axis whose constant extent the ids do not show.
  static bool jumpsAxis(const Site &load, int axis, std::int64_t farthest, std::int64_t radius) {
    auto isJump = [&](std::int64_t length) { return length >= leastExtent && length > 2 * radius; };
    std::int64_t sweep = load.hi[axis] - load.lo[axis];
    return isJump(load.leap[axis]) || (farthest - sweep > radius && isJump(farthest - sweep / 2));
  }

  std::optional<Site> siteOf(const Access &access) const {
    auto address = affineAddress(access.address, mapping_);
    if (!address) return std::nullopt;
    Steps steps = stepsOf(address->offset, address->strides,
                          [](const Monomial &monomial) { return hasKind(monomial, Atom::Kind::Counter); });
    Site site{&access, *address, steps.rest, {}, {}};
    std::int64_t cell = address->strides[0].constant().value_or(0);
    for (int axis = 0; axis < maxRank; ++axis) {
      auto points = [&](std::int64_t step) {
        return axis > 0 ? step : cell > 0 ? llvm::divideFloorSigned(step, cell) : 0;
      };
      for (const auto &[monomial, step] : steps.along[axis].terms())
        if (!monomial.empty()) site.leap[axis] = std::max(site.leap[axis], points(std::abs(step)));
      for (int sign : {1, -1}) {
        auto extremes = isAffine(steps.along[axis]) ? extremesOf(steps.along[axis] * sign) : std::nullopt;
        if (!extremes || extremes->size() != 1 || !extremes->front().constant()) return std::nullopt;
        (sign > 0 ? site.lo : site.hi)[axis] = points(extremes->front().constantTerm() * sign);
      }
    }
    return site;
  }

  static bool comparable(const Site &a, const Site &b) {
    if (a.address.strides != b.address.strides || a.base != b.base) return false;
    bool constantRows =
        llvm::all_of(a.address.strides, [](const Poly &stride) { return stride.constant().has_value(); });
    for (int axis = 0; axis < maxRank; ++axis)
      if (constantRows && std::abs(a.lo[axis] - b.lo[axis]) > farAway) return false;
    return true;
  }

  /// The signed distance of a load's farther end from the points in [lo, hi].
  static Offsets beyond(const Site &load, const Offsets &lo, const Offsets &hi) {
    Offsets distance{};
    for (int axis = 0; axis < maxRank; ++axis) {
      std::int64_t under = std::max<std::int64_t>(lo[axis] - load.lo[axis], 0);
      std::int64_t over = std::max<std::int64_t>(load.hi[axis] - hi[axis], 0);
      distance[axis] = over > under ? over : -under;
    }
    return distance;
  }

  /// The box around those of `sites` that can be measured against `load`.
  static std::optional<std::pair<Offsets, Offsets>> hullFor(const Site &load, llvm::ArrayRef<Site> sites,
                                                            bool sameArray) {
    std::optional<std::pair<Offsets, Offsets>> hull;
    for (const Site &site : sites) {
      if (!comparable(load, site) || (sameArray && site.address.array != load.address.array)) continue;
      if (!hull) hull = {site.lo, site.hi};
      for (int axis = 0; axis < maxRank; ++axis) {
        hull->first[axis] = std::min(hull->first[axis], site.lo[axis]);
        hull->second[axis] = std::max(hull->second[axis], site.hi[axis]);
      }
    }
    return hull;
  }

  /// From the cells that the point stores to. In an array laid out otherwise, from the middle of what it reads.
  Offsets distanceOf(const Site &load) const {
    if (auto stored = hullFor(load, stores_, false)) return beyond(load, stored->first, stored->second);
    auto [lo, hi] = hullFor(load, loads_, true).value_or(std::pair(load.lo, load.hi));
    for (int axis = 0; axis < maxRank; ++axis) {
      std::int64_t half = (hi[axis] - lo[axis]) / 2;
      lo[axis] += half;
      hi[axis] -= half;
    }
    return beyond(load, lo, hi);
  }

  static void widen(Reach &reach, const Site &load, const Offsets &distance) {
    for (int axis = 0; axis < maxRank; ++axis) {
      std::int64_t &side = (distance[axis] < 0 ? reach.below : reach.above)[axis];
      std::int64_t &other = (distance[axis] < 0 ? reach.above : reach.below)[axis];
      side = std::max(side, std::abs(distance[axis]));
      other = std::max(other, load.hi[axis] - load.lo[axis] - std::abs(distance[axis]));
    }
  }

  void report(const ir::Location &access, std::string message, ir::Diagnostic note) {
    verdict_.errors.push_back({Level::Error, access, std::move(message)});
    note.level = Level::Note;
    verdict_.errors.push_back(std::move(note));
  }

  static ir::Diagnostic appendTo(const ir::Claim &claim, std::string message, std::string text) {
    return {.location = claim.location, .message = std::move(message), .fix = std::move(text), .appends = true};
  }

  bool reportStore(llvm::ArrayRef<Access> accesses, AtomRef array, const ir::Claims &claims) {
    const auto *store = llvm::find_if(
        accesses, [&](const Access &access) { return access.stores && rootsOf(access.address) == std::set{array}; });
    if (store == accesses.end() || claims.injective || claims.scatter || claims.reductive || claims.append)
      return false;
    if (claims.window && store->update.isAtomic()) {
      report(store->location, "'" + claims.name + "' is updated, but a window is only read",
             appendTo(*claims.window, "the window is declared here; add 'scatter'", ", maps::scatter"));
      return true;
    }
    if (!claims.window && claims.irregular)
      report(store->location, "'" + claims.name + "' is written, but an irregular array is only read",
             appendTo(*claims.irregular, "'irregular' is declared here; add 'scatter'", ", maps::scatter"));
    if (!claims.window) return claims.irregular.has_value();
    ir::Diagnostic note = appendTo(*claims.window, "the window is declared here; add 'injective'", ", maps::injective");
    report(store->location, "'" + claims.name + "' is written, but a window is only read", note);
    return true;
  }

  /// Whether the interior may hold two points this far apart.
  bool holdsPair(const Offsets &distance) const {
    std::vector<Poly> values = strongest(bounds_);
    // With no guard on the slowest axis, a few steps along it may lead to another field.
    AtomRef slowest = mapping_.axes.back().coordinate;
    auto ends = [&](const Poly &bound) { return bound.coefficientOf(slowest).sign() < 0 && bound.weight() < 0x1p30; };
    if (std::abs(distance[mapping_.rank() - 1]) > 1 && llvm::none_of(values, ends)) return false;
    for (const Axis &axis : mapping_.axes) {
      values.emplace_back(axis.coordinate);
      if (axis.extent) values.push_back(*axis.extent - 1 - Poly(axis.coordinate));
    }
    for (Poly value : std::vector(values)) {
      for (auto [step, axis] : llvm::zip(distance, mapping_.axes)) value += value.coefficientOf(axis.coordinate) * step;
      values.push_back(value);
    }
    return !contradictory(strongest(values));
  }

  /// Two points, on every path, touch one element, and one of them stores to it.
  bool reportRace(AtomRef array, const ir::Claims &claims) {
    if (!claims.injective) return false;
    ir::Diagnostic claim{.location = claims.injective->location, .message = "'injective' is declared here"};
    for (const Site &store : stores_) {
      if (store.address.array != array || !store.access->path.empty()) continue;
      for (int axis = 0; axis < mapping_.rank(); ++axis)
        if (store.address.strides[axis] == 0 && holdsPair({axis == 0, axis == 1, axis == 2})) {
          report(store.access->location, "several threads write each element of '" + claims.name + "', which is a race",
                 claim);
          return true;
        }
      for (const Site &other : llvm::concat<const Site>(stores_, loads_)) {
        if (other.address.array != array || !other.access->path.empty() || !comparable(store, other)) continue;
        auto cell = store.address.strides[0].constant();
        auto bytes = stepsOf(other.address.offset - store.address.offset, store.address.strides).along[0].constant();
        if (cell <= 0 || !bytes || *bytes % *cell != 0 || (other.access->stores && mapping_.guessesBlock)) continue;
        Offsets apart{};
        for (int axis = 0; axis < mapping_.rank(); ++axis) apart[axis] = other.lo[axis] - store.lo[axis];
        // Far enough away, it may be another field.
        if (llvm::any_of(apart, [](std::int64_t step) { return std::abs(step) >= leastExtent; }) || !holdsPair(apart))
          continue;
        for (int axis = 0; axis < mapping_.rank(); ++axis) {
          std::int64_t distance = apart[axis];
          if (distance == 0 || mapping_.axes[axis].sequential) continue;
          report(other.access->location,
                 llvm::formatv("'{0}' is {1} {2} this thread's point, where another thread writes it, which is a race",
                               claims.name, other.access->stores ? "written" : "read",
                               distanceText(distance, axis, mapping_.rank())),
                 {.location = store.access->location,
                  .message = "each thread writes its own point here; write to a second array"});
          return true;
        }
      }
    }
    return false;
  }

  void reportReach(AtomRef array, const ir::Claims &claims,
                   llvm::ArrayRef<std::pair<const Site *, Offsets>> distances) {
    int rank = mapping_.rank();
    std::vector<std::int64_t> radii = {0};
    if (claims.window) {
      radii.clear();
      for (const ir::Argument &argument : claims.window->arguments)
        radii.push_back(evaluate(argument, algebra_, kernel_.pool).constant().value_or(INT64_MAX));
    }
    if (radii.empty()) return;
    // Where the claim does not name each axis, which radius is whose is not certain.
    if (std::cmp_not_equal(radii.size(), rank)) radii.assign(rank, *llvm::max_element(radii));
    auto firstOutside = [&](const Offsets &distance) {
      int axis = 0;
      while (axis < rank && std::abs(distance[axis]) <= radii[axis]) ++axis;
      return axis;
    };
    // A thread that stores off its centre may mean the window around its ids.
    if (llvm::all_of(distances, [&](const auto &entry) { return firstOutside(beyond(*entry.first, {}, {})) == rank; }))
      return;

    const Reach &reach = verdict_.reaches[array];
    llvm::SmallVector<std::string, maxRank> needed;
    for (int axis = 0; axis < rank; ++axis)
      needed.push_back(std::to_string(std::max(reach.below[axis], reach.above[axis])));
    if (llvm::all_equal(needed)) needed.resize(1);
    for (const auto &[load, distance] : distances) {
      int axis = firstOutside(distance);
      if (axis == rank) continue;
      if (hasTinyAxis(load->address, *llvm::max_element(radii))) continue;
      if (jumpsAxis(*load, axis, std::abs(distance[axis]), radii[axis])) continue;
      std::string what =
          "'" + claims.name + "' is read " + distanceText(distance[axis], axis, rank) + " this thread's point, ";
      if (claims.window) {
        ir::Location arguments{
            claims.window->arguments.front().location.begin, claims.window->arguments.back().location.end, {}};
        report(load->access->location, what + "outside its window of " + std::to_string(radii[axis]),
               {.location = arguments,
                .message = "the window is declared here; widen it",
                .fix = llvm::join(needed, ", ")});
      } else if (claims.injective) {
        ir::Diagnostic note = appendTo(*claims.injective, "'injective' is declared here; add a window",
                                       ", maps::window(" + llvm::join(needed, ", ") + ")");
        report(load->access->location, what + "but 'injective' allows only that point", note);
      }
      return;
    }
  }

  ir::Kernel &kernel_;
  llvm::ArrayRef<Poly> bounds_;
  const Mapping &mapping_;
  Algebra &algebra_;
  std::vector<Site> loads_, stores_;
  Verdict verdict_;
};

} // namespace

std::pair<int, std::int64_t> placeOf(AtomRef array) {
  return {array->variable->argument,
          array->op == ir::Op::Load ? array->a.constantTerm() : array->variable->argumentOffset};
}

const ir::Claims *claimsOn(AtomRef array, const ir::Kernel &kernel) {
  auto found = llvm::find_if(kernel.claims, [&](const ir::Claims &claims) {
    return std::pair(claims.argument, claims.argumentOffset) == placeOf(array);
  });
  return found == kernel.claims.end() ? nullptr : &*found;
}

bool isClaimed(const Access &access, const ir::Kernel &kernel, std::optional<ir::Claim> ir::Claims::*claim) {
  return llvm::all_of(rootsOf(access.address), [&](AtomRef root) {
    const ir::Claims *claims = root && root->kind == Atom::Kind::Array ? claimsOn(root, kernel) : nullptr;
    return claims && claims->*claim;
  });
}

std::string nameOf(AtomRef array) {
  auto field = array->variable->fields.find(array->a.constantTerm());
  return array->variable->name + (field == array->variable->fields.end() ? "" : field->second.suffix);
}

Verdict checkClaims(ir::Kernel &kernel, llvm::ArrayRef<Access> everywhere, llvm::ArrayRef<Access> interior,
                    llvm::ArrayRef<Poly> bounds, const Mapping &mapping, Algebra &algebra) {
  return Checker(kernel, interior, bounds, mapping, algebra).run(everywhere);
}

std::vector<Poly> windowConditions(ir::Kernel &kernel, llvm::ArrayRef<View> views, int rank, Algebra &algebra) {
  std::vector<Poly> conditions;
  for (const View &view : views) {
    const ir::Claims *claims = view.output ? nullptr : claimsOn(view.address.array, kernel);
    if (!claims || !claims->window) continue;
    const std::vector<ir::Argument> &arguments = claims->window->arguments;
    if (arguments.size() != 1 && std::cmp_not_equal(arguments.size(), rank)) continue;
    for (int axis = 0; axis < rank; ++axis) {
      Poly radius = algebra.sensible(evaluate(arguments[arguments.size() == 1 ? 0 : axis], algebra, kernel.pool));
      std::set<Poly> ends = view.runTimeReach[axis];
      if (!isUniform(radius) || (ends.empty() && radius.constant())) continue;
      if (ends.empty()) ends = {view.reach[axis].lo, view.reach[axis].hi - 1};
      for (const Poly &first : ends)
        for (const Poly &last : ends) {
          // Beside a run-time reach, a constant may be the distance to another field.
          Poly width = last - first;
          if (!view.hasFixedReach() && width.constantTerm() > 0) width = width.variablePart();
          Poly room = (2 * radius + 1) * (axis == 0 ? view.cell : 1) - 1 - width;
          bool growsWithRadius = divideExactly(room.variablePart(), radius).value_or(-1).constant() >= 0;
          if (!growsWithRadius || room.constantTerm() < 0) conditions.push_back(room);
        }
    }
  }
  return conditions;
}

} // namespace mapsc::analysis
