// Atomics stay in the body, once for each point, whether it is tiled, split or in a fused loop.
// RUN: %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefix=SPLIT < %t.three
#include "../kernels/Inputs/harness.h"

#define XY int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * W + x

__global__ void everyKind([[maps::window(0)]] const int *keys, [[maps::scatter]] unsigned *cells,
                          [[maps::scatter]] unsigned long long *wide, [[maps::scatter]] long long *signedWide) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= N) return;
  unsigned *own = cells + keys[i] * 8;
  atomicSub(own, i);
  atomicXor(own + 1, i);
  atomicAnd(own + 2, ~(i & 0x11));
  atomicOr(own + 3, i & 0x22);
  atomicInc(own + 4, 300);
  atomicDec(own + 5, 300);
  atomicExch(own + 6, keys[i]);
  for (unsigned seen = own[7], old; (old = atomicCAS(own + 7, seen, seen * 3)) != seen;) seen = old;
  atomicAdd(wide + keys[i], 1ull << 35);
  atomicMin(signedWide + keys[i], -i * 5000000000ll);
}

__global__ void relaxAndCount([[maps::window(1)]] const float *in, [[maps::injective]] float *out,
                              [[maps::scatter]] int *visits) {
  XY;
  if (x < 1 || y < 1 || x >= W - 1 || y >= H - 1) return;
  // REMARK: :[[@LINE+1]]:{{.*}} its launches are not fused: overlapping tiles would repeat this atomic
  int earlier = atomicAdd(&visits[i], 2);
  out[i] = (in[i - 1] + in[i + 1] + in[i - W] + in[i + W]) / 4 + earlier;
}

// No other thread has this one's word, so the order of its updates decides what stays.
__global__ void repaint([[maps::window(0)]] const int *places, [[maps::scatter]] unsigned *words, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int round = 0; round < rounds; ++round) {
    atomicAnd(words + places[i] * 64 + i, 0xf0f0 >> round);
    atomicOr(words + places[i] * 64 + i, 0x1001 << round);
  }
}

__global__ void advance(int *state) {
  atomicAdd(state, 300);
  atomicMin(state, 100);
  atomicAdd(state, 7);
}

int main() {
  int *places = array<int>(64, 9);
  repaint<<<2, 32>>>(places, array<unsigned>(64 * 9), 5);
  advance<<<1, 1>>>(array<int>(1));
  report();

  // CHECK: :[[@LINE+1]]: everyKind: {{.*}}untiled
  everyKind<<<up(N, 128), 128>>>(array<int>(), array<unsigned>(256 * 8), array<unsigned long long>(256),
                                 array<long long>(256));
  report();

  float *a = array(), *b = array();
  int *visits = array<int>();
  [[maps::iterate]] for (int t = 0; t < 7; ++t) {
    // CHECK: :[[@LINE+2]]: relaxAndCount: {{.*}}{{streaming|tile}}
    // SPLIT: :[[@LINE+1]]: relaxAndCount: {{.*}}devices 0,1,2
    relaxAndCount<<<grid, block>>>(a, b, visits);
    std::swap(a, b);
  }
  report();
}
