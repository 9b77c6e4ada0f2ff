// The slow axes of a flat id have edges, though no guard names them.
// RUN: %S/Inputs/all-tiled.sh %mapsc %s %t
// RUN: %mapsc %s -o %t.cu
// RUN: not grep '^ *static .* speculable = false' %t.cu
#include "Inputs/harness.h"

#define PLANE(name) __global__ void name([[maps::window(1)]] const int *in, [[maps::injective]] int *out, int w, int h)
#define BOX(name)                                                                                                      \
  __global__ void name([[maps::window(1)]] const int *in, [[maps::injective]] int *out, int nx, int ny, int nz, int n)
#define ID int id = blockIdx.x * blockDim.x + threadIdx.x

PLANE(torus) {
  ID;
  if (id >= w * h) return;
  int x = id % w, y = id / w;
  int left = x == 0 ? w - 1 : x - 1, right = x == w - 1 ? 0 : x + 1;
  int above = y == 0 ? h - 1 : y - 1, below = y == h - 1 ? 0 : y + 1;
  out[id] = in[above * w + left] + 2 * in[y * w + right] + 3 * in[below * w + left] + 4 * in[below * w + x];
}

PLANE(walls) {
  ID;
  if (id >= w * h) return;
  int y = id / w, sum = in[id];
  if (y != 0) sum += in[id - w];
  if (y != h - 1) sum += 2 * in[id + w];
  if (id % w + 1 < w) sum += 3 * in[id + 1];
  out[id] = sum;
}

PLANE(remainders) {
  ID;
  if (id >= w * h) return;
  int x = id % w, y = id / w;
  out[id] = in[(y + 1) % h * w + x] + 2 * in[(y + h - 1) % h * w + (x + 1) % w];
}

PLANE(strided) {
  for (ID; id < w * h; id += gridDim.x * blockDim.x) {
    int x = id % w, y = id / w;
    out[id] = in[(y + 1 == h ? 0 : y + 1) * w + x] + 2 * in[(y ? y - 1 : h - 1) * w + x];
  }
}

BOX(periodic) {
  ID;
  if (id >= nx * ny * nz) return;
  int x = id % nx, y = id / nx % ny, z = id / (nx * ny);
  int north = y == ny - 1 ? 0 : y + 1, front = z == 0 ? nz - 1 : z - 1, back = z == nz - 1 ? 0 : z + 1;
  out[id] = in[(z * ny + north) * nx + x] + 2 * in[(front * ny + y) * nx + x] + 3 * in[(back * ny + y) * nx + x];
}

// The guard's count is an argument of its own.
BOX(counted) {
  ID;
  if (id >= n) return;
  int y = id / nx % ny, z = id / nx / ny;
  out[id] = in[y == ny - 1 ? id : id + nx] + 2 * in[z == nz - 1 ? id - (nz - 1) * nx * ny : id + nx * ny];
}

int main() {
  torus<<<up(N, 128), 128>>>(array<int>(), array<int>(), W, H);
  report();
  walls<<<up(N, 128), 128>>>(array<int>(), array<int>(), W, H);
  report();
  remainders<<<up(N, 128), 128>>>(array<int>(), array<int>(), W, H);
  report();
  strided<<<7, 128>>>(array<int>(), array<int>(), W, H);
  report();
  periodic<<<up(VOLUME, 128), 128>>>(array<int>(VOLUME), array<int>(VOLUME), NX, NY, NZ, VOLUME);
  report();
  counted<<<up(VOLUME, 128), 128>>>(array<int>(VOLUME), array<int>(VOLUME), NX, NY, NZ, VOLUME);
  report();
}
