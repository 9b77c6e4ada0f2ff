// Multiplies two matrices, and checks a column of the result on the host.
// Usage: product [side]
#include <cstdio>
#include <cstdlib>
#include <initializer_list>

__global__ void multiply([[maps::block]] const float *a, [[maps::block]] const float *b, [[maps::injective]] float *c,
                         int n) {
  int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row >= n || column >= n) return;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

int main(int argc, char **argv) {
  const int n = argc > 1 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 4096;
  float *a = nullptr, *b = nullptr, *c = nullptr;
  for (float **matrix : {&a, &b, &c})
    if (n < 1 || cudaMallocManaged(matrix, sizeof(float) * n * n) != cudaSuccess) return 1;
  // Small whole numbers, so that every sum is exact.
  for (int i = 0; i < n * n; ++i) a[i] = static_cast<float>(i % 7 - 3), b[i] = static_cast<float>(i % 5 - 2);

  multiply<<<dim3((n + 31) / 32, (n + 7) / 8), dim3(32, 8)>>>(a, b, c, n);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;

  int wrong = 0;
  for (int row = 0; row < n; ++row) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + n - 1];
    wrong += sum != c[row * n + n - 1];
  }
  std::printf("%d x %d: %d wrong in the last column\n", n, n, wrong);
  return wrong != 0;
}
