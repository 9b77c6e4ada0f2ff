// Replaces the calls that only a GPU can make.
#include "passes.h"
#include "ptx.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/Regex.h>

#include <set>

using namespace llvm;

namespace mapsc::cpu {
namespace {

// Rewrites, applied in turn, from the name of an NVVM intrinsic to PTX. Where no operands are spelt out, they are the
// results and then the arguments.
constexpr std::pair<StringLiteral, StringLiteral> spellings[] = {
    {R"(^(f|d|i|ui|ll|ull)2(f|d|h|i|ui|ll|ull)\.(r[nzmp])(\.ftz)?$)", R"(cvt.\3\4.\2.\1)"},
    {R"(^(cvt\.r.)((\.ftz)?\.(i|ui|ll|ull)\.))", R"(\1i\2)"},
    {R"(^atomic\.([a-z]+)\.gen\.i\.[a-z]+\.i([0-9]+).*)", R"(atom.\1.s\2)"},
    {R"(^atomic\.add\.gen\.f\.[a-z]+\.(f[0-9]+).*)", R"(atom.add.\1)"},
    {R"(^read\.ptx\.sreg\.lanemask\.)", "read.ptx.sreg.lanemask_"},
    {R"(^read\.ptx\.sreg\.(.*))", R"(mov.b64 $0, %\1)"},
    {R"(^shfl\.sync\.([a-z]+)\.[if]32$)", R"(shfl.sync.\1.b32 $0, $2, $3, $4, $1)"},
    {R"(^shfl\.sync\.([a-z]+)\.[if]32p$)", R"(shfl.sync.\1.b32 $0|$1, $3, $4, $5, $2)"},
    {R"(^vote\.[a-z]+\.sync$)", R"(\0 $0, $2, $1)"},
    {R"(^match\.any\.sync\.i(..)$)", R"(match.any.sync.b\1 $0, $2, $1)"},
    {R"(^match\.all\.sync\.i(..)p$)", R"(match.all.sync.b\1 $0|$1, $3, $2)"},
    {R"(^redux\.sync\.(min|max)$)", R"(\0.s32)"},
    {R"(^redux\.sync\.u(min|max)$)", R"(redux.sync.\1.u32)"},
    {R"(^(barrier\.cta\..*)\.all$)", R"(\1)"},
    {R"(^cp\.async\.(commit|wait)\.)", R"(cp.async.\1_)"},
    {R"(^(cp\.async\..*)\.(4|8|16)$)", R"(\1 $0, $1, \2)"},
    {R"(^(cp\.async\..*)\.(4|8|16)\.s$)", R"(\1 $0, $1, \2, $2)"},
    {R"(^griddepcontrol\.launch\.)", "griddepcontrol.launch_"},
    {R"(^lohi\.i2d$)", "mov.b64 $0, {$1, $2}"},
    {R"(^d2i\.lo$)", "mov.b64 {$0, _}, $1"},
    {R"(^d2i\.hi$)", "mov.b64 {_, $0}, $1"},
    {R"(^f(min|max|abs)\.)", R"(\1.)"},
    {R"(^mulhi\.)", "mul.hi."},
    {R"(^saturate(.*)(\.[fd])$)", R"(cvt.sat\1\2\2)"},
    {R"(^floor(.*)(\.[fd])$)", R"(cvt.rmi\1\2\2)"},
    {R"(^ceil(.*)(\.[fd])$)", R"(cvt.rpi\1\2\2)"},
    {R"(^trunc(.*)(\.[fd])$)", R"(cvt.rzi\1\2\2)"},
    {R"(^round(.*)(\.[fd])$)", R"(cvt.rni\1\2\2)"},
};

std::string ptxOfIntrinsic(StringRef name, const FunctionType &type) {
  std::string text = name.str();
  for (const auto &[pattern, replacement] : spellings) text = Regex(pattern).sub(replacement, text);
  if (StringRef(text).contains(' ')) return text;
  SmallVector<StringRef> words;
  for (const StringRef word : split(text, '.'))
    words.push_back(StringSwitch<StringRef>(word)
                        .Case("h", "f16")
                        .Case("f", "f32")
                        .Case("d", "f64")
                        .Case("i", "s32")
                        .Case("ui", "u32")
                        .Case("ll", "s64")
                        .Case("ull", "u64")
                        .Default(word));
  std::string statement = join(words, ".");
  const unsigned operands = type.getNumParams() + !type.getReturnType()->isVoidTy();
  for (unsigned i = 0; i < operands; ++i) statement += (i ? ", $" : " $") + std::to_string(i);
  return statement;
}

// libdevice asks how it is being compiled: precisely, for sm_90.
unsigned reflect(const Value *question) {
  StringRef name;
  getConstantStringInfo(question->stripPointerCasts(), name);
  return StringSwitch<unsigned>(name).Case("__CUDA_ARCH", 900).StartsWith("__CUDA_PREC_", 1).Default(0);
}

// An assumption is checked, not trusted.
Value *checkAssumption(Builder &builder, const AssumeInst &assumption) {
  Value *holds = assumption.getArgOperand(0);
  if (const auto bundle = assumption.getOperandBundle("align")) {
    Value *address = builder.CreatePtrToInt(bundle->Inputs[0], builder.getInt64Ty());
    if (bundle->Inputs.size() > 2) address = builder.CreateSub(address, bundle->Inputs[2]);
    holds = builder.CreateIsNull(builder.CreateURem(address, bundle->Inputs[1]));
  }
  return callWithSite(builder, "Assume", builder.getVoidTy(), {builder.CreateZExt(holds, builder.getInt32Ty())});
}

class Lowering {
public:
  // Returns null for a call that needs no change, or that is unknown.
  Value *replacementFor(CallInst &call) {
    Builder builder(&call);
    auto address = [&](unsigned index) {
      return builder.CreatePtrToInt(call.getArgOperand(index), builder.getInt64Ty());
    };
    const StringRef name = call.getCalledOperand()->getName();
    if (name == "__nvvm_reflect" || name == "llvm.nvvm.reflect")
      return builder.getInt32(reflect(call.getArgOperand(0)));
    if (name == "vprintf") return callWithSite(builder, "Printf", call.getType(), {address(0), address(1)});
    if (name == "__assertfail") return callWithSite(builder, "AssertFail", call.getType(), {address(0)});
    if (name == "llvm.trap") return callWithSite(builder, "Trap", call.getType());
    if (const auto *assumption = dyn_cast<AssumeInst>(&call)) return checkAssumption(builder, *assumption);
    // Clang gives the scoped atomicMin and atomicMax one intrinsic for both signs; only its wrapper's name tells which.
    if (const StringRef caller = call.getFunction()->getName();
        caller.contains("__uAtomicM") || caller.contains("__ullAtomicM"))
      if (name.starts_with("llvm.nvvm.atomic."))
        return builder.CreateAtomicRMW(name.contains(".min.") ? AtomicRMWInst::UMin : AtomicRMWInst::UMax,
                                       call.getArgOperand(0), call.getArgOperand(1), {}, AtomicOrdering::Monotonic);
    const auto [known, isNew] = translations_.try_emplace(call.getCalledOperand());
    if (isNew) known->second = translate(call);
    return known->second ? builder.CreateCall(known->second, SmallVector<Value *>(call.args())) : nullptr;
  }

private:
  static Function *translate(CallInst &call) {
    FunctionType *type = call.getFunctionType();
    if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
      return ptx::translate(*call.getModule(), assembly->getAsmString(), type, assembly->ParseConstraints());
    StringRef name = call.getCalledOperand()->getName();
    return name.consume_front("llvm.nvvm.") ? ptx::translate(*call.getModule(), ptxOfIntrinsic(name, *type), type, {})
                                            : nullptr;
  }

  DenseMap<Value *, Function *> translations_;
};

// Describes a call that the host cannot make, or returns "".
std::string unsupportedPart(const CallBase &call) {
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand())) {
    SmallVector<StringRef> words;
    SplitString(assembly->getAsmString(), words);
    return "the inline PTX '" + join(words, " ") + "'";
  }
  const Function *callee = call.getCalledFunction();
  if (!callee || !callee->isDeclaration() || callee->getName().starts_with(executorPrefix)) return "";
  if (callee->getName().starts_with("llvm.nvvm.")) return "the intrinsic '" + callee->getName().str() + "'";
  return callee->isIntrinsic() ? "" : "'" + demangle(callee->getName()) + "', which this file does not define";
}

} // namespace

void lowerDeviceCalls(Module &module) {
  std::vector<CallInst *> calls;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallInst>(&instruction)) calls.push_back(call);
  Lowering lowering;
  for (CallInst *call : calls)
    if (Value *replacement = lowering.replacementFor(*call)) {
      call->replaceAllUsesWith(replacement);
      call->eraseFromParent();
    }
}

Error rejectUnsupported(const Module &module) {
  std::set<std::string> named;
  std::string message;
  for (const Function &function : module)
    for (const Instruction &instruction : instructions(function))
      if (const auto *call = dyn_cast<CallBase>(&instruction))
        if (const std::string part = unsupportedPart(*call); !part.empty() && named.insert(part).second)
          message += "\n  " + siteOf(instruction) + ": " + part;
  if (message.empty()) return Error::success();
  return createStringError(
      "the CPU executor cannot run this device code; write it in plain CUDA, or use --target=cuda:" + message);
}

} // namespace mapsc::cpu
