// A name that is nearly ours is an error with a fix-it. Other people's attributes are none of our business.
// RUN: rm -f %t.cu
// RUN: not %mapsc %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not="warning: {{.*}}maps"
// RUN: not test -e %t.cu
// RUN: not %clang_plugin -fdiagnostics-parseable-fixits %s 2>&1 | FileCheck %s --check-prefix=FIX

// CHECK: :[[@LINE+2]]:24: error: unknown attribute 'maps::windw'; did you mean 'maps::window'?
// FIX: fix-it:{{.*}}:{[[@LINE+1]]:24-[[@LINE+1]]:35}:"maps::window"
__global__ void name([[maps::windw(1)]] const float *in) {}

// CHECK: :[[@LINE+2]]:25: error: unknown attribute 'MAPS::injective'; did you mean 'maps::injective'?
// FIX: fix-it:{{.*}}:{[[@LINE+1]]:25-[[@LINE+1]]:40}:"maps::injective"
__global__ void scope([[MAPS::injective]] float *out) {}

// CHECK: :[[@LINE+2]]:25: error: unknown attribute 'window'; did you mean 'maps::window'?
// FIX: fix-it:{{.*}}:{[[@LINE+1]]:25-[[@LINE+1]]:31}:"maps::window"
__global__ void plain([[window(1)]] const float *in) {}

// CHECK: :[[@LINE+2]]:47: error: unknown attribute 'maps::injectiv'; did you mean 'maps::injective'?
// FIX: fix-it:{{.*}}:{[[@LINE+1]]:47-[[@LINE+1]]:55}:"injective"
__global__ void list([[using maps: window(0), injectiv]] float *data) {}

// CHECK: :[[@LINE+2]]:40: error: unknown attribute 'map::window'; did you mean 'maps::window'?
// FIX: fix-it:{{.*}}:{[[@LINE+1]]:35-[[@LINE+1]]:38}:"maps"
__global__ void listScope([[using map: window]] const float *in) {}

// CHECK: :[[@LINE+1]]:23: error: unknown attribute 'maps::stencil'; the attributes of mapsc are window, injective, shape,
__global__ void far([[maps::stencil]] const float *in) {}

#define READS(r) [[maps::windows(r)]]
// CHECK: :[[@LINE+1]]:23: error: unknown attribute 'maps::windows'; did you mean 'maps::window'?
__global__ void macro(READS(1) const float *in) {}

void loop() {
  // CHECK: :[[@LINE+1]]:5: error: unknown attribute 'maps::iterator'; did you mean 'maps::iterate'?
  [[maps::iterator]] for (int t = 0; t < 3; ++t) {}
}

[[nodiscard, gnu::cold]] int others([[maybe_unused]] int *a, [[other::window]] int b) { return b; }
