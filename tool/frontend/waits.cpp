#include "frontend/waits.h"

#include "frontend/effects.h"

using namespace clang;

namespace mapsc::frontend {
namespace {

bool isClock(const FunctionDecl &function) {
  static constexpr StringRef names[] = {"now", "clock", "clock_gettime", "gettimeofday", "time", "timespec_get"};
  return function.getIdentifier() &&
         (llvm::is_contained(names, function.getName()) || function.getName().contains("rdtsc"));
}

bool readsClock(const Stmt &node, llvm::DenseSet<const FunctionDecl *> &seen) {
  auto follow = [&](const Stmt *part) { return readsClock(*part, seen); };
  Calls calls = callsOf(node);
  return llvm::any_of(calls.functions,
                      [&](const FunctionDecl *callee) {
                        return isClock(*callee) ||
                               (seen.insert(callee).second && callee->getBody() && follow(callee->getBody()));
                      }) ||
         llvm::any_of(calls.implied, follow) || llvm::any_of(evaluatedChildren(node), follow);
}

} // namespace

bool isWait(const Stmt &node) {
  // The suffix is that of --default-stream=per-thread.
  static constexpr StringRef names[] = {"cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaStreamSynchronize_ptsz"};
  const auto *call = dyn_cast<CallExpr>(&node);
  const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
  return callee && callee->getIdentifier() && callee->isExternC() && llvm::is_contained(names, callee->getName());
}

bool readsClock(const Stmt &statement) {
  llvm::DenseSet<const FunctionDecl *> seen;
  return readsClock(statement, seen);
}

} // namespace mapsc::frontend
