// Arithmetic gives a GPU's bits.
// RUN: %link_plain %s -o %t -- --fmad=false && %t
// RUN: %link_plain %s -o %t -- -DCONTRACTS && %t
#include "Inputs/scenario.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cassert>
#include <climits>
#include <cmath>

// Hides a value from constant folding.
template <class T> __device__ T opaque(T value) {
  volatile T hidden = value;
  return hidden;
}

__global__ void floats() {
  const float a = opaque(1 + 0x1p-12f), c = opaque(-1 - 0x1p-11f), tiny = opaque(0x1p-60f);
#ifdef CONTRACTS
  assert(a * a + c == 0x1p-24f);
#else
  assert(a * a + c == 0);
#endif
  assert(__fmaf_rn(a, a, c) == 0x1p-24f && __fmul_rn(a, a) + c == 0 && __fadd_rn(a * a, c) == 0 &&
         __fsub_rn(a * a, -c) == 0);
  const double d = opaque(1 + 0x1p-30), e = opaque(-1 - 0x1p-29);
  assert(__fma_rn(d, d, e) == 0x1p-60 && __dadd_rn(__dmul_rn(d, d), e) == 0 && __dsub_rn(d * d, -e) == 0);
  assert(__fadd_ru(1, tiny) == 1 + 0x1p-23f && __fadd_rd(1, tiny) == 1 && __fsub_rz(1, tiny) == 1 - 0x1p-24f);
  assert(__dadd_ru(1, tiny) == 1 + 0x1p-52 && __double2float_ru(d) == 1 + 0x1p-23f);
  assert(__fmul_rz(opaque(3e38f), 2) == 0x1.fffffep127f && __int2float_rz(opaque(INT_MAX)) == 0x1.fffffep30f);
  assert(__ull2double_rd(opaque(~0ULL)) == 0x1.fffffffffffffp63);
  assert(signbit(fminf(opaque(0.f), opaque(-0.f))) && !signbit(fmaxf(opaque(-0.f), opaque(0.f))) &&
         fminf(opaque(NAN), 2) == 2);
  assert(roundf(opaque(2.5f)) == 3 && rintf(opaque(2.5f)) == 2 && floor(opaque(-.5)) == -1 &&
         __saturatef(opaque(NAN)) == 0);
  assert(round(opaque(2.5)) == 3 && rint(opaque(2.5)) == 2 && lrintf(opaque(2.5f)) == 2 && llround(opaque(-2.5)) == -3);
}

__global__ void integers() {
  assert(int(opaque(1e20f)) == INT_MAX && int(opaque(-1e20)) == INT_MIN && unsigned(opaque(-3.f)) == 0);
  assert(int(opaque(NAN)) == 0 && (long long)opaque(NAN) == LLONG_MIN && (unsigned char)opaque(300.f) == 44);
  assert(__float2int_rn(opaque(2.5f)) == 2 && __float2int_ru(opaque(2.1f)) == 3 && __double2ll_rd(opaque(-.1)) == -1);
  assert(opaque(7U) / opaque(0U) == ~0U && opaque(INT_MIN) / opaque(-1) == INT_MIN &&
         opaque(INT_MIN) % opaque(-1) == 0);
  assert(opaque(1) << opaque(32) == 0 && opaque(-8) >> opaque(40) == -1 && opaque(8U) >> opaque(33) == 0);
  const unsigned low = opaque(0x33221100U), high = opaque(0xf7665544U);
  assert(__funnelshift_r(low, high, 40) == 0x44332211 && __funnelshift_l(low, high, 8) == 0x66554433);
  assert(__funnelshift_rc(low, high, 40) == high && __byte_perm(low, high, 0x7153) == 0xf7115533);
  assert(__umulhi(high, 16) == 15 && __mulhi(high, 16) == -1 && __umul64hi(opaque(1ULL << 63), 6) == 3);
  assert(__popc(low) == 8 && __clz(low) == 2 && __ffs(low) == 9 && __brev(low) == 0x008844cc);
  assert(__mul24(opaque(0x1ffffff), 3) == -3 && __sad(opaque(-2), 3, 1) == 6 && __dp4a(low, 0x01010101U, 1U) == 0x67);
  assert(__vadd4(high, 0x10101010) == 0x07766554 && __vaddus4(high, 0x10101010) == 0xff766554);
  assert(__vminu4(low, 0x20202020) == 0x20201100 && __vmaxs4(low, high) == 0x33665544 &&
         __vabsdiffu4(low, high) == 0xc4444444);
  assert(__vcmpeq4(low, 0x33001100) == 0xff00ffff && __vsadu4(low, 0) == 0x66 && __vavgu2(low, 1) == 0x19910881);
  assert(__vsubss2(opaque(0x80000005U), 0x00010007) == 0x8000fffe);
}

__global__ void halves() {
  const __half a = opaque(1 + 0x1p-10f), big = opaque(2048.f);
  assert(float(big + __half(1)) == 2048 && float(big + __half(3)) == 2052 && float(big / __half(3)) == 682.5f);
  assert(float(__hfma(a, a, -__hmul_rn(a, a))) == 0x1p-20f && float(__hsub_rn(a, __half(1))) == 0x1p-10f);
  assert(a < big && !(a >= big) && a != big && __hisnan(__half(opaque(NAN))) && __hmax(a, big) == big);
  assert(int(big) == 2048 && float(__int2half_ru(opaque(2049))) == 2050 && __hisinf(big * big) &&
         float(hsqrt(big + big)) == 64);
  const __half2 pair = __floats2half2_rn(opaque(1.5f), opaque(-2.f));
  const float2 sum = __half22float2(__hfma2(pair, pair, __lowhigh2highlow(pair)));
  assert(sum.x == .25f && sum.y == 5.5f && __hlt2_mask(pair, __float2half2_rn(0)) == 0xffff0000);
  assert(__low2float(__hgt2(pair, __float2half2_rn(0))) == 1 && __hbeq2(pair, pair));
  const __nv_bfloat16 b = opaque(256.f), c = opaque(1.0625f);
  assert(float(b + __nv_bfloat16(1)) == 256 && float(__hadd_rn(b, __nv_bfloat16(3))) == 260 && c < b &&
         int(b / c) == 241);
  // The product is a tie, which an addend far below a double's precision must break.
  assert(float(__hfma(c, c, __nv_bfloat16(opaque(0x1p-100f)))) == 1.1328125f && float(c * c) == 1.125f);
  const __nv_bfloat162 both = __floats2bfloat162_rn(opaque(3.f), opaque(5.f));
  assert(__low2float(both * both) == 9 && __high2float(both * both) == 25);
}

__global__ void memory(float4 *vectors, int *cells, __half *halves) {
  __stcs(vectors, make_float4(1, 2, 3, 4));
  __stcg(cells, -5);
  assert(__ldg(vectors).y == 2 && __ldcs(vectors).w == 4 && __ldca(cells) == -5 && __ldcg((signed char *)cells) == -5);
  assert(atomicMin_block(cells, -7) == -5 && atomicCAS(cells, -7, 1) == -7 && atomicInc((unsigned *)cells, 1) == 1 &&
         *cells == 0);
  assert(atomicAdd(&vectors->x, 2) == 1 && atomicAdd_system(&vectors->x, 2) == 3 && atomicExch(&vectors->x, 0) == 5);
  assert(atomicMax_block((unsigned *)cells, ~0U) == 0 && *cells == -1);
  atomicAdd(halves, __half(1.5f));
  assert(float(__ldg(halves)) == 1.5f);
}

SCENARIO(operationsMatchPtx) {
  floats<<<1, 1>>>();
  integers<<<1, 1>>>();
  halves<<<1, 1>>>();
  memory<<<1, 1>>>(zeros<float4>(1), zeros(1), zeros<__half>(1));
}

// The toolkit's host code for these conversions is independent of the executor's.
__host__ __device__ ulonglong2 conversions(unsigned i) {
  const unsigned bits = i << 16 | (i % 3 == 0 ? 0x8000 : i % 3 == 1 ? 0x1000 : i * 40503 & 0xffff);
  float x;
  memcpy(&x, &bits, sizeof x);
  const __half_raw h[] = {__float2half_rn(x), __float2half_rz(x), __float2half_rd(x), __float2half_ru(x)};
  const __nv_bfloat16_raw b[] = {__float2bfloat16_rn(x), __float2bfloat16_rd(x), __float2bfloat16_ru(x)};
  const __half_raw back = __float2half_rn(2 * __half2float(__half_raw{(unsigned short)i}));
  const unsigned long long one = 1;
  return {h[0].x * one << 48 | h[1].x * one << 32 | h[2].x * one << 16 | h[3].x,
          b[0].x * one << 48 | b[1].x * one << 32 | b[2].x * one << 16 | back.x};
}

__global__ void convert(ulonglong2 *out) {
  out[blockIdx.x * 256 + threadIdx.x] = conversions(blockIdx.x * 256 + threadIdx.x);
}

SCENARIO(conversionsMatchTheToolkitsHostCode) {
  ulonglong2 *out;
  OK(cudaMallocManaged(&out, sizeof *out << 16));
  convert<<<256, 256>>>(out);
  OK(cudaDeviceSynchronize());
  for (unsigned i = 0; i < 1 << 16; ++i) EXPECT(out[i].x == conversions(i).x && out[i].y == conversions(i).y);
}

template <class T> struct Results {
  T values[14];
};

template <class T> __host__ __device__ Results<T> library(T x) {
  return {{sin(x), cos(x * T(1e9)), tan(x), exp(x), log(x), pow(x, T(1.7)), sqrt(x), cbrt(x), atan2(x, T(2)), tanh(x),
           erf(x), hypot(x, T(3)), fmod(x, T(.3)), lgamma(x + 3)}};
}

template <class T> __global__ void callLibrary(Results<T> *out, T x) { *out = library(x); }

template <class T> void compareLibrary(T tolerance) {
  Results<T> *out = zeros<Results<T>>(1);
  for (const T x : {T(.01), T(.7), T(3), T(41.5)}) {
    callLibrary<<<1, 1>>>(out, x);
    const Results<T> device = fetch(out), host = library(x);
    for (int i = 0; i < 14; ++i)
      EXPECT(std::abs(device.values[i] - host.values[i]) <= tolerance * std::abs(host.values[i]));
  }
}

SCENARIO(libraryMathIsCloseToTheHosts) {
  compareLibrary(1e-6f);
  compareLibrary(2e-15);
}
