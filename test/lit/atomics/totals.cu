// Scalars and bins agree with the plain build, on any number of devices. The float sums here need no rounding.
// RUN: %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefix=SPLIT < %t.three
// RUN: env MAPS_DEVICES=0,0,0,0,0 MAPS_SCHEDULE=auto %t | diff %t.expected -
// RUN: env MAPS_DEVICES=1,2 MAPS_CPU_DELAY=2 MAPS_CPU_PEER_ACCESS=0 %t | diff %t.expected -
#include "../kernels/Inputs/harness.h"

#include <climits>
#include <cmath>

#define ID int(blockIdx.x * blockDim.x + threadIdx.x)
#define SLICE(i, n) for (int i = ID; i < n; i += gridDim.x * blockDim.x)

struct Summary {
  int least;
  unsigned all, any, odd;
  unsigned long long sum;
};

// REMARK: 'summarise' computes a 1-D grid; its loop is an axis
// REMARK: 'summary' holds a minimum, gathered in registers, and holds a bitwise and,
__global__ void summarise([[maps::window(0)]] const int *in, int n, [[maps::reductive]] Summary *summary) {
  int least = 1000;
  unsigned all = ~0u, any = 0, odd = 0;
  unsigned long long sum = 0;
  SLICE(i, n) {
    int value = in[i] + 5;
    if (value < least) least = value;
    all &= value | 0x11, any |= value & 0x7e, odd ^= value * i;
    sum += (unsigned long long)value << 30;
  }
  atomicMin(&summary->least, least);
  atomicAnd(&summary->all, all);
  atomicOr(&summary->any, any);
  atomicXor(&summary->odd, odd);
  if (sum) atomicAdd(&summary->sum, sum);
}

// REMARK: 'counts' holds a sum in each of 16 bins, gathered in shared memory
// REMARK: 'sums' holds an exact sum in each of its bins
__global__ void weigh([[maps::window(0)]] const uchar2 *in, [[maps::reductive]] int *counts, int bins,
                      [[maps::reductive(bins)]] float *sums) {
  int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= W || y >= H) return;
  uchar2 pixel = in[y * W + x];
  atomicSub(counts + (pixel.x >> 4), 1);
  atomicAdd(&sums[pixel.x * 3], pixel.y - 100.25f);
}

__global__ void count([[maps::window(0)]] const int *keys, int n, [[maps::reductive(bins)]] unsigned *counts,
                      int bins) {
  if (ID < n) atomicInc(&counts[keys[ID] % 3 ? keys[ID] : 70], UINT_MAX);
}

// REMARK: 'cells' holds a maximum anywhere
__global__ void raise([[maps::window(0)]] const int *keys, [[maps::scatter]] int *cells) {
  if (ID < N) atomicMax(cells + keys[ID], ID);
}

// REMARK: 'out' is written in program order, and may be written anywhere
__global__ void shuffle([[maps::window(0)]] const int *keys, [[maps::scatter]] short *out) {
  if (ID < N) out[keys[ID]] = keys[ID] * 7;
}

__device__ float floatMax(float *cell, float value) {
  int old = __float_as_int(*cell), assumed;
  do {
    assumed = old;
    old = atomicCAS((int *)cell, assumed, __float_as_int(fmaxf(value, __int_as_float(assumed))));
  } while (assumed != old);
  return __int_as_float(old);
}

// REMARK: 'worst' holds a maximum, gathered in registers
__global__ void relax([[maps::window(1)]] const float *in, [[maps::injective]] float *out,
                      [[maps::reductive]] float *worst, int step) {
  int x = ID, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * W + x;
  if (x >= W || y >= H) return;
  out[i] = (in[y * W + max(x - 1, 0)] + in[min(y + 1, H - 1) * W + x]) / 2;
  floatMax(worst + step, x == 7 ? NAN : 4 * (out[i] - in[i]) + 1);
}

__global__ void scale([[maps::injective]] float *u, const float *worst, int step) {
  if (ID < N) u[ID] /= worst[step];
}

int main() {
  // With no iteration, each thread still passes on its starting values.
  for (int n : {N, 0}) {
    auto *summary = array<Summary, int>(1);
    check(cudaMemset(summary, 0x7f, 8));
    // CHECK: :[[@LINE+2]]: summarise: generated (register streaming with totals) x1, generated (the source's threads
    // SPLIT: :[[@LINE+1]]: summarise: {{.*}}devices 0,1,2 x1
    summarise<<<3, 100>>>(array<int>(), n, summary);
    report();
  }

  // The second count is a false claim.
  for (int bins : {768, 100}) {
    auto *pixels = array<uchar2, unsigned char>();
    float *sums = array(768);
    check(cudaMemset(sums, 0, 768 * sizeof(float)));
    // CHECK: :[[@LINE+2]]: weigh: generated (register streaming with totals) x2
    // SPLIT: :[[@LINE+1]]: weigh: {{.*}}devices 0,1,2 x2
    weigh<<<grid, block>>>(pixels, array<int>(16), bins, sums);
    report();
  }

  // More bins than shared memory holds; keys that are not aligned; a shape that the ids do not show.
  int *keys = array<int>(N + 1, 200000);
  auto *counts = array<unsigned>(200000);
  // CHECK: :[[@LINE+2]]: count: generated (register streaming with totals)
  // SPLIT: :[[@LINE+1]]: count: {{.*}}devices 0,1,2
  count<<<up(N, 128), 128>>>(keys + 1, N, counts, 200000);
  // CHECK: :[[@LINE+1]]: count: fallback (the launch's shape
  count<<<dim3(2, 3, 2), dim3(50, 2)>>>(keys, N, counts, 200000);
  // SPLIT: :[[@LINE+1]]: raise: {{.*}}devices 0,1,2
  raise<<<up(N, 128), 128>>>(keys, (int *)counts);
  // SPLIT: :[[@LINE+1]]: shuffle: {{.*}}devices 0,1,2
  shuffle<<<up(N, 128), 128>>>(keys, array<short>(200000));
  report();

  float *a = array(), *b = array(), *worst = array(4);
  [[maps::iterate]] for (int t = 0; t < 4; ++t) {
    // CHECK: :[[@LINE+2]]: relax: generated (register streaming with totals) x4
    // SPLIT: :[[@LINE+1]]: relax: {{.*}}devices 0,1,2 x4
    relax<<<grid, block>>>(a, b, worst, t);
    scale<<<up(N, 128), 128>>>(b, worst, t);
    std::swap(a, b);
  }
  report();
}
