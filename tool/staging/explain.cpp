#include "staging/explain.h"

#include "analysis/claims.h"
#include "ir/print.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FormatVariadic.h>

namespace mapsc::staging {

using llvm::formatv;

std::string useOf(analysis::AtomRef array, llvm::ArrayRef<Body> bodies) {
  if (bodies.empty()) return "";
  const Body &body = bodies.back();
  std::set<std::string> sharers;
  for (const Strand &strand : body.strands)
    if (strand.address.array == array)
      sharers.insert(strand.axis == Strand::common ? "all points"
                     : !body.hasRows               ? "each point"
                     : strand.axis == 0            ? "each column of points"
                                                   : "each row of points");
  if (sharers.empty()) return "";
  if (body.transposes()) return formatv("is a permutation, transposed between x and {0}", "xyz"[body.axis]);
  return "is a block, staged for " + llvm::join(sharers, " and ");
}

std::vector<std::string> describe(llvm::ArrayRef<Body> bodies) {
  if (bodies.empty()) return {};
  const Body &body = bodies.front();
  std::vector<std::string> texts, tiles;
  for (analysis::AtomRef array : body.accumulated)
    texts.push_back("'" + analysis::nameOf(array) + "' is updated in registers, and stored after the loop");
  llvm::sort(texts);
  for (const ir::ExprRef &condition : body.conditions)
    texts.push_back("specialised for " + ir::Printer().expr(condition) + ", which shortens its square roots");
  if (bodies.size() > 1) texts.push_back(formatv("its arguments choose among {0} versions", bodies.size()));
  if (body.product)
    texts.emplace_back("its loop is a matrix product, which runs on tensor cores where it is large and its data allow");
  if (!body.sums.empty())
    texts.emplace_back("its loop only adds to sums, so on a small grid several blocks share its steps");
  if (body.restarts) texts.emplace_back("a tile in which few points reach the loop leaves them to run untiled");
  for (const Schedule &schedule : body.schedules)
    tiles.push_back(body.transposes() ? formatv("{0} x {0}", schedule.width).str()
                    : body.hasRows    ? formatv("{0} x {1} ({2} x {3} a thread)", schedule.width, schedule.height,
                                                schedule.columns, schedule.rows)
                                            .str()
                                      : formatv("{0} ({1} a thread)", schedule.width, schedule.columns).str());
  texts.push_back(formatv("schedule: {0}, in {1} of {2} points",
                          body.transposes()   ? "transposition"
                          : body.sums.empty() ? "staged sweep in source order"
                                              : "staged sweep",
                          body.hasRows ? "tiles" : "lines", llvm::join(tiles, " or ")));
  return texts;
}

} // namespace mapsc::staging
