// The generated source keeps the user's names, pins contraction, and has no edge logic in its interior.
// RUN: %mapsc %s -o %t.cu
// RUN: sed -n '/^namespace maps_/,$p' %t.cu > %t.generated
// RUN: FileCheck %s < %t.generated
// RUN: %mapsc %s -o %t.exact.cu -- --fmad=false
// RUN: sed -n '/^namespace maps_/,$p' %t.exact.cu | FileCheck %s --check-prefix=EXACT --implicit-check-not=__fmaf
// RUN: %mapsc --print-ir %s 2>&1 | FileCheck %s --check-prefix=IR

__global__ void relax([[maps::window(1)]] const float *in, [[maps::injective]] float *out, int w, int h) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= w || y >= h) return;
  float west = in[y * w + max(x - 1, 0)], south = in[min(y + 1, h - 1) * w + x];
  out[y * w + x] = 0.5f * west + south;
}
// CHECK: void thread(
// CHECK: out[y * w + x] = __fmaf_rn(0.5f, west, south);
// CHECK: void point(
// CHECK-NEXT: int x = px;
// CHECK-NEXT: int y = py;
// CHECK-NEXT: if (x >= w || y >= h) return;
// CHECK-NEXT: float west = in[y * w + max(x - 1, 0)];
// CHECK: domain.restrict(px <= w - 1);
// CHECK: touch.write(1, {}).at(4 * w * py + 4 * px, 4); // out
// CHECK: struct Interior
// CHECK: plan.require(px >= 1);
// CHECK: plan.require(py <= h - 2);
// CHECK: for (int p = 0; p < Tile::points; ++p) {
// CHECK-NEXT: float west = maps::tap<float>(inWindow, p, -1, 0);
// CHECK-NEXT: float south = maps::tap<float>(inWindow, p, 0, 1);
// CHECK-NEXT: maps::put<float>(outCells, p, 0, __fmaf_rn(0.5f, west, south));
// EXACT-COUNT-3: __fadd_rn(__fmul_rn(0.5f, west), south)
// IR: // relax, after lowering
// IR: // relax, after staging
