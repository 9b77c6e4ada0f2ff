#include "emit/totals.h"

#include "analysis/claims.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::emit {

using namespace analysis;
using llvm::formatv;
using Shape = Total::Shape;

TotalsText::TotalsText(const Totals &totals, ir::Printer &members) : totals_(totals), members_(members) {
  for (auto [number, total] : llvm::enumerate(totals.all)) {
    std::string type = members.names.fresh(formatv("Total{0}", number).str());
    names_.push_back(members.names.fresh(nameOf(total.array) + "Total"));
    classes.push_back("class " + type);
    parameters.push_back(formatv("[[maybe_unused]] {0} &&{1}", type, names_.back()));
  }
}

void TotalsText::route(ir::Printer &printer, llvm::StringRef point) const {
  for (auto [name, total] : llvm::zip(names_, totals_.all))
    printer.totals.push_back(total.shape == Shape::Counter ? name + ".take(" + point.str() + ", "
                             : total.shape != Shape::Scalar
                                 ? name + ".update(" + members_.expr(total.array->expr) + ", "
                                 : name + ".update(" + point.str() + ", ");
}

std::string TotalsText::list() const {
  std::vector<std::string> types;
  for (auto [number, total] : llvm::enumerate(totals_.all)) {
    std::string operation = ir::operationOf(total.update, total.type);
    types.push_back(total.shape == Shape::Bins
                        ? formatv("maps::reduce::Bins<{0}, {1}, {2}>", number, operation, total.isResident()).str()
                        : formatv("maps::reduce::{0}<{1}, {2}>",
                                  total.shape == Shape::Scalar    ? "Scalar"
                                  : total.shape == Shape::Counter ? "Counter"
                                                                  : "Scattered",
                                  number, operation)
                              .str());
  }
  return "  using Totals = maps::List<" + llvm::join(types, ",\n                            ") + ">;\n";
}

std::string TotalsText::locate(HostText &host, llvm::function_ref<std::string(AtomRef)> numberOf) const {
  std::vector<std::string> lines;
  for (auto [number, total] : llvm::enumerate(totals_.all)) {
    bool bins = total.shape == Shape::Bins || total.shape == Shape::Scattered;
    lines.push_back(formatv("totals.{0}({1}, {2}, {3}, {4});",
                            !bins          ? "scalar"
                            : total.proved ? "provedBins"
                                           : "bins",
                            number, numberOf(total.array), members_.expr(total.array->expr),
                            host.value(bins ? total.count.value_or(0) : total.offset)));
  }
  for (AtomRef list : totals_.lists) lines.push_back("totals.list(" + numberOf(list) + "); // " + nameOf(list));
  return "\n  // Where its totals lie.\n" + host.function("void locate(maps::reduce::Totals &totals) const", lines);
}

} // namespace mapsc::emit
