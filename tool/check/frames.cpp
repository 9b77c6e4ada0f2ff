// A false alarm is worse than a miss, so an access whose distance from the point is open to interpretation is not
// framed, and an array gets a frame for each reading of "the point" that the compile-time check allows.
#include "check/frames.h"

namespace mapsc::check {

using namespace analysis;

namespace {

bool isData(AtomRef atom) { return atom->kind == Atom::Kind::Opaque || atom->kind == Atom::Kind::Carried; }

bool dependsOnData(const Poly &address) {
  bool found = false;
  PolyWalker([&](const Poly &part) { found |= llvm::any_of(part.atoms(), isData); })(address);
  return found;
}

bool sameField(const Frame &a, const Frame &b) {
  auto isNear = [](const auto &ends) {
    return std::abs(std::get<0>(ends).begin()->constantTerm() - std::get<1>(ends).begin()->constantTerm()) <= farAway;
  };
  return a.strides == b.strides && a.base == b.base &&
         llvm::all_of(llvm::drop_begin(llvm::zip(a.ends, b.ends)), isNear);
}

/// Adds `frame` to the one of `frames` for the same field, or as a new one.
void merge(std::vector<Frame> &frames, Frame frame) {
  auto same = llvm::find_if(frames, [&](const Frame &other) { return sameField(frame, other); });
  if (same == frames.end()) return frames.push_back(std::move(frame));
  for (auto [ends, more] : llvm::zip(same->ends, frame.ends)) ends.merge(more);
  same->displaced |= frame.displaced;
}

class Finder {
public:
  Finder(ir::Kernel &kernel, const KernelPlan &plan, Algebra &algebra)
      : kernel_(kernel), plan_(plan), algebra_(algebra), mapping_(plan.stage.mapping) {}

  Frames run() {
    for (const Access &access : plan_.interior)
      if (auto frame = access.stores ? frameOf(access.address) : std::nullopt) {
        result_.strides.try_emplace(frame->array, frame->strides);
        merge(stored_, *frame);
      }
    for (AtomRef array : plan_.stage.arrays) frameArray(array);
    return std::move(result_);
  }

private:
  std::optional<Frame> frameOf(const Poly &poly) const {
    auto address = affineAddress(poly, mapping_);
    if (!address) return std::nullopt;
    Steps steps = stepsOf(address->offset, address->strides,
                          [&](const Monomial &monomial) { return plan_.edges->isSmall(monomial); });
    if (!isUniform(steps.rest) || !llvm::all_of(address->strides, isUniform)) return std::nullopt;
    Frame frame{address->array, steps.rest, address->strides};
    for (auto [ends, along] : llvm::zip(frame.ends, steps.along))
      for (int sign : {1, -1}) {
        auto extremes = isAffine(along) ? extremesOf(along * sign) : std::nullopt;
        if (!extremes || !llvm::all_of(*extremes, isUniform) || !llvm::all_of(*extremes, isComputable))
          return std::nullopt;
        for (const Poly &extreme : *extremes) ends.insert(extreme * sign);
      }
    return frame;
  }

  /// The layout of the first array written, for elements of another size.
  std::optional<Frame> outputLayout(int bytes) const {
    const auto store = llvm::find_if(plan_.interior, [](const Access &access) { return access.stores; });
    auto address = store == plan_.interior.end() ? std::nullopt : affineAddress(store->address, mapping_);
    if (!address || address->offset != 0 || address->strides[0] != ir::sizeOf(store->type)) return std::nullopt;
    Frame frame{.ends = {{{0}, {0}, {0}}}};
    for (auto [stride, stored] : llvm::zip(frame.strides, address->strides)) {
      auto scaled = divideExactly(stored * bytes, address->strides[0]);
      if (!scaled) return std::nullopt;
      stride = *scaled;
    }
    return frame;
  }

  /// The frame of an access whose data displaces it by nothing.
  std::optional<Frame> undisplaced(const Access &access, AtomRef array) const {
    Algebra::Rewriter withoutData(algebra_,
                                  [](AtomRef atom) { return isData(atom) ? std::optional(Poly()) : std::nullopt; });
    std::set<Poly> ignored;
    auto frame = frameOf(Interior(*plan_.edges, algebra_).resolve(withoutData(access.address), ignored));
    if (!frame) return std::nullopt;
    // Where a whole coordinate is data, only the output shows which place is the point's.
    if (llvm::is_contained(llvm::ArrayRef(frame->strides).take_front(mapping_.rank()), Poly())) {
      frame = frame->base == 0 ? outputLayout(ir::sizeOf(access.type)) : std::nullopt;
      if (!frame) return std::nullopt;
    }
    // Data that moves it by anything but a stride may choose a field, or belong to another layout.
    for (AtomRef atom : access.address.atoms()) {
      Poly step = access.address.coefficientOf(atom);
      if (dependsOnData(Poly(atom)) && !llvm::is_contained(frame->strides, step * step.sign())) return std::nullopt;
    }
    frame->array = array;
    frame->displaced = true;
    return frame;
  }

  std::optional<Strides> radiiOf(const ir::Claims *claims) const {
    if (!claims || !claims->window)
      return claims && claims->injective && !claims->isReadAfar() ? std::optional(Strides()) : std::nullopt;
    std::vector<Poly> given;
    for (const ir::Argument &argument : claims->window->arguments) {
      std::vector<Poly> ignored;
      given.push_back(
          algebra_.assumeLikely(evaluate(argument, algebra_, kernel_.pool), [](AtomRef) { return true; }, ignored));
    }
    if (given.empty() || !llvm::all_of(given, isUniform) || !llvm::all_of(given, isComputable)) return std::nullopt;
    // Where the claim does not name each axis, which radius is whose is not certain.
    if (std::cmp_not_equal(given.size(), mapping_.rank())) {
      Poly most = given.front();
      for (const Poly &radius : given) most = algebra_.select(algebra_.notNegative(radius - most), radius, most);
      given.assign(mapping_.rank(), most);
    }
    Strides radii;
    llvm::copy(given, radii.begin());
    return radii;
  }

  void frameArray(AtomRef array) {
    const ir::Claims *claims = claimsOn(array, kernel_);
    auto isOwn = [&](const Access &access) { return rootsOf(access.address) == std::set{array}; };
    // Other accesses to an output, such as to ghost cells, are fine as long as they do not race.
    auto isTested = [&](const Access &access) {
      return claims && (access.stores ? !claims->window && dependsOnData(access.address)
                                      : claims->window || dependsOnData(access.address));
    };
    std::set<UseKey> framed;
    for (const Access &access : plan_.everywhere)
      if (isOwn(access) && isTested(access)) framed.insert(keyOf(access.location, access.stores));
    std::vector<Frame> fields;
    for (const Access &access : llvm::make_filter_range(plan_.interior, isOwn)) {
      auto frame = dependsOnData(access.address) ? undisplaced(access, array) : frameOf(access.address);
      if (frame)
        merge(fields, *frame);
      else
        framed.erase(keyOf(access.location, access.stores));
    }
    if (!fields.empty()) result_.strides.try_emplace(array, fields.front().strides);
    auto radii = radiiOf(claims);
    if (!radii || fields.empty()) return;
    result_.framed.merge(framed);

    auto storedAt = [&](const Frame &field) {
      return llvm::find_if(stored_, [&](const Frame &stored) { return sameField(field, stored); });
    };
    for (const Frame &field : fields) {
      auto stored = storedAt(field);
      bool besideStoredField = llvm::any_of(fields, [&](const Frame &other) {
        return other.strides == field.strides && storedAt(other) != stored_.end();
      });
      // Either it lies outside the grid, and passes, or it is a far read of the field that is stored.
      if (stored == stored_.end() && besideStoredField) continue;
      Frame frame = stored == stored_.end() ? field : *stored;
      frame.array = array;
      frame.middle = stored == stored_.end();
      frame.radii = *radii;
      // With no displacement, the access may be at the window's rim.
      if (frame.middle && field.displaced)
        for (Poly &radius : frame.radii) radius = radius * 2;
      result_.claimed.push_back(frame);
      // A thread that stores off its centre may mean the window around its ids.
      Frame aroundIds{array, frame.base, frame.strides, {{{0}, {0}, {0}}}, false, *radii};
      if (!frame.middle && frame.ends != aroundIds.ends && sameField(frame, aroundIds))
        result_.claimed.push_back(aroundIds);
    }
  }

  ir::Kernel &kernel_;
  const KernelPlan &plan_;
  Algebra &algebra_;
  const Mapping &mapping_;
  /// The cells that a point stores to, in any array.
  std::vector<Frame> stored_;
  Frames result_;
};

} // namespace

UseKey keyOf(const ir::Location &location, bool stores) {
  UseKey key = {stores};
  for (const ir::Location *at = &location; at; at = at->caller.get()) llvm::append_values(key, at->begin, at->end);
  return key;
}

Frames findFrames(ir::Kernel &kernel, const KernelPlan &plan, Algebra &algebra) {
  return Finder(kernel, plan, algebra).run();
}

} // namespace mapsc::check
