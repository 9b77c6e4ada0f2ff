// Launches that a tile could get wrong: they must either be left out of the pass, or be run with care.
// RUN: sh %S/../kernels/Inputs/agree.sh %mapsc %s %t
// RUN: FileCheck %s < %t.one
#include "Inputs/loops.h"

__global__ void flip(WINDOW uint8_t *in, CELLS uint8_t *out) {
  XY, c = y * W + x;
  if (x < W && y < H) out[c] = x < 1 || x >= W - 1 ? 1 - in[c] : in[c - 1] | in[c + 1];
}

// Only the mask keeps this from being a race, and beside a tile the mask is stale.
__global__ void relax(WINDOW uint8_t *mask, [[maps::window, maps::injective]] float *u) {
  XY, c = y * W + x;
  if (x >= 1 && y >= 1 && x < W - 1 && y < H - 1 && mask[c]) u[c] = 0.5f * (u[c - W - 1] + u[c + W + 1]);
}

__global__ void save(const float *from, float *history, int n, int t) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) history[t * n + i] = from[i] * t;
}

__global__ void fillWords(uint8_t *cells, unsigned value) { reinterpret_cast<unsigned *>(cells)[threadIdx.x] = value; }

enum class Extra { None, Histories, Words, Row };

void run(Extra extra) {
  std::vector<uint8_t> stripes(N);
  for (int cell = 0; cell < N; ++cell) stripes[cell] = cell % W % 2;
  uint8_t *a = array<uint8_t>(), *b = array<uint8_t>(), *rows = array<uint8_t>();
  float *u = array(), *values = array(100), *few = array(), *many = array();
  check(cudaMemcpy(a, stripes.data(), N, cudaMemcpyHostToDevice));
  [[maps::iterate]] for (int t = 0; t < 12; ++t, std::swap(a, b)) {
    flip<<<grid, block>>>(a, b);
    // CHECK: :[[@LINE+1]]: relax: generated (fused in shared memory) x
    if (extra == Extra::None) relax<<<grid, block>>>(b, u);
    if (extra == Extra::Histories) {
      // CHECK: :[[@LINE+1]]: save: generated (fused in shared memory) x
      save<<<1, 32>>>(values, few, 8, t);
      save<<<2, 64>>>(values, many, 100, t);
    }
    // These two touch several cells at once.
    if (extra == Extra::Words) fillWords<<<1, 100>>>(b, t);
    if (extra == Extra::Row) check(cudaMemcpy(rows + 400 * t, b + 32 * W, 400, cudaMemcpyDeviceToDevice));
  }
  report();
}

int main() {
  for (Extra extra : {Extra::None, Extra::Histories, Extra::Words, Extra::Row}) run(extra);
}
