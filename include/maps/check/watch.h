// What the instrumented copies of a kernel's body consult at each access, under --check.
#pragma once

#include "maps/box.h"

namespace maps::check {

/// The body as the source's threads run it is watched twice, and then the body of each point.
enum class Pass { Describe, RecordWriters, TestThreads, TestPoints };

/// One load or store in the source.
struct Use {
  /// What is known of the memory that it touches: it is in `array`, in some array, or anywhere.
  enum class Target { OneArray, SomeArray, Anywhere };
  const char *file;
  int line;
  bool stores;
  int bytes;
  bool isFloat;
  Target target;
  int array;
  /// Whether the array's frames say how far from the point it may be.
  bool framed;
  /// Threads may share what they update by atomics.
  bool atomic;
  /// It adds a floating-point term, or stores to a slot of a list.
  bool sums, listed;
};

/// One way in which an array lies over the grid. The point p is at base + stride . (p + step) bytes from the array's
/// pointer, for any step from lo to hi; with `middle`, for those halfway. Along x, lo and hi count bytes.
struct Frame {
  int array;
  bool middle;
  Index base, stride[maxRank], lo[maxRank], hi[maxRank], radius[maxRank];
};

/// The least thread that writes some bytes, above the number of its Use.
using Writer = unsigned long long;
inline constexpr Writer noWriter = ~Writer(0);
inline constexpr int useBits = 16;

/// What a launch adds to one floating-point element: the terms, their magnitudes, and their number.
struct Terms {
  double sum, size, count;
};

/// One pointer of the launch, and its allocation; that is empty where CUDA knows of none.
struct Array {
  std::uintptr_t pointer, begin, end;
  /// One for each `grain` bytes from `begin`; null where the launch writes nothing in the allocation.
  Writer *writers;
  bool injective;
  /// The bytes from one point to the next; zero where that is not known.
  Index stride[maxRank];
  /// As `writers`; null where the kernel has no floating-point sums.
  Terms *terms = nullptr;
  /// The bins that `reductive` gives it, and the size of one; 0 without a count.
  Index bins = 0, binBytes = 0;

  MAPS_HOST_DEVICE bool holds(std::uintptr_t address, int bytes) const {
    return address >= begin && address < end && end - address >= std::uintptr_t(bytes);
  }
};

struct Fault {
  enum class Kind { Allocation, Race, Reach, Bins };
  Kind kind;
  int use;
  /// The number of the thread, or of the point.
  Writer culprit;
  std::uintptr_t address;
  Writer writer;
  int axis;
  Index distance, radius;
};

/// Each fault that was the least culprit's when it was found.
struct Faults {
  static constexpr unsigned capacity = 1024;
  Writer least = noWriter;
  unsigned count = 0;
  /// Two bits for each comparison of a slot: whether it has failed, and whether it has held.
  unsigned outcomes = 0;
  Fault found[capacity];
  /// Stands in for memory outside an allocation.
  alignas(16) unsigned char elsewhere[16] = {};
};

/// Its pointers are to device memory.
struct Watch {
  Pass pass;
  const Use *uses;
  Array *arrays;
  Frame *frames;
  int arrayCount, frameCount, grain;
  Box domain;
  Faults *faults;
};

} // namespace maps::check
