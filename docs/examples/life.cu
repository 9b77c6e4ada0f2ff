// The Game of Life on a torus. A glider moves one cell along each axis in four steps.
// Usage: life [side [steps]]
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

__global__ void live([[maps::window(1)]] const unsigned char *now, [[maps::injective]] unsigned char *next, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n) return;
  int alive = now[y * n + x], neighbours = -alive;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) neighbours += now[(y + dy + n) % n * n + (x + dx + n) % n];
  next[y * n + x] = neighbours == 3 || (alive && neighbours == 2);
}

std::vector<unsigned char> glider(int n, int corner) {
  std::vector<unsigned char> cells(n * n);
  for (int cell : {1, 5, 6, 7, 8}) cells[(corner + cell / 3) % n * n + (corner + cell % 3) % n] = 1;
  return cells;
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? int(std::strtol(argv[1], nullptr, 10)) : 4096;
  const int steps = argc > 2 ? int(std::strtol(argv[2], nullptr, 10)) / 4 * 4 : 1000;
  if (n < 8 || n > 46340 || steps < 0) return 2;
  std::vector<unsigned char> cells = glider(n, n - 4);
  unsigned char *now = nullptr, *next = nullptr;
  if (cudaMalloc(&now, cells.size()) || cudaMalloc(&next, cells.size())) return 1;
  if (cudaMemcpy(now, cells.data(), cells.size(), cudaMemcpyDefault)) return 1;

  [[maps::iterate]] for (int step = 0; step < steps; ++step) {
    live<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(now, next, n);
    std::swap(now, next);
  }
  if (cudaMemcpy(cells.data(), now, cells.size(), cudaMemcpyDefault)) return 1;

  const bool arrived = cells == glider(n, n - 4 + steps / 4);
  std::printf("after %d steps, the glider %s\n", steps, arrived ? "has arrived" : "is lost");
  return !arrived;
}
