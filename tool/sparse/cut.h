#pragma once

#include "sparse/code.h"
#include "sparse/rows.h"

#include <variant>

namespace mapsc::sparse {

/// Cuts a point's code at `loop`, which has the counter `step`.
std::variant<Rows, ir::Refusal> cut(const ir::Block &code, const ir::Stmt &loop, ir::VariableRef step,
                                    bool reassociates, const Accesses &accesses, analysis::Algebra &algebra,
                                    ir::Pool &pool);

} // namespace mapsc::sparse
