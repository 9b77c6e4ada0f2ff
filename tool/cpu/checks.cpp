// Routes a kernel's memory accesses through the executor, which checks and translates them.
#include "executor_calls.h"
#include "passes.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Path.h>

using namespace llvm;

namespace mapsc::cpu {
namespace {

void checkLocal(Builder &builder, AllocaInst &local, Value *pointer, Value *bytes) {
  const DataLayout &layout = local.getDataLayout();
  const std::optional<TypeSize> size = local.getAllocationSize(layout);
  if (!size) return;
  const std::optional<std::int64_t> knownOffset = pointer->getPointerOffsetFrom(&local, layout);
  const auto *knownBytes = dyn_cast<ConstantInt>(bytes);
  if (knownOffset && knownBytes && *knownOffset >= 0 && *knownOffset + knownBytes->getZExtValue() <= *size) return;
  Type *word = builder.getInt64Ty();
  Value *offset = builder.CreateSub(builder.CreatePtrToInt(pointer, word), builder.CreatePtrToInt(&local, word));
  callWithSite(builder, "CheckLocal", builder.getVoidTy(), {offset, bytes, builder.getInt64(*size)});
}

void check(Use &pointer, Value *bytes, MaybeAlign alignment, std::uint32_t flags) {
  auto *access = cast<Instruction>(pointer.getUser());
  Builder builder(access);
  bytes = builder.CreateZExt(bytes, builder.getInt64Ty());
  Value *object = getUnderlyingObject(pointer, 0);
  if (auto *local = dyn_cast<AllocaInst>(object)) return checkLocal(builder, *local, pointer, bytes);
  // The variables that buildImage left belong to the executor, as does an entry's parameter buffer.
  if (isa<GlobalVariable>(object) ||
      (isa<Argument>(object) && access->getFunction()->getName().starts_with(entryPrefix)))
    return;
  // No instruction needs more than 16, whatever the type claims.
  const Align required = std::min(alignment.valueOrOne(), Align(16));
  Value *real = callWithSite(builder, "Access", builder.getPtrTy(),
                             {builder.CreatePtrToInt(pointer, builder.getInt64Ty()), bytes,
                              builder.getInt64(required.value()), builder.getInt32(flags)});
  pointer.set(builder.CreateAddrSpaceCast(real, pointer->getType()));
}

template <class Access> void checkValue(Access &access, Type *type, std::uint32_t flags) {
  Value *bytes = ConstantInt::get(Type::getInt64Ty(access.getContext()), access.getDataLayout().getTypeStoreSize(type));
  check(access.getOperandUse(Access::getPointerOperandIndex()), bytes, access.getAlign(), flags);
}

// The host's calling convention would copy the argument straight from its device address.
void checkByValueArguments(CallInst &call) {
  for (Use &argument : call.args())
    if (Type *type = call.getParamByValType(argument.getOperandNo()))
      check(argument,
            ConstantInt::get(Type::getInt64Ty(call.getContext()), call.getDataLayout().getTypeStoreSize(type)), {},
            Reads);
}

void checkInstruction(Instruction &instruction) {
  if (instruction.hasMetadata(LLVMContext::MD_nosanitize)) return;
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    checkValue(*load, load->getType(), load->isSimple() ? Reads : Polls);
  if (auto *store = dyn_cast<StoreInst>(&instruction)) checkValue(*store, store->getValueOperand()->getType(), Writes);
  if (auto *update = dyn_cast<AtomicRMWInst>(&instruction)) checkValue(*update, update->getType(), Writes | Polls);
  if (auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    checkValue(*swap, swap->getNewValOperand()->getType(), Writes | Polls);
  if (auto *copy = dyn_cast<MemTransferInst>(&instruction))
    check(copy->getRawSourceUse(), copy->getLength(), copy->getSourceAlign(), Reads);
  if (auto *fill = dyn_cast<MemIntrinsic>(&instruction))
    check(fill->getRawDestUse(), fill->getLength(), fill->getDestAlign(), Writes);
  if (auto *call = dyn_cast<CallInst>(&instruction)) checkByValueArguments(*call);
}

void fillSites(Module &module) {
  StringMap<Constant *> sites;
  for (Function &function : module) {
    if (!function.getName().starts_with(executorPrefix) || !function.getArg(0)->getType()->isPointerTy()) continue;
    for (User *user : function.users()) {
      auto *call = cast<CallInst>(user);
      const std::string site = siteOf(*call);
      Constant *&text = sites[site];
      if (!text) text = Builder(call).CreateGlobalString(site);
      call->setArgOperand(0, text);
    }
  }
}

} // namespace

std::string siteOf(const Instruction &instruction) {
  for (const DILocation *at = instruction.getDebugLoc(); at; at = at->getInlinedAt()) {
    const StringRef file = sys::path::filename(at->getFilename());
    const bool isWrapper = file.starts_with("__clang_") || file.starts_with("sm_") ||
                           file.starts_with("device_atomic_") || file == preludeName;
    if (at->getLine() != 0 && !isWrapper) return (at->getFilename() + ":" + Twine(at->getLine())).str();
  }
  return instruction.getModule()->getSourceFileName();
}

void addChecks(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) checkInstruction(instruction);
  fillSites(module);
}

} // namespace mapsc::cpu
