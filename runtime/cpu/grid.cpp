#include "grid.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>

#include <algorithm>
#include <csetjmp>
#include <deque>
#include <numeric>
#include <utility>

namespace mapsc::cpu {

std::uint32_t mapscCpuRegisters[RegisterCount];
const std::uint64_t *mapscCpuVariables;
Running running;

// A stack. It runs one thread after another, and stays with a thread only while that thread waits.
struct Fiber {
  boost::context::fiber context;
  std::uint64_t top = 0;
  std::jmp_buf onExit{};
};

namespace {

constexpr std::size_t stackBytes = 1 << 20;
constexpr unsigned pollsPerTurn = 256;

struct Scheduler {
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::vector<Thread *> order;   // a shuffle of the threads
  std::vector<Thread *> ready;   // the last runs next, so a warp gets as far ahead as it can
  std::vector<Thread *> polling; // they run when nothing else can
  std::uint32_t live = 0, atBarrier = 0, yesVotes = 0, polls = 0;

  std::deque<Fiber> fibers;
  std::vector<Fiber *> idle;
  Fiber host, *current = &host;
};

Scheduler *scheduler;

void setRegisters(Register first, uint3 value) {
  mapscCpuRegisters[first] = value.x;
  mapscCpuRegisters[first + 1] = value.y;
  mapscCpuRegisters[first + 2] = value.z;
}

uint3 unflatten(std::uint64_t flat, dim3 size) {
  return {static_cast<unsigned>(flat % size.x), static_cast<unsigned>(flat / size.x % size.y),
          static_cast<unsigned>(flat / size.x / size.y)};
}

// Goes round the shuffle from a new place and in a new direction each time.
template <class Visit> void inRandomOrder(Visit visit) {
  auto &order = scheduler->order;
  const auto middle = order.begin() + static_cast<std::ptrdiff_t>(randomBelow(order.size()));
  if (randomBelow(2) == 0) std::ranges::reverse(order);
  std::for_each(middle, order.end(), visit);
  std::for_each(order.begin(), middle, visit);
}

// Threads that have exited do not count, as on every GPU since Volta.
void finishBarrier() {
  Scheduler &s = *scheduler;
  if (s.atBarrier == 0 || s.atBarrier != s.live) return;
  const std::uint64_t votes = s.yesVotes | std::uint64_t{s.atBarrier - s.yesVotes} << 32;
  s.atBarrier = s.yesVotes = 0;
  inRandomOrder([&](Thread *thread) {
    thread->result = votes;
    if (thread->waitingAt) wake(*thread);
  });
}

[[noreturn]] void reportDeadlock() {
  for (Thread &thread : scheduler->threads) {
    if ((scheduler->warps[thread.flat / limits::warpSize].waiting >> thread.flat % limits::warpSize & 1) == 0) continue;
    running.thread = &thread;
    kernelFault(thread.waitingAt, "waits for lanes of its mask that are waiting elsewhere");
  }
  fault("internal error: no thread can run");
}

// Makes the next thread the running one; null when the block is done.
Thread *pickThread() {
  Scheduler &s = *scheduler;
  if (s.ready.empty()) std::swap(s.ready, s.polling);
  if (s.ready.empty()) {
    if (s.live != 0) reportDeadlock();
    return running.thread = nullptr;
  }
  Thread *thread = s.ready.back();
  s.ready.pop_back();
  s.polls = 0;
  setRegisters(ThreadIdx, thread->index);
  mapscCpuRegisters[FlatThread] = thread->flat;
  return running.thread = thread;
}

void switchTo(Fiber &next) {
  Fiber *previous = std::exchange(scheduler->current, &next);
  if (previous == &next) return;
  std::move(next.context).resume_with([previous](boost::context::fiber &&suspended) {
    previous->context = std::move(suspended);
    return boost::context::fiber();
  });
}

void retire(Thread &thread) {
  thread.fiber = nullptr;
  thread.copies.clear();
  thread.committedGroups = 0;
  Warp &warp = scheduler->warps[thread.flat / limits::warpSize];
  warp.live &= ~(1U << thread.flat % limits::warpSize);
  --scheduler->live;
  if (warp.waiting != 0) finishCollectives(thread.flat / limits::warpSize);
  finishBarrier();
}

// Ends the running thread, and returns when this fiber has a new one to start.
void awaitNewThread() {
  retire(*running.thread);
  const Thread *next = pickThread();
  if (next && !next->fiber) return;
  scheduler->idle.push_back(scheduler->current);
  switchTo(next ? *next->fiber : scheduler->host);
}

[[noreturn]] boost::context::fiber work(boost::context::fiber && /*empty*/) {
  scheduler->current->top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (setjmp(scheduler->current->onExit) != 0) awaitNewThread();
  while (true) {
    running.thread->fiber = scheduler->current;
    running.grid->kernel->runThread(running.grid->parameters.data());
    awaitNewThread();
  }
}

Fiber &idleFiber() {
  Scheduler &s = *scheduler;
  if (s.idle.empty()) {
    boost::context::protected_fixedsize_stack allocator(stackBytes);
    return s.fibers.emplace_back(Fiber{{std::allocator_arg, allocator, work}});
  }
  Fiber *fiber = s.idle.back();
  s.idle.pop_back();
  return *fiber;
}

void runNextThread() {
  const Thread *next = pickThread();
  switchTo(next->fiber ? *next->fiber : idleFiber());
}

void prepareThreads(dim3 size) {
  Scheduler &s = *scheduler;
  s.threads.resize(volume(size));
  s.warps.resize((s.threads.size() + limits::warpSize - 1) / limits::warpSize);
  s.order.clear();
  for (Thread &thread : s.threads) {
    thread.flat = s.order.size();
    thread.index = unflatten(thread.flat, size);
    s.order.push_back(&thread);
    std::swap(s.order.back(), s.order[randomBelow(s.order.size())]);
  }
  running.threads = s.threads.data();
  running.warps = s.warps.data();
}

void runBlock(uint3 index) {
  Scheduler &s = *scheduler;
  setRegisters(BlockIdx, index);
  ++running.blockSerial;
  s.live = s.threads.size();
  std::ranges::fill(s.warps, Warp{~0U, 0});
  s.warps.back().live >>= s.warps.size() * limits::warpSize - s.live;
  inRandomOrder([&](Thread *thread) { s.ready.push_back(thread); });
  runNextThread();
}

} // namespace

void runGrid(const Grid &grid) {
  scheduler = &forever<Scheduler>();
  running.grid = &grid;
  mapscCpuVariables = grid.variables;
  setRegisters(GridDim, grid.blocks);
  setRegisters(BlockDim, grid.threads);
  mapscCpuRegisters[DynamicShared] = grid.dynamicSharedBytes;
  prepareThreads(grid.threads);

  // A stride with no factor in common with the count visits every block. A kernel that polls may be waiting for an
  // earlier block, as single-pass scans do, so its blocks go in order.
  const std::uint64_t count = volume(grid.blocks);
  std::uint64_t block = 0, stride = 1;
  if (grid.kernel->polls == 0) {
    block = randomBelow(count);
    for (stride = randomBelow(count); std::gcd(stride, count) != 1;) ++stride;
  }
  for (std::uint64_t i = 0; i < count; ++i, block = (block + stride) % count) runBlock(unflatten(block, grid.blocks));
}

std::uint64_t park() {
  const Thread &thread = *running.thread;
  runNextThread();
  return thread.result;
}

void wake(Thread &thread) {
  thread.waitingAt = nullptr;
  scheduler->ready.push_back(&thread);
}

void notePoll() {
  if (++scheduler->polls < pollsPerTurn) return;
  scheduler->polling.push_back(running.thread);
  runNextThread();
}

bool onOwnStack(std::uint64_t address) { return scheduler->current->top - address < stackBytes; }

void kernelFault(const char *site, const std::string &problem) {
  const uint3 thread = running.thread->index;
  const std::uint32_t *block = mapscCpuRegisters + BlockIdx;
  fault(text("kernel '", running.grid->kernel->name, "' ", problem, "\n  at ", site, ", in thread (", thread.x, ", ",
             thread.y, ", ", thread.z, ") of block (", block[0], ", ", block[1], ", ", block[2], ") on device ",
             running.grid->device));
}

void mapscCpuExit(const char * /*site*/) { std::longjmp(scheduler->current->onExit, 1); }

std::uint64_t mapscCpuBarrier(const char *site, std::uint32_t vote) {
  ++scheduler->atBarrier;
  scheduler->yesVotes += vote;
  running.thread->waitingAt = site;
  finishBarrier();
  return park();
}

} // namespace mapsc::cpu
