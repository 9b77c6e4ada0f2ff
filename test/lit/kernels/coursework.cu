// Kernels in the styles of tutorials and students' code.
// RUN: %S/Inputs/all-tiled.sh %mapsc %s %t
#include "Inputs/harness.h"

// No guard, and neighbours by adding to a flat offset.
#define DIM 128
__global__ void blend([[maps::injective]] float *outSrc, [[maps::window(1)]] const float *inSrc) {
  int x = threadIdx.x + blockIdx.x * blockDim.x, y = threadIdx.y + blockIdx.y * blockDim.y;
  int offset = x + y * blockDim.x * gridDim.x;
  int left = offset - 1, right = offset + 1;
  if (x == 0) left++;
  if (x == DIM - 1) right--;
  int top = offset - DIM, bottom = offset + DIM;
  if (y == 0) top += DIM;
  if (y == DIM - 1) bottom -= DIM;
  outSrc[offset] =
      inSrc[offset] + 0.25f * (inSrc[top] + inSrc[bottom] + inSrc[left] + inSrc[right] - inSrc[offset] * 4);
}

__global__ void lifeByCell([[maps::window(1)]] const unsigned char *data, unsigned width, unsigned height,
                           [[maps::injective]] unsigned char *result) {
  unsigned size = width * height;
  for (unsigned cell = __mul24(blockIdx.x, blockDim.x) + threadIdx.x; cell < size; cell += blockDim.x * gridDim.x) {
    unsigned x = cell % width, yAbs = cell - x;
    unsigned xLeft = (x + width - 1) % width, xRight = (x + 1) % width;
    unsigned yUp = (yAbs + size - width) % size, yDown = (yAbs + width) % size;
    unsigned alive = data[xLeft + yUp] + data[x + yUp] + data[xRight + yUp] + data[xLeft + yAbs] + data[xRight + yAbs] +
                     data[xLeft + yDown] + data[x + yDown] + data[xRight + yDown];
    result[x + yAbs] = alive == 3 || (alive == 2 && data[x + yAbs]) ? 1 : 0;
  }
}

__global__ void lifeWithGhosts(int dim, [[maps::window(1)]] int *grid, [[maps::injective]] int *newGrid) {
  int iy = blockDim.y * blockIdx.y + threadIdx.y + 1, ix = blockDim.x * blockIdx.x + threadIdx.x + 1;
  int id = iy * (dim + 2) + ix;
  if (iy <= dim && ix <= dim) {
    int neighbours = grid[id + (dim + 2)] + grid[id - (dim + 2)] + grid[id + 1] + grid[id - 1] + grid[id + (dim + 3)] +
                     grid[id - (dim + 3)] + grid[id - (dim + 1)] + grid[id + (dim + 1)];
    int cell = grid[id];
    if (cell == 1 && neighbours < 2)
      newGrid[id] = 0;
    else if (cell == 0 && neighbours == 3)
      newGrid[id] = 1;
    else
      newGrid[id] = cell;
  }
}

__global__ void flatGuards([[maps::window(1)]] const float *t, [[maps::injective]] float *next, int w, int h) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= w * h) return;
  if (i < w || i >= w * (h - 1) || i % w == 0 || (i + 1) % w == 0) {
    next[i] = t[i];
    return;
  }
  next[i] = (t[i - 1] + t[i + 1] + t[i - w] + t[i + w]) / 4;
}

__global__ void strideBothWays([[maps::window(1)]] const double *u, [[maps::injective]] double *v, int rows, int cols) {
  for (int r = blockIdx.y * blockDim.y + threadIdx.y; r < rows; r += blockDim.y * gridDim.y) {
    if (r == 0 || r == rows - 1) continue;
    for (int c = blockIdx.x * blockDim.x + threadIdx.x; c < cols; c += blockDim.x * gridDim.x) {
      if (c == 0 || c == cols - 1) continue;
      v[r * cols + c] = u[(r - 1) * cols + c] + u[(r + 1) * cols + c] + pow(u[r * cols + c - 1], 2);
    }
  }
}

__global__ void blockARow([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int n) {
  int row = blockIdx.x + 1, col = threadIdx.x + 1;
  while (col < n - 1) {
    out[row * n + col] = in[row * n + col - 1] + in[row * n + col + 1] + in[row * n + col - n];
    col += blockDim.x;
  }
}

__global__ void threadARow([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  int y = blockIdx.x * blockDim.x + threadIdx.x;
  int x;
  if (y > 0 && y < h - 1)
    for (x = 1; x != w - 1; x++) out[y * w + x] = in[y * w + x + 1] - in[(y - 1) * w + x];
}

// The sum is kept in the output.
__global__ void accumulate([[maps::window]] float *image, float *mask, [[maps::injective]] float *result, int rows,
                           int cols, int maskSize) {
  int row = blockIdx.x * blockDim.x + threadIdx.x, col = blockIdx.y * blockDim.y + threadIdx.y;
  int outRows = rows - maskSize + 1, outCols = cols - maskSize + 1;
  if (row < outRows && col < outCols) {
    result[row * outCols + col] = 0;
    for (int i = 0; i < maskSize; i++)
      for (int j = 0; j < maskSize; j++)
        result[row * outCols + col] += image[(row + i) * cols + col + j] * mask[i * maskSize + j];
  }
}

__global__ void flatGrid([[maps::window(1)]] const int *in, [[maps::injective]] int *out, int w, int h) {
  int block = blockIdx.y * gridDim.x + blockIdx.x;
  int id = block * (blockDim.x * blockDim.y) + threadIdx.y * blockDim.x + threadIdx.x;
  int y = id / w, x = id - y * w;
  if (y >= h) return;
  int sum = 0;
  for (int k = 0; k < 9; ++k) {
    int u = x + k % 3 - 1, v = y + k / 3 - 1;
    if (u < 0) u += w;
    if (u >= w) u -= w;
    sum += v >= 0 && v < h ? in[v * w + u] : 0;
  }
  out[id] = sum;
}

__global__ void fourEach([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  int x0 = (blockIdx.x * blockDim.x + threadIdx.x) * 4, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (y >= h) return;
  for (int x = x0; x < x0 + 4 && x < w; x++)
    out[y * w + x] = in[y * w + (x > 0 ? x - 1 : x)] + in[(y + 1 < h ? y + 1 : y) * w + x];
}

int main() {
  blend<<<dim3(DIM / 16, DIM / 16), dim3(16, 16)>>>(array(DIM * DIM), array(DIM * DIM));
  report();
  lifeByCell<<<9, 128>>>(array<unsigned char>(N, 2), W, H, array<unsigned char>());
  report();
  lifeWithGhosts<<<dim3(4, 25), block>>>(98, array<int>(10000, 2), array<int>(10000));
  report();
  flatGuards<<<up(N, 256), 256>>>(array(), array(), W, H);
  report();
  strideBothWays<<<dim3(2, 3), block>>>(array<double>(), array<double>(), H, W);
  report();
  blockARow<<<H - 2, 64>>>(array(), array(), W);
  report();
  threadARow<<<up(H, 32), 32>>>(array(), array(), W, H);
  report();
  accumulate<<<dim3(up(H, 8), up(W, 8)), dim3(8, 8)>>>(array(), array(9), array(), H, W, 3);
  report();
  flatGrid<<<grid, block>>>(array<int>(), array<int>(), W, H);
  report();
  fourEach<<<dim3(up(W, 128), grid.y), block>>>(array(), array(), W, H);
  report();
}
