#include "driver/toolchain.h"

#include "cpu/compile.h"

#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/DynamicLibrary.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>

namespace mapsc {
namespace {

using Strings = std::vector<std::string>;

template <class... Lists> Strings concatenate(Strings first, const Lists &...others) {
  (llvm::append_range(first, others), ...);
  return first;
}

llvm::Error runTool(llvm::ArrayRef<std::string> command) {
  llvm::Expected<int> status = execute(command);
  if (!status) return status.takeError();
  return *status == 0 ? llvm::Error::success() : llvm::make_error<ReportedError>();
}

/// Returns null, having said why, where Clang refuses a flag.
std::unique_ptr<clang::CompilerInvocation> parseClangCommand(const Strings &command) {
  clang::DiagnosticOptions diagnosticOptions;
  diagnosticOptions.IgnoreWarnings = true;
  clang::CreateInvocationOptions options;
  options.Diags = clang::CompilerInstance::createDiagnostics(*llvm::vfs::getRealFileSystem(), diagnosticOptions);
  auto words = llvm::map_to_vector(command, [](const std::string &word) { return word.c_str(); });
  std::unique_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(words, options);
  return options.Diags->hasErrorOccurred() ? nullptr : std::move(invocation);
}

/// nvcc splits the values of its list options at commas.
std::string asListItem(llvm::StringRef path) { return llvm::join(llvm::split(path, ','), "\\,"); }

Strings nvccCommand(const Toolchain &toolchain) {
  // Warning 2803 is nvcc's report of mapsc's attributes.
  return concatenate({toolchain.installation.nvcc(), "--forward-unknown-to-host-compiler", "-diag-suppress=2803", "-I",
                      asListItem(toolchain.installation.includeDirectory())},
                     toolchain.flags.nvcc);
}

} // namespace

llvm::Error Toolchain::translate(llvm::StringRef input, TranslateOptions options, const Depfile &depfile) const {
  Strings command =
      concatenate({Installation::clang(), "-fsyntax-only", "--cuda-host-only", installation.preludeFlag()}, flags.clang,
                  installation.clangFlags(), Strings{"-xcuda", input.str()});
  if (!depfile.path.empty()) llvm::append_values(command, "-MD", "-MF", depfile.path, "-MQ", depfile.target);
  options.kernel.contract = flags.contract;

  std::shared_ptr<clang::CompilerInvocation> invocation = parseClangCommand(command);
  if (!invocation) return llvm::make_error<ReportedError>();
  clang::CompilerInstance compiler(invocation);
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics();
  bool succeeded = compiler.ExecuteAction(*makeTranslateAction(std::move(options)));
  return succeeded ? llvm::Error::success() : llvm::make_error<ReportedError>();
}

llvm::Error Toolchain::compile(llvm::StringRef source, llvm::StringRef object) const {
  if (target == Target::Cuda)
    return runTool(concatenate(nvccCommand(*this), Strings{"-c", "-x", "cu", source.str(), "-o", object.str()}));
  return cpu::compile({.clang = Installation::clang(),
                       .input = source.str(),
                       .object = object.str(),
                       // The executor has no device link: each file's device code stands alone.
                       .clangFlags = concatenate({installation.preludeFlag()}, flags.clang, installation.clangFlags(),
                                                 Strings{"-fno-gpu-rdc"}),
                       .contract = flags.contract});
}

llvm::Error Toolchain::link(llvm::ArrayRef<std::string> objects, llvm::StringRef program) const {
  Strings runtime = {installation.library("mapsc_runtime"), "-o", program.str()};
  if (target == Target::Cuda) return runTool(concatenate(nvccCommand(*this), objects, runtime));
  return runTool(concatenate({Installation::clang(), "-Qunused-arguments"}, objects, runtime,
                             Strings{installation.library("mapsc_cpu"), "-lboost_context", "-pthread"}, flags.link));
}

bool hasGpu() {
  auto driver = llvm::sys::DynamicLibrary::getPermanentLibrary("libcuda.so.1");
  if (!driver.isValid()) return false;
  auto *initialise = reinterpret_cast<int (*)(unsigned)>(driver.getAddressOfSymbol("cuInit"));
  auto *countDevices = reinterpret_cast<int (*)(int *)>(driver.getAddressOfSymbol("cuDeviceGetCount"));
  int devices = 0;
  return initialise(0) == 0 && countDevices(&devices) == 0 && devices > 0;
}

llvm::Expected<int> execute(llvm::ArrayRef<std::string> command) {
  std::string problem;
  int status = llvm::sys::ExecuteAndWait(command.front(), llvm::to_vector_of<llvm::StringRef>(command), std::nullopt,
                                         {}, 0, 0, &problem);
  if (status >= 0) return status;
  return llvm::createStringError(llvm::sys::path::filename(command.front()) + ": " + problem);
}

} // namespace mapsc
