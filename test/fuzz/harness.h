// What generated cases call. A file of cases is built twice, as BUILD=plain and BUILD=translated.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace fuzz {

/// Ends the program on an error.
void check(cudaError_t status);

/// The two kinds of bit are 0 or 1.
enum class Fill { Byte, Short, Int, Half, Float, Double, ByteBit, IntBit };

/// Part of an array. All but the counts of rows and planes are bytes.
struct Box {
  std::size_t width, rows, rowPitch, planes, planePitch;
};

/// Owns what one run of a case uses.
class Arena {
public:
  /// Returns `bytes` of seeded values, in an allocation that has `before` and `after` more bytes of them as guards.
  virtual void *allocate(const char *name, Fill fill, std::size_t bytes, std::size_t before, std::size_t after) = 0;
  /// Returns zeroed host memory, which is compared too.
  virtual char *allocateOnHost(const char *name, std::size_t bytes) = 0;
  /// Leaves part of an allocation out of the comparison.
  virtual void discard(const void *corner, Box box) = 0;
  /// Fails the case if it leaves an infinity or a NaN, which would spread and hide differences.
  virtual void requireFinite() = 0;
  /// A stream that does not wait for the default one. Earlier work has finished when it is returned.
  virtual cudaStream_t stream() = 0;
  virtual void beginCapture() = 0;
  virtual void launchCapture() = 0;

protected:
  ~Arena() = default;
};

using Run = void (*)(Arena &);

} // namespace fuzz

// Each ends with a null.
namespace plain {
extern const fuzz::Run cases[];
}
namespace translated {
extern const fuzz::Run cases[];
}
