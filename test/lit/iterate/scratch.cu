// A loop with `scratch` is an iterate loop all the same.
// RUN: %mapsc %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sed 's://.*::' %t.cu | FileCheck %s --check-prefix=OUT

__global__ void step(float *data) { data[threadIdx.x] += 1; }

void host(float *a) {
  // CHECK: :[[@LINE+2]]:20: warning: mapsc does not act on 'maps::scratch' yet; these buffers keep what the loop writes
  // OUT: ::maps::Loop
  [[maps::iterate, maps::scratch(a)]] for (int t = 0; t < 2; ++t) {
    // OUT: ::maps::launch
    step<<<1, 1>>>(a);
  }
}
