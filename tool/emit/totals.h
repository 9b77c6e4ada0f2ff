// The text that gives a stage its totals.
#pragma once

#include "analysis/totals.h"
#include "emit/host_text.h"

namespace mapsc::emit {

class TotalsText {
public:
  /// Takes names from `members`, before any copy of it is made.
  TotalsText(const analysis::Totals &totals, ir::Printer &members);

  /// For a body's function: its template's parameters, and its own.
  std::vector<std::string> classes, parameters;

  /// Has `printer` pass updates to those. `point` is the number of the point in its patch.
  void route(ir::Printer &printer, llvm::StringRef point) const;
  /// The declaration of Stage::Totals.
  std::string list() const;
  /// The function that tells the launcher where they lie.
  std::string locate(HostText &host, llvm::function_ref<std::string(analysis::AtomRef)> numberOf) const;

private:
  const analysis::Totals &totals_;
  ir::Printer &members_;
  std::vector<std::string> names_;
};

} // namespace mapsc::emit
