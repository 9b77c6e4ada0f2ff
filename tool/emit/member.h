// The text with which a kernel takes part in fused passes.
#pragma once

#include "emit/host_text.h"
#include "emit/stage.h"

namespace mapsc::emit {

/// `struct Fusible`, which follows the stage's interiors; `interiors` are their names. `arguments` are the stage's
/// members, and `host` has printed its other host functions.
std::string memberText(const Stage &stage, llvm::ArrayRef<std::string> interiors, const ir::VariableSet &arguments,
                       ir::Printer &members, HostText &host);

} // namespace mapsc::emit
