// The translated file: declarations, the user's code, then the generated kernels.
#pragma once

#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/MapVector.h>

#include <string>
#include <vector>

namespace mapsc::rewrite {

class Output {
public:
  explicit Output(const clang::Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

  /// The name of the maps::Site for the launch or the loop at `where`.
  std::string site(clang::SourceLocation where);

  /// `text` defines `space::kernel`, the generated code for the kernel at `address`.
  void addKernel(std::string address, std::string space, std::string text) {
    kernels_.push_back({std::move(address), std::move(space), std::move(text)});
  }

  /// `unseenMacros` are those that the user's code may define under nvcc alone.
  std::string text(llvm::StringRef userCode, llvm::ArrayRef<llvm::StringRef> unseenMacros, llvm::StringRef path) const;

private:
  struct Kernel {
    std::string address, space, text;
  };

  std::string prologue() const;
  std::string epilogue(llvm::ArrayRef<llvm::StringRef> unseenMacros) const;

  const clang::Preprocessor &preprocessor_;
  llvm::MapVector<clang::SourceLocation, std::string> sites_;
  std::vector<Kernel> kernels_;
};

} // namespace mapsc::rewrite
