// PTX's loads, stores, atomics and asynchronous copies.
#include "ptx.h"

using namespace llvm;

namespace mapsc::cpu::ptx {
namespace {

// There is one address space, no cache, and one thread runs at a time.
void ignoreHints(Statement &s) {
  s.ignore({"global",
            "shared",
            "shared::cta",
            "local",
            "const",
            "to",
            "nc",
            "ca",
            "cg",
            "cs",
            "lu",
            "cv",
            "wb",
            "wt",
            "weak",
            "volatile",
            "relaxed",
            "acquire",
            "release",
            "acq_rel",
            "sc",
            "cta",
            "gl",
            "gpu",
            "sys",
            "noftz",
            "L1",
            "L2",
            "L1::evict_first",
            "L1::evict_last",
            "L1::evict_normal",
            "L1::no_allocate",
            "L2::64B",
            "L2::128B",
            "L2::256B"});
}

Value *pointer(Statement &s, unsigned operand) {
  return s.builder.CreateIntToPtr(s.read(operand, 64), s.builder.getPtrTy());
}

unsigned accessBits(Statement &s) {
  return s.type.bits * s.type.lanes * s.choose<unsigned>({{"v2", 2}, {"v4", 4}}).value_or(1);
}

bool load(Statement &s) {
  Builder &b = s.builder;
  const unsigned bits = accessBits(s), partBits = s.type.bits * s.type.lanes;
  const bool polls = s.has("volatile") || s.has("relaxed") || s.has("acquire") || s.has("cv");
  Value *whole = b.CreateAlignedLoad(b.getIntNTy(bits), pointer(s, 1), Align(bits / 8), polls);
  for (auto [index, part] : enumerate(partsOf(s.operand(0)))) {
    Value *value = b.CreateTrunc(b.CreateLShr(whole, index * partBits), b.getIntNTy(partBits));
    s.registers.write(part, b.CreateIntCast(value, b.getInt64Ty(), s.type.kind == Type::Signed));
  }
  return true;
}

bool store(Statement &s) {
  const unsigned bits = accessBits(s);
  s.builder.CreateAlignedStore(s.read(1, bits), pointer(s, 0), Align(bits / 8));
  return true;
}

// Returns the old value, or null for an unknown operation. `at` is the address operand.
Value *atomic(Statement &s, unsigned at) {
  Builder &b = s.builder;
  constexpr auto order = AtomicOrdering::Monotonic;
  Value *address = pointer(s, at), *value = s.read(at + 1);
  if (s.has("cas"))
    return b.CreateExtractValue(b.CreateAtomicCmpXchg(address, value, s.read(at + 2), {}, order, order), 0);
  if (s.type.kind == Type::Float) {
    if (!s.has("add")) return nullptr;
    Value *old = b.CreateLoad(value->getType(), address);
    b.CreateStore(addFloats(s, old, value), address);
    return old;
  }
  using A = AtomicRMWInst;
  const bool isSigned = s.type.kind == Type::Signed;
  const auto operation = s.choose<A::BinOp>({{"add", A::Add},
                                             {"and", A::And},
                                             {"or", A::Or},
                                             {"xor", A::Xor},
                                             {"exch", A::Xchg},
                                             {"inc", A::UIncWrap},
                                             {"dec", A::UDecWrap},
                                             {"min", isSigned ? A::Min : A::UMin},
                                             {"max", isSigned ? A::Max : A::UMax}});
  return operation ? b.CreateAtomicRMW(*operation, address, value, {}, order) : nullptr;
}

bool copyAsync(Statement &s) {
  Builder &b = s.builder;
  if (!s.has("async")) return false;
  const bool all = s.has("wait_all"), commits = all || s.has("commit_group"), waits = all || s.has("wait_group");
  if (commits) callWithSite(b, "CommitCopies", b.getVoidTy());
  if (waits) callWithSite(b, "WaitCopies", b.getVoidTy(), {all ? b.getInt32(0) : s.read(0, 32)});
  if (!commits && !waits)
    callWithSite(b, "CopyAsync", b.getVoidTy(),
                 {s.read(0, 64), s.read(1, 64), s.read(2, 32), s.read(s.operands.size() > 3 ? 3 : 2, 32)});
  return true;
}

bool isInSpace(Statement &s) {
  Builder &b = s.builder;
  Value *shared =
      b.CreateICmpULT(b.CreateSub(s.read(1, 64), b.getInt64(sharedWindow)), b.getInt64(sharedSlots * sharedSlotBytes));
  if (s.has("shared")) return s.write(shared);
  return s.has("global") && s.write(b.CreateNot(shared));
}

bool emitAccess(Statement &s) {
  if (s.name == "ld" || s.name == "ldu") return load(s);
  if (s.name == "st") return store(s);
  if (s.name == "cp") return copyAsync(s);
  if (s.name == "cvta") return s.write(s.read(1));
  if (s.name == "isspacep") return isInSpace(s);
  if (s.name == "red") return atomic(s, 0) != nullptr;
  if (s.name == "atom") {
    Value *old = atomic(s, 1);
    return old && s.write(old);
  }
  return s.name == "membar" || s.name == "fence" || s.name == "prefetch";
}

} // namespace

bool emitMemory(Statement &s) {
  if (!emitAccess(s)) return false;
  ignoreHints(s);
  return true;
}

} // namespace mapsc::cpu::ptx
