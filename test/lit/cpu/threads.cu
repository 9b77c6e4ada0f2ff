// Barriers, warp collectives and asynchronous copies work, and leaving one out fails.
// RUN: %link_plain %s -o %t
// RUN: %t
// RUN: not %t omitABarrier faulty 2>&1 | FileCheck %s --check-prefix=BARRIER
// RUN: not %t omitAWarpBarrier faulty 2>&1 | FileCheck %s --check-prefix=WARP
// RUN: not %t omitTheBarrierBeforeReuse faulty 2>&1 | FileCheck %s --check-prefix=REUSE
// RUN: not %t relyOnTheOrderOfBlocks faulty 2>&1 | FileCheck %s --check-prefix=BLOCKS
// RUN: not %t waitForTooFewCopies faulty 2>&1 | FileCheck %s --check-prefix=ASYNC
// RUN: not %t nameAbsentLanes faulty 2>&1 | FileCheck %s --check-prefix=DEADLOCK
// RUN: not %t leaveOutOwnLane faulty 2>&1 | FileCheck %s --check-prefix=MASK
// RUN: not %t failAnAssertion faulty 2>&1 | FileCheck %s --check-prefix=ASSERT
// RUN: for seed in 1 2 3 4; do MAPS_CPU_SEED=$seed %t || exit 1; done
// RUN: %t kernelsPrint | FileCheck %s --check-prefix=PRINT --strict-whitespace
#include "Inputs/scenario.h"

#include <cassert>

constexpr unsigned everyLane = ~0U;

__global__ void reverse(int *wrong, bool wait, bool warpOnly) {
  __shared__ int cells[96];
  const int own = threadIdx.x, other = warpOnly ? own ^ 1 : 95 - own;
  cells[own] = own;
  if (wait) warpOnly ? __syncwarp() : __syncthreads();
  if (cells[other] != other) atomicAdd(wrong, 1);
}

// BARRIER: expected fetch(wrong) == 0
SCENARIO(omitABarrier) {
  int *wrong = zeros(1);
  reverse<<<3, 96>>>(wrong, !faulty, false);
  EXPECT(fetch(wrong) == 0);
}

// WARP: expected fetch(wrong) == 0
SCENARIO(omitAWarpBarrier) {
  int *wrong = zeros(1);
  reverse<<<3, 96>>>(wrong, !faulty, true);
  EXPECT(fetch(wrong) == 0);
}

__global__ void rotate(int *wrong, bool waitBeforeReuse) {
  __shared__ int cells[64];
  for (int step = 0; step < 3; ++step) {
    cells[threadIdx.x] = step;
    __syncthreads();
    if (cells[(threadIdx.x + 1) % 64] != step) atomicAdd(wrong, 1);
    if (waitBeforeReuse) __syncthreads();
  }
}

// REUSE: expected fetch(wrong) == 0
SCENARIO(omitTheBarrierBeforeReuse) {
  int *wrong = zeros(1);
  rotate<<<1, 64>>>(wrong, !faulty);
  EXPECT(fetch(wrong) == 0);
}

__global__ void countInTurn(int *count, int *wrong, bool atomic) {
  if (atomic)
    atomicAdd(count, 1);
  else if ((*count)++ != int(blockIdx.x))
    *wrong = 1;
}

// BLOCKS: expected fetch(cells + 1) == 0
SCENARIO(relyOnTheOrderOfBlocks) {
  int *cells = zeros(2);
  countInTurn<<<60, 1>>>(cells, cells + 1, !faulty);
  EXPECT(fetch(cells) == 60);
  EXPECT(fetch(cells + 1) == 0);
}

__global__ void pipeline(const int4 *in, int *out, int groupsLeft) {
  __shared__ int4 tile[2];
  for (int i = 0; i < 2; ++i) {
    const unsigned to = __cvta_generic_to_shared(&tile[i]);
    asm volatile("cp.async.cg.shared.global [%0], [%1], %2;\n" ::"r"(to), "l"(in + i), "n"(16) : "memory");
    asm volatile("cp.async.commit_group;" ::: "memory");
  }
  if (groupsLeft == 1)
    asm volatile("cp.async.wait_group 1;" ::: "memory");
  else
    asm volatile("cp.async.wait_group %0;" ::"n"(2) : "memory");
  out[0] = tile[0].w, out[1] = tile[1].w;
  asm volatile("cp.async.ca.shared.global [%0+4], [%1], 4, %2;" ::"r"(unsigned(__cvta_generic_to_shared(tile))),
               "l"(nullptr), "r"(0)
               : "memory");
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[2] = tile[1].w, out[3] = tile[0].y;
}

// ASYNC: expected fetch(out) == 0x01010101
SCENARIO(waitForTooFewCopies) {
  int4 *in = zeros<int4>(2);
  int *out = zeros(4);
  OK(cudaMemset(in, 1, 2 * sizeof *in));
  pipeline<<<1, 1>>>(in, out, 1 + faulty);
  EXPECT(fetch(out) == 0x01010101);
  EXPECT(fetch(out + 1) == -1 && fetch(out + 2) == 0x01010101 && fetch(out + 3) == 0);
}

__global__ void diverge(unsigned mask) {
  if (threadIdx.x < 16) __syncwarp(mask);
  __syncthreads();
}

// DEADLOCK: kernel 'diverge' waits for lanes of its mask that are waiting elsewhere
SCENARIO(nameAbsentLanes) { diverge<<<1, 32>>>(faulty ? everyLane : 0xffff); }

// MASK: kernel 'diverge' calls a warp function with a mask that leaves out its own lane
SCENARIO(leaveOutOwnLane) { diverge<<<1, 32>>>(faulty ? 0x7fff : 0xffff); }

__global__ void insist(bool holds) { assert(holds); }

// ASSERT: kernel 'insist' fails the assertion 'holds'
SCENARIO(failAnAssertion) { insist<<<1, 1>>>(!faulty); }

__global__ void collectives() {
  const int flat = threadIdx.y * blockDim.x + threadIdx.x, lane = flat % 32;
  assert(__shfl_sync(everyLane, flat, 5) == flat - lane + 5);
  assert(__shfl_sync(everyLane, lane * 0.5, 9, 8) == (lane / 8 * 8 + 1) * 0.5);
  assert(__shfl_up_sync(everyLane, lane, 3) == (lane < 3 ? lane : lane - 3));
  assert(__shfl_down_sync(everyLane, lane, 3, 16) == (lane % 16 < 13 ? lane + 3 : lane));
  assert(__shfl_xor_sync(everyLane, float(lane), 6) == (lane ^ 6));
  assert(__ballot_sync(everyLane, lane % 2) == 0xaaaaaaaa);
  assert(__any_sync(everyLane, lane == 7) && !__all_sync(everyLane, lane != 7));
  assert(__match_any_sync(everyLane, lane / 8) == 0xffU << lane / 8 * 8);
  assert(__reduce_add_sync(everyLane, unsigned(lane)) == 496);
  const unsigned half = lane < 16 ? 0xffff : 0xffff0000;
  assert(__ballot_sync(half, 1) == half);
  assert(__syncthreads_count(flat < 40) == 40 && __syncthreads_or(flat == 1) && !__syncthreads_and(flat != 1));
  if (flat >= 40) return;
  assert(__syncthreads_count(1) == 40);
  assert(__ballot_sync(everyLane, 1) == (flat < 32 ? everyLane : 0xff));
}

SCENARIO(collectivesGiveWhatPtxDefines) { collectives<<<2, dim3(16, 4)>>>(); }

__global__ void leaveEarly(int *count) {
  __syncthreads();
  if (threadIdx.x % 4 != 0) asm volatile("exit;");
  atomicAdd(count, __syncthreads_count(1));
}

SCENARIO(exitEndsOneThread) {
  int *count = zeros(1);
  leaveEarly<<<5, 40>>>(count);
  EXPECT(fetch(count) == 5 * 10 * 10);
}

__global__ void takeTurns(volatile unsigned *turn) {
  const unsigned own = blockIdx.x * blockDim.x + threadIdx.x;
  while (*turn != own) {
  }
  *turn = own + 1;
}

SCENARIO(pollingThreadsGiveWay) {
  unsigned *turn = zeros<unsigned>(1);
  takeTurns<<<3, 20>>>(turn);
  EXPECT(fetch(turn) == 60);
}

__global__ void speak(const __grid_constant__ int3 value) {
  printf("%d|%5.2f|%s|%lld|%c|%*u|100%%\n", value.y, 1.5f, "text", 1LL << 40, 'x', 3, 7U);
}

// PRINT: 2| 1.50|text|1099511627776|x|  7|100%
SCENARIO(kernelsPrint) { speak<<<1, 1>>>({1, 2, 3}); }
