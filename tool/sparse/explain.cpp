#include "sparse/explain.h"

namespace mapsc::sparse {

std::string useOf(analysis::AtomRef array, const Rows &rows) {
  static constexpr std::array uses = {"holds the rows' offsets or lengths", "holds an index for each edge",
                                      "holds a value for each edge", "holds the node values that the edges lead to"};
  const auto role = rows.roles.find(array);
  return role == rows.roles.end() ? "" : uses[static_cast<int>(role->second)];
}

std::vector<ir::Diagnostic> describe(const Rows &rows, const ir::Location &kernel) {
  std::vector<ir::Diagnostic> remarks;
  auto remark = [&](const ir::Location &location, std::string message) {
    remarks.push_back({.location = location, .message = std::move(message)});
  };
  const bool isFlat = rows.order == Order::Any && rows.state.empty();
  remark(kernel, std::string("schedule: ") +
                     (isFlat ? "a warp deals the edges of its rows out to its lanes"
                             : "a lane for each row, with a warp's edges staged in shared memory") +
                     (rows.order == Order::Any ? rows.resumes ? "; a warp shares a long row"
                                                              : "; a warp shares a long row, and the grid a huge one"
                      : rows.order == Order::Gathered ? "; a warp loads for a long row"
                                                      : ""));
  if (rows.ordered) remark(rows.ordered->location, "a row's steps keep their order: " + rows.ordered->reason);
  if (rows.narrows && !isFlat)
    remark(kernel, "in a loop, indices that lie close together are narrowed to 16 bits, once");
  remark(kernel, rows.survey ? "in a loop, each device gets only the edges and node values that its rows read"
                             : "each device gets all of what is read where data says");
  return remarks;
}

} // namespace mapsc::sparse
