// The plugin says and writes what mapsc does.
// RUN: %mapsc --explain %s -o %t.cu -- --fmad=false 2>%t.expected && mv %t.cu %t.expected.cu
// RUN: %clang_plugin -fplugin-arg-mapsc-explain -fplugin-arg-mapsc-fmad=false -fplugin-arg-mapsc-output=%t.cu %s 2>%t.log
// RUN: diff %t.expected %t.log
// RUN: diff %t.expected.cu %t.cu
// RUN: FileCheck %s --input-file=%t.log

// RUN: not %mapsc %s -o %t.cu -- -DRADIUS=-1 2>%t.expected
// RUN: not %clang_plugin -DRADIUS=-1 %s 2>%t.log
// RUN: diff %t.expected %t.log
// RUN: FileCheck %s --input-file=%t.log --check-prefix=ERROR

// A real compilation has a pass for each GPU as well, and still reports once.
// RUN: %clang_plugin --cuda-compile-host-device --offload-arch=sm_80 -Wunknown-attributes %s 2>&1 | grep -c warning: | grep -x 1

// RUN: not %clang_plugin -nocudainc -fplugin-arg-mapsc-explian %s 2>&1 | FileCheck %s --check-prefix=ARGUMENT
// ARGUMENT: error: unknown argument '-fplugin-arg-mapsc-explian'; use explain, suggest, fix, check, print-ir, fmad=true, fmad=false or output=<file>

#ifndef RADIUS
#define RADIUS 1
#endif

// CHECK: remark: this loop queues the launches of 1 site
// ERROR: :[[@LINE+1]]:39: error: the radius is -1
__global__ void smooth([[maps::window(RADIUS)]] const float *in, [[maps::injective]] float *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1) out[i] = 0.25f * in[i - 1] + 0.5f * in[i] + 0.25f * in[i + 1];
}

// CHECK: :[[@LINE+1]]:63: warning: 'gather' is left as it is
__global__ void gather([[maps::traversal]] const float *in) { asm("exit;"); }

void run(float *a, float *b, int n) {
  [[maps::iterate]] for (int t = 0; t < 4; ++t)
    smooth<<<n / 64, 64>>>(t % 2 ? b : a, t % 2 ? a : b, n);
}
