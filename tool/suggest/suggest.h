// --suggest: where the attributes would go in a file that lacks them.
#pragma once

#include "frontend/route_launches.h"

namespace mapsc::suggest {

/// Makes a remark with a fix-it for each attribute, and one with the reason for each kernel that gets none. Returns
/// the fix-its, which all insert text at a place in a file.
std::vector<clang::FixItHint> suggestAttributes(const frontend::HostCode &host, const frontend::KernelSet &annotated);

} // namespace mapsc::suggest
