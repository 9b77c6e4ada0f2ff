// What --explain says of staged bodies.
#pragma once

#include "staging/body.h"

namespace mapsc::staging {

/// What follows an array's name; empty unless it is staged.
std::string useOf(analysis::AtomRef array, llvm::ArrayRef<Body> bodies);

std::vector<std::string> describe(llvm::ArrayRef<Body> bodies);

} // namespace mapsc::staging
