// The translated file: declarations, the user's code, then the generated kernels.
#pragma once

#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/MapVector.h>

#include <map>
#include <set>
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

  /// Gives the loop at `where` a fused kernel for the kernels of these namespaces, each of which defines `Fusible`.
  void addFusion(clang::SourceLocation where, llvm::ArrayRef<llvm::StringRef> spaces);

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
  /// By site, a call of fusionOf for each instantiation.
  std::map<std::string, std::set<std::string>> fusions_;
};

} // namespace mapsc::rewrite
