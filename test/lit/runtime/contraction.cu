// A file translated with contraction and compiled without it runs its original kernels, and says so once.
// RUN: %mapsc %s -o %t.cu
// RUN: %mapsc --run --plain --target=cpu %t.cu -- --fmad=false 2>&1 | FileCheck %s --check-prefix=UNFUSED
// RUN: env MAPS_LOG=1 %mapsc --run --plain --target=cpu %t.cu 2>&1 | FileCheck %s --check-prefix=FUSED \
// RUN:   --implicit-check-not=--fmad
// UNFUSED: contraction.cu was translated with --fmad=true and compiled without it, so its original kernels run
// UNFUSED-NOT: was translated
// UNFUSED: error 0, result 0x0p+0
// FUSED-DAG: error 0, result 0x1p-26
// FUSED-DAG: generated
#include <cstdio>

__global__ void square([[maps::injective]] float *out, float a, float c) { out[threadIdx.x] = a * a + c; }

int main() {
  float *out, result, a = 1 + 0x1p-13f, c = -(1 + 0x1p-12f);
  cudaMalloc(&out, sizeof(float));
  // The probe must not spoil a capture.
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  square<<<1, 1, 0, stream>>>(out, a, c);
  cudaStreamEndCapture(stream, &graph);
  square<<<1, 1>>>(out, a, c);
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  std::printf("error %d, result %a\n", cudaGetLastError(), result);
}
