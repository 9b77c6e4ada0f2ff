// A launch that cannot reach its generated code stays right, and gets a warning.
// RUN: %mapsc %s -o %t.cu -- -rdc=true --extended-lambda 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sed 's://.*::' %t.cu | not grep maps::launch

__global__ void fill([[maps::injective]] int *out);
template <class T> __global__ void generic([[maps::injective]] int *out, T value, size_t bytes = sizeof(T));
__global__ void byReference([[maps::injective]] int *out, const int &value);
__global__ void plain(int *out) { fill<<<1, 1>>>(out); }

template <class T> void defaults(int *out, T value) {
  // CHECK: :[[@LINE+2]]:3: warning: this launch of 'generic<char>' is left as it is: a default argument cannot be written here; pass it
  // CHECK: :[[@LINE+1]]:3: warning: this launch of 'generic<int>' is left as it is
  generic<<<1, 1>>>(out, value);
}
template void defaults(int *, char);
template void defaults(int *, int);

#define COUNTED(kernel) kernel<<<1, 1, __COUNTER__>>>(out)

void host(int *out) {
  // CHECK: :[[@LINE+1]]:11: warning: this launch of 'fill' is left as it is: it is in a macro or a header that mapsc cannot edit; write the launch out in the source
  COUNTED(fill);

  // CHECK: :[[@LINE+1]]:3: warning: this launch of 'byReference' is left as it is: its kernel takes a reference; pass a pointer or a value
  byReference<<<1, 1>>>(out, *out);

  void *arguments[] = {&out};
  // CHECK: :[[@LINE+1]]:3: warning: this launch of 'fill' is left as it is: 'cudaLaunchKernel' runs the original kernel; use <<< >>>
  cudaLaunchKernel(fill, 1, 1, arguments);

  [=] __host__ __device__() {
#ifndef __CUDA_ARCH__
    // CHECK: :[[@LINE+1]]:5: warning: this launch of 'fill' is left as it is: its function is not for the host alone
    fill<<<1, 1>>>(out);
#endif
  }();

#ifndef __clang__
  // CHECK: :[[@LINE+1]]:3: warning: this launch is left as it is: it is in a branch that depends on the compiler
  fill<<<1, 1>>>(out);
#endif

  // Nothing was asked for this kernel.
  plain<<<1, 1>>>(out);
  cudaLaunchKernel(plain, 1, 1, arguments);
}
