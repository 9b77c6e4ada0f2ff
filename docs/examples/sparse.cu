// Takes steps of a random walk on a ring with one hub, as repeated sparse products. Prints the weight at the hub.
// Usage: sparse [nodes [steps]]
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

__global__ void multiply([[maps::adjacency]] const int *starts, [[maps::adjacency]] const int *columns,
                         [[maps::adjacency]] const float *values, [[maps::adjacency]] const float *x,
                         [[maps::injective]] float *y, int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int e = starts[row]; e < starts[row + 1]; ++e) sum += values[e] * x[columns[e]];
  y[row] = sum;
}

template <class T> T *upload(const std::vector<T> &values) {
  T *copy = nullptr;
  if (cudaMalloc(&copy, values.size() * sizeof(T)) != cudaSuccess) std::exit(1);
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

int main(int argc, char **argv) {
  const int nodes = argc > 1 ? static_cast<int>(std::strtol(argv[1], nullptr, 10)) : 1000000;
  const int steps = argc > 2 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 100;
  if (nodes < 1) return 1;
  // A walker moves up to four nodes either way, or jumps to node 0.
  std::vector<int> starts{0}, columns;
  for (int row = 0; row < nodes; ++row) {
    for (int offset = -4; offset <= 4; ++offset) columns.push_back((row + offset + 4 * nodes) % nodes);
    for (int from = 0; row == 0 && from < nodes; ++from) columns.push_back(from);
    starts.push_back(static_cast<int>(columns.size()));
  }
  const int *rowStarts = upload(starts), *rowColumns = upload(columns);
  const float *values = upload(std::vector<float>(columns.size(), 0.1F));
  const std::vector<float> even(nodes, 1.0F / static_cast<float>(nodes));
  float *x = upload(even), *y = upload(even);

  [[maps::iterate]] for (int step = 0; step < steps; ++step) {
    multiply<<<(nodes + 255) / 256, 256>>>(rowStarts, rowColumns, values, x, y, nodes);
    std::swap(x, y);
  }

  float hub = 0;
  if (cudaMemcpy(&hub, x, sizeof hub, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  std::printf("%.9f of the walkers are at the hub\n", hub);
}
