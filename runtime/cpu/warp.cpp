// Shuffles, votes and the other collectives of a warp.
#include "grid.h"

#include <algorithm>
#include <bit>

namespace mapsc::cpu {
namespace {

using W = WarpOperation;

template <class Visit> void forEachLane(std::uint32_t mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(std::countr_zero(mask));
}

template <class Test> std::uint32_t lanesWhere(const Thread *lanes, std::uint32_t members, Test test) {
  std::uint32_t found = 0;
  forEachLane(members, [&](int lane) { found |= static_cast<std::uint32_t>(test(lanes[lane].call)) << lane; });
  return found;
}

std::uint64_t withPredicate(std::uint32_t value, bool predicate) {
  return value | static_cast<std::uint64_t>(predicate) << 32;
}

// As PTX defines shfl.sync.
std::uint64_t shuffle(const Thread *lanes, std::uint32_t members, int self) {
  const WarpCall &call = lanes[self].call;
  const int operand = static_cast<int>(call.lane & 31), segment = static_cast<int>(call.clamp >> 8 & 31);
  const int bound = (self & segment) | (static_cast<int>(call.clamp & 31) & ~segment);
  int source = (self & segment) | (operand & ~segment);
  if (call.operation == W::ShuffleUp) source = self - operand;
  if (call.operation == W::ShuffleDown) source = self + operand;
  if (call.operation == W::ShuffleXor) source = self ^ operand;
  const bool inRange = call.operation == W::ShuffleUp ? source >= bound : source <= bound;
  if (!inRange) source = self;
  return withPredicate((members >> source & 1) != 0 ? lanes[source].call.value : poison * 0x01010101U, inRange);
}

std::uint32_t combine(W operation, std::uint32_t a, std::uint32_t b) {
  switch (operation) {
  case W::Add: return a + b;
  case W::MinSigned: return std::min(static_cast<std::int32_t>(a), static_cast<std::int32_t>(b));
  case W::MaxSigned: return std::max(static_cast<std::int32_t>(a), static_cast<std::int32_t>(b));
  case W::MinUnsigned: return std::min(a, b);
  case W::MaxUnsigned: return std::max(a, b);
  case W::And: return a & b;
  case W::Or: return a | b;
  default: return a ^ b;
  }
}

std::uint64_t resultFor(const Thread *lanes, std::uint32_t members, int self) {
  const WarpCall &call = lanes[self].call;
  auto yes = [&] { return lanesWhere(lanes, members, [](const WarpCall &other) { return other.value != 0; }); };
  auto alike = [&] {
    return lanesWhere(lanes, members, [&](const WarpCall &other) { return other.value == call.value; });
  };
  switch (call.operation) {
  case W::Sync: return 0;
  case W::ShuffleIndex:
  case W::ShuffleUp:
  case W::ShuffleDown:
  case W::ShuffleXor: return shuffle(lanes, members, self);
  case W::Ballot: return yes();
  case W::All: return yes() == members;
  case W::Any: return yes() != 0;
  case W::Uniform: return alike() == members;
  case W::MatchAny: return alike();
  case W::MatchAll: return alike() == members ? withPredicate(members, true) : 0;
  default:
    std::uint32_t total = call.value;
    forEachLane(members & ~(1U << self),
                [&](int lane) { total = combine(call.operation, total, lanes[lane].call.value); });
    return total;
  }
}

// Finishes the collective that the thread waits at, if every live lane of its mask has reached it.
void finishCollective(const Thread &thread) {
  Warp &warp = running.warps[thread.flat / limits::warpSize];
  Thread *lanes = running.threads + (thread.flat - thread.flat % limits::warpSize);
  const std::uint32_t members = thread.call.mask & warp.live;
  auto same = [&](const WarpCall &other) {
    return other.mask == thread.call.mask && other.operation == thread.call.operation;
  };
  if ((members & ~warp.waiting) != 0 || lanesWhere(lanes, members, same) != members) return;
  forEachLane(members, [&](int lane) { lanes[lane].result = resultFor(lanes, members, lane); });
  warp.waiting &= ~members;
  // Lanes go on in an order in which any two may come either way round.
  const int flip = static_cast<int>(randomBelow(limits::warpSize));
  for (int lane = 0; lane < limits::warpSize; ++lane)
    if ((members >> (lane ^ flip) & 1) != 0) wake(lanes[lane ^ flip]);
}

} // namespace

void finishCollectives(std::uint32_t warp) {
  forEachLane(running.warps[warp].waiting,
              [&](int lane) { finishCollective(running.threads[warp * limits::warpSize + lane]); });
}

std::uint64_t mapscCpuWarp(const char *site, WarpOperation operation, std::uint32_t mask, std::uint64_t value,
                           std::uint32_t lane, std::uint32_t clamp) {
  Thread &thread = *running.thread;
  const std::uint32_t own = 1U << thread.flat % limits::warpSize;
  if ((mask & own) == 0) kernelFault(site, "calls a warp function with a mask that leaves out its own lane");
  thread.call = {operation, mask, lane, clamp, value};
  thread.waitingAt = site;
  running.warps[thread.flat / limits::warpSize].waiting |= own;
  finishCollective(thread);
  return park();
}

} // namespace mapsc::cpu
