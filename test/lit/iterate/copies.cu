// A copy that may stay on the device is offered to the queue, and is made under a pause if it is declined.
// RUN: %mapsc %s -o %t.cu -- -I%S/../runtime/Inputs 2>&1 | count 0
// RUN: sed 's://.*::' %t.cu | FileCheck %s
// RUN: %nvcc -Werror=all-warnings -Xcompiler=-Wall,-Wextra,-Werror -c %t.cu -o %t.o
// RUN: %mapsc --run --plain --target=cpu %s -- -I%S/../runtime/Inputs --fmad=false >%t.plain
// RUN: env MAPS_DEVICES=0,0 %mapsc --run --target=cpu %s -- -I%S/../runtime/Inputs --fmad=false | diff %t.plain -
// RUN: %mapsc --plain --run --target=cpu %t.cu -- -DsubmitCopy=spy | FileCheck %s --check-prefix=OFFERS -DZERO=legacy

// RUN: %mapsc %s -o %t.cu -- -I%S/../runtime/Inputs --default-stream=per-thread
// RUN: %nvcc --default-stream=per-thread -c %t.cu -o %t.o
// RUN: %mapsc --plain --run --target=cpu %t.cu -- -DsubmitCopy=spy --default-stream=per-thread >%t.offers
// RUN: FileCheck %s --check-prefix=OFFERS -DZERO=per-thread <%t.offers
#include "relax.h"

// OFFERS: offered: 400 [[ZERO]], 404 [[ZERO]], 408 own, 412 [[ZERO]], 4 [[ZERO]],
namespace maps {
struct Site;
namespace runtime {
bool spy(Site &, void *, const void *, std::size_t bytes, cudaStream_t stream) {
  std::printf(" %zu %s,", bytes, !stream ? "legacy" : stream == cudaStreamPerThread ? "per-thread" : "own");
  return false;
}
} // namespace runtime
} // namespace maps

#define CHECKED(call)                                                                                                  \
  do {                                                                                                                 \
    if ((call) != cudaSuccess) std::printf("%s failed\n", #call), std::exit(1);                                        \
  } while (0)

template <class T> void move(T *to, const T *from, int count, cudaMemcpyKind kind) {
  // CHECK: {{^}}  check(::maps::queuedCopy({{.*}}, cudaMemcpy)(to, from
  check(cudaMemcpy(to, from, count * sizeof(T), kind));
}

int main() {
  const int w = 70, h = 30;
  Array a("a", w * h), b("b", w * h);
  float samples[3] = {};
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  std::printf("offered:");
  [[maps::iterate]] for (int t = 0; t < 1; ++t) {
    relax<<<blocksFor(w, h), threads>>>(a.data, b.data, w, h, w);
    // CHECK: {{^}}    ::maps::queuedCopy({{.*}}, cudaMemcpy)(a.data
    cudaMemcpy(a.data, b.data + 20 * w, 400, cudaMemcpyDeviceToDevice);
    // CHECK: if (({{ *}}::maps::queuedCopy({{.*}}, cudaMemcpyAsync)(a.data + 200, b.data + w, 404, cudaMemcpyDefault)) !=
    CHECKED(cudaMemcpyAsync(a.data + 200, b.data + w, 404, cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
    check(cudaMemcpyAsync(a.data + 400, b.data + 9 * w, 408, cudaMemcpyDeviceToDevice, stream));
    check(cudaStreamSynchronize(stream));
    relax<<<blocksFor(w, h), threads>>>(a.data, b.data, w, h, w);
    move(a.data + 600, b.data + w, 103, cudaMemcpyDeviceToDevice);
    relax<<<blocksFor(w, h), threads>>>(a.data, b.data, w, h, w);
    move(samples, b.data + 9 * w + 5, 1, cudaMemcpyDeviceToHost);
    relax<<<blocksFor(w, h), threads>>>(b.data, a.data, w, h, w);
    move(samples + 1, a.data + 20 * w + 5, 1, cudaMemcpyDefault);
    // CHECK: (::maps::Pause(), cudaMemcpy(samples + 2
    cudaMemcpy(samples + 2, a.data + 2 * w + 5, 4, cudaMemcpyDeviceToHost);
  }
  std::printf("\n%a %a %a\n", samples[0], samples[1], samples[2]);
}
