// What --explain says of a stage's rows.
#pragma once

#include "ir/kernel.h"
#include "sparse/rows.h"

namespace mapsc::sparse {

/// "holds the indices of a sparse structure, ..."; empty for an array that is no part of one.
std::string useOf(analysis::AtomRef array, const Rows &rows);

std::vector<ir::Diagnostic> describe(const Rows &rows, const ir::Location &kernel);

} // namespace mapsc::sparse
