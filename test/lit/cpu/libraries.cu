// Thrust, CUB and cooperative groups run.
// RUN: %link_plain %s -o %t && %t
#include "Inputs/scenario.h"

#include <cooperative_groups.h>
#include <cub/block/block_scan.cuh>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sequence.h>

SCENARIO(thrustReducesAndScans) {
  thrust::device_vector<int> values(30000);
  thrust::sequence(values.begin(), values.end());
  EXPECT(thrust::reduce(values.begin(), values.end()) == 29999 * 15000);
  thrust::inclusive_scan(values.begin(), values.end(), values.begin());
  EXPECT(values[100] == 5050 && values.back() == 29999 * 15000);
}

__global__ void scan(int *out) {
  using Scan = cub::BlockScan<int, 96>;
  __shared__ Scan::TempStorage storage;
  int sum;
  Scan(storage).InclusiveSum(1, sum);
  const auto block = cooperative_groups::this_thread_block();
  block.sync();
  out[threadIdx.x] = cooperative_groups::tiled_partition<8>(block).shfl(sum, 7);
}

SCENARIO(blockPrimitivesRun) {
  int *out = zeros(96);
  scan<<<1, 96>>>(out);
  EXPECT(fetch(out) == 8 && fetch(out + 90) == 96);
}
