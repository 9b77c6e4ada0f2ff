#include "analysis/order.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

namespace mapsc::analysis {

namespace {

bool isArray(AtomRef root) { return root && root->kind == Atom::Kind::Array; }

/// Calls `visit` on each access with the roots of the stores that it must not pass.
void forEachOrder(llvm::ArrayRef<Access> accesses, bool lifted,
                  llvm::function_ref<void(const Access &, const std::set<AtomRef> &)> visit) {
  std::set<AtomRef> stored;
  for (const Access &access : accesses)
    if (access.stores && (lifted || access.inLoop)) stored.merge(rootsOf(access.address));
  for (const Access &access : accesses) {
    visit(access, stored);
    if (access.stores) stored.merge(rootsOf(access.address));
  }
}

} // namespace

bool canFollow(llvm::ArrayRef<Access> accesses, std::size_t store, std::size_t later) {
  return accesses[store].stores &&
         (later > store || (later < store && accesses[store].inLoop && accesses[later].inLoop));
}

ArrayPairs orderedPairs(llvm::ArrayRef<Access> accesses, bool lifted) {
  std::map<std::pair<int, int>, std::pair<AtomRef, AtomRef>> pairs;
  std::set<AtomRef> totals;
  for (const Access &access : accesses)
    if (access.update.total >= 0) totals.merge(rootsOf(access.address));
  forEachOrder(accesses, lifted, [&](const Access &access, const std::set<AtomRef> &stored) {
    for (AtomRef root : rootsOf(access.address))
      for (AtomRef other : stored)
        if (isArray(root) && isArray(other) && root != other && !(totals.contains(root) && totals.contains(other)))
          pairs[std::minmax(root->number, other->number)] =
              root->number < other->number ? std::pair(root, other) : std::pair(other, root);
  });
  return {llvm::make_second_range(pairs).begin(), llvm::make_second_range(pairs).end()};
}

const Access *unorderable(llvm::ArrayRef<Access> accesses, bool lifted) {
  const Access *found = nullptr;
  forEachOrder(accesses, lifted, [&](const Access &access, const std::set<AtomRef> &stored) {
    if (!found && (access.stores || !stored.empty()) && !llvm::all_of(rootsOf(access.address), isArray))
      found = &access;
  });
  return found;
}

std::set<AtomRef> steadyRoots(llvm::ArrayRef<Access> accesses) {
  std::set<AtomRef> read, stored;
  for (const Access &access : accesses)
    if (access.stores || ir::isInteger(access.type)) (access.stores ? stored : read).merge(rootsOf(access.address));
  // The launcher can only tell where stores through its arguments go.
  if (!llvm::all_of(stored, isArray)) return {};
  std::erase_if(read, [&](AtomRef root) {
    return stored.contains(root) || (!isArray(root) && (!root || root->variable->storage != ir::Storage::Device));
  });
  return read;
}

std::optional<Independence> independenceOf(llvm::ArrayRef<Access> accesses, const Mapping &mapping, Algebra &algebra) {
  if (unorderable(accesses, true)) return std::nullopt;
  Independence result;
  for (AtomRef array : algebra.arrays()) {
    auto own = llvm::make_filter_range(accesses,
                                       [&](const Access &access) { return rootsOf(access.address).contains(array); });
    if (llvm::none_of(own, [](const Access &access) { return access.stores && !access.update.isUnordered(); }))
      continue;
    // Every access must lie in the point's own cell, or in the same cell of a field that starts elsewhere.
    std::optional<Address> first;
    std::map<Poly, std::pair<std::int64_t, std::int64_t>> fields;
    for (const Access &access : own) {
      auto address = affineAddress(algebra.assumeLikely(access.address, result.conditions), mapping);
      if (!address || !isUniform(address->offset) || (first && first->strides != address->strides)) return std::nullopt;
      if (llvm::is_contained(llvm::ArrayRef(address->strides).take_front(mapping.rank()), 0)) return std::nullopt;
      std::int64_t cell = address->strides[0].constant().value_or(0);
      std::int64_t start = cell > 0 ? llvm::mod(address->offset.constantTerm(), cell) : 0;
      address->offset += -start;
      if (!first) first = address;
      Poly distance = address->offset - first->offset;
      Steps steps = stepsOf(distance, address->strides);
      bool isNeighbour = distance.constant() ? std::abs(distance.constantTerm()) < 1024
                                             : steps.rest == 0 && (steps.along[1] != 0 || steps.along[2] != 0);
      if (distance != 0 && isNeighbour) return std::nullopt;
      auto &[lo, hi] = fields.try_emplace(distance, start, start).first->second;
      lo = std::min(lo, start);
      hi = std::max(hi, start + ir::sizeOf(access.type));
    }
    if (!first) continue;
    std::int64_t lo = 0, hi = 0;
    std::set<Poly> distances;
    for (const auto &[distance, span] : fields) {
      lo = std::min(lo, span.first);
      hi = std::max(hi, span.second);
      for (const auto &other : fields)
        if (other.first < distance) distances.insert(distance - other.first);
    }
    result.cells.push_back({first->bytes(mapping) + lo, hi - lo, std::move(distances)});
  }
  auto isTestable = [](const Poly &value) {
    return isAffine(value) && isComputable(value) && !hasKind(value, Atom::Kind::Counter);
  };
  if (!llvm::all_of(result.conditions, isTestable)) return std::nullopt;
  return result;
}

} // namespace mapsc::analysis
