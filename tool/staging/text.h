#pragma once

#include "emit/host_text.h"
#include "staging/body.h"

namespace mapsc::staging {

/// The text of `struct <name> : Stage`. `members` knows the names of the stage's arguments.
std::string toCuda(const Body &body, llvm::StringRef name, const analysis::Mapping &mapping, const ir::Printer &members,
                   emit::HostText &host);

} // namespace mapsc::staging
