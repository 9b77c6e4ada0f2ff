// PTX's barriers, warp collectives and other instructions that concern the scheduler.
#include "ptx.h"

using namespace llvm;

namespace mapsc::cpu::ptx {
namespace {

using W = WarpOperation;

// The member mask is always the last operand.
Value *callWarp(Statement &s, W operation, Value *value, Value *lane, Value *clamp) {
  Builder &b = s.builder;
  s.ignore({"sync"});
  return callWithSite(
      b, "Warp", b.getInt64Ty(),
      {enumerator(b, operation), s.read(s.operands.size() - 1, 32), b.CreateZExt(value, b.getInt64Ty()), lane, clamp});
}

bool exchange(Statement &s, std::optional<W> operation) {
  if (!operation || !s.has("sync")) return false;
  Builder &b = s.builder;
  const bool shuffles = s.name == "shfl";
  Value *result = callWarp(s, *operation, s.read(1, s.name == "vote" ? 1 : s.type.bits),
                           shuffles ? s.read(2) : b.getInt32(0), shuffles ? s.read(3) : b.getInt32(0));
  return s.write(b.CreateTrunc(result, b.getInt32Ty()), b.CreateLShr(result, 32));
}

// A barrier with a thread count has one more operand, and is unknown.
bool barrier(Statement &s) {
  Builder &b = s.builder;
  Value *zero = b.getInt32(0);
  if (s.has("warp")) return callWarp(s, W::Sync, zero, zero, zero) != nullptr;
  s.ignore({"cta", "aligned"});
  if (s.has("sync")) return s.operands.size() == 1 && callWithSite(b, "Barrier", b.getInt64Ty(), {zero}) != nullptr;
  if (!s.has("red") || s.operands.size() != 3) return false;
  Value *votes = callWithSite(b, "Barrier", b.getInt64Ty(), {b.CreateZExt(s.read(2, 1), b.getInt32Ty())});
  Value *yes = b.CreateTrunc(votes, b.getInt32Ty());
  if (s.has("and")) return s.write(b.CreateIsNull(b.CreateLShr(votes, 32)));
  if (s.has("or")) return s.write(b.CreateIsNotNull(yes));
  return s.has("popc") && s.write(yes);
}

} // namespace

bool emitCollective(Statement &s) {
  const bool isSigned = s.type.kind == Type::Signed;
  if (s.name == "bar" || s.name == "barrier") return barrier(s);
  if (s.name == "shfl")
    return exchange(
        s, s.choose<W>(
               {{"idx", W::ShuffleIndex}, {"up", W::ShuffleUp}, {"down", W::ShuffleDown}, {"bfly", W::ShuffleXor}}));
  if (s.name == "vote")
    return exchange(s, s.choose<W>({{"ballot", W::Ballot}, {"all", W::All}, {"any", W::Any}, {"uni", W::Uniform}}));
  if (s.name == "match") return exchange(s, s.choose<W>({{"any", W::MatchAny}, {"all", W::MatchAll}}));
  if (s.name == "redux")
    return exchange(s, s.choose<W>({{"add", W::Add},
                                    {"and", W::And},
                                    {"or", W::Or},
                                    {"xor", W::Xor},
                                    {"min", isSigned ? W::MinSigned : W::MinUnsigned},
                                    {"max", isSigned ? W::MaxSigned : W::MaxUnsigned}}));
  // No two lanes are ever converged.
  if (s.name == "activemask") return s.write(s.registers.read("%lanemask_eq", 32));
  if (s.name == "trap" || s.name == "brkpt") return callWithSite(s.builder, "Trap", s.builder.getVoidTy()) != nullptr;
  if (s.name == "exit") return callWithSite(s.builder, "Exit", s.builder.getVoidTy()) != nullptr;
  // Kernels never overlap, so there is nothing to wait for.
  if (s.name == "griddepcontrol") return s.has("wait") || s.has("launch_dependents");
  return s.name == "nanosleep";
}

} // namespace mapsc::cpu::ptx
