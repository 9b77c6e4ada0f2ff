// Loops of awkward shapes end as in the plain build on any number of devices.
// RUN: %mapsc --link --target=cpu --plain %s -o %t.plain -- --fmad=false
// RUN: %mapsc --link --target=cpu %s -o %t -- --fmad=false
// RUN: sh %S/Inputs/same-output.sh %t.plain %t
// RUN: env MAPS_LOG=1 MAPS_DEVICES=0,0,0 %t 2>&1 >/dev/null | FileCheck %s
#include "Inputs/relax.h"

#define POINT int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y

/// Launches `kernel` from each of two arrays to the other in turn.
#define PING_PONG(kernel, w, h, steps)                                                                                 \
  {                                                                                                                    \
    Array first(#kernel " a", (w) * (h)), second(#kernel " b", (w) * (h));                                             \
    float *a = first.data, *b = second.data;                                                                           \
    [[maps::iterate]] for (int t = 0; t < (steps); ++t) {                                                              \
      kernel<<<blocksFor(w, h), threads>>>(a, b, w, h);                                                                \
      std::swap(a, b);                                                                                                 \
    }                                                                                                                  \
  }

// CHECK-DAG: wide: {{.*}}; devices 0,0,0 x5; {{[1-9][0-9]*}} halo bytes
__global__ void wide([[maps::window(0, 4)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  POINT;
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int dy = -4; dy <= 4; ++dy) sum += in[min(max(y + dy, 0), h - 1) * w + x] * (5 + dy);
  out[y * w + x] = sum / 45;
}

// CHECK-DAG: periodic: {{.*}}; devices 0,0,0 x{{[0-9]+}}; {{[1-9][0-9]*}} halo bytes
__global__ void periodic([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  POINT;
  if (x >= w || y >= h) return;
  out[y * w + x] = (in[(y + h - 1) % h * w + x] + 2 * in[(y + 1) % h * w + x] + in[y * w + (x + 1) % w]) / 4;
}

// At 0 these are not w - 1 and h - 1, unless the extent is a power of two.
// CHECK-DAG: unsignedWrap: {{.*}}; devices 0,0,0 x4;
__global__ void unsignedWrap([[maps::window]] const float *in, [[maps::injective]] float *out, unsigned w, unsigned h) {
  unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  out[y * w + x] = (in[y * w + (x - 1) % w] + in[(y - 1) % h * w + x]) / 2;
}

// CHECK-DAG: leavesRow: {{.*}}; devices 0,0,0 x6; {{[1-9][0-9]*}} halo bytes
__global__ void leavesRow([[maps::window(1, 0)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  POINT;
  if (x >= w || y < 1 || y >= h) return;
  out[y * w + x] = (in[y * w + x - 1] + in[y * w + x]) / 2;
}

// CHECK-DAG: keepsLarger: {{.*}}; devices 0,0,0 x7; {{[1-9][0-9]*}} halo bytes
__global__ void keepsLarger([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  POINT;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1) return;
  float mean = (in[(y - 1) * w + x] + in[(y + 1) * w + x]) / 2;
  if (mean > in[y * w + x]) out[y * w + x] = mean;
}

// CHECK-DAG: redBlack: {{.*}}; devices 0,0,0 x10; {{[1-9][0-9]*}} halo bytes
__global__ void redBlack([[maps::window(1), maps::injective]] float *u, int colour, int w, int h) {
  POINT;
  if (x < 1 || y < 1 || x >= w - 1 || y >= h - 1 || (x + y) % 2 != colour) return;
  u[y * w + x] = (u[(y - 1) * w + x] + u[y * w + x - 1] + u[y * w + x + 1] + u[(y + 1) * w + x]) / 4;
}

// CHECK-DAG: pitched: {{.*}}; devices 0,0,0 x4; {{[1-9][0-9]*}} halo bytes
__global__ void pitched([[maps::window(0, 1)]] const float3 *in, [[maps::injective]] float3 *out, int w, int h,
                        size_t pitch) {
  POINT;
  if (x >= w || y < 1 || y >= h - 1) return;
  float3 above = ((const float3 *)((const char *)in + (y - 1) * pitch))[x];
  float3 below = ((const float3 *)((const char *)in + (y + 1) * pitch))[x];
  ((float3 *)((char *)out + y * pitch))[x] = make_float3(above.y, below.z, (above.x + below.x) / 2);
}

// CHECK-DAG: volume: {{.*}}; devices 0,0,0 x8; {{[1-9][0-9]*}} halo bytes
__global__ void volume([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h, int d) {
  POINT;
  int z = blockIdx.z;
  if (x < 1 || y < 1 || z < 1 || x >= w - 1 || y >= h - 1 || z >= d - 1) return;
  int c = (z * h + y) * w + x;
  out[c] = (in[c - w * h] + in[c + w * h] + in[c - w] + in[c + 1]) / 4;
}

// CHECK-DAG: flat: {{.*}}; devices 0,0,0 x6;
__global__ void flat([[maps::injective]] float *u, float scale, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) u[i] *= scale;
}

void relaxes(const char *name, int steps, int w, int h) {
  Array a(name, 1 + w * h), b("its other array", 1 + w * h);
  relaxFor(steps, a.data, b.data, w, h, w);
}

void inPlace(int w, int h) {
  Array array("red and black", w * h);
  float *u = array.data;
  [[maps::iterate]] for (int t = 0; t < 10; ++t)
    redBlack<<<blocksFor(w, h), threads>>>(u, t % 2, w, h);
}

void rowsOfFloat3(int w, int h) {
  Array first("float3 a", 128 * h), second("float3 b", 128 * h);
  auto *a = reinterpret_cast<float3 *>(first.data), *b = reinterpret_cast<float3 *>(second.data);
  [[maps::iterate]] for (int t = 0; t < 4; ++t) {
    pitched<<<blocksFor(w, h), threads>>>(a, b, w, h, 512);
    std::swap(a, b);
  }
}

void planes(int w, int h, int d) {
  Array first("volume a", w * h * d), second("volume b", w * h * d);
  float *a = first.data, *b = second.data;
  [[maps::iterate]] for (int t = 0; t < 4; ++t) {
    volume<<<blocksFor(w, h, d), threads>>>(a, b, w, h, d);
    std::swap(a, b);
  }
}

/// Two fields in one allocation, at odd addresses, that one kernel sees as grids and the other as one line.
void twoViews(int w, int h) {
  Array both("two views", 2 * w * h, 3);
  float *all = both.data, *a = all, *b = all + w * h;
  [[maps::iterate]] for (int t = 0; t < 6; ++t) {
    relax<<<blocksFor(w, h), threads>>>(a, b, w, h, w);
    flat<<<(2 * w * h + 63) / 64, 64>>>(all, 1 + t / 8.f, 2 * w * h);
    std::swap(a, b);
  }
}

/// The window moves for longer than the queue looks ahead, so segments have to grow.
void movingWindow(int w, int h, int steps) {
  Array first("moving a", w * (h + steps)), second("moving b", w * (h + steps));
  float *a = first.data, *b = second.data;
  [[maps::iterate]] for (int t = 0; t < steps; ++t) {
    relax<<<blocksFor(w, h), threads>>>(a + t * w, b + t * w, w, h, w);
    std::swap(a, b);
  }
}

int main() {
  PING_PONG(wide, 5, 12, 5)
  PING_PONG(periodic, 21, 17, 20)
  PING_PONG(periodic, 2, 3, 4)
  PING_PONG(periodic, 40, 3, 4)
  PING_PONG(unsignedWrap, 19, 13, 4)
  PING_PONG(leavesRow, 20, 17, 6)
  PING_PONG(keepsLarger, 23, 19, 7)
  relaxes("chained stages", 2, 8, 8);
  relaxes("no points", 3, 2, 2);
  relaxes("no steps", 0, 20, 20);
  relaxes("a hundred steps", 100, 18, 18);
  inPlace(21, 18);
  rowsOfFloat3(41, 14);
  planes(18, 6, 12);
  planes(18, 14, 4);
  twoViews(19, 15);
  movingWindow(18, 12, 40);
}
