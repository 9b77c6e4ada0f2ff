// A `fuse` block is treated as a loop is, on its own and inside one.
// RUN: %mapsc --explain %s -o %t.cu -- -I%S/../runtime/Inputs 2>&1 | FileCheck %s --implicit-check-not=warning:
// RUN: sed 's://.*::' %t.cu | FileCheck %s --check-prefix=OUT
// RUN: %mapsc --run --plain --target=cpu %s -- -I%S/../runtime/Inputs --fmad=false >%t.plain
// RUN: env MAPS_DEVICES=0,0 %mapsc --run --target=cpu %s -- -I%S/../runtime/Inputs --fmad=false | diff %t.plain -
#include "relax.h"

int main() {
  const int w = 70, h = 30;
  Array a("a", w * h), b("b", w * h);
  float sample = 0;
  // CHECK: fuse.cu:[[@LINE+2]]:5: remark: this block queues the launches of 2 sites
  // OUT: { ::maps::Loop {{.*}}maps::fuse
  [[maps::fuse]] {
    relax<<<blocksFor(w, h), threads>>>(a.data, b.data, w, h, w);
    // OUT: check((::maps::Pause(), cudaMemcpy(&sample
    check(cudaMemcpy(&sample, b.data + 20 * w + 9, sizeof sample, cudaMemcpyDeviceToHost));
    relax<<<blocksFor(w, h), threads>>>(b.data, a.data, w, h, w);
  }
  // CHECK: fuse.cu:[[@LINE+1]]:5: remark: this loop queues the launches of 2 sites
  [[maps::iterate]] for (int t = 0; t < 3; ++t) {
    // CHECK: fuse.cu:[[@LINE+2]]:7: remark: this block queues the launches of 2 sites
    // OUT: { ::maps::Loop {{.*}}maps::fuse
    [[maps::fuse]] {
      relax<<<blocksFor(w, h), threads>>>(a.data, b.data, w, h, w);
      if (t == 1) continue;
      relax<<<blocksFor(w, h), threads>>>(b.data, a.data, w, h, w);
    }
  }
  std::printf("%a\n", sample);
}
