// A loop that cannot be made right stays as it is, and the warning says what is in the way.
// RUN: %mapsc %s -o %t.cu 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sed 's://.*::' %t.cu | not grep 'maps::Loop\|maps::Pause'
// RUN: not %mapsc %s -o %t.cu -- -DDEVICE 2>&1 | FileCheck %s --check-prefix=DEVICE

__global__ void step(float *data) {}
void opaque(float *data);
struct Timer {
  Timer();
  ~Timer();
};

void host(float *a, int n) {
  // CHECK: :[[@LINE+2]]:5: warning: this loop is left as it is: mapsc sees no launch in it that it can queue
  // CHECK: :[[@LINE+2]]:5: note: mapsc cannot see through 'opaque'
  [[maps::iterate]] while (n--)
    opaque(a);

  // CHECK: :[[@LINE+2]]:5: warning: this loop is left as it is: its launches would have to stop for the whole loop
  // CHECK: :[[@LINE+1]]:26: note: mapsc cannot see through '~Timer'
  [[maps::iterate]] for (Timer timer; n--;)
    step<<<1, 1>>>(a);

  // CHECK: :[[@LINE+2]]:5: warning: this loop is left as it is: nvcc may see other code in it than mapsc does
  // CHECK: :[[@LINE+3]]:2: note: the compilers part here
  [[maps::iterate]] while (n--) {
    step<<<1, 1>>>(a);
#ifndef __clang__
    opaque(a);
#endif
  }

  if (n) goto inside;
  // CHECK: :[[@LINE+1]]:5: warning: this loop is left as it is: a goto or a switch jumps into it
  [[maps::iterate]] while (n--) {
  inside:
    step<<<1, 1>>>(a);
  }

#pragma omp parallel for
  // CHECK: :[[@LINE+1]]:5: warning: this loop is left as it is: the pragma before it may run it on several threads
  [[maps::iterate]] for (int t = 0; t < n; ++t)
    step<<<1, 1>>>(a);

#ifndef __clang__
  // CHECK: :[[@LINE+1]]:3: warning: this annotated code is left as it is: it is in a branch that depends on the compiler
  [[maps::iterate]] while (n--)
    step<<<1, 1>>>(a);
#endif
}

#ifdef DEVICE
__global__ void kernel(int n) {
  // DEVICE: :[[@LINE+1]]:5: error: 'maps::iterate' is in device code; put it on the host statement that launches kernels
  [[maps::iterate]] while (n--) {}
}
#endif
