// Runs a body on wires, down all of its paths at once.
#pragma once

#include "transform/bitslice_numbers.h"

namespace mapsc::transform::bitslice {

/// A Store or a Put.
struct Write {
  const ir::Stmt *statement;
  /// Whether it is reached. In a loop that is not unrolled, this and the value are those of any one iteration.
  Wire happens;
  Number value;
};

/// The body's writes, in order; nothing if it is too long to follow. `readsBit` says which taps and loads give 0 or 1.
/// An expression that has no circuit gives Unknown inputs.
std::optional<std::vector<Write>> run(const ir::Block &body, Circuit &circuit,
                                      llvm::function_ref<bool(const ir::Expr &)> readsBit);

} // namespace mapsc::transform::bitslice
