// The one place where nvcc's command line is understood.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace mapsc {

struct CompilerFlags {
  /// The flags for nvcc itself, with option files expanded, and without inputs, outputs or phases.
  std::vector<std::string> nvcc;
  /// Those that change how the source reads, in Clang's spelling.
  std::vector<std::string> clang;
  /// Those that change a link, in Clang's spelling.
  std::vector<std::string> link;
  bool contract = true;
  bool namesArchitecture = false;
};

/// `flags` may be a whole compile command, less the compiler's name. Option files are read relative to the working
/// directory. A flag that nvcc does not know is the host compiler's, as under --forward-unknown-to-host-compiler.
llvm::Expected<CompilerFlags> translateNvccFlags(llvm::ArrayRef<std::string> flags);

} // namespace mapsc
