// What mapsc knows but does not act on is left as it is, and never silently.
// RUN: %mapsc %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sed 's://.*::' %t.cu | not grep 'maps::launch\|maps::Loop'

// CHECK: :[[@LINE+1]]:27: warning: 'unnamed' is left as it is: the arguments of 'maps::window' cannot be read in the kernel's definition; write the attribute there
__global__ void unnamed([[maps::window(r)]] const float *in, int r);
__global__ void unnamed(const float *in, int) {}

// CHECK: :[[@LINE+1]]:36: warning: 'local<Cell>' is left as it is: it cannot be named at the end of the file
template <class T> __global__ void local([[maps::injective]] T *out) {}
void launchLocal() {
  struct Cell {};
  local<<<1, 1>>>(static_cast<Cell *>(nullptr));
}
