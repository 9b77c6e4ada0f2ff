// Lists hold what the plain build's do, in some order, after what they held before.
// RUN: %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefix=SPLIT < %t.three
// RUN: env MAPS_DEVICES=0,1,2,3,4 MAPS_CPU_DELAY=1 %t | diff %t.expected -
#include "../kernels/Inputs/harness.h"

#include <algorithm>

#define ID int(blockIdx.x * blockDim.x + threadIdx.x)

// REMARK: :[[@LINE+2]]:{{.*}} 'counts' counts slots, with one atomic for each block, and counts slots
__global__ void peaks([[maps::window(1)]] const int *in, [[maps::append]] int *high, [[maps::append]] int *low,
                      [[maps::append]] int *counts, [[maps::reductive]] int *best) {
  int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * W + x;
  if (x < 1 || y < 1 || x >= W - 1 || y >= H - 1) return;
  if (in[i] > in[i - 1] && in[i] > in[i + W]) {
    high[atomicAdd(counts, 1)] = i;
    atomicMax(best, i);
  }
  if (in[i] < in[i - W]) low[atomicAdd(counts + 1, 1)] = i;
}

__global__ void expand([[maps::window(0)]] const int *lengths, [[maps::append]] int *list, [[maps::append]] int *count,
                       int capacity) {
  for (int i = ID; i < N; i += gridDim.x * blockDim.x) {
    int first = atomicAdd(count, lengths[i]);
    for (int k = 0; k < lengths[i]; ++k)
      if (first + k < capacity) list[first + k] = capacity < N ? 7 : i * 16 + k;
  }
}

// REMARK: :[[@LINE+2]]:{{.*}} 'count' counts slots, with one atomic for each warp
// REMARK: :[[@LINE+1]]:{{.*}} stays on one device: its slots cannot be counted beforehand
__global__ void distinct(const int *keys, [[maps::scatter]] int *seen, int *list, [[maps::append]] int *count) {
  if (ID < N && atomicExch(seen + keys[ID], -1) != -1) list[atomicAdd(count, 1)] = keys[ID];
}

/// Makes the order of the slots that were taken from `first` the same in both builds.
void sort(int *list, int first, const int *count, int capacity = INT32_MAX) {
  int end = 0;
  check(cudaMemcpy(&end, count, sizeof end, cudaMemcpyDeviceToHost));
  std::vector<int> host(std::min(end, capacity) - first);
  check(cudaMemcpy(host.data(), list + first, host.size() * sizeof(int), cudaMemcpyDeviceToHost));
  std::sort(host.begin(), host.end());
  check(cudaMemcpy(list + first, host.data(), host.size() * sizeof(int), cudaMemcpyHostToDevice));
}

int main() {
  int *high = array<int>(2 * N), *low = array<int>(2 * N), *counts = array<int>(2), *best = array<int>(1);
  int *in = array<int>();
  [[maps::iterate]] for (int t = 0; t < 2; ++t)
    // CHECK: :[[@LINE+2]]: peaks: generated (register streaming with totals) x2
    // SPLIT: :[[@LINE+1]]: peaks: {{.*}}devices 0,1,2 x2
    peaks<<<grid, block>>>(in, high, low, counts, best);
  sort(high, 0, counts), sort(low, 0, counts + 1);
  report();

  for (auto [longest, capacity] : {std::pair(3, 16 * N), std::pair(16, 16 * N), std::pair(3, 5000)}) {
    int *list = array<int>(capacity), *count = array<int>(1);
    // CHECK: :[[@LINE+2]]: expand: generated (register streaming with totals) x3
    // SPLIT: :[[@LINE+1]]: expand: {{.*}}devices 0,1,2 x3
    expand<<<5, 64>>>(array<int>(N, longest), list, count, capacity);
    sort(list, 0, count, capacity);
    report();
  }

  int *list = array<int>(), *count = array<int>(1), *keys = array<int>(N, 9000);
  // SPLIT: :[[@LINE+1]]: distinct: {{.*}}not split: its slots cannot be counted beforehand
  distinct<<<up(N, 64), 64>>>(keys, array<int>(9000), list, count);
  sort(list, 0, count);
  report();
}
