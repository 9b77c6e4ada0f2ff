// Where mapsc's own files, Clang and the CUDA toolkit are.
#pragma once

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace mapsc {

class Installation {
public:
  /// The build tree is laid out as an install tree is, so both are found from the program's own path.
  /// An empty `cudaPath` means the toolkit that mapsc was built with.
  static llvm::Expected<Installation> find(const char *argv0, llvm::StringRef cudaPath);

  /// The Clang whose libraries mapsc links.
  static std::string clang();
  std::string nvcc() const;
  std::string includeDirectory() const;
  std::string library(llvm::StringRef name) const;
  std::string cudaLibraryDirectory() const;

  /// The flag that includes the prelude. It goes before the user's own -include flags.
  std::string preludeFlag() const;
  /// What Clang needs to parse CUDA with this toolkit, as nvcc would.
  std::vector<std::string> clangFlags() const;

private:
  std::string prefix, toolkit;
};

} // namespace mapsc
