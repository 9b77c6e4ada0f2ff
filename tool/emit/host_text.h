// The text of the values that the launcher computes on the host.
#pragma once

#include "analysis/footprint.h"
#include "ir/print.h"

namespace mapsc::emit {

/// Bounds on one axis come first, since one on several is met by shrinking the slowest.
std::vector<analysis::Poly> simplestFirst(std::vector<analysis::Poly> bounds);

/// Prints affine polynomials in the 64-bit arithmetic of <maps/launch/linear.h>, for one function at a time.
class HostText {
public:
  explicit HostText(ir::Printer &printer) : printer_(printer) {}

  std::string value(const analysis::Poly &poly);
  /// poly >= 0, with each term on the side where it is positive.
  std::string notNegative(const analysis::Poly &poly);
  std::string list(llvm::ArrayRef<analysis::Poly> notNegatives);
  /// The calls that describe it to a maps::Touches named `touch`.
  std::string touch(const analysis::Touch &touch, llvm::StringRef array);
  /// A function with these statements, after wide copies of the arguments that they have used.
  std::string function(llvm::StringRef head, llvm::ArrayRef<std::string> statements);

  /// The loads from constant or device memory among the values so far; the host holds them in `observed`.
  const std::vector<analysis::AtomRef> &observed() const { return observed_; }
  /// The arguments used so far, and those of them too wide for their products to be safe.
  const ir::VariableSet &arguments() const { return arguments_; }
  const std::vector<analysis::AtomRef> &wideValues() const { return wide_; }
  /// Every integer that the values so far depend on.
  const std::vector<analysis::AtomRef> &inputs() const { return inputs_; }

private:
  std::string atom(analysis::AtomRef atom);
  std::string condition(analysis::Cond condition);

  ir::Printer &printer_;
  std::vector<analysis::AtomRef> observed_, wide_, inputs_;
  ir::VariableSet arguments_, copies_;
};

} // namespace mapsc::emit
