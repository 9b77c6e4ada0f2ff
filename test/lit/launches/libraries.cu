// Thrust's own launches are left alone, and a loop pauses for them. Its containers may be asked for their pointers.
// RUN: %mapsc %s -o %t.cu 2>&1 | count 0
// RUN: %mapsc %s -- --extended-lambda 2>&1 | count 0
// RUN: sed 's://.*::' %t.cu | FileCheck %s --implicit-check-not=maps::Pause --implicit-check-not=maps::launch\(
#include <cub/block/block_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

__global__ void smooth(const float *in, float *out);

float run(thrust::device_vector<float> &a, thrust::device_vector<float> &b) {
  float total = 0;
  [[maps::iterate]] for (int t = 0; t < 8; ++t) {
    // CHECK: ::maps::launch({{.*}}, smooth, 1, a.size())(thrust::raw_pointer_cast(a.data()), b.data().get());
    smooth<<<1, a.size()>>>(thrust::raw_pointer_cast(a.data()), b.data().get());
    a.swap(b);
    // CHECK: total += (::maps::Pause(), thrust::reduce(a.begin(), a.end()));
    total += thrust::reduce(a.begin(), a.end());
    // CHECK: (::maps::Pause(), total += a[0]);
    total += a[0];
  }
  return total;
}
