// MAPS_LOG, bad values of MAPS_DEVICES, failed allocations, and a default stream for each thread.
// RUN: %mapsc --link --target=cpu --plain %s -o %t.plain -- --fmad=false --default-stream per-thread
// RUN: %mapsc --link --target=cpu %s -o %t -- --fmad=false --default-stream per-thread
// RUN: sh %S/Inputs/same-output.sh %t.plain %t

// RUN: env MAPS_DEVICES=0,1 %t 2>&1 >/dev/null | count 0
// RUN: env MAPS_LOG=1 %t 2>&1 >/dev/null | FileCheck %s --check-prefix=ONE
// RUN: env MAPS_LOG=1 MAPS_DEVICES=2,1 %t 2>&1 >/dev/null | FileCheck %s --check-prefix=TWO

// RUN: for bad in 3 -1 0,,1 0, 0x1 gpu '0 1' all,0 99999999999999999999; do \
// RUN:   env MAPS_CPU_DEVICES=3 MAPS_DEVICES="$bad" not %t 2>&1 | FileCheck %s --check-prefix=BAD -DVALUE="$bad"; \
// RUN: done
// BAD: maps: error: MAPS_DEVICES='[[VALUE]]' is not a list of this machine's devices; {{.*}} from: 0, 1, 2{{$}}

// The program makes three allocations. Each later one is the runtime's, and fails in turn.
// RUN: for failing in $(seq 4 24); do \
// RUN:   env MAPS_LOG=1 MAPS_DEVICES=0,1 MAPS_CPU_FAIL_ALLOCATION=$failing %t | diff %t.plain.out -; \
// RUN: done 2>%t.log
// RUN: FileCheck %s --check-prefix=FAILED --implicit-check-not=error < %t.log
// FAILED: loop: {{.*}}; device 0 (not split: the devices could not be set up) x40; 0 halo
// FAILED: loop: {{.*}}; device 0 (not split: out of device memory) x36, devices 0,1 x4;
// FAILED: loop: {{.*}}; device 0 (not split: out of device memory) x4, devices 0,1 x36;
// FAILED: loop: {{.*}}; devices 0,1 x40;
#include "Inputs/relax.h"

constexpr int w = 20, h = 18;

__constant__ float limit = 0.5f;

__global__ void clampTo([[maps::window(0)]] const float *in, [[maps::injective]] float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < w * h && in[i] > limit) out[i] = limit;
}

int main() {
  Array first("a", w * h), second("b", w * h), third("c", w * h);
  float *a = first.data, *b = second.data, *c = third.data;
  check(cudaMemsetAsync(a + 8 * w, 0, 2 * w * sizeof(float)));
  // ONE: maps: {{.*}}environment.cu:[[@LINE+2]]: loop: entered x1; generated ({{.*}}; device 0 x40; 0 halo bytes
  // TWO: maps: {{.*}}environment.cu:[[@LINE+1]]: loop: entered x1; generated ({{.*}}; devices 2,1 x40;
  [[maps::iterate]] for (int t = 0; t < 39; ++t) {
    // At most a row of 20 floats crosses the cut each way for each step.
    // ONE-NEXT: environment.cu:[[@LINE+2]]: relax: generated {{.+}}, generated (steps fused in registers) x33; device 0 x39; 0 halo bytes
    // TWO-NEXT: environment.cu:[[@LINE+1]]: relax: generated {{.+}}; devices 2,1 x39; {{[1-5]...}} halo bytes
    relax<<<blocksFor(w, h), threads>>>(a, b, w, h, w);
    // This comes late, so that memory is needed while results are still on the devices.
    if (t == 35) clampTo<<<6, 64>>>(c, b);
    std::swap(a, b);
  }
}
