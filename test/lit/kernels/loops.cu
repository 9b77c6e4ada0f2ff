// Loops that become axes, or must not.
// RUN: %S/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
#include "Inputs/harness.h"

#define KERNEL(name)                                                                                                   \
  __global__ void name([[maps::window]] const float *in, [[maps::injective]] float *out, int w, int h)
#define COLUMN                                                                                                         \
  int x = blockIdx.x * blockDim.x + threadIdx.x;                                                                       \
  if (x >= w) return

// Its count is odd, and a point takes two iterations.
// CHECK: byParity: generated ({{register|shared}}
KERNEL(byParity) {
  COLUMN;
  for (int y = 0; y < h - 1; ++y) out[y * w + x] = in[y / 2 * w + x] + in[(y + 1) / 2 * w + x];
}

// The first iterations see values that no load gave.
// CHECK: seededQueue: generated ({{register|shared}}
KERNEL(seededQueue) {
  COLUMN;
  float older = -1, old = x;
  for (int y = 0; y < h; y += 2) {
    float own = in[y * w + x] * 2;
    if (y >= h - 5) break;
    out[y * w + x] = older - old * own;
    older = old + 1;
    old = own;
  }
}

// A value stays in its register for as long as the data says.
// CHECK: lastSeen: generated (untiled)
KERNEL(lastSeen) {
  COLUMN;
  float last = 0;
  for (int y = 0; y < h; ++y) {
    if (in[y * w + x] > 1.4f) last = in[y * w + x];
    out[y * w + x] = last;
  }
}

// CHECK: inPlace: generated (untiled)
__global__ void inPlace([[maps::window(1), maps::injective]] float *a, int w, int h) {
  COLUMN;
  float above = 0;
  for (int y = 0; y < h - 1; ++y) {
    float own = a[y * w + x];
    a[y * w + x] = above + a[(y + 1) * w + x];
    above = own;
  }
}

// CHECK: ringBuffer: generated (untiled)
KERNEL(ringBuffer) {
  COLUMN;
  float weights[2];
  for (int k = 0; k < 2; ++k) weights[k] = k + 1;
  do {
    float ring[4];
    for (int y = 0; y < h; ++y) {
      ring[y % 4] = in[y * w + x] * weights[1];
      if (y >= 3) out[y * w + x] = ring[(y + 1) % 4];
    }
  } while (false);
}

KERNEL(triangle) {
  COLUMN;
  for (int y = x / 4; y < h; ++y) out[y * w + x] = in[y * w + x];
}

// CHECK: depthFromData: generated (untiled)
KERNEL(depthFromData) {
  COLUMN;
  for (int y = 0, depth = in[x] * 40; y < depth; ++y) out[y * w + x] = in[y * w + x];
}

// CHECK: flatWithinABlock: generated ({{register|shared}}
__global__ void flatWithinABlock([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w,
                                 int count) {
  const int image = blockIdx.x * VOLUME;
  for (int i = 0; i < count; ++i) out[image + i] = in[image + i / w * w + min(i % w + 1, w - 1)];
}

// The taps of three channels are too many to unroll.
// CHECK: wideChannels: generated (shared-memory tile)
KERNEL(wideChannels) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < 5 || y < 5 || x >= w - 5 || y >= h - 5) return;
  for (int c = 0; c < 3; ++c) {
    float sum = 0;
    for (int j = -5; j <= 5; ++j)
      for (int i = -5; i <= 5; ++i) sum += in[((y + j) * w + x + i) * 3 + c];
    out[(y * w + x) * 3 + c] = sum;
  }
}

int main() {
  byParity<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  seededQueue<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  lastSeen<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  inPlace<<<up(W, 32), 32>>>(array(), W, H);
  report();
  ringBuffer<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  triangle<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  depthFromData<<<up(W, 32), 32>>>(array(), array(), W, H);
  report();
  flatWithinABlock<<<4, 1>>>(array(4 * VOLUME), array(4 * VOLUME), W, N - 50);
  report();
  wideChannels<<<grid, block>>>(array(3 * N), array(3 * N), W, H);
  report();
}
