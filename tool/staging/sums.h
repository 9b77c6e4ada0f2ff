#pragma once

#include "staging/body.h"

namespace mapsc::staging {

/// The registers that a body's one sweep adds to, if that is all it does and nothing is stored before it. Else none.
std::vector<ir::VariableRef> findSums(const Body &body);

} // namespace mapsc::staging
