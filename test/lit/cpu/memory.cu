// Each misuse of memory fails and names the kernel; its mended twin passes.
// RUN: %link_plain %s -o %t
// RUN: %t
// RUN: not %t writePastTheEnd faulty 2>&1 | FileCheck %s --check-prefix=PAST
// RUN: not %t readBeforeTheStart faulty 2>&1 | FileCheck %s --check-prefix=BEFORE
// RUN: not %t touchAnotherDevice faulty 2>&1 | FileCheck %s --check-prefix=FOREIGN
// RUN: not %t useAfterFree faulty 2>&1 | FileCheck %s --check-prefix=FREED
// RUN: not %t useBeforeStreamAllocates faulty 2>&1 | FileCheck %s --check-prefix=EARLY
// RUN: not %t freeUnderAnotherDevicesCopy faulty 2>&1 | FileCheck %s --check-prefix=COPY
// RUN: not %t touchHostMemory faulty 2>&1 | FileCheck %s --check-prefix=PAGEABLE
// RUN: not %t dereferenceOnTheHost faulty 2>&1 | FileCheck %s --check-prefix=HOST
// RUN: not %t misalignAVector faulty 2>&1 | FileCheck %s --check-prefix=VECTOR
// RUN: not %t readFreshMemory faulty 2>&1 | FileCheck %s --check-prefix=FRESH
// RUN: not %t overrunStaticShared faulty 2>&1 | FileCheck %s --check-prefix=STATIC
// RUN: not %t underrunDynamicShared faulty 2>&1 | FileCheck %s --check-prefix=DYNAMIC
// RUN: not %t readWhatAnEarlierBlockShared faulty 2>&1 | FileCheck %s --check-prefix=STALE
// RUN: not %t overrunALocalArray faulty 2>&1 | FileCheck %s --check-prefix=LOCAL
// RUN: not %t overrunAVariable faulty 2>&1 | FileCheck %s --check-prefix=VARIABLE
// RUN: not %t setAConstantOnAnotherDevice faulty 2>&1 | FileCheck %s --check-prefix=CONSTANT
// RUN: not %t assumeFalsely faulty 2>&1 | FileCheck %s --check-prefix=ASSUME
#include "Inputs/scenario.h"

#include <sys/resource.h>

__global__ void readAt(const char *from, long index, char *to) { *to = from[index]; }
__global__ void writeAt(char *to, long index) { to[index] = 1; }

// PAST: kernel 'writeAt' writes 1 byte at offset 101 of a 101-byte allocation, out of bounds
// PAST-NEXT: memory.cu:[[#@LINE-3]], in thread (0, 0, 0) of block (0, 0, 0) on device 0
SCENARIO(writePastTheEnd) { writeAt<<<1, 1>>>(zeros<char>(101), 100 + faulty); }

// BEFORE: kernel 'readAt' reads 1 byte at offset -1 of a 101-byte allocation, out of bounds
SCENARIO(readBeforeTheStart) { readAt<<<1, 1>>>(zeros<char>(101), -faulty, zeros<char>(1)); }

// FOREIGN: kernel 'writeAt' writes 1 byte at offset 0 of a 4-byte allocation that belongs to device 1
SCENARIO(touchAnotherDevice) {
  OK(cudaSetDevice(1));
  char *data = zeros<char>(4);
  OK(cudaSetDevice(faulty ? 0 : 1));
  writeAt<<<1, 1>>>(data, 0);
}

// FREED: kernel 'writeAt' {{.*}} that has been freed
SCENARIO(useAfterFree) {
  char *data = zeros<char>(4);
  if (faulty) OK(cudaFree(data));
  writeAt<<<1, 1>>>(data, 0);
  if (!faulty) OK(cudaFree(data));
}

// EARLY: kernel 'writeAt' {{.*}} that its stream has not yet made
SCENARIO(useBeforeStreamAllocates) {
  cudaStream_t maker, other;
  OK(cudaStreamCreate(&maker));
  OK(cudaStreamCreate(&other));
  char *data;
  OK(cudaMallocAsync(&data, 4, maker));
  cudaStream_t user = faulty ? other : maker;
  writeAt<<<1, 1, 0, user>>>(data, 0);
  OK(cudaStreamSynchronize(user));
  OK(cudaFreeAsync(data, maker));
}

// COPY: a copy or fill touched memory {{.*}} that has been freed
SCENARIO(freeUnderAnotherDevicesCopy) {
  char *to = zeros<char>(4);
  OK(cudaSetDevice(1));
  char *from = zeros<char>(4);
  OK(cudaSetDevice(0));
  OK(cudaMemcpyPeerAsync(to, 0, from, 1, 4));
  if (!faulty) OK(cudaDeviceSynchronize());
  OK(cudaFree(from));
}

// PAGEABLE: kernel 'writeAt' {{.*}} a kernel cannot use pageable host memory
SCENARIO(touchHostMemory) {
  static char data[4];
  if (!faulty) OK(cudaHostRegister(data, sizeof data, 0));
  writeAt<<<1, 1>>>(data, 3);
  OK(cudaDeviceSynchronize());
  EXPECT(data[3] == 1);
}

// HOST: the host dereferenced {{.*}}, which is memory of device 0
SCENARIO(dereferenceOnTheHost) {
  int *data = zeros(1);
  EXPECT((faulty ? *data : fetch(data)) == 0);
}

__global__ void copyVector(float4 *to, const float *from) { *to = *reinterpret_cast<const float4 *>(from); }

// VECTOR: kernel 'copyVector' reads 16 bytes at {{.*}} misaligned; it must be a multiple of 16
SCENARIO(misalignAVector) { copyVector<<<1, 1>>>(zeros<float4>(1), zeros<float>(8) + (faulty ? 2 : 4)); }

// FRESH: expected fetch(data) == 0
SCENARIO(readFreshMemory) {
  float *data;
  OK(cudaMalloc(&data, sizeof *data));
  EXPECT(fetch(data) != fetch(data));
  if (!faulty) OK(cudaMemset(data, 0, sizeof *data));
  EXPECT(fetch(data) == 0);
}

__global__ void useShared(int *out, int fixed, int dynamic) {
  __shared__ int first[8], second[8];
  extern __shared__ int rest[];
  first[fixed] = 1, second[fixed] = 2, rest[dynamic] = 3;
  __syncthreads();
  *out = first[7] + second[7] + rest[3];
}

// STATIC: kernel 'useShared' writes 4 bytes at offset 32 of 32 bytes of static shared memory
SCENARIO(overrunStaticShared) { useShared<<<1, 1, 16>>>(zeros(1), 7 + faulty, 3); }

// DYNAMIC: kernel 'useShared' writes 4 bytes at offset -4 of 16 bytes of dynamic shared memory
SCENARIO(underrunDynamicShared) { useShared<<<1, 1, 16>>>(zeros(1), 7, -faulty); }

// STALE: expected fetch(out) == 6
SCENARIO(readWhatAnEarlierBlockShared) {
  int *out = zeros(1);
  useShared<<<1, 1, 16>>>(out, 7, 3);
  useShared<<<1, 1, 16>>>(out, 7, 3 - faulty);
  EXPECT(fetch(out) == 6);
}

__global__ void useLocal(int *out, int index) {
  int local[4] = {out[0], 1, 2, 3};
  *out = local[index];
}

// LOCAL: kernel 'useLocal' touches offset 16 of a 16-byte local variable
SCENARIO(overrunALocalArray) { useLocal<<<1, 1>>>(zeros(1), 3 + faulty); }

__constant__ int table[2] = {5, 6};
__device__ const int *entry = &table[1];
__global__ void readEntry(int *out, int offset) { *out = entry[offset]; }

// VARIABLE: kernel 'readEntry' reads 4 bytes at offset 8 of the 8-byte variable 'table'
SCENARIO(overrunAVariable) {
  int *out = zeros(1);
  readEntry<<<1, 1>>>(out, faulty);
  EXPECT(fetch(out) == 6);
}

// CONSTANT: expected fetch(out) == seven
SCENARIO(setAConstantOnAnotherDevice) {
  const int seven = 7;
  OK(cudaSetDevice(faulty ? 2 : 3));
  OK(cudaMemcpyToSymbol(table, &seven, sizeof seven, sizeof seven));
  OK(cudaSetDevice(3));
  int *out = zeros(1);
  readEntry<<<1, 1>>>(out, 0);
  EXPECT(fetch(out) == seven);
}

__global__ void assumeAligned(char *data) { *static_cast<char *>(__builtin_assume_aligned(data, 16)) = 1; }

// ASSUME: kernel 'assumeAligned' makes an assumption that is false
SCENARIO(assumeFalsely) { assumeAligned<<<1, 1>>>(zeros<char>(32) + 16 + faulty); }

SCENARIO(largeAllocationsStayUnbacked) {
  const long bytes = 47000L * 47000;
  char *data;
  OK(cudaMalloc(&data, bytes));
  writeAt<<<1, 1>>>(data, bytes - 1);
  EXPECT(fetch(data + bytes - 1) == 1 && fetch(data + bytes / 2) == char(0xff));
  rusage usage;
  EXPECT(getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss < 256 << 10);
  OK(cudaFree(data));
}
