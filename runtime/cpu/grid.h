// Runs a kernel: one block at a time, one thread at a time, each until it must wait for another.
#pragma once
#include "abi.h"
#include "machine.h"

#include <cstddef>
#include <vector>

namespace mapsc::cpu {

struct Grid {
  const KernelImage *kernel;
  const Image *image;
  const std::uint64_t *variables;
  int device;
  dim3 blocks, threads;
  std::uint64_t dynamicSharedBytes;
  std::vector<std::byte> parameters;
};

inline std::uint64_t volume(dim3 size) { return std::uint64_t{size.x} * size.y * size.z; }

void runGrid(const Grid &grid);

// The rest is for the calls that a running kernel makes.

struct Fiber;

struct AsyncCopy {
  void *to;
  const void *from;
  std::uint32_t bytes, sourceBytes, group;
};

// A warp collective that a thread has reached.
struct WarpCall {
  WarpOperation operation;
  std::uint32_t mask, lane, clamp;
  std::uint64_t value;
};

struct Thread {
  uint3 index;
  std::uint32_t flat;
  Fiber *fiber;          // null until it starts
  const char *waitingAt; // a site
  WarpCall call;
  std::uint64_t result; // of the barrier or collective that it waited at
  std::vector<AsyncCopy> copies;
  std::uint32_t committedGroups;
};

// Masks of lanes.
struct Warp {
  std::uint32_t live, waiting;
};

struct Running {
  const Grid *grid;
  std::uint64_t blockSerial; // differs for every block ever run
  Thread *threads, *thread;
  Warp *warps;
};
extern Running running;

// Parks the running thread until it is woken, and returns its result.
std::uint64_t park();
void wake(Thread &thread);
// Lets the other threads run, if this one has polled for long.
void notePoll();
bool onOwnStack(std::uint64_t address);

// Finishes the warp's collectives that have all their live lanes.
void finishCollectives(std::uint32_t warp);

[[noreturn]] void kernelFault(const char *site, const std::string &problem);

} // namespace mapsc::cpu
