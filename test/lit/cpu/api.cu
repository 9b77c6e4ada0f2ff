// Calls are validated as CUDA validates them, and the environment shapes the machine.
// RUN: %link_plain %s -o %t
// RUN: %t
// RUN: %t describeTheMachine | FileCheck %s --check-prefix=DEFAULT
// RUN: env MAPS_CPU_DEVICES=2 MAPS_CPU_PEER_ACCESS=0 MAPS_CPU_MEMORY=2999 %t describeTheMachine \
// RUN:   | FileCheck %s --check-prefix=SMALL
// RUN: env MAPS_CPU_FAIL_ALLOCATION=2 %t describeTheMachine | FileCheck %s --check-prefix=SECOND
// RUN: not env MAPS_CPU_DEVICES=two %t 2>&1 | FileCheck %s --check-prefix=BAD
#include "Inputs/scenario.h"

#include <cuda.h>

#include <vector>

#define FAILS(error, ...) EXPECT(((__VA_ARGS__), cudaGetLastError() == error))

__global__ void idle() {}
__global__ void __launch_bounds__(64) bounded(char *out) {
  __shared__ char fixed[1024];
  extern __shared__ char rest[];
  fixed[threadIdx.x] = rest[threadIdx.x] = 1;
  __syncthreads();
  *out = fixed[0] + rest[0];
}

SCENARIO(launchesAreValidated) {
  FAILS(cudaErrorInvalidConfiguration, idle<<<0, 1>>>());
  FAILS(cudaErrorInvalidConfiguration, idle<<<dim3(1, 65536), 1>>>());
  FAILS(cudaErrorInvalidConfiguration, idle<<<1, dim3(32, 33)>>>());
  FAILS(cudaErrorInvalidConfiguration, idle<<<1, dim3(1, 1, 65)>>>());
  FAILS(cudaErrorInvalidValue, bounded<<<1, 65, 128>>>(nullptr));
  cudaStream_t stream;
  OK(cudaStreamCreate(&stream));
  OK(cudaSetDevice(1));
  FAILS(cudaErrorInvalidResourceHandle, idle<<<1, 1, 0, stream>>>());
}

SCENARIO(theLastErrorStaysUntilTaken) {
  EXPECT(cudaSetDevice(8) == cudaErrorInvalidDevice);
  idle<<<dim3(1, 65535), 1>>>();
  EXPECT(cudaPeekAtLastError() == cudaErrorInvalidDevice && cudaGetLastError() == cudaErrorInvalidDevice);
}

SCENARIO(largeSharedMemoryNeedsAnOptInOnEachDevice) {
  constexpr auto attribute = cudaFuncAttributeMaxDynamicSharedMemorySize;
  char *out = zeros<char>(1);
  FAILS(cudaSuccess, bounded<<<1, 64, 47 << 10>>>(out));
  FAILS(cudaErrorInvalidValue, bounded<<<1, 64, (47 << 10) + 1>>>(out));
  FAILS(cudaErrorInvalidValue, cudaFuncSetAttribute(bounded, attribute, (226 << 10) + 1));
  OK(cudaFuncSetAttribute(bounded, attribute, 226 << 10));
  FAILS(cudaSuccess, bounded<<<1, 64, 226 << 10>>>(out));
  int blocks;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, bounded, 64, 100 << 10));
  EXPECT(fetch(out) == 2 && blocks == 2);
  OK(cudaSetDevice(1));
  FAILS(cudaErrorInvalidValue, bounded<<<1, 64, 226 << 10>>>(out));
}

SCENARIO(copiesAreValidated) {
  char *data = zeros<char>(8), host[16];
  FAILS(cudaErrorInvalidValue, cudaMemcpy(host, data + 1, 8, cudaMemcpyDeviceToHost));
  FAILS(cudaErrorInvalidValue, cudaMemcpy(host, data, 8, cudaMemcpyHostToDevice));
  FAILS(cudaErrorInvalidPitchValue, cudaMemcpy2D(host, 4, data, 2, 4, 2, cudaMemcpyDefault));
  FAILS(cudaErrorInvalidValue, cudaMemset(host, 0, 1));
  FAILS(cudaErrorInvalidValue, cudaFree(data + 1));
  OK(cudaFree(data));
  FAILS(cudaErrorInvalidValue, cudaFree(data));
}

SCENARIO(boxesCrossDevices) {
  const cudaExtent whole{5, 4, 3};
  std::vector<char> host(60);
  for (int i = 0; i < 60; ++i) host[i] = i;
  cudaMemcpy3DParms upload{.srcPtr = {host.data(), 5, 5, 4}, .extent = whole, .kind = cudaMemcpyDefault};
  OK(cudaMalloc3D(&upload.dstPtr, whole));
  OK(cudaMemcpy3D(&upload));
  OK(cudaSetDevice(1));
  cudaMemcpy3DPeerParms peer{.srcPos = {1, 2, 1},
                             .srcPtr = upload.dstPtr,
                             .srcDevice = 0,
                             .dstPtr = {zeros<char>(8), 2, 2, 2},
                             .dstDevice = 1,
                             .extent = {2, 2, 2}};
  OK(cudaMemcpy3DPeer(&peer));
  OK(cudaMemset2D(peer.dstPtr.ptr, 4, 9, 1, 2));
  host.resize(8);
  OK(cudaMemcpy(host.data(), peer.dstPtr.ptr, 8, cudaMemcpyDefault));
  EXPECT(upload.dstPtr.pitch == 512 && host == std::vector<char>{9, 32, 36, 37, 9, 52, 56, 57});
}

SCENARIO(pointersAreTracedToTheirAllocations) {
  OK(cudaSetDevice(2));
  char *data = zeros<char>(100);
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, data + 99));
  EXPECT(attributes.type == cudaMemoryTypeDevice && attributes.device == 2);
  OK(cudaPointerGetAttributes(&attributes, &attributes));
  EXPECT(attributes.type == cudaMemoryTypeUnregistered);
  decltype(&cuMemGetAddressRange) getRange;
  OK(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&getRange, 12000, cudaEnableDefault));
  CUdeviceptr base;
  size_t size;
  EXPECT(getRange(&base, &size, CUdeviceptr(data + 99)) == CUDA_SUCCESS && base == CUdeviceptr(data) && size == 100);
  EXPECT(getRange(&base, &size, CUdeviceptr(data + 100)) == CUDA_ERROR_NOT_FOUND);
}

static __device__ int counter = 3;

SCENARIO(aResetEndsAllButPooledMemory) {
  OK(cudaSetDevice(5));
  int *plain = zeros(1), *pooled, value;
  cudaStream_t stream;
  cudaEvent_t event;
  OK(cudaStreamCreate(&stream));
  OK(cudaEventCreate(&event));
  OK(cudaMallocAsync(&pooled, sizeof *pooled, stream));
  OK(cudaMemcpyToSymbol(counter, plain, sizeof value, 0, cudaMemcpyDeviceToDevice));
  OK(cudaDeviceReset());
  FAILS(cudaErrorInvalidValue, cudaFree(plain));
  FAILS(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(stream));
  FAILS(cudaErrorInvalidResourceHandle, cudaEventRecord(event));
  OK(cudaFree(pooled));
  OK(cudaMemcpyFromSymbol(&value, counter, sizeof value));
  EXPECT(value == 3);
}

// DEFAULT: 8 devices, peer access 1, allocations 0 0 0
// SMALL: 2 devices, peer access 0, allocations 0 0 2
// SECOND: allocations 0 2 0
// BAD: MAPS_CPU_DEVICES is 'two'; set it to a whole number from 1 to 64
SCENARIO(describeTheMachine) {
  int devices, peer;
  OK(cudaGetDeviceCount(&devices));
  OK(cudaDeviceCanAccessPeer(&peer, 0, 1));
  FAILS((peer ? cudaSuccess : cudaErrorPeerAccessUnsupported), cudaDeviceEnablePeerAccess(1, 0));
  std::printf("%d devices, peer access %d, allocations", devices, peer);
  void *data;
  for (int i = 0; i < 3; ++i) std::printf(" %d", cudaMalloc(&data, 1000));
  cudaGetLastError();
}
