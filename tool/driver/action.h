// One translation unit in, its translation out.
#pragma once

#include "driver/compile_kernel.h"

#include <clang/Frontend/FrontendAction.h>

#include <memory>
#include <string>

namespace mapsc {

struct TranslateOptions {
  KernelOptions kernel;
  /// The file to write. Empty: check only.
  std::string output;
  /// Whether to show the attributes that the file lacks, and whether to write them into it too.
  bool suggest = false, fix = false;
};

/// The action expects a --cuda-host-only parse. It replaces the output in one step, and only if there was no error.
std::unique_ptr<clang::FrontendAction> makeTranslateAction(TranslateOptions options);

/// The same work, for a compiler that runs an action of its own. Call it before the parse starts.
std::unique_ptr<clang::ASTConsumer> makeTranslator(clang::CompilerInstance &compiler, TranslateOptions options);

} // namespace mapsc
