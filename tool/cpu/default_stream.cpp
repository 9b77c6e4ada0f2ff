#include "executor_calls.h"
#include "passes.h"

using namespace llvm;

namespace mapsc::cpu {

void definePerThreadCalls(Module &host) {
  for (Function &function : host) {
    StringRef name = function.getName();
    if (!function.isDeclaration() || !name.starts_with("cuda")) continue;
    if (!name.consume_back("_ptsz") && !name.consume_back("_ptds")) continue;
    function.setLinkage(GlobalValue::InternalLinkage);
    Builder builder(BasicBlock::Create(host.getContext(), "", &function));
    const SmallVector<Value *> arguments(make_pointer_range(function.args()));
    callExecutor(builder, "UsePerThreadStream", builder.getVoidTy(), {builder.getInt32(1)});
    CallInst *result = builder.CreateCall(host.getOrInsertFunction(name, function.getFunctionType()), arguments);
    result->setAttributes(function.getAttributes());
    callExecutor(builder, "UsePerThreadStream", builder.getVoidTy(), {builder.getInt32(0)});
    builder.CreateRet(result);
  }
}

} // namespace mapsc::cpu
