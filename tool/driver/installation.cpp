#include "driver/installation.h"

#include "driver/configuration.h"

#include <clang/Options/OptionUtils.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

namespace mapsc {

llvm::Expected<Installation> Installation::find(const char *argv0, llvm::StringRef cudaPath) {
  static char anchor;
  std::string program = llvm::sys::fs::getMainExecutable(argv0, &anchor);
  Installation found;
  found.prefix = llvm::sys::path::parent_path(llvm::sys::path::parent_path(program));
  found.toolkit = cudaPath.empty() ? MAPSC_CUDA_PATH : cudaPath;
  if (!llvm::sys::fs::exists(found.nvcc()))
    return llvm::createStringError("there is no CUDA toolkit in '" + found.toolkit +
                                   "'; give --cuda-path the folder that holds bin/nvcc");
  return found;
}

std::string Installation::clang() { return MAPSC_CLANG; }
std::string Installation::nvcc() const { return toolkit + "/bin/nvcc"; }
std::string Installation::includeDirectory() const { return prefix + "/include"; }
std::string Installation::library(llvm::StringRef name) const { return (prefix + "/lib/lib" + name + ".a").str(); }
std::string Installation::cudaLibraryDirectory() const { return toolkit + "/lib64"; }

std::string Installation::preludeFlag() const { return "--include=" + prefix + "/share/mapsc/stubs/mapsc_prelude.h"; }

std::vector<std::string> Installation::clangFlags() const {
  return {
      "--cuda-path=" + toolkit,
      "-resource-dir=" + clang::GetResourcesPath(clang()),
      "-I" + includeDirectory(),
      "-isystem" + toolkit + "/include/cccl",
      "-idirafter" + prefix + "/share/mapsc/stubs",
      // nvcc's host compiler has headers that Clang may lack, such as omp.h.
      std::string("-idirafter") + MAPSC_GCC_INCLUDE,
      "-D__CUDACC_VER_MAJOR__=(CUDA_VERSION / 1000)",
      "-D__CUDACC_VER_MINOR__=(CUDA_VERSION / 10 % 100)",
      "-D__CUDACC_VER_BUILD__=0",
      // It is for nvcc to judge the user's code. mapsc's own warnings are not among these.
      "-Wno-everything",
  };
}

} // namespace mapsc
