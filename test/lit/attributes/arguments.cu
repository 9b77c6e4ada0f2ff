// Errors in arguments are reported where they are written, once.
// RUN: not %mapsc %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=error:

// CHECK: :[[@LINE+1]]:40: error: use of undeclared identifier 'radios'; did you mean 'radius'?
__global__ void unknown([[maps::window(radios)]] const float *in, int radius) {}

// CHECK: :[[@LINE+1]]:42: error: expected expression
__global__ void syntax([[maps::window(1 +)]] const float *in) {}

// CHECK: :[[@LINE+1]]:26: error: 'maps::shape' needs at least one argument
__global__ void tooFew([[maps::shape]] const float *in) {}

// CHECK: :[[@LINE+1]]:24: error: 'maps::injective' takes no arguments; remove them
__global__ void none([[maps::injective(1)]] float *out) {}

struct Fields {
  // CHECK: :[[@LINE+1]]:18: error: the radius is -2; give the distance
  [[maps::window(1 - reach)]] const float *in;
  static constexpr int reach = 3;
};

// CHECK: :[[@LINE+1]]:27: error: 'maps::window' takes at most 3 arguments
__global__ void tooMany([[maps::window(1, 1, 1, 1)]] const float *in) {}

// CHECK: :[[@LINE+1]]:44: error: the radius is -1; give the distance to the farthest point read, which is 0 or more
__global__ void negative([[maps::window(1, -1)]] const float *in) {}

// CHECK: :[[@LINE+1]]:37: error: an argument of 'maps::window' has the type 'float'; give an integer
__global__ void real([[maps::window(1.5f)]] const float *in) {}

// CHECK: :[[@LINE+1]]:37: error: an argument of 'maps::shape' is 0; give a count of 1 or more
__global__ void empty([[maps::shape(0)]] const float *in) {}

// CHECK: :[[@LINE+1]]:39: error: an argument of 'maps::window' has a side effect; give a plain value
__global__ void effect([[maps::window(r++)]] const float *in, int r) {}

int hostRadius = 1;
// CHECK: :[[@LINE+1]]:45: error: an argument of 'maps::window' names the variable 'hostRadius'; use a parameter, a constant or a __constant__ variable
__global__ void variable([[maps::window(2 * hostRadius)]] const float *in) {}

template <int R> constexpr int less() { return R - 2; }
// CHECK: :[[@LINE+1]]:57: error: the radius is -1
template <int R> __global__ void generic([[maps::window(less<R>())]] const float *in) {}
template __global__ void generic<1>(const float *);
template __global__ void generic<2>(const float *);

// A later parameter hides a global of the same name, also from a prototype that calls it something else.
constexpr int r = -1;
__global__ void later([[maps::window(r)]] const float *in, int r) {}
__global__ void renamed([[maps::window(r)]] const float *, int r);
__global__ void renamed(const float *in, int radius) {}
