#include "peer.h"

#include "measure.h"

#include <npp.h>

#include <cstdio>
#include <cstdlib>

double nppMilliseconds(int radius, const float *taps, const float *in, float *out, int n) {
  NppStreamContext context{};
  cudaDeviceProp device;
  check(cudaGetDevice(&context.nCudaDeviceId));
  check(cudaGetDeviceProperties(&device, context.nCudaDeviceId));
  context.nMultiProcessorCount = device.multiProcessorCount;
  context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
  context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
  context.nSharedMemPerBlock = device.sharedMemPerBlock;
  context.nCudaDevAttrComputeCapabilityMajor = device.major;
  context.nCudaDevAttrComputeCapabilityMinor = device.minor;

  int pitch = n * static_cast<int>(sizeof(float)), side = 2 * radius + 1;
  return millisecondsPerCall([&] {
    NppStatus status = nppiFilterBorder_32f_C1R_Ctx(in, pitch, {n, n}, {0, 0}, out, pitch, {n, n}, taps, {side, side},
                                                    {radius, radius}, NPP_BORDER_REPLICATE, context);
    // Positive values are warnings, such as one for a slower path.
    if (status >= 0) return;
    std::fprintf(stderr, "bench: NPP failed with status %d\n", status);
    std::exit(1);
  });
}
