// The claims that an unannotated kernel's body bears out.
#pragma once

#include "driver/compile_kernel.h"
#include "ir/kernel.h"

namespace mapsc::suggest {

/// The attributes for one pointer.
struct Wanted {
  bool window = false, injective = false, block = false, permutation = false;
  bool adjacency = false, traversal = false;
  bool reductive = false, append = false, scatter = false;
  /// The count for `reductive`; 0 for none.
  std::int64_t bins = 0;
  /// One for each axis; none where no numbers always hold.
  std::vector<std::int64_t> radii;

  bool any() const {
    return window || injective || block || permutation || adjacency || traversal || reductive || append || scatter;
  }
  /// Makes these true of another use of the pointer too.
  void widen(const Wanted &other);
  /// `[[maps::window(1), maps::injective]]`
  std::string text() const;
};

struct Inference {
  /// Why the kernel should get no attributes.
  std::optional<ir::Refusal> refusal;
  /// Each pointer that the kernel uses, by argument and offset in it.
  std::map<std::pair<int, std::int64_t>, Wanted> pointers;
};

/// For a definition that is not dependent.
Inference infer(const clang::FunctionDecl &kernel, CompilerDependence dependsOnCompiler);

} // namespace mapsc::suggest
