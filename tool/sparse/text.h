// The CUDA for a stage's rows.
#pragma once

#include "emit/host_text.h"
#include "sparse/rows.h"

namespace mapsc::sparse {

/// Keeps the user's names off those of the struct's members. It comes before any argument is named.
void reserveNames(ir::Names &names);

/// `struct Rows : <base>`. `arrays` are those of the stage.
std::string toCuda(const Rows &rows, llvm::StringRef base, llvm::ArrayRef<analysis::AtomRef> arrays,
                   const ir::Printer &members, emit::HostText &host);

} // namespace mapsc::sparse
