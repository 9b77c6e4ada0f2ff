// The steps from a CUDA file to a running program.
#pragma once

#include "driver/action.h"
#include "driver/installation.h"
#include "driver/nvcc_flags.h"

namespace mapsc {

enum class Target { Cuda, Cpu };

/// A failure that Clang or nvcc has already described on stderr.
class ReportedError : public llvm::ErrorInfo<ReportedError> {
public:
  static inline char ID = 0;
  void log(llvm::raw_ostream &stream) const override { stream << "compilation failed"; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }
};

/// A Make rule that lists the files read. An empty path asks for none.
struct Depfile {
  std::string path, target;
};

struct Toolchain {
  Installation installation;
  Target target;
  CompilerFlags flags;

  llvm::Error translate(llvm::StringRef input, TranslateOptions options, const Depfile &depfile) const;
  llvm::Error compile(llvm::StringRef source, llvm::StringRef object) const;
  llvm::Error link(llvm::ArrayRef<std::string> objects, llvm::StringRef program) const;
};

/// Whether the CUDA driver is installed and sees a device.
bool hasGpu();

/// Runs `command` on this process's streams, and returns its exit status.
llvm::Expected<int> execute(llvm::ArrayRef<std::string> command);

} // namespace mapsc
