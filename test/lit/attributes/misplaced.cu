// RUN: not %mapsc %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=error:

// CHECK: :[[@LINE+1]]:39: error: 'maps::window' attribute cannot be applied to types
__global__ void onType(const float *[[maps::window]] in) {}

// CHECK: :[[@LINE+1]]:55: error: 'maps::window' is given twice; remove one
__global__ void twice([[maps::window(1)]] float *in [[maps::window(2)]]) {}

// CHECK: :[[@LINE+1]]:3: error: 'maps::window' does not belong here; put it on a kernel's pointer parameter or a pointer member
[[maps::window(1)]] __global__ void onKernel(const float *in) {}

// CHECK: :[[@LINE+1]]:27: error: 'maps::injective' does not belong here
__device__ float helper([[maps::injective]] float *out) { return 0; }

// CHECK: :[[@LINE+1]]:3: error: 'maps::shape' does not belong here; put it on a kernel's pointer parameter or a pointer member, or on a kernel, before '__global__'
[[maps::shape(4)]] float *global;

// CHECK: :[[@LINE+1]]:3: error: 'maps::reassociate' does not belong here; put it on a kernel, before '__global__'
[[maps::reassociate]] void host() {}

// CHECK: :[[@LINE+1]]:31: error: 'maps::iterate' does not belong here; put it on a loop in host code
__global__ void onParameter([[maps::iterate]] float *data) {}

void statements(int n) {
  // CHECK: :[[@LINE+1]]:5: error: 'maps::iterate' does not belong here
  [[maps::iterate]] if (n) {}
  // CHECK: :[[@LINE+1]]:5: error: 'maps::iterate' does not belong here
  [[maps::iterate]] int local = 0;
  // CHECK: :[[@LINE+1]]:5: error: 'maps::fuse' does not belong here; put it on a { } block in host code
  [[maps::fuse]] while (n--) {}
  // CHECK: :[[@LINE+1]]:5: error: 'maps::scratch' stands alone; put it beside 'maps::iterate' or 'maps::fuse'
  [[maps::scratch(n)]] {}
  // CHECK: :[[@LINE+1]]:5: error: 'maps::iterate' takes no arguments; remove them
  [[maps::iterate(n)]] while (n--) {}
}

struct Grid {
  // CHECK: :[[@LINE+1]]:5: error: 'maps::window' needs a pointer, and this has the type 'int'; remove it
  [[maps::window]] int width;
};

// CHECK: :[[@LINE+1]]:27: error: 'maps::window' needs a pointer, and this has the type 'Grid'; put it on a pointer member
__global__ void byValue([[maps::window]] Grid grid) {}

// CHECK: :[[@LINE+1]]:46: error: 'maps::injective' needs a pointer, and this has the type 'float'; remove it
template <class T> __global__ void generic([[maps::injective]] T out) {}
template __global__ void generic(float *);
template __global__ void generic(float);
