// Emits references to the executor's entry points, which runtime/cpu/abi.h declares.
#pragma once
#include "../../runtime/cpu/abi.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace mapsc::cpu {

using Builder = llvm::IRBuilder<>;

constexpr llvm::StringLiteral executorPrefix = "mapscCpu";

template <class Enum> llvm::Value *enumerator(Builder &builder, Enum value) {
  return builder.getInt32(static_cast<std::uint32_t>(value));
}

inline llvm::CallInst *callExecutor(Builder &builder, llvm::StringRef name, llvm::Type *result,
                                    llvm::ArrayRef<llvm::Value *> arguments) {
  auto types = llvm::to_vector(llvm::map_range(arguments, [](llvm::Value *value) { return value->getType(); }));
  llvm::Module &module = *builder.GetInsertBlock()->getModule();
  auto *type = llvm::FunctionType::get(result, types, false);
  return builder.CreateCall(module.getOrInsertFunction((executorPrefix + name).str(), type), arguments);
}

// Calls an entry point that takes a site first. addChecks fills the site in, once inlining has settled it.
inline llvm::CallInst *callWithSite(Builder &builder, llvm::StringRef name, llvm::Type *result,
                                    llvm::ArrayRef<llvm::Value *> arguments = {}) {
  llvm::SmallVector<llvm::Value *> all{llvm::ConstantPointerNull::get(builder.getPtrTy())};
  llvm::append_range(all, arguments);
  return callExecutor(builder, name, result, all);
}

inline llvm::Constant *executorVariable(Builder &builder, llvm::StringRef name, llvm::Type *type) {
  return builder.GetInsertBlock()->getModule()->getOrInsertGlobal((executorPrefix + name).str(), type);
}

} // namespace mapsc::cpu
