// Each graph has memory of its own for its exact sums, which serves another once its last launch has ended.
// RUN: %mapsc --link --target=cpu %s -o %t
// RUN: %t | FileCheck %s
// RUN: env MAPS_CPU_SEED=1 %t | FileCheck %s
// CHECK: 0 wrong; 0 bytes more
#include <cstdio>
#include <vector>

__global__ void add([[maps::reductive(bins)]] float *sums, int bins, float term) {
  atomicAdd(sums + (blockIdx.x * blockDim.x + threadIdx.x) % bins, term);
}

int main() {
  constexpr int bins = 32, rounds = 20;
  float *sums[2];
  cudaStream_t streams[2];
  for (int side : {0, 1}) {
    cudaMalloc(sums + side, bins * sizeof(float)), cudaMemset(sums[side], 0, bins * sizeof(float));
    cudaStreamCreate(streams + side);
  }
  std::size_t early = 0, late = 0, total = 0;
  for (int round = 0; round < rounds; ++round) {
    // The first graph is destroyed, and still running, while the second is captured.
    for (int side : {0, 1}) {
      cudaGraph_t graph;
      cudaGraphExec_t instance;
      cudaStreamBeginCapture(streams[side], cudaStreamCaptureModeGlobal);
      add<<<4, 64, 0, streams[side]>>>(sums[side], bins, 1 + side);
      cudaStreamEndCapture(streams[side], &graph);
      cudaGraphInstantiate(&instance, graph), cudaGraphDestroy(graph);
      for (int launch = 0; launch < 2; ++launch) cudaGraphLaunch(instance, streams[side]);
      cudaGraphExecDestroy(instance);
    }
    cudaDeviceSynchronize();
    cudaMemGetInfo(round == 0 ? &early : &late, &total);
  }
  int wrong = 0;
  for (int side : {0, 1}) {
    std::vector<float> found(bins);
    cudaMemcpy(found.data(), sums[side], bins * sizeof(float), cudaMemcpyDeviceToHost);
    for (float sum : found) wrong += sum != rounds * 16 * (1 + side);
  }
  std::printf("%d wrong; %zu bytes more\n", wrong, early - late);
  return cudaGetLastError();
}
