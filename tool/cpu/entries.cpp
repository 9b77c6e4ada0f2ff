// Gives kernels a calling convention that the executor can use.
#include "executor_calls.h"
#include "passes.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace mapsc::cpu {
namespace {

Entry addEntry(Function &kernel) {
  Module &module = *kernel.getParent();
  Builder builder(module.getContext());
  auto *type = FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false);
  Entry entry{kernel.getName().str(),
              Function::Create(type, GlobalValue::ExternalLinkage, entryPrefix + kernel.getName(), module),
              {},
              kernel.getFnAttributeAsParsedInteger("nvvm.maxntid")};
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", entry.runThread));
  // Once inlined, the kernel's lines need a scope.
  if (DISubprogram *scope = kernel.getSubprogram()) {
    entry.runThread->setSubprogram(MDNode::replaceWithDistinct(scope->clone()));
    builder.SetCurrentDebugLocation(
        DILocation::get(module.getContext(), scope->getLine(), 0, entry.runThread->getSubprogram()));
  }

  const DataLayout &layout = module.getDataLayout();
  SmallVector<Value *> arguments;
  std::uint64_t offset = 0;
  for (const Argument &parameter : kernel.args()) {
    Type *stored = parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType();
    const std::uint64_t bytes = layout.getTypeAllocSize(stored);
    offset = alignTo(offset, parameter.hasByValAttr() ? parameter.getParamAlign().valueOrOne()
                                                      : layout.getABITypeAlign(stored));
    Value *address = builder.CreateConstGEP1_64(builder.getInt8Ty(), entry.runThread->getArg(0), offset);
    arguments.push_back(parameter.hasByValAttr() ? address : builder.CreateLoad(stored, address));
    entry.parameters.emplace_back(offset, bytes);
    offset += bytes;
  }
  kernel.setCallingConv(CallingConv::C);
  kernel.removeFnAttr(Attribute::NoInline);
  kernel.addFnAttr(Attribute::AlwaysInline);
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  return entry;
}

void makeInternal(GlobalObject &object) {
  object.setComdat(nullptr);
  if (!object.isDeclaration()) object.setLinkage(GlobalValue::InternalLinkage);
}

// Every extern __shared__ array starts at the same byte, and the optimiser must know it.
void mergeDynamicShared(Module &module) {
  GlobalVariable *first = nullptr;
  for (GlobalVariable &variable : module.globals()) {
    if (variable.getAddressSpace() != sharedSpace || !variable.isDeclaration()) continue;
    if (first)
      variable.replaceAllUsesWith(first);
    else
      first = &variable;
  }
}

} // namespace

std::vector<Entry> addEntries(Module &module) {
  std::vector<Function *> kernels;
  for (Function &function : module) {
    if (function.getCallingConv() == CallingConv::PTX_Kernel && !function.isDeclaration()) kernels.push_back(&function);
    makeInternal(function);
    for (const StringRef attribute : {"target-cpu", "target-features", "frame-pointer"})
      function.removeFnAttr(attribute);
    // Other threads reach the same memory while this one waits at a barrier.
    for (Argument &parameter : function.args()) parameter.removeAttr(Attribute::NoAlias);
  }
  for (GlobalVariable &variable : module.globals()) variable.setComdat(nullptr);
  removeFromUsedLists(module, [](Constant *) { return true; });
  mergeDynamicShared(module);

  std::vector<Entry> entries;
  entries.reserve(kernels.size());
  for (Function *kernel : kernels) entries.push_back(addEntry(*kernel));
  return entries;
}

} // namespace mapsc::cpu
