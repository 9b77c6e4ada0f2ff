// libmapsc.so: the checks, the remarks and the translation of mapsc, inside `clang++ -fplugin`.
#include "driver/action.h"
#include "frontend/reporter.h"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

using namespace clang;

namespace mapsc {
namespace {

class Plugin : public PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  /// Clang parses a CUDA file once for the host and once for each GPU.
  static bool isHostPass(const CompilerInstance &compiler) {
    return compiler.getLangOpts().CUDA && !compiler.getLangOpts().CUDAIsDevice;
  }

  bool ParseArgs(const CompilerInstance &compiler, const std::vector<std::string> &arguments) override {
    if (!isHostPass(compiler)) return false;
    for (StringRef argument : arguments) {
      if (argument == "explain") {
        options_.kernel.explain = true;
      } else if (argument == "suggest") {
        options_.suggest = true;
      } else if (argument == "fix") {
        options_.fix = true;
      } else if (argument == "check") {
        options_.kernel.check = true;
      } else if (argument == "print-ir") {
        options_.kernel.printIr = true;
      } else if (argument == "fmad=true" || argument == "fmad=false") {
        options_.kernel.contract = argument == "fmad=true";
      } else if (argument.consume_front("output=")) {
        options_.output = argument;
      } else {
        frontend::Reporter(compiler.getDiagnostics())
            .error({}, "unknown argument '-fplugin-arg-mapsc-" + argument +
                           "'; use explain, suggest, fix, check, print-ir, fmad=true, fmad=false or output=<file>");
        return false;
      }
    }
    return true;
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override {
    return makeTranslator(compiler, options_);
  }

  TranslateOptions options_;
};

const FrontendPluginRegistry::Add<Plugin> plugin("mapsc", "checks and translates annotated CUDA");

} // namespace
} // namespace mapsc
