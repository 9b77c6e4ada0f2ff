// Division by a value that many points share, with the bits of `/` and none of its branches.
#pragma once

#include "maps/device/memory.h"

#include <type_traits>

#ifndef __clang__
extern "C" __device__ int __nvvm_reflect(const char *);
#endif

namespace maps::fuse {

/// Whether `/` on floats is rounded correctly, as it is by default.
MAPS_DEVICE bool dividesExactly() {
#if defined(__FAST_MATH__) || !defined(__CUDA_ARCH__)
  return false;
#elif defined(__clang__)
  return true;
#else
  return __nvvm_reflect("__CUDA_PREC_DIV");
#endif
}

/// With r the correctly rounded 1 / b, one correction of a r gives the correctly rounded a / b (Markstein), unless a
/// step overflows or underflows. That is ruled out afterwards, from the exponents of all the operands together.
class Quotients {
public:
  MAPS_DEVICE float divide(float a, float b) {
    if (!dividesExactly()) return a / b;
    floats_.note(__float_as_uint(a) << 1);
    // The sign of a zero quotient is right only for a positive divisor.
    doubtful_ |= !(b >= 0x1p-40f && b <= 0x1p40f);
    float inverse = __frcp_rn(b), guess = __fmul_rn(a, inverse);
    return __fmaf_rn(-inverse, __fmaf_rn(b, guess, -a), guess);
  }

  MAPS_DEVICE double divide(double a, double b) {
    doubles_.note(unsigned(__double2hiint(a)) << 1 | (__double2loint(a) != 0));
    doubtful_ |= !(b >= 0x1p-320 && b <= 0x1p320);
    double inverse = __drcp_rn(b), guess = __dmul_rn(a, inverse);
    return __fma_rn(-inverse, __fma_rn(b, guess, -a), guess);
  }

  /// Whether any result may be wrong.
  MAPS_DEVICE bool doubtful() const {
    return doubtful_ | floats_.leaves(127u << 24, 40u << 24) | doubles_.leaves(1023u << 21, 320u << 21);
  }

private:
  /// The extremes of some magnitudes' bits, zero aside.
  struct Range {
    unsigned belowLeast = ~0u, most = 0;

    MAPS_DEVICE void note(unsigned bits) { belowLeast = min(belowLeast, bits - 1), most = max(most, bits); }
    MAPS_DEVICE bool leaves(unsigned one, unsigned width) const {
      return belowLeast < one - width || most > one + width;
    }
  };

  Range floats_, doubles_;
  bool doubtful_ = false;
};

} // namespace maps::fuse
