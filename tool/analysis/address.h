// Addresses that are affine in the point, and their offsets in rows and planes.
#pragma once

#include "analysis/mapping.h"

#include <array>

namespace mapsc::analysis {

using Strides = std::array<Poly, maxRank>;

/// array + strides . point + offset, in bytes. The offset is uniform, apart from loop counters.
struct Address {
  AtomRef array;
  Strides strides;
  Poly offset;

  /// The distance from the array's pointer.
  Poly bytes(const Mapping &mapping) const;
};

std::optional<Address> affineAddress(const Poly &address, const Mapping &mapping);

/// offset = rest + along[0] + along[1] * strides[1] + along[2] * strides[2]. So along[0] counts bytes, the others rows
/// and planes, and `rest` is what is too large to be a step, such as the start of another field.
struct Steps {
  Poly rest;
  Strides along;
};

/// A step is a constant, or a constant times something that `isSmall`.
Steps stepsOf(Poly offset, const Strides &strides, llvm::function_ref<bool(const Monomial &)> isSmall);
Steps stepsOf(const Poly &offset, const Strides &strides);

/// Whether two accesses of these sizes, `distance` apart, are to different members of an array's structs, even once
/// either has moved by any multiple of a term of `moving`.
bool areDifferentMembers(const Poly &distance, const Poly &moving, std::int64_t size, std::int64_t otherSize);

} // namespace mapsc::analysis
