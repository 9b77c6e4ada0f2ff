// Bytes in registers and in memory. The only PTX that the schedules use is here.
#pragma once

#include "maps/box.h"

#include <cstring>

#define MAPS_DEVICE __device__ __forceinline__
#define MAPS_INLINE __attribute__((always_inline))

namespace maps {

/// An object whose type the generated code does not need to name.
template <int Size, int Alignment> struct alignas(Alignment) Bytes {
  unsigned char bytes[Size];
};

template <class T> MAPS_HOST_DEVICE inline uint8_t *bytesOf(const T &object) {
  return const_cast<uint8_t *>(&reinterpret_cast<const uint8_t &>(object));
}
template <class T> MAPS_HOST_DEVICE inline T &at(const void *address) {
  return *static_cast<T *>(const_cast<void *>(address));
}
template <Index Scale, class T> MAPS_HOST_DEVICE inline T *advance(T *pointer, Index steps) {
  return (T *)((const char *)pointer + steps * Scale);
}
/// `?:` with both sides worked out first, and so with no branch.
template <class T> MAPS_HOST_DEVICE inline T pick(bool first, T a, T b) { return first ? a : b; }
template <int Alignment, class T> MAPS_DEVICE T *aligned(T *pointer) {
  return (T *)__builtin_assume_aligned((const void *)pointer, Alignment);
}

namespace device {

MAPS_HOST_DEVICE constexpr int floorTo(int value, int unit) { return value - (value % unit + unit) % unit; }
MAPS_HOST_DEVICE constexpr int ceilTo(int value, int unit) { return floorTo(value + unit - 1, unit); }
/// The widest access that each of a run of `bytes`-byte pieces can take.
MAPS_HOST_DEVICE constexpr int widestAccess(int bytes) { return (bytes | 16) & -(bytes | 16); }

/// `Size` bytes in registers. Offsets must be constant once loops are unrolled, and multiples of the size accessed.
template <int Size> struct Registers {
  uint32_t words[(Size + 3) / 4];

  template <class T> MAPS_DEVICE T get(int offset) const {
    T value;
    if constexpr (sizeof(T) == 8) {
      uint64_t bits = words[offset / 4] | uint64_t(words[offset / 4 + 1]) << 32;
      memcpy((void *)&value, &bits, 8);
    } else {
      uint32_t bits = words[offset / 4] >> offset % 4 * 8;
      memcpy((void *)&value, &bits, sizeof(T));
    }
    return value;
  }

  template <class T> MAPS_DEVICE void set(int offset, T value) {
    if constexpr (sizeof(T) >= 4) {
      memcpy(&words[offset / 4], (const void *)&value, sizeof(T));
    } else {
      uint32_t bits = 0, mask = (1u << 8 * sizeof(T)) - 1;
      memcpy(&bits, (const void *)&value, sizeof(T));
      words[offset / 4] = (words[offset / 4] & ~(mask << offset % 4 * 8)) | bits << offset % 4 * 8;
    }
  }

  /// Fills all `Size` bytes with one access.
  MAPS_DEVICE void load(const char *address) {
    if constexpr (Size == 16) {
      uint4 value = at<uint4>(address);
      words[0] = value.x, words[1] = value.y, words[2] = value.z, words[3] = value.w;
    } else if constexpr (Size == 8) {
      uint2 value = at<uint2>(address);
      words[0] = value.x, words[1] = value.y;
    } else {
      words[0] = Size == 4 ? at<uint32_t>(address) : Size == 2 ? at<uint16_t>(address) : at<uint8_t>(address);
    }
  }

  /// Stores the `Width` bytes at `offset` to the same offset from `base`, with one access.
  template <int Width> MAPS_DEVICE void store(char *base, int offset) const {
    const uint32_t *from = words + offset / 4;
    if constexpr (Width == 16)
      at<uint4>(base + offset) = uint4{from[0], from[1], from[2], from[3]};
    else if constexpr (Width == 8)
      at<uint2>(base + offset) = uint2{from[0], from[1]};
    else if constexpr (Width == 4)
      at<uint32_t>(base + offset) = from[0];
    else if constexpr (Width == 2)
      at<uint16_t>(base + offset) = get<uint16_t>(offset);
    else
      at<uint8_t>(base + offset) = get<uint8_t>(offset);
  }
};

MAPS_DEVICE char *sharedMemory() {
  extern __shared__ uint4 mapsSharedTiles[];
  return reinterpret_cast<char *>(mapsSharedTiles);
}

/// The target of asynchronous copies. Its address is converted once, which would otherwise cost more than a copy does.
class CopyTarget {
public:
  MAPS_DEVICE explicit CopyTarget(char *shared)
      : pointer_(shared), address_(unsigned(__cvta_generic_to_shared(shared))) {}

  MAPS_DEVICE void advance(int bytes) { pointer_ += bytes, address_ += bytes; }
  MAPS_DEVICE char *pointer() const { return pointer_; }

  /// Starts a copy to `offset` bytes from here; awaitCopies ends this thread's.
  template <int Size> MAPS_DEVICE void copy(int offset, const char *global) const {
#if __CUDA_ARCH__ >= 800
    if constexpr (Size == 16)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address_ + offset), "l"(global) : "memory");
    else if constexpr (Size == 8)
      asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"(address_ + offset), "l"(global) : "memory");
    else
      asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address_ + offset), "l"(global) : "memory");
#else
    Registers<Size> value;
    value.load(global);
    value.template store<Size>(pointer_ + offset, 0);
#endif
  }

private:
  char *pointer_;
  unsigned address_;
};

/// 1 / sqrt(value) as rsqrtf gives it, in one instruction where that takes four; a subnormal counts as 0.
MAPS_DEVICE float rsqrtFlushed(float value) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
}

inline constexpr int cacheLine = 128;

/// Starts to bring the line around `global` into the L2 cache.
MAPS_DEVICE void prefetch(const char *global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

/// Lets the stream's next kernel start early if it asked to, and waits until the one before has stored everything.
MAPS_DEVICE void awaitEarlierKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Makes a group of this thread's copies since the last one. It may be empty.
MAPS_DEVICE void closeCopyGroup() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all of this thread's groups but the last `Pending`.
template <int Pending> MAPS_DEVICE void awaitCopyGroups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

MAPS_DEVICE void awaitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

} // namespace device
} // namespace maps
