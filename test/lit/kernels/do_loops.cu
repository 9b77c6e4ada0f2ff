// A `do` loop becomes an axis, and its first iteration runs whatever its test would say.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s --check-prefix=REMARK --implicit-check-not=warning: < %t.remarks
// RUN: FileCheck %s < %t.one
// RUN: FileCheck %s --check-prefix=SPLIT < %t.three
#include "Inputs/harness.h"

#define KERNEL(name)                                                                                                   \
  __global__ void name([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h)
#define ID int i = blockIdx.x * blockDim.x + threadIdx.x
#define STRIDE (gridDim.x * blockDim.x)

KERNEL(guarded) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= w) return;
  do {
    out[i] = in[i] + in[min(i + 1, w - 1u)];
    i += STRIDE;
  } while (i < w);
}

KERNEL(unguarded) {
  ID;
  do out[i] += in[i];
  while ((i += STRIDE) < w);
}

KERNEL(guardedInside) {
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  do {
    if (i < w) out[i] += in[i];
    i += STRIDE;
  } while (i < w);
}

KERNEL(column) {
  ID, y = 0;
  if (i >= w) return;
  do out[y * w + i] += in[y * w + i] + in[max(y - 1, 0) * w + i];
  while (++y < h);
}

KERNEL(postfix) {
  ID, y = 0;
  if (i >= w) return;
  do out[y * w + i] += in[y * w + i];
  while (y++ < h - 1);
}

KERNEL(countsDown) {
  ID;
  if (i >= w) return;
  float above = 0;
  do {
    float here = in[i];
    out[i] = here - above;
    above = here;
    i += w;
  } while (--h);
}

KERNEL(chunks) {
  ID, y = blockIdx.y * 16, end = min(y + 16, h);
  if (i >= w) return;
  while (true) {
    out[y * w + i] += in[y * w + i];
    if (++y >= end) break;
  }
}

KERNEL(endsByData) {
  ID, y = 0;
  if (i >= w) return;
  float value;
  // REMARK: :[[@LINE+1]]:{{.*}}: warning: 'endsByData' is not tiled
  do out[y * w + i] = value = in[y * w + i];
  while (++y < h && value < 1.4f);
}

int main() {
  for (int blocks : {7, 200}) {
    // CHECK: :[[@LINE+2]]: guarded: generated ({{register|shared}}{{.*}}) x2;
    // SPLIT: :[[@LINE+1]]: guarded: {{.*}}; devices 0,1,2 x2;
    guarded<<<blocks, 128>>>(array(), array(), N, 0);
    // CHECK: :[[@LINE+1]]: guardedInside: generated ({{register|shared}}{{.*}}) x2;
    guardedInside<<<blocks, 128>>>(array(), array(), N, 0);
    report();
  }
  // CHECK: :[[@LINE+1]]: unguarded: generated ({{register|shared}}
  unguarded<<<7, 128>>>(array(), array(), N, 0);
  // CHECK: :[[@LINE+1]]: unguarded: fallback
  unguarded<<<70, 128>>>(array(), array(), 70 * 128 - 1, 0);
  report();
  // CHECK: :[[@LINE+2]]: column: generated ({{register|shared}}
  // SPLIT: :[[@LINE+1]]: column: {{.*}}; devices 0,1,2 x1;
  column<<<up(W, 32), 32>>>(array(), array(), W, H);
  // CHECK: :[[@LINE+1]]: column: fallback
  column<<<up(W, 32), 32>>>(array(), array(), W, 0);
  report();
  // CHECK: :[[@LINE+1]]: postfix: generated ({{register|shared}}
  postfix<<<up(W, 32), 32>>>(array(), array(), W, H);
  // CHECK: :[[@LINE+1]]: countsDown: generated ({{register|shared}}
  countsDown<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  // CHECK: :[[@LINE+1]]: chunks: generated ({{register|shared}}
  chunks<<<dim3(up(W, 32), up(H, 16)), 32>>>(array(), array(), W, H);
  // CHECK: :[[@LINE+1]]: chunks: fallback
  chunks<<<dim3(up(W, 32), 4), 32>>>(array(), array(), W, 40);
  report();
  endsByData<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
}
