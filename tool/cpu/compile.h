// Compiles a CUDA file for the CPU executor.
#pragma once
#include <llvm/Support/Error.h>

#include <string>
#include <vector>

namespace mapsc::cpu {

struct CompileJob {
  std::string clang; // the path of clang++
  std::string input, object;
  std::vector<std::string> clangFlags; // the CUDA path, the prelude, includes, defines and -std
  bool contract = true;                // whether device code may fuse a * b + c, as under --fmad=true
};

// Writes one host object with the file's host code and its kernels; link it with mapsc_cpu in place of cudart.
// Clang prints its own diagnostics. After a failure the object is as it was.
llvm::Error compile(const CompileJob &job);

} // namespace mapsc::cpu
